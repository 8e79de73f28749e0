"""What a run asks of a trainer, and the trainers by name."""

import inspect
import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

from emr_agents.defaults import defaults
from emr_agents.hyperparameters import NAMES, Hyperparameters
from emr_gym import Task
from emr_gym.errors import ArgumentError, check_choice
from emr_gym.runtime import plugins
from emr_gym.solvers import is_slow
from emr_gym.tasks import kind_of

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
    """A trainer's report of an update."""

    steps: int
    returns: list[float]
    figures: dict[str, float]


Callback = Callable[[Update], bool | None]


class Trainer:
    """An algorithm, as a run sees it. It is made as `cls(network, env, env_kwargs, seed=, device=, **hyperparameters)`.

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
        """The hyperparameters in which it differs from the table of defaults."""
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


def choose_plan(
    algo: str | type[Trainer], task: Task, network: str | None, arguments: dict[str, Any]
) -> dict[str, Any]:
    """The table's values for an environment with these arguments. A trainer of the user's gets those of its base."""
    trainer, solver = find_trainer(algo), arguments.get("solver")
    return defaults(
        algo=next((base.name for base in trainer.mro() if getattr(base, "name", None) in ALGORITHMS), "own"),  # type: ignore[attr-defined]
        kind=kind_of(task),
        grouped=trainer.grouped,
        slow=is_slow(task.solver if solver is None else solver, task.slow_solver),
        chosen=solver is not None,
        graded=arguments.get("grader") is not None,
        network=network,
        score=arguments.get("score"),
        reward=arguments.get("reward") or trainer.reward,
    )


def with_defaults(algo: str | type[Trainer], task: Task, arguments: dict[str, Any]) -> dict[str, Any]:
    """The environment's arguments for training."""
    values = choose_plan(algo, task, None, arguments)
    return {name: values[name] for name in ("score", "reward", "max_questions") if name in values} | arguments


def choose_settings(
    algo: str | type[Trainer], network: str, task: Task, reward: str, given: dict[str, Any]
) -> Hyperparameters:
    """The user's choices, then those of a trainer of theirs, then the table's."""
    own = list(inspect.signature(plugins.resolve(network)).parameters)[2:] if plugins.is_reference(network) else []
    for name in given:
        check_choice("hyperparameter", name, [*NAMES, *own])
    network_args = given.get("network_args", {}) | {name: given[name] for name in given if name not in NAMES}
    for name in network_args:
        check_choice("argument of the network", name, own)
    values = choose_plan(algo, task, network, {"reward": reward}) | find_trainer(algo).defaults(task, reward)
    values |= {name: given[name] for name in given if name in NAMES} | {"network_args": network_args}
    if "group" in values and "group" not in given:
        envs = Hyperparameters.among(values | {"group": 1}).envs
        values["group"] = math.gcd(envs, values["group"])
    return Hyperparameters.among(values)


def labels_seen(algo: str | type[Trainer], score: str) -> str | None:
    return find_trainer(algo).learns_from or ("trained with evidence as its reward" if score == "evidence" else None)
