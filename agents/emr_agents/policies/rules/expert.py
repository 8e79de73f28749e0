"""The optimum of each drill."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from emr_agents.policies.access import EnvAccess
from emr_agents.policies.rules.rule import Candidates, RulePolicy, deterministic
from emr_gym.errors import ArgumentError
from emr_gym.tasks import DRILLS


class Expert(RulePolicy):
    """A rule that plays a drill perfectly, without the question. Drills only."""

    def __init__(self, env: Any) -> None:
        if (name := EnvAccess(env).attribute("task").name) not in DRILLS:
            raise ArgumentError(f"expert knows only these drills: {', '.join(DRILLS)}. Use another policy on {name}.")
        super().__init__(deterministic(partial(_rank, DRILLS[name].worth)), env)


def _rank(worth: Callable[[Sequence[str]], list[bool]], candidates: Candidates) -> np.ndarray:
    scores = np.zeros(candidates.shape)
    for row, texts in zip(scores, candidates.text, strict=True):
        if all(texts):  # Else nothing is offered.
            row[:] = worth(texts)
    return scores
