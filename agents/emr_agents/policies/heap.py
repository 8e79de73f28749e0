"""What `Memory` keeps when each item has one score and the lowest is evicted, at O(log N) an item."""

import math
from heapq import heappop, heappush
from typing import Any


class ScoredMemory:
    """A memory of scored items. Of equal scores the oldest goes first.

    Attributes:
        entries: The score, position and cost of each kept item, as a heap.
    """

    def __init__(self, size: int, budget: int | None) -> None:
        self.size, self.budget = size, math.inf if budget is None else budget
        self.entries: list[tuple[float, int, int]] = []
        self.used = 0

    def offer(self, score: float, position: int, cost: int) -> list[int]:
        """Returns the positions that go, which may include this one."""
        if cost > self.budget:
            return [position]
        heappush(self.entries, (score, position, cost))
        self.used += cost
        return self._shrink()

    def resize(self, budget: int | None) -> list[int]:
        self.budget = math.inf if budget is None else budget
        return self._shrink()

    def restore(self, entries: list[list[Any]]) -> None:
        self.entries = [(score, position, cost) for score, position, cost in entries]
        self.used = sum(cost for *_, cost in entries)

    def _shrink(self) -> list[int]:
        evicted = []
        while self.used > self.budget or len(self.entries) > self.size:
            _, position, cost = heappop(self.entries)
            self.used -= cost
            evicted.append(position)
        return evicted

    def positions(self) -> list[int]:
        return sorted(position for _, position, _ in self.entries)
