"""Agents for emr-gym: rules, the Episodic Memory Reader's networks, their trainers, and evaluation."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from emr_gym.aliases import old_attribute  # First, since it adds to the modules below.

# isort: split
from emr_agents.applications.online import ChatMemory, OnlineMemory
from emr_agents.applications.preparing import prepare
from emr_agents.applications.replay import watch
from emr_agents.applications.reporting import report
from emr_agents.applications.serving import serve
from emr_agents.applications.suites import suite
from emr_agents.evaluation import benchmark, format_report
from emr_agents.policies.catalog import make_policy
from emr_agents.policies.rater import Rater
from emr_agents.policies.rules import Candidates, Rule
from emr_agents.policies.scorers import Items, Scorer
from emr_agents.policies.wrapped import WrappedPolicy

if TYPE_CHECKING:
    from emr_agents.applications.solver_training import train_solver, tune_reader
    from emr_agents.training.a3c import A3C, Learner
    from emr_agents.training.imitation import Imitation
    from emr_agents.training.reinforce import Reinforce
    from emr_agents.training.run import train
    from emr_agents.training.sweep import sweep

__all__ = [
    "A3C",
    "Candidates",
    "ChatMemory",
    "Imitation",
    "Items",
    "Learner",
    "OnlineMemory",
    "Rater",
    "Reinforce",
    "Rule",
    "Scorer",
    "WrappedPolicy",
    "benchmark",
    "format_report",
    "make_policy",
    "prepare",
    "report",
    "serve",
    "suite",
    "sweep",
    "train",
    "train_solver",
    "tune_reader",
    "watch",
]

# These load torch, which comparing rules does not need.
_ON_DEMAND = {
    "A3C": "training.a3c",
    "Learner": "training.a3c",
    "Imitation": "training.imitation",
    "Reinforce": "training.reinforce",
    "sweep": "training.sweep",
    "train": "training.run",
    "train_solver": "applications.solver_training",
    "tune_reader": "applications.solver_training",
}


def __getattr__(name: str) -> Any:
    if name not in _ON_DEMAND:
        return old_attribute(__name__, name)
    return resolve_name(f"emr_agents.{_ON_DEMAND[name]}:{name}")
