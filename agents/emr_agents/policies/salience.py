"""The salience network as a scorer. It is plain NumPy, so that using one loads no torch."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from emr_agents.policies.scorers import Items
from emr_gym.core.features import BUDGET_FEATURES
from emr_gym.errors import ArgumentError
from emr_gym.files.storage import Arrays


class SalienceScorer:
    """The logarithm of an item's value for each unit of its cost. `networks/salience.py` is its twin for training."""

    def __init__(self, weights: Arrays, training: Mapping[str, Any]) -> None:
        self.training, self.labels = dict(training), training.get("labels")
        own = {name.removeprefix("memory."): array.astype(float) for name, array in weights.items() if "/" not in name}
        self._features = own["features.weight"].T * own["shown"][:, None], own["features.bias"]
        self._encodings = own["encodings.weight"].T
        depth = sum(name.startswith("layers.") for name in own) // 2
        self._layers = [(own[f"layers.{n}.weight"].T, own[f"layers.{n}.bias"]) for n in range(depth)]
        self.reads_encodings = bool(self._encodings.any())

    def check_fits(self, features: int) -> None:
        if features != len(self._features[0]):
            raise ArgumentError(
                f"The scorer takes {len(self._features[0])} features, but this environment gives {features}. "
                "Use the family and kind of task that it was trained on."
            )

    def score(self, items: Items) -> np.ndarray:
        self.check_fits(items.features.shape[1])
        value = items.features @ self._features[0] + self._features[1]
        if self.reads_encodings:
            value += items.encodings @ self._encodings
        for weight, bias in self._layers:
            value = np.maximum(value, 0) @ weight + bias
        per_cost = np.log1p(items.costs) if items.features.shape[1] == len(BUDGET_FEATURES) else 0
        return np.asarray(value[:, 0] - per_cost, np.float32)  # Rounded, so that the batch leaves no trace.
