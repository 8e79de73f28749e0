"""When scores are paid.

Each rule returns a step's reward, and the standing reward that the steps after it repeat until
the memory changes or a question is asked.
"""

from collections.abc import Callable, Sequence

from emr_gym.core.exam import Exam, Sitting, score_sum


def sparse(exam: Exam) -> tuple[float, float]:
    """Each question's score when it is asked, divided by the episode's number of questions."""
    return score_sum(exam.just_asked) / exam.question_count, 0.0


def delta(exam: Exam) -> tuple[float, float]:
    """The change in the sparse total, counting also what the questions due next would score now."""
    before = exam.total
    exam.total = exam.earned + (sum(exam.outlook.scores) / exam.question_count if exam.outlook else 0.0)
    return exam.total - before, 0.0


def dense(exam: Exam) -> tuple[float, float]:
    """The mean score of the questions due next. On the step that asks some, it is theirs."""
    ahead = _mean([exam.outlook]) if exam.outlook else 0.0
    return _mean(exam.just_asked) if exam.just_asked else ahead, ahead


def _mean(sittings: Sequence[Sitting]) -> float:
    return score_sum(sittings) / sum(len(sitting.scores) for sitting in sittings)


REWARDS: dict[str, Callable[[Exam], tuple[float, float]]] = {"sparse": sparse, "dense": dense, "delta": delta}
