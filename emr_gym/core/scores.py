"""What a question scores, from 0 to 1. A scorer marks a batch of sittings in place."""

from collections.abc import Callable, Sequence

from emr_gym.core.exam import Sitting
from emr_gym.metrics import Metric
from emr_gym.solvers import Solver, answer_texts

SCORES = ("solver", "evidence")
Scorer = Callable[[Sequence[Sitting]], None]


def by_evidence(sittings: Sequence[Sitting]) -> None:
    for sitting in sittings:
        sitting.scores = sitting.round.evidence(sitting.kept)


def by_solver(solver: Solver, metric: Metric, sittings: Sequence[Sitting]) -> None:
    questions = [question for sitting in sittings for question in sitting.round.questions]
    memories = []
    for sitting in sittings:
        memories += [[*map(sitting.items.__getitem__, sitting.kept)]] * len(sitting.round.questions)
    answers = answer_texts(solver, [question.text for question in questions], memories)
    scores = [*map(metric, answers, [question.answers for question in questions])]
    end = 0
    for sitting in sittings:
        start, end = end, end + len(sitting.round.questions)
        sitting.answers, sitting.scores = answers[start:end], scores[start:end]
