"""The two ways to hold what a policy keeps of an endless stream: by stepping, or for a scorer in a heap."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from emr_agents.policies.catalog import fit_policy
from emr_agents.policies.rules import RulePolicy
from emr_agents.policies.scorers import Items, Scorer, ScorerPolicy, check_streams, scores_of
from emr_gym import Encoder
from emr_gym.core.heap import ScoredMemory
from emr_gym.core.reading import Reading
from emr_gym.encoders import Vectorizer
from emr_gym.envs.rolling import RollingMemory
from emr_gym.errors import ArgumentError
from emr_gym.files.storage import Arrays
from emr_gym.remote.hub import is_same_model
from emr_gym.text.sentences import as_json, from_json


class SteppingKeeper:
    """Asks any policy for each eviction, as an environment does."""

    def __init__(self, policy: Any, encoder: Encoder, size: int, budget: int | None, seed: int, device: str) -> None:
        self._policy, self._memory = fit_policy(
            policy, lambda kind: RollingMemory(Vectorizer(encoder, kind), size, budget), "encodings", seed, device
        )
        self.reading = self._memory.reading
        self._state: Any = None
        self._begun = False

    def kept(self) -> dict[int, str]:
        return dict(zip(self._memory.positions, self._memory.items, strict=True))

    def read(self, items: Sequence[str], costs: np.ndarray | None = None, room: int | None = None) -> list[int]:
        """`room` is what the kept items may cost from now on. Returns the positions that went."""
        offered = {*self._memory.positions, *range(self.reading.count, self.reading.count + len(items))}
        self._memory.memory.budget = room
        if offered:
            self._memory.read(items, self._choose, costs)
        return list(offered.difference(self._memory.positions))

    def _choose(self, observation: Arrays, _: list[str]) -> np.ndarray:
        starts, self._begun = np.array([not self._begun]), True
        actions, self._state = self._policy.predict(observation, self._state, starts, deterministic=True)
        return np.asarray(actions)

    def export(self) -> tuple[Arrays, dict[str, Any]]:
        arrays, feed = self._memory.export()
        state = () if isinstance(self._policy, ScorerPolicy) else self._state or ()  # A scorer can score again.
        if not isinstance(state, tuple) or not all(isinstance(part, np.ndarray) for part in state):
            raise ArgumentError("The policy's state cannot be saved. Make it None or a tuple of arrays, as in SB3.")
        header = {
            "encoder": self._memory.encoder_name,
            "feed": feed,
            "begun": self._begun,
            "state_parts": len(state),
            "rng": self._policy.rng.bit_generator.state if isinstance(self._policy, RulePolicy) else None,
        }
        return arrays | {f"state/{number}": part for number, part in enumerate(state)}, header

    def restore(self, arrays: Arrays, header: dict[str, Any]) -> None:
        memory, size = self._memory, header["arguments"]["memory_size"]
        if "feed" not in header:
            raise ArgumentError("It holds the scores of a scorer. Keep its policy.")
        fits = (size, arrays["vectors"].dtype) == (memory.size, memory.vectorizer.dtype)
        if not (fits and is_same_model(header["encoder"], memory.encoder_name)):
            raise ArgumentError(
                f"It holds {size} slots of {header['encoder']}. Keep its size, encoder and observation."
            )
        memory.restore(arrays, header["feed"])
        self._begun = header.get("begun", True)
        self._state = tuple(arrays[f"state/{number}"] for number in range(header["state_parts"])) or None
        if header["rng"] and isinstance(self._policy, RulePolicy):
            self._policy.rng.bit_generator.state = header["rng"]


class ScoringKeeper:
    """Scores each item once. The encoder is loaded only if the scorer looks at the encodings."""

    def __init__(self, scorer: Scorer, encoder: Callable[[], Encoder], size: int, budget: int) -> None:
        check_streams(scorer)
        self.reading = Reading(budgeted=True)
        self._scorer, self._encoder = scorer, encoder
        self._heap = ScoredMemory(size, budget)
        self._items: dict[int, str] = {}  # In order of arrival.

    def kept(self) -> dict[int, str]:
        return self._items

    def read(self, items: Sequence[str], costs: np.ndarray, room: int) -> list[int]:
        first, scores = self.reading.count, self._scores(items, costs) if items else []
        self._items.update(enumerate(items, first))
        self._heap.budget = room
        gone = self._heap.shrink()
        for arrival in zip(scores, range(first, self.reading.count), costs.tolist(), strict=True):
            gone += self._heap.offer(*arrival)
        for position in gone:
            del self._items[position]
        return gone

    def _scores(self, items: Sequence[str], costs: np.ndarray) -> list[float]:
        described = self.reading.describe(items, costs)
        arrivals = Items(
            described["positions"],
            costs,
            lambda: items,
            lambda: described["features"],
            lambda: Vectorizer(self._encoder(), "encodings").vectors(items),
        )
        return list(scores_of(self._scorer, arrivals).tolist())

    def export(self) -> tuple[Arrays, dict[str, Any]]:
        arrays, reading = self.reading.export()
        items = [[position, as_json(item)] for position, item in self._items.items()]
        return arrays, {"reading": reading, "heap": self._heap.entries, "items": items}

    def restore(self, arrays: Arrays, header: dict[str, Any]) -> None:
        if "heap" not in header:
            raise ArgumentError("It was filled by a policy that is no scorer. Keep its policy.")
        self.reading.restore(arrays, header["reading"])
        self._heap.entries = list(map(tuple, header["heap"]))
        self._heap.used = sum(cost for *_, cost in self._heap.entries)
        self._items = {position: from_json(item) for position, item in header["items"]}
