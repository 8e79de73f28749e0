"""What a rule sees, and how it becomes a policy."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any, Protocol, TypeVar

import numpy as np

from emr_agents.policies.access import EnvAccess
from emr_agents.policies.base import ReadsEnv
from emr_gym.errors import ArgumentError, check_choice
from emr_gym.features.sets import FeatureSet, find_feature_set, log_scale

R = TypeVar("R")
_EXACT_LOGARITHMS = 5.9  # Up to here, float32 tells every position from the next.


class Candidates:
    """A batch of memories, each with its incoming item last. Arrays begin with the axes (batch, N + 1).

    Attributes:
        filled: 1 for a real item, and 0 for an unused slot.
        starts: For each memory, whether its episode has just begun.
    """

    def __init__(
        self,
        observation: Mapping[str, np.ndarray],
        env: EnvAccess | None,
        rng: np.random.Generator | None,
        starts: np.ndarray | None = None,
    ):
        self._observation, self._env, self._rng = observation, env, rng
        self.filled = observation["filled"]
        self.shape = self.filled.shape
        self.starts = np.zeros(len(self.filled), bool) if starts is None else starts  # Where an episode begins.

    @cached_property
    def features(self) -> np.ndarray:
        """The observation's `features`."""
        return self._observation["features"]

    @property
    def rng(self) -> np.random.Generator:
        """A generator with a seed for this stream."""
        if self._rng is None:
            raise ArgumentError("This rule draws random numbers, but says `random = False`. Leave that out.")
        return self._rng

    @cached_property
    def feature_set(self) -> FeatureSet:
        return find_feature_set(self._env.feature_set if self._env else None, self.features.shape[-1])

    @property
    def feature_names(self) -> tuple[str, ...]:
        """The names of the columns of `features`."""
        return self.feature_set.columns

    @cached_property
    def text(self) -> list[list[str]]:
        """For each memory, the text of its candidates."""
        if self._env is None:
            raise ArgumentError("This rule reads the items' text, so make it with its environment.")
        return self._env.candidates()

    @cached_property
    def encodings(self) -> np.ndarray:
        """Each candidate's vector or, under `observation="tokens"`, its token ids."""
        return np.concatenate([self._observation["memory"], self._observation["incoming"][:, None]], 1)

    @cached_property
    def positions(self) -> np.ndarray:
        """Each item's position in its stream, and 0 for a blank."""
        return self._counts("position", EnvAccess.positions)

    @cached_property
    def costs(self) -> np.ndarray:
        """What each item costs: 1 if there is no budget, and 0 for a blank."""
        return self._counts("cost", EnvAccess.costs) if self.feature_set.budgeted else self.filled.astype(np.int64)

    def _counts(self, name: str, ask: Callable[[EnvAccess], np.ndarray]) -> np.ndarray:
        shown = self.feature(name)
        if self._env is not None and np.array_equal(log_scale(exact := ask(self._env).clip(0)), shown):
            return exact
        # The observation stands alone, as one from a buffer does, and holds only logarithms.
        if shown.max() > _EXACT_LOGARITHMS:
            raise ArgumentError(f"This rule needs exact {name}s, which are large here. Make it with its environment.")
        return np.rint(10 ** shown.astype(np.float64) - 1).astype(np.int64)

    @cached_property
    def slots(self) -> np.ndarray:
        """0 for the oldest candidate, N for the incoming one."""
        return np.broadcast_to(np.arange(self.shape[1]), self.shape)

    def feature(self, name: str) -> np.ndarray:
        """One column of `features`, by its name."""
        check_choice("feature", name, self.feature_names)
        return self.features[..., self.feature_names.index(name)]


class Rule(Protocol):
    """A function that scores the candidates.

    It is taken to draw random numbers, and so is played on one stream at a time, unless it has `random = False`.
    """

    def __call__(self, candidates: Candidates, /) -> np.ndarray:
        """A score for each candidate. The lowest is evicted, and of equals the oldest."""
        ...


def deterministic(rule: R) -> R:
    """Declares that a rule draws no random numbers, so that it can play many streams at once."""
    vars(rule)["random"] = False
    return rule


class RulePolicy(ReadsEnv):
    """A rule with `predict`. A random rule stays random when `deterministic` is set."""

    lazy = True

    def __init__(self, rule: Rule, env: Any = None, seed: int | None = None) -> None:
        super().__init__(env)
        self._rule, self.scorer = rule, rule if hasattr(rule, "score") else None
        self.random, self.labels = getattr(rule, "random", True), getattr(rule, "labels", None)
        self.rng = np.random.default_rng(seed)

    def reseed(self, seed: Sequence[int]) -> None:
        self.rng = np.random.default_rng(seed)

    def act(
        self, observation: Mapping[str, np.ndarray], state: Any, starts: np.ndarray, deterministic: bool
    ) -> tuple[np.ndarray, Any]:
        return self._lowest(Candidates(observation, self._env, self.rng if self.random else None, starts)), None

    def probabilities(self, observation: Mapping[str, np.ndarray], state: Any) -> np.ndarray | None:
        """A rule that draws random numbers may say, with a function `probabilities` of the candidates."""
        exact = getattr(self._rule, "probabilities", None)
        return None if exact is None else np.asarray(exact(Candidates(observation, self._env, None)))

    def _lowest(self, candidates: Candidates) -> np.ndarray:
        scores = np.asarray(self._rule(candidates), float)
        if scores.shape != candidates.shape or np.isnan(scores).any():
            raise ArgumentError(
                f"A rule must return scores of shape (batch, N + 1), here {candidates.shape}, with no NaN. "
                f"This one's have the shape {scores.shape}, and {np.isnan(scores).sum()} NaN."
            )
        self.last_scores = scores
        lowest: np.ndarray = np.where(candidates.filled, scores, np.inf).argmin(1)
        return lowest


class Hindsight(ReadsEnv):
    """A ceiling, which keeps what the questions still to come need. It sees them."""

    labels, lazy = "sees the questions", True
    _env: EnvAccess

    def act(
        self, observation: Mapping[str, np.ndarray], state: Any, starts: np.ndarray, deterministic: bool
    ) -> tuple[np.ndarray, Any]:
        self.last_scores = worth = self._env.hindsight()
        return worth.argmin(1), None
