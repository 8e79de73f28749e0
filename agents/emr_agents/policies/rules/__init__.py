"""Policies that do not learn. A rule is one function that scores the candidates, and the lowest is evicted."""

from emr_agents.policies.rules import baselines
from emr_agents.policies.rules.bookings import Specifics, settled
from emr_agents.policies.rules.expert import Expert
from emr_agents.policies.rules.rule import Candidates, Hindsight, Rule, RulePolicy
from emr_agents.policies.rules.tracker import Tracker

RULES: dict[str, Rule | type] = {
    "fifo": baselines.fifo,
    "lifo": baselines.lifo,
    "uniform": baselines.uniform,
    "reservoir": baselines.reservoir,
    "lead-recent": baselines.lead_recent,
    "novelty": baselines.novelty,
    "specifics": Specifics,
    "settled": settled,
    "tracker": Tracker,
    "expert": Expert,
    "hindsight": Hindsight,
}

__all__ = ["RULES", "Candidates", "Hindsight", "Rule", "RulePolicy", "Tracker"]
