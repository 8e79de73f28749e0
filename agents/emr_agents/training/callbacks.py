"""SB3's callbacks, TensorBoard logs and progress bar, for the native algorithms."""

from collections import deque
from functools import cached_property
from statistics import fmean
from typing import Any, Self

from stable_baselines3.common.callbacks import BaseCallback, CallbackList
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.utils import configure_logger

from emr_agents.sb3 import StreamingQAVecEnv
from emr_agents.training.trainers import Update
from emr_gym.runtime.progress import progress_bar


class Observers:
    """Tells them of each update. To an SB3 callback it is the `model`, with what such a one expects.

    A callback's `_on_step` runs once for each step of a batch, as under SB3, but only after the update that took them.
    """

    def __init__(
        self, model: Any, callbacks: Any, goal: int, log: str | None, name: str, bar: bool, fresh: bool
    ) -> None:
        listed = list(callbacks) if isinstance(callbacks, list | tuple) else [callbacks] * (callbacks is not None)
        self._functions = [each for each in listed if not isinstance(each, BaseCallback)]
        self._callbacks = CallbackList([each for each in listed if isinstance(each, BaseCallback)])
        self._model, self._goal, self._logs = model, goal, log is not None
        self._returns: deque[float] = deque(maxlen=100)
        self.num_timesteps = model.num_timesteps
        self.logger = configure_logger(0, log, name, fresh) if log else Logger(None, [])
        self._bar = progress_bar(goal, name, "step", bar, model.num_timesteps, leave=True)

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
        self._bar.close()
        self.logger.close()

    def __call__(self, update: Update) -> bool:
        """Whether training is to go on."""
        self._bar.update(min(update.steps, self._goal) - self._bar.n)
        self._returns.extend(update.returns)
        for name, value in update.figures.items():
            self.logger.record(f"train/{name}", value)
        if self._returns:
            self.logger.record("rollout/ep_rew_mean", fmean(self._returns))
        goes_on = all(function(update) is not False for function in self._functions) and self._step_to(update)
        if self._logs:
            self.logger.dump(update.steps)
        return goes_on

    def _step_to(self, update: Update) -> bool:
        callbacks, batch = self._callbacks, self._model.settings.envs
        callbacks.update_locals({"update": update})
        callbacks.on_rollout_start()
        while callbacks.callbacks and self.num_timesteps + batch <= update.steps:
            self.num_timesteps += batch
            if not callbacks.on_step():
                return False
        callbacks.on_rollout_end()
        return True
