"""Rows from several result files. Only those that answer the same questions in the same way share a table."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from emr_agents.evaluation.benchmark import VERSION
from emr_agents.evaluation.table import notes_of
from emr_agents.reporting.results import fields_of_result, read_result
from emr_gym.envs.settings import slots_for
from emr_gym.errors import DataError, MissingDataError, check_choice

Row = dict[str, Any]
_ANSWERING = ("solver", "solver_args", "precision", "cost", "metric")


@dataclass
class Table:
    """Results that can be compared. `rows` has each policy's row at each budget, or else number of slots."""

    report: dict[str, Any]
    metrics: Sequence[str]
    rows: dict[str, dict[int, Row]] = field(default_factory=dict)

    @property
    def axis(self) -> str:
        """The field by which rows differ."""
        rows = [row for sizes in self.rows.values() for row in sizes.values()] or self.report["results"]
        return "budget" if rows[0].get("budget") else "memory_size"

    @property
    def sizes(self) -> list[int]:
        return sorted({size for sizes in self.rows.values() for size in sizes})

    @property
    def caption(self) -> str:
        data, solver = self.report["data"], self.report["arguments"]["solver"]
        asked = self.report["results"][0]["questions"]
        source = f" ({data['source']})" if data["source"] in ("generated", "synthetic") else ""
        return (
            f"{self.report['env']}, split {data['split']}{source}: {asked:,} questions on "
            f"{data['streams']:,} streams. Solver: {(solver or 'none').partition('@')[0]}. Percent, with 95% intervals."
        )

    @property
    def notes(self) -> list[str]:
        rows = (row | {"policy": name} for name, sizes in self.rows.items() for row in sizes.values())
        return notes_of(self.report, rows)


def merge(paths: Sequence[Path], metrics: Sequence[str] = ()) -> list[Table]:
    tables: list[tuple[dict[str, Any], Path, Table]] = []
    for path in paths:
        if not path.exists():
            raise MissingDataError(f"There is no file {path}. Give one that --json wrote for a benchmark or a suite.")
        with fields_of_result(path):
            report = read_result(path)
            if report["version"] > VERSION:
                raise DataError(f"{path} was written by a newer emr-gym. Upgrade to read it.")
            terms = _terms(report)
            table = next((table for same, _, table in tables if same == terms), None)
            if table is None:
                _say_why_apart(terms, path, tables)
                tables.append((terms, path, table := Table(report, metrics or [report["metric"]])))
            for row in report["results"]:
                _add(table, row, path, report.get("slots_given", True))
    return [table for *_, table in tables]


def _terms(report: dict[str, Any]) -> dict[str, Any]:
    data, arguments = report["data"], report["arguments"]
    terms = {"env": report["env"].removeprefix("emr_gym:"), "split": data["split"], "data": data["fingerprint"]}
    used = _ANSWERING if arguments["solver"] else ["cost"]
    return terms | {name: arguments.get(name) for name in used} | {"metric": report["metric"]}


def _say_why_apart(terms: dict[str, Any], path: Path, tables: Sequence[tuple[dict[str, Any], Path, Table]]) -> None:
    if tables:
        other, first, _ = max(tables, key=lambda each: sum(terms.get(name) == value for name, value in each[0].items()))
        name = next(name for name in terms | other if terms.get(name) != other.get(name))
        warnings.warn(
            f"{path} gets its own table: its {name} is {terms.get(name)!r}, and that of {first} {other.get(name)!r}.",
            stacklevel=4,
        )


def _add(table: Table, row: Row, path: Path, slots_given: bool) -> None:
    """Under a budget, a row's name tells its slots only if the user chose them."""
    for metric in table.metrics:
        check_choice("metric", metric, row["metrics"])
    name, budget = row["policy"], row.get("budget")
    if budget and slots_given and row["memory_size"] != slots_for(budget):
        name += f" (N = {row['memory_size']})"
    had = table.rows.setdefault(name, {}).setdefault(budget or row["memory_size"], row)
    if any(had["metrics"][metric] != row["metrics"][metric] for metric in table.metrics):
        raise DataError(
            f"{path} has other figures for {name!r} than an earlier file. Name the rows: --policy NAME=POLICY."
        )
    had["notes"] = list(dict.fromkeys([*had.get("notes", ()), *row.get("notes", ())]))
