"""What a recipe says, and the few settings that follow from the reward or the algorithm in every family."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

SHIPPED = Path(__file__).parents[1] / "policies" / "pretrained"
Settings = dict[str, Any]


class Choices(NamedTuple):
    """What a run is made of. For a trainer of a user's, `algo` is the built-in one that it derives from, or "own"."""

    algo: str
    network: str
    reward: str
    slow: bool = False  # Whether a slow solver pays.

    @property
    def buys(self) -> bool:
        """Whether it pays for only some steps, and so has a few thousand rewards to learn from."""
        return self.slow and (self.algo, self.reward) == ("dqn", "loss")

    @property
    def is_ppo(self) -> bool:
        return self.algo in ("ppo", "maskable-ppo", "recurrent-ppo")


@dataclass(frozen=True)
class Recipe:
    """How a family of tasks is trained unless the user says otherwise, and what it is compared with.

    Attributes:
        score: By default the solver if it is quick, and else evidence.
        reward: The one for that score. A slow solver pays dqn by "loss", and others by "sparse".
        network, steps: Each may also be a function of the algorithm's name.
        hyperparameters: A dict, or a function that returns one. It gets the run's `algo`, `network` and `reward`.
        pretrained: The checkpoint that the policy `pretrained` stands for.
        pretrained_bare: The one for an environment with the bare observation, if `pretrained` needs another.
        rules: Policies that can be named on the family's tasks.
        reference: The name of the rule to beat. It counts among the rules, the best of which a report compares with.
    """

    score: str | None = None
    reward: str = "delta"
    algo: str = "ppo"
    network: str | Callable[[str], str] = "transformer"
    steps: int | Callable[[str], int] = 2_000_000
    hyperparameters: Mapping[str, Any] | Callable[[Choices], Settings] = field(default_factory=dict)
    pretrained: str | Path | None = None
    pretrained_bare: str | Path | None = None
    rules: Mapping[str, Any] = field(default_factory=dict)
    reference: str | None = None

    def network_for(self, algo: str) -> str:
        return self.network(algo) if callable(self.network) else self.network

    def steps_for(self, algo: str) -> int:
        return self.steps(algo) if callable(self.steps) else self.steps

    def settings_for(self, choices: Choices) -> Settings:
        own = self.hyperparameters(choices) if callable(self.hyperparameters) else self.hyperparameters
        return _in_every_family(choices) | dict(own)


def asked_at_the_end(run: Choices) -> Settings:
    """What the families share whose questions all come after the stream: text, dialogues and video."""
    settings: Settings = {}
    if run.network == "salience":
        settings |= {"layers": 2, "learning_rate": 1e-2}
    if run.reward == "delta":  # With every question at the end, an eviction's whole cost is paid at once.
        settings["gamma"] = 0.1
    if run.is_ppo:
        settings["rollout"] = 64
    return settings


def _in_every_family(run: Choices) -> Settings:
    settings: Settings = {}
    if run.reward == "sparse":
        settings["gamma"] = 1.0
    if run.reward == "loss":  # It pays an eviction's whole cost at once.
        settings["gamma"] = 0.0
    if run.algo == "dqn":
        settings["batch_size"] = 256
    if run.algo == "a3c":
        settings["workers"] = 2
    if run.algo == "a3c" and run.reward == "loss":  # Few evictions lose anything, so few have much to teach.
        settings["gradient_share"] = 0.25
    if run.algo == "reinforce" and run.reward == "delta":
        settings["immediate"] = True
    return settings
