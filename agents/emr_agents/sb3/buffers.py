"""A rollout buffer that holds each item once, and not once for every step that it stays in memory."""

from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from sb3_contrib.common.maskable.buffers import MaskableDictRolloutBuffer
from stable_baselines3.common.buffers import DictRolloutBuffer

from emr_gym.features.sets import AGE, POSITION_FEATURES

_ITEMS = "memory", "incoming", "features", "filled"
_EXACT_LOGARITHMS = 5.9  # Up to here, float32 tells every position from the next.
_POSITION = POSITION_FEATURES.index("position")


class ItemBuffer(DictRolloutBuffer):
    """SB3's buffer, with a row number and an age for each slot. Its samples are the observations as they were.

    Pass it as `rollout_buffer_class`, where no wrapper changes the observations.
    """

    def __init__(self, buffer_size: int, observation_space: Any, *args: Any, **kwargs: Any) -> None:
        slots = observation_space["filled"].shape
        compact = {name: space for name, space in observation_space.items() if name not in _ITEMS}
        compact |= {"rows": spaces.Box(0, 2**31 - 1, slots, np.int32), "ages": spaces.Box(0, np.inf, slots)}
        super().__init__(buffer_size, spaces.Dict(compact), *args, **kwargs)

    def reset(self) -> None:
        super().reset()
        self._vectors: list[np.ndarray] = []
        self._features: list[np.ndarray] = []
        self._tables: list[torch.Tensor] = []
        self._keys, self._rows, self._count = np.array([-1]), np.zeros(1, np.int32), 1  # Row 0 is the blank.

    def add(self, obs: Any, action: Any, reward: Any, episode_start: Any, *args: Any, **kwargs: Any) -> None:
        lanes, slots = obs["filled"].nonzero()
        # An item is known by its lane and its position. Both rise from slot to slot, and so do these keys.
        positions = obs["features"][lanes, slots, _POSITION]
        keys = lanes << 32 | positions.view(np.int32)
        before = self._keys.searchsorted(keys).clip(max=len(self._keys) - 1)
        new = (self._keys[before] != keys) | (episode_start[lanes] > 0) | (positions > _EXACT_LOGARITHMS)
        found = np.where(new, self._count + new.cumsum() - 1, self._rows[before])
        self._keys, self._rows, self._count = np.r_[-1, keys], np.r_[0, found], self._count + int(new.sum())

        at, last = (lanes[new], slots[new]), obs["memory"].shape[1]
        kept = obs["memory"][at[0], at[1].clip(max=last - 1)]
        self._vectors.append(np.where((at[1] == last)[:, None], obs["incoming"][at[0]], kept))
        self._features.append(obs["features"][at])
        rows = np.zeros(obs["filled"].shape, np.int32)
        rows[lanes, slots] = found
        compact = obs | {"rows": rows, "ages": obs["features"][..., AGE]}
        super().add(compact, action, reward, episode_start, *args, **kwargs)

    def _get_samples(self, *args: Any, **kwargs: Any) -> Any:
        self._tables = self._tables or [self._table(self._vectors), self._table(self._features)]
        samples = super()._get_samples(*args, **kwargs)
        shown = samples.observations
        rows = shown.pop("rows")
        vectors, features = (table.index_select(0, rows.flatten()).unflatten(0, rows.shape) for table in self._tables)
        features[..., AGE] = shown.pop("ages")
        shown |= {"memory": vectors[:, :-1], "incoming": vectors[:, -1], "features": features, "filled": rows > 0}
        return samples

    def _table(self, parts: list[np.ndarray]) -> torch.Tensor:
        blank = np.zeros((1, parts[0].shape[1]), parts[0].dtype)
        return torch.as_tensor(np.concatenate([blank, *parts]), device=self.device)


class MaskableItemBuffer(ItemBuffer, MaskableDictRolloutBuffer):  # type: ignore[misc]
    """The same for MaskablePPO."""
