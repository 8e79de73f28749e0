"""The most questions whose evidence one memory can keep: a knapsack over their proofs."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from emr_gym.core.evidence import Round
from emr_gym.data.proofs import some_proofs

# Past these the plan is the best one found, which is at least as good as a greedy choice.
_MOST_CONSTRAINTS = 100_000
_MOST_NODES = 2000


class Capacity(NamedTuple):
    """A memory's slots, and its budget with the cost of each item of the stream, if it has one."""

    slots: int
    budget: int | None = None
    costs: np.ndarray | None = None

    def cost(self, item: int) -> int:
        return 1 if self.costs is None else int(self.costs[item])

    @property
    def limit(self) -> int:
        return self.slots if self.budget is None else self.budget

    def holds(self, proof: frozenset[int]) -> bool:
        return len(proof) <= self.slots and (self.costs is None or sum(map(self.cost, proof)) <= self.limit)


class _Option(NamedTuple):
    """One way to answer one question."""

    question: tuple[int, int]  # Its round, and its number there.
    proof: frozenset[int]


def best_plan(rounds: Sequence[Round], capacity: Capacity) -> dict[int, int]:
    """The items to keep, each with the number of items placed when it is last needed."""
    moments = [round.after for round in rounds]
    options = [
        _Option((turn, number), proof)
        for turn, round in enumerate(rounds)
        for number, question in enumerate(round.questions)
        for proof in some_proofs(question)
        if capacity.holds(proof)
    ]
    chosen = _greedy(options, moments, capacity)
    if len(chosen) < len({option.question for option in options}):
        chosen = max(chosen, _exact(options, moments, capacity), key=len)
    return {item: moments[turn] for (turn, _), proof in sorted(chosen) for item in proof}


def _greedy(options: Sequence[_Option], moments: list[int], capacity: Capacity) -> list[_Option]:
    """Takes first the proofs that cost least for each question that they answer, and of equals the latest."""
    shared = Counter(option.proof for option in options)
    load = np.zeros((len(moments), 2), np.int64)  # Slots and cost, at each round.
    held_to: dict[int, int] = {}
    chosen: dict[tuple[int, int], _Option] = {}
    for option in sorted(options, key=lambda o: (sum(map(capacity.cost, o.proof)) / shared[o.proof], -max(o.proof))):
        if option.question in chosen:
            continue
        end, wider = option.question[0] + 1, load.copy()
        for item in option.proof:
            wider[held_to.get(item, bisect_right(moments, item)) : end] += 1, capacity.cost(item)
        if (wider <= (capacity.slots, capacity.limit)).all():
            load, chosen[option.question] = wider, option
            held_to |= {item: max(held_to.get(item, 0), end) for item in option.proof}
    return list(chosen.values())


def _exact(options: Sequence[_Option], moments: list[int], capacity: Capacity) -> list[_Option]:
    """An integer programme. Its variables say which options are taken, and which items are held at which rounds."""
    from scipy.optimize import Bounds, LinearConstraint, milp
    from scipy.sparse import coo_array

    spans = [[range(bisect_right(moments, item), o.question[0] + 1) for item in o.proof] for o in options]
    if sum(len(span) for each in spans for span in each) > _MOST_CONSTRAINTS:
        return []
    held: dict[tuple[int, int], int] = {}
    rows: dict[tuple[object, ...], tuple[dict[int, int], int]] = {}  # Each is a weighted sum and its upper bound.
    for taken, (option, each) in enumerate(zip(options, spans, strict=True)):
        rows.setdefault(("once", option.question), ({}, 1))[0][taken] = 1
        for item, turn in ((item, turn) for item, span in zip(option.proof, each, strict=True) for turn in span):
            holding = held.setdefault((item, turn), len(options) + len(held))
            rows["needs", taken, holding] = {taken: 1, holding: -1}, 0
            rows.setdefault(("slots", turn), ({}, capacity.slots))[0][holding] = 1
            rows.setdefault(("cost", turn), ({}, capacity.limit))[0][holding] = capacity.cost(item)
    cells = [(weight, row, column) for row, (sums, _) in enumerate(rows.values()) for column, weight in sums.items()]
    weights, *places = zip(*cells, strict=True)
    result = milp(
        np.r_[-np.ones(len(options)), np.zeros(len(held))],
        integrality=np.ones(len(options) + len(held)),
        bounds=Bounds(0, 1),
        constraints=LinearConstraint(coo_array((weights, places)), ub=[bound for _, bound in rows.values()]),
        options={"node_limit": _MOST_NODES},
    )
    return [] if result.x is None else [option for option, x in zip(options, result.x, strict=False) if x > 0.5]
