"""One score for a method, over a named list of tasks."""

from emr_agents.applications.suites.catalog import SUITES
from emr_agents.applications.suites.running import suite

__all__ = ["SUITES", "suite"]
