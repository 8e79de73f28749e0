"""Comparing policies on the same questions."""

from emr_agents.evaluation.benchmark import benchmark
from emr_agents.evaluation.table import format_report

__all__ = ["benchmark", "format_report"]
