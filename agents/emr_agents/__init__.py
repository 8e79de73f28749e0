"""Agents for emr-gym: rules, the Episodic Memory Reader's networks, their trainers, and evaluation."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from emr_agents.catalog import make_policy
from emr_agents.evaluation import benchmark, format_report
from emr_agents.online import OnlineMemory
from emr_agents.preparing import prepare
from emr_agents.replay import watch
from emr_agents.rules import Candidates, Rule

if TYPE_CHECKING:
    from emr_agents.solver_training import train_solver, tune_reader
    from emr_agents.training.a3c import A3C
    from emr_agents.training.imitation import Imitation
    from emr_agents.training.reinforce import Reinforce
    from emr_agents.training.run import train

__all__ = [
    "A3C",
    "Candidates",
    "Imitation",
    "OnlineMemory",
    "Reinforce",
    "Rule",
    "benchmark",
    "format_report",
    "make_policy",
    "prepare",
    "train",
    "train_solver",
    "tune_reader",
    "watch",
]

# These load torch, which comparing rules does not need.
_ON_DEMAND = {
    "A3C": "training.a3c",
    "Imitation": "training.imitation",
    "Reinforce": "training.reinforce",
    "train": "training.run",
    "train_solver": "solver_training",
    "tune_reader": "solver_training",
}


def __getattr__(name: str) -> Any:
    if name not in _ON_DEMAND:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return resolve_name(f"emr_agents.{_ON_DEMAND[name]}:{name}")
