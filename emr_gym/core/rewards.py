"""When scores are paid."""

from collections.abc import Callable, Sequence
from statistics import fmean
from typing import NamedTuple

from emr_gym.core.exam import Exam, Sitting


class Payment(NamedTuple):
    now: float
    standing: float = 0.0  # Paid again at each later step, until the memory changes or a question is asked.


def sparse(exam: Exam) -> Payment:
    """Each question's score when it is asked, divided by the episode's number of questions."""
    return Payment(sum(_scores(exam.just_asked)) / exam.question_count)


def delta(exam: Exam) -> Payment:
    """The change in the sparse total, counting also what the questions due next would score now."""
    total = exam.earned + (sum(exam.outlook.scores) / exam.question_count if exam.outlook else 0.0)
    change, exam.paid = total - exam.paid, total
    return Payment(change)


def dense(exam: Exam) -> Payment:
    """The mean score of the questions due next. On the step that asks some, it is theirs."""
    ahead = fmean(exam.outlook.scores) if exam.outlook else 0.0
    return Payment(fmean(_scores(exam.just_asked)) if exam.just_asked else ahead, ahead)


def _scores(sittings: Sequence[Sitting]) -> list[float]:
    return [score for sitting in sittings for score in sitting.scores]


REWARDS: dict[str, Callable[[Exam], Payment]] = {"sparse": sparse, "dense": dense, "delta": delta}
