"""What a question scores, from 0 to 1. A scorer marks a batch of sittings in place."""

from collections.abc import Callable, Sequence

from emr_gym.core.exam import Sitting
from emr_gym.metrics import Metric
from emr_gym.solvers import Solver, solve

SCORES = ("solver", "evidence")
Scorer = Callable[[Sequence[Sitting]], None]


def by_evidence(sittings: Sequence[Sitting]) -> None:
    for sitting in sittings:
        sitting.scores = sitting.round.evidence(sitting.kept)


def by_solver(solver: Solver, metric: Metric, sittings: Sequence[Sitting]) -> None:
    questions, memories = [], []
    for sitting in sittings:
        items = sitting.exam.items
        memory = [items[position] for position in sitting.kept]
        for question in sitting.round.questions:
            questions.append(question.text)
            memories.append(memory)
    answers = iter(solve(solver, questions, memories))
    for sitting in sittings:
        sitting.answers = said = [next(answers).text for _ in sitting.round.questions]
        sitting.scores = [metric(text, q.answers) for text, q in zip(said, sitting.round.questions, strict=True)]
