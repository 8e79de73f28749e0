"""A stream of running text with no known end, passing through one memory. It holds only what is kept."""

from collections.abc import Callable, Sequence
from typing import Any, NoReturn, Self

import numpy as np

from emr_gym.core.features import AGE, BUDGET_FEATURES, feature_names, log_scale
from emr_gym.core.memory import Memory
from emr_gym.core.reading import Reading
from emr_gym.data.task import Task
from emr_gym.encoders import Vectorizer
from emr_gym.envs.settings import describe
from emr_gym.envs.spaces import observation_space
from emr_gym.errors import ArgumentError
from emr_gym.files.storage import Arrays
from emr_gym.text.sentences import as_json, from_json


class RollingMemory:
    """The third face of the memory, beside the two environments. It answers a policy as a batch of one does.

    Each batch of new items is played as a short stream that begins with the kept ones.
    """

    def __init__(self, vectorizer: Vectorizer, size: int, budget: int | None = None) -> None:
        self.vectorizer, self.size, self.task = vectorizer, size, Task([], name="running text", budget=budget)
        self.encoder_name = describe(vectorizer.encoder)
        self.feature_names = feature_names(surface=True) if budget is None else BUDGET_FEATURES
        self.single_observation_space = observation_space(vectorizer, size, self.feature_names)
        self.items: list[str] = []
        self.reading = Reading(budget is not None)
        self.memory = Memory((1,), size, vectorizer.width, vectorizer.dtype, len(self.feature_names), budget)
        self._kept = self._describe([], None if budget is None else np.zeros(0, np.int64))
        self._texts: list[str] = []
        self._positions = np.zeros(0, int)

    @property
    def unwrapped(self) -> Self:
        return self

    @property
    def positions(self) -> list[int]:
        return list(self._kept["positions"].tolist())

    def candidates(self) -> list[list[str]]:
        return [self._texts]

    def candidate_positions(self) -> np.ndarray:
        return self._positions[None]

    def candidate_costs(self) -> np.ndarray:
        return self.memory.costs()

    def hindsight(self) -> NoReturn:
        raise ArgumentError("An online memory has no questions to come, and so no hindsight. Use another policy.")

    def read(
        self, items: Sequence[str], choose: Callable[[Arrays, list[str]], np.ndarray], costs: np.ndarray | None = None
    ) -> None:
        """`choose` gets each observation, as a batch of one, with the candidates' text."""
        table = {name: np.concatenate([self._kept[name], new]) for name, new in self._describe(items, costs).items()}
        texts, positions, memory = [*self.items, *items, ""], np.append(table["positions"], -1), self.memory
        memory.load([0], [table])
        while memory.filled()[0, -1]:
            rows, observation = memory.positions()[0], memory.observe()
            self._texts, self._positions = [texts[row] for row in rows.tolist()], positions[rows]
            # The kept items are further apart than their rows.
            ages = (self._positions[-1] - self._positions) * observation["filled"][0]
            observation["features"][0, :, AGE] = log_scale(ages)
            memory.evict(choose(observation, self._texts))
        rows = memory.positions()[memory.filled()]
        self._kept = {name: array[rows] for name, array in table.items()}
        self.items = [texts[row] for row in rows]

    def _describe(self, items: Sequence[str], costs: np.ndarray | None) -> Arrays:
        return {"vectors": self.vectorizer.vectors(items)} | self.reading.describe(items, costs)

    def export(self) -> tuple[Arrays, dict[str, Any]]:
        arrays, header = self.reading.export()
        return self._kept | arrays, header | {"items": list(map(as_json, self.items))}

    def restore(self, arrays: Arrays, header: dict[str, Any]) -> None:
        self._kept, self.items = {name: arrays[name] for name in self._kept}, list(map(from_json, header["items"]))
        self.reading.restore(arrays, header)
