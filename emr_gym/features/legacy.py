"""What 0.1.0 offered as `emr_gym.core.features`. Nothing else in the project uses it."""

from collections.abc import Sequence

import numpy as np

from emr_gym.features.reading import Reading, features_of
from emr_gym.features.sets import AGE, FEATURE_LIMIT, POSITION, POSITION_FEATURES, SURFACE, log_scale
from emr_gym.features.surface import Sketch

__all__ = ["AGE", "FEATURE_LIMIT", "POSITION_FEATURES", "Sketch", "log_scale"]
SURFACE_FEATURES = SURFACE.columns[len(POSITION_FEATURES) :]


def feature_names(surface: bool) -> tuple[str, ...]:
    return (SURFACE if surface else POSITION).columns


def stream_features(items: Sequence[str], page_starts: Sequence[int], surface: bool) -> np.ndarray:
    return features_of(SURFACE if surface else POSITION, items, page_starts)


def page_features(items: Sequence[str], position: int, page_position: int, sketch: Sketch | None) -> np.ndarray:
    reading = Reading(SURFACE if sketch else POSITION)
    reading.count, reading.page_position, reading.sketch = position, page_position, sketch
    return reading.describe(items)
