"""The settings of training, and the values that work for each algorithm and kind of task."""

import math
from dataclasses import dataclass, fields
from typing import Any

from emr_gym import Task
from emr_gym.errors import ArgumentError, check_choice, check_count


@dataclass(frozen=True)
class Hyperparameters:
    """What `--set` can change.

    Attributes:
        envs: Environments in a batch; for the native algorithms, in each worker's.
        rollout: Steps of each environment between updates.
        workers: Processes that update the shared model without waiting. Native algorithms only.
        learning_rate, entropy: Adam's rate and the entropy bonus at the start. Both fall linearly to 0.
        epochs, batch_size: PPO's passes over a rollout, and the decisions in each of its gradient steps.
        immediate: Whether REINFORCE credits an action with its own step's reward alone.
    """

    width: int = 48
    layers: int = 2
    envs: int = 64
    rollout: int = 8
    workers: int = 1
    learning_rate: float = 1e-3
    gamma: float = 0.9
    gae_lambda: float = 0.8
    entropy: float = 0.01
    value_weight: float = 0.5
    max_grad_norm: float = 0.5
    epochs: int = 2
    batch_size: int = 512
    immediate: bool = False

    def __post_init__(self) -> None:
        for field in fields(self):
            value = getattr(self, field.name)
            high = 1.0 if field.name in ("gamma", "gae_lambda") else math.inf
            if field.type is int:
                check_count(field.name, value)
            elif field.type is bool:
                check_choice(field.name, value, (True, False))
            elif not isinstance(value, int | float) or not 0 <= value <= high:
                raise ArgumentError(f"{field.name} must be a number from 0 to {high}, not {value!r}.")


NAMES = tuple(field.name for field in fields(Hyperparameters))

_PPO = {"rollout": 64}
_BY_ALGORITHM: dict[str, dict[str, Any]] = {
    "ppo": _PPO,
    "maskable-ppo": _PPO,
    "recurrent-ppo": _PPO,
    "a2c": {},
    "a3c": {"workers": 2},
    "reinforce": {},
    "imitation": {"rollout": 4, "learning_rate": 3e-3},
}
ALGORITHMS = tuple(_BY_ALGORITHM)


def choose(algo: str, task: Task, reward: str, given: dict[str, Any]) -> Hyperparameters:
    """The defaults for an algorithm, task and reward, under whatever the user has `given`."""
    for name in given:
        check_choice("hyperparameter", name, NAMES)
    chosen = dict(_BY_ALGORITHM[algo])
    if task.surface_features:  # Long text: many slots, and few rewards to fit a large network to.
        chosen |= {"width": 32, "layers": 1}
    if reward == "delta":
        chosen |= {"immediate": algo == "reinforce"} | ({"gamma": 0.1} if task.surface_features else {})
    elif reward == "sparse":
        chosen |= {"gamma": 1.0, "gae_lambda": 0.95}
    return Hyperparameters(**chosen | given)
