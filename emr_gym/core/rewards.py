"""When scores are paid.

Each rule returns a step's reward, and the standing reward that the steps after it repeat until
the memory changes or a question is asked.
"""

from collections.abc import Callable, Sequence

from emr_gym.core.schedule import Attempt, QuestionSchedule, score_sum


def sparse(schedule: QuestionSchedule) -> tuple[float, float]:
    """Each question's score when it is asked, divided by the episode's number of questions."""
    return score_sum(schedule.just_asked) / schedule.question_count, 0.0


def delta(schedule: QuestionSchedule) -> tuple[float, float]:
    """The change in the sparse total, counting also what the questions due next would score now."""
    before = schedule.total
    schedule.total = schedule.earned + (
        sum(schedule.outlook.scores) / schedule.question_count if schedule.outlook else 0.0
    )
    return schedule.total - before, 0.0


def dense(schedule: QuestionSchedule) -> tuple[float, float]:
    """The mean score of the questions due next. On the step that asks some, it is theirs."""
    ahead = _mean([schedule.outlook]) if schedule.outlook else 0.0
    return _mean(schedule.just_asked) if schedule.just_asked else ahead, ahead


def _mean(attempts: Sequence[Attempt]) -> float:
    return score_sum(attempts) / sum(len(attempt.scores) for attempt in attempts)


REWARDS: dict[str, Callable[[QuestionSchedule], tuple[float, float]]] = {
    "sparse": sparse,
    "dense": dense,
    "delta": delta,
    "loss": sparse,  # It asks at the same moments. The engine pays it, since it depends on the evicted item.
}
