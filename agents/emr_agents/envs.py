"""Making environments by id, and reaching into whichever kind a user holds."""

from typing import Any

import gymnasium as gym
import numpy as np

from emr_gym import StreamingQAEnv, StreamingQAVectorEnv, Task
from emr_gym.envs import settings
from emr_gym.errors import ArgumentError
from emr_gym.tasks import ENVIRONMENTS


def make_vector(env: str | Task, num_envs: int, **arguments: Any) -> StreamingQAVectorEnv:
    """The native vector environment for an id or a task. Unlike `gym.make_vec`, it copies no argument."""
    return StreamingQAVectorEnv(num_envs=num_envs, **_registered(env) | arguments)


def load_task(env: str | Task, **arguments: Any) -> Task:
    """The data alone, with no encoder or solver."""
    arguments = _registered(env) | arguments
    return settings.load_task(arguments.pop("dataset"), arguments)[0]


def _registered(env: str | Task) -> dict[str, Any]:
    if isinstance(env, Task):
        return {"dataset": env}
    spec = gym.registry.get(env.removeprefix("emr_gym:"))
    if spec is None or "dataset" not in spec.kwargs:
        raise ArgumentError(f"Unknown environment {env!r}. Choose one of: {', '.join(ENVIRONMENTS)}.")
    return spec.kwargs


class EnvAccess:
    """One way to ask a single, vector or SB3 environment, however wrapped. Answers are always batches."""

    def __init__(self, env: Any) -> None:
        self._env = env.unwrapped

    def attribute(self, name: str) -> Any:
        return self._env.get_attr(name)[0] if hasattr(self._env, "get_attr") else getattr(self._env, name)

    def candidates(self) -> list[list[str]]:
        return list(self._call("candidates"))

    def hindsight(self) -> np.ndarray:
        return np.asarray(self._call("hindsight"))

    def _call(self, method: str) -> Any:
        if isinstance(self._env, StreamingQAVectorEnv):
            return getattr(self._env, method)()
        if isinstance(self._env, StreamingQAEnv):
            return [getattr(self._env, method)()]
        return self._env.env_method(method) if hasattr(self._env, "env_method") else self._env.call(method)
