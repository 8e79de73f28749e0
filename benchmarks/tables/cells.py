"""Reading the results, and the pieces that the tables share."""

import json
from statistics import fmean
from typing import Any

from common import RESULTS

Row = dict[str, Any]
_RULES = {"fifo": "FIFO", "lifo": "LIFO", "uniform": "Uniform"}


def load(name: str) -> Row:
    return json.loads((RESULTS / f"{name}.json").read_text("utf-8"))


def rows_of(name: str) -> dict[str, Row]:
    """Each policy's row, in a result of one size."""
    return {row["policy"]: row for row in load(name)["results"]}


def title(policy: str) -> str:
    return _RULES.get(policy, policy)


def quoted(policy: str) -> str:
    return _RULES.get(policy, f"`{policy}`")


def name_of(row: Row, titles: dict[str, str] | None = None) -> str:
    """A dagger marks what saw labels, in training or as it plays, or the whole stream."""
    return (titles or {}).get(row["policy"], quoted(row["policy"])) + (" †" if row["labels"] else "")


def mean(row: Row, metric: str = "evidence") -> str:
    return f"{row['metrics'][metric]:.1f}"


def training_time(row: Row) -> str:
    return f"{fmean(run['seconds'] for run in row['training']) / 60:.1f} min" if row["training"] else ""


def caption(name: str) -> str:
    report = load(name)
    data, solver = report["data"], report["arguments"]["solver"]
    asked = f"{report['results'][0]['questions']:,} questions on {data['streams']:,} streams"
    model = f", read by `{solver.partition('@')[0]}` in {report['arguments']['precision']}" if solver else ""
    return f"`{report['env']}`, split `{data['split']}`: {asked}{model}.\n\n"


def with_interval(cell: Row, sign: str = "") -> str:
    return "{1:{0}.1f} [{2:{0}.1f}, {3:{0}.1f}]".format(sign, cell["mean"], *cell["ci95"])
