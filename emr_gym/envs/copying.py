"""Copies of an environment in mid-episode, for tree search and for workers."""

import copy
from typing import Any, Self

import cloudpickle

from emr_gym.core.engine import Engine
from emr_gym.envs.setup import Setup


class Copyable:
    """A base for environments whose deep copies share the data and models, and whose pickles hold functions too."""

    setup: Setup
    _engine: Engine

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        for part in (self.setup, self.setup.task, *self._engine.fixed_parts()):
            memo[id(part)] = part
        twin = memo[id(self)] = object.__new__(type(self))
        vars(twin).update(copy.deepcopy(vars(self), memo))
        return twin

    def __getstate__(self) -> bytes:
        return bytes(cloudpickle.dumps(vars(self)))

    def __setstate__(self, state: bytes) -> None:
        vars(self).update(cloudpickle.loads(state))
