"""The tables of the suites."""

from functools import partial
from statistics import fmean

from common import RESULTS

from emr_agents.evaluation.table import markdown
from emr_agents.reporting.suites import merge_suites
from tables.cells import load


def _suite(name: str) -> list[list[str]]:
    """The header, the score, the mean, a row for each task, and the minutes."""
    files = sorted((RESULTS / "suites" / name).glob("*.json"))
    [table] = merge_suites(files)
    minutes = []
    for report in (load(f"suites/{name}/{file.stem}") for file in files):
        for row in report["results"]:
            seconds = [task["methods"][row["policy"]].get("cpu_seconds") for task in report["tasks"].values()]
            minutes.append(f"{sum(map(fmean, seconds)) / 60:.1f}" if all(seconds) else "")
    return [*table.cells(), ["Minutes a seed", *minutes]]


def _table(name: str, with_tasks: bool = True) -> str:
    """The best method comes first, where a narrow screen shows it."""
    header, score, mean, *tasks, minutes = _suite(name)
    order = sorted(range(1, len(header)), key=lambda column: -float(score[column].split()[0]))
    rows = [header, score, mean, *tasks * with_tasks, minutes]
    header, *body = ([row[0], *(row[column] for column in order)] for row in rows)
    return markdown([f"`{name}`", *header[1:]], body)


quick = partial(_table, "quick", with_tasks=False)  # Its tasks are among those of `core`.
core, hard = partial(_table, "core"), partial(_table, "hard")
