"""The observation space."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from gymnasium import spaces

from emr_gym.encoders import Vectorizer
from emr_gym.features.sets import FEATURE_LIMIT


def observation_space(
    vectorizer: Vectorizer, size: int, features: Sequence[str], feature_set: str | None = None, kind: str | None = None
) -> spaces.Dict:
    box: Callable[..., spaces.Box] = partial(spaces.Box, vectorizer.low, vectorizer.high, dtype=vectorizer.dtype)
    observation: dict[str, Any] = {
        "memory": box(shape=(size, vectorizer.width)),
        "incoming": box(shape=(vectorizer.width,)),
        "features": spaces.Box(-1.0 if vectorizer.shows_frames else 0.0, FEATURE_LIMIT, (size + 1, len(features))),
        "filled": spaces.MultiBinary(size + 1),
    }
    vars(observation["features"]).update(feature_set=feature_set, task_kind=kind)  # All that SB3 shows a policy.
    return spaces.Dict(observation)


def feature_set_in(space: Any) -> str | None:
    """The name that an observation space carries. One from before 0.3.0 has none."""
    return getattr(space["features"], "feature_set", None)


def kind_in(space: Any) -> str | None:
    """The kind of task that an observation space is of. One from before 0.3.0 does not say."""
    return getattr(space["features"], "task_kind", None)
