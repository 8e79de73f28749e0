"""Other people's models, and those that were trained behind wrappers, as policies on the plain observation."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Self

import numpy as np
from gymnasium import spaces

from emr_agents.policies.base import Policy
from emr_gym.errors import ArgumentError


class WrappedPolicy(Policy):
    """A model, with the function that put its `VecEnv` wrappers on. Load a `VecNormalize`'s statistics in that."""

    def __init__(self, model: Any, wrap: Callable[[Any], Any], env: Any = None) -> None:
        self._model, self._wrap = model.policy if hasattr(model, "get_env") else model, wrap
        self._feed: Any = None
        if env is not None:
            from emr_agents.policies.feed import Feed

            self._feed = Feed(env, wrap)

    def on(self, env: Any) -> Self:
        """The same policy for a vector environment of ours, or for none."""
        return type(self)(self._model, self._wrap, env)

    @property
    def wrapped_spaces(self) -> tuple[Any, Any]:
        """What the wrappers give, and what the model takes."""
        return self._feed.wrapped.observation_space, self._model.observation_space

    def check(self, env: Any) -> None:
        _check_space(self._model, self.wrapped_spaces[0])

    def act(
        self, observation: Mapping[str, np.ndarray], state: Any, starts: np.ndarray, deterministic: bool
    ) -> tuple[np.ndarray, Any]:
        if self._feed is None:
            raise ArgumentError("A WrappedPolicy needs its vector environment, except in a benchmark. Pass `env`.")
        actions, state = self._model.predict(self._feed.through(observation, starts), state, starts, deterministic)
        return actions, state


class ModelPolicy(Policy):
    """Any other object with `predict`. If it takes a `Box`, it was trained behind Gymnasium's `FlattenObservation`."""

    def __init__(self, model: Any) -> None:
        self._model = model.policy if hasattr(model, "get_env") else model
        self._flat = isinstance(getattr(model, "observation_space", None), spaces.Box)
        self.labels = getattr(model, "labels", None)

    def check(self, env: Any) -> None:
        shown = env.single_observation_space
        _check_space(self._model, spaces.flatten_space(shown) if self._flat else shown)

    def reseed(self, seed: Sequence[int]) -> None:
        if hasattr(self._model, "reseed"):
            self._model.reseed(seed)

    def act(self, observation: Any, state: Any, starts: np.ndarray, deterministic: bool) -> tuple[np.ndarray, Any]:
        if self._flat:
            observation = np.hstack([observation[name].reshape(len(starts), -1) for name in sorted(observation)])
        actions, state = self._model.predict(
            observation, state=state, episode_start=starts, deterministic=deterministic
        )
        return np.asarray(actions), state


def _check_space(model: Any, shown: spaces.Space[Any]) -> None:
    if getattr(model, "observation_space", None) not in (None, shown):
        raise ArgumentError(
            f"This {type(model).__name__} is tied to another memory size, encoder or task, or to wrappers. "
            "Use the ones it was made for; for wrappers, through WrappedPolicy."
        )


def is_normalised(model: Any) -> bool:
    """Whether an SB3 model, or what its zip holds, saw observations that `VecNormalize` had changed."""
    seen, raw = (getattr(model, name, None) for name in ("_last_obs", "_last_original_obs"))
    if seen is None or raw is None:
        return False
    return not all(map(np.array_equal, *(each.values() if isinstance(each, dict) else [each] for each in (seen, raw))))


NEEDS_WRAPPERS = "was trained behind VecNormalize. In Python, pass WrappedPolicy(model, wrap) with its statistics."
