"""SB3's callbacks, for the native algorithms."""

from functools import cached_property
from numbers import Real
from typing import Any, Self

from stable_baselines3.common.callbacks import CallbackList
from stable_baselines3.common.logger import KVWriter, Logger

from emr_agents.sb3 import StreamingQAVecEnv
from emr_agents.training.log import Log
from emr_agents.training.trainers import Update


class SB3Callbacks(KVWriter):
    """A function of an update that calls them. To them it is the `model`, and their logger writes to its `log`.

    A callback's `_on_step` runs once for each step of a batch, as under SB3, but only after the update that took them.
    """

    def __init__(self, model: Any, callbacks: list[Any], goal: int, log: Log) -> None:
        self._model, self._callbacks, self._goal, self._log = model, CallbackList(callbacks), goal, log
        self.num_timesteps, self.logger = model.num_timesteps, Logger(None, [self])

    def write(self, key_values: dict[str, Any], key_excluded: Any, step: int = 0) -> None:
        self._log.record({name: float(value) for name, value in key_values.items() if isinstance(value, Real)}, step)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._model, name)

    @cached_property
    def env(self) -> StreamingQAVecEnv:
        return StreamingQAVecEnv(self._model.env, self._model.settings.envs, **self._model.env_kwargs)

    def get_env(self) -> StreamingQAVecEnv:
        return self.env

    def get_vec_normalize_env(self) -> None:
        return None

    def __enter__(self) -> Self:
        self._callbacks.init_callback(self)  # type: ignore[arg-type]
        self._callbacks.on_training_start({"total_timesteps": self._goal}, {})
        return self

    def __exit__(self, *_: object) -> None:
        self._callbacks.on_training_end()

    def __call__(self, update: Update) -> bool:
        """Whether training is to go on."""
        callbacks, batch = self._callbacks, self._model.settings.envs
        callbacks.update_locals({"update": update})
        callbacks.on_rollout_start()
        while self.num_timesteps + batch <= update.steps:
            self.num_timesteps += batch
            if not callbacks.on_step():
                return False
        callbacks.on_rollout_end()
        if self.logger.name_to_value:
            self.logger.dump(update.steps)
        return True
