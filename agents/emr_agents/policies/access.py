"""What a policy may ask of whichever kind of environment a user holds."""

from functools import cached_property
from typing import Any

import numpy as np

from emr_gym import StreamingQAEnv


class EnvAccess:
    """One way to ask a single, vector or SB3 environment, however wrapped. Answers are always batches."""

    def __init__(self, env: Any) -> None:
        self._env = env.unwrapped

    def attribute(self, name: str) -> Any:
        return self._env.get_attr(name)[0] if hasattr(self._env, "get_attr") else getattr(self._env, name)

    @cached_property
    def feature_set(self) -> str:
        return str(self.attribute("feature_set").name)

    def candidates(self) -> list[list[str]]:
        return list(self._call("candidates"))

    def positions(self) -> np.ndarray:
        return np.asarray(self._call("candidate_positions"))

    def costs(self) -> np.ndarray:
        return np.asarray(self._call("candidate_costs"))

    def hindsight(self) -> np.ndarray:
        return np.asarray(self._call("hindsight"))

    def _call(self, method: str) -> Any:
        if isinstance(self._env, StreamingQAEnv):
            return [getattr(self._env, method)()]
        if hasattr(self._env, method):
            return getattr(self._env, method)()
        return self._env.env_method(method) if hasattr(self._env, "env_method") else self._env.call(method)
