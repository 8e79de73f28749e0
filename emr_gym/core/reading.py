"""Describing a stream whose end is not known, as its items arrive."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from emr_gym.core.features import Sketch, page_features, with_costs
from emr_gym.core.prose import ProseSketch
from emr_gym.files.storage import Arrays


class Reading:
    """Gives each item the position and the features that it would have in an episode. Its size never grows."""

    def __init__(self, budgeted: bool) -> None:
        self.count = self.page_position = 0
        self._sketch = ProseSketch() if budgeted else Sketch()

    def describe(self, items: Sequence[str], costs: np.ndarray | None = None) -> Arrays:
        features = page_features(items, self.count, self.page_position, self._sketch)
        arrays = {"features": features, "positions": self.count + np.arange(len(items))}
        self.count += len(items)
        self.page_position += len(items)
        return arrays if costs is None else arrays | {"features": with_costs(features, costs), "costs": costs}

    def export(self) -> tuple[Arrays, dict[str, Any]]:
        arrays = {"seen": np.array(self._sketch.seen), "opening": np.array(sorted(self._sketch.opening), np.int64)}
        asked = isinstance(self._sketch, ProseSketch) and self._sketch.asked
        return arrays, {"read": self.count, "page_position": self.page_position, "asked": asked}

    def restore(self, arrays: Arrays, header: dict[str, Any]) -> None:
        self.count, self.page_position = header["read"], header["page_position"]
        sketch = self._sketch
        if isinstance(sketch, ProseSketch):
            sketch.seen, sketch.opening, sketch.asked = arrays["seen"].copy(), arrays["opening"], header["asked"]
        else:
            sketch.seen, sketch.opening = bytearray(arrays["seen"].tobytes()), set(arrays["opening"].tolist())
