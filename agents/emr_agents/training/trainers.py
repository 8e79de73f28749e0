"""What a run asks of a trainer, and the trainers by name."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

from emr_agents.training.hyperparameters import Hyperparameters, fill_in
from emr_gym import Task
from emr_gym.errors import ArgumentError, check_choice
from emr_gym.runtime import plugins

if TYPE_CHECKING:
    from torch.optim import Optimizer

    from emr_agents.networks import EMRNetwork

_BUILT_IN = {
    "ppo": "sb3:PPOTrainer",
    "maskable-ppo": "sb3:MaskablePPOTrainer",
    "recurrent-ppo": "sb3:RecurrentPPOTrainer",
    "a2c": "sb3:A2CTrainer",
    "a3c": "a3c:A3C",
    "reinforce": "reinforce:Reinforce",
    "imitation": "imitation:Imitation",
}
ALGORITHMS = tuple(_BUILT_IN)


class Update(NamedTuple):
    """What a trainer reports after an update."""

    steps: int
    returns: list[float]
    figures: dict[str, float]


Callback = Callable[[Update], bool | None]


class Trainer:
    """It is made as `cls(network, env, env_kwargs, seed=, device=, **hyperparameters)`.

    Attributes:
        reward: The one that it trains on unless told, or None for whichever suits the solver.
        learns_from: Anything that it sees beyond the reward, as reports should put it.
        grouped: Whether it can use `Hyperparameters.group`.
    """

    reward: ClassVar[str | None] = None
    learns_from: ClassVar[str | None] = None
    grouped: ClassVar[bool] = False

    settings: Hyperparameters
    network: "EMRNetwork"
    optimizer: "Optimizer"
    num_timesteps: int

    @classmethod
    def defaults(cls, task: Task, reward: str) -> dict[str, Any]:
        """The hyperparameters in which it differs from the others."""
        return {}

    def learn(self, total_timesteps: int, callback: Callback, reset_num_timesteps: bool) -> object:
        raise NotImplementedError


def find_trainer(algo: str | type[Trainer]) -> type[Trainer]:
    """From one of `ALGORITHMS`, or `module:Class`."""
    if isinstance(algo, str) and not plugins.is_reference(algo):
        check_choice("algo", algo, ALGORITHMS)
        algo = f"emr_agents.training.{_BUILT_IN[algo]}"
    found = plugins.resolve(algo) if isinstance(algo, str) else algo
    if not (isinstance(found, type) and issubclass(found, Trainer)):
        raise ArgumentError(f"{algo!r} is no trainer. Derive it from emr_agents.Learner.")
    return found


def choose_settings(
    algo: str | type[Trainer], network: str, task: Task, reward: str, given: dict[str, Any]
) -> Hyperparameters:
    """The defaults for an algorithm, network, task and reward, under whatever the user has `given`."""
    trainer = find_trainer(algo)
    return fill_in(given, trainer.defaults(task, reward), network, task, reward, trainer.grouped)


def labels_seen(algo: str | type[Trainer], score: str) -> str | None:
    return find_trainer(algo).learns_from or ("trained with evidence as its reward" if score == "evidence" else None)
