"""`emr benchmark`, as one Python call."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from emr_agents.evaluation.crowding import too_roomy
from emr_agents.evaluation.methods import Method, methods_of
from emr_agents.evaluation.questions import fingerprint, select
from emr_agents.evaluation.rows import Row
from emr_agents.evaluation.seen import check_unseen
from emr_agents.evaluation.shards import fill_rows, plan_rows
from emr_agents.evaluation.unfinished import answers_so_far
from emr_agents.parallel import Workers
from emr_gym import Setup, Task, make_setup
from emr_gym.envs.settings import OBJECT, recordable
from emr_gym.errors import ArgumentError, EmrGymError, check_count
from emr_gym.files.outputs import Output, claim, command_digest, mark_of
from emr_gym.files.short_paths import without_paths
from emr_gym.runtime.versions import versions

VERSION = 1
DEFAULT_POLICIES = ("fifo", "lifo", "uniform")
_COMPARED = ("solver_args", "cost")  # Results share a table only if these are equal.


class UnsavedError(EmrGymError, OSError):
    """A benchmark has ended, but a file of it cannot be written. It holds the `report`."""

    report: dict[str, Any]


def benchmark(
    env: str | Task,
    policies: Sequence[Any] | Mapping[str, Any] = DEFAULT_POLICIES,
    memory_sizes: Sequence[int] | None = None,
    *,
    budgets: Sequence[int] | None = None,
    limit: int | None = None,
    max_streams: int | None = None,
    seed: int = 0,
    jobs: int = 1,
    cluster: str | None = None,
    json_path: str | Path | None = None,
    questions_path: str | Path | None = None,
    progress: bool = True,
    **arguments: Any,
) -> dict[str, Any]:
    """Asks every policy the same questions, each exactly once, and returns the report.

    If it is interrupted, the same call goes on from the reader's answers so far. If a file cannot be written, the
    error has the report as its `report`.

    Args:
        policies: Anything that `make_policy` takes. A list of them, or checkpoints joined by commas, forms one row,
            and so does a sweep's folder. `NAME=POLICY`, or a dict, names a row.
        budgets: On a BudgetQA id, a row for each.
        limit: Ask a seeded sample of this many questions.
        max_streams: Read only a seeded sample of this many streams, for a policy that is slow.
        jobs, cluster: Spread the streams over local processes, or the Ray cluster at an address.
        json_path: Where to write the report. Only the same call may replace it.
        questions_path: Where to write each question's answer and marks, as JSON Lines.
        arguments: The environment's. The split is the task's reporting one unless given.
    """
    check_count("seed", seed, low=0)
    for name in ("max_questions", "shard"):
        if arguments.get(name) is not None:
            raise ArgumentError(f"A benchmark asks every question, so it takes no {name}. Use limit.")
    if arguments.get("grader") is not None:
        raise ArgumentError("A grader shapes the reward in training. Leave it out of a benchmark.")
    workers, methods = Workers(jobs, cluster, arguments.get("device", "cpu")), methods_of(policies or DEFAULT_POLICIES)
    arguments = {"split": "report"} | arguments
    asked = [[(each.name, each.policies) for each in methods], memory_sizes, budgets, limit, max_streams, seed]
    memory_sizes, budgets = (
        given or ([] if arguments.get(name) else sorted({size for each in methods for size in each.sizes(name)}))
        for name, given in {"memory_size": memory_sizes, "budget": budgets}.items()
    )
    setups = [make_setup(env, **arguments | {"budget": each}) for each in dict.fromkeys(budgets)]
    setups = setups or [make_setup(env, **arguments)]
    setups = [setup.only(select(setup.task, limit, seed, max_streams)) for setup in setups]
    # No name stands for data that was passed as an object.
    is_named = isinstance(env, str) and OBJECT not in recordable(arguments).values()
    given = {name: value for name, value in arguments.items() if value is not None}
    command = command_digest("benchmark", env, None if is_named else fingerprint(setups[0].task), given, asked)
    outputs = claim(command, report=json_path, questions=questions_path)
    plans = [(setup, *plan_rows(setup, methods, memory_sizes, seed)) for setup in setups]
    for setup, rows, _ in plans:
        check_unseen(rows[:-1], setup.task, arguments["split"])
        if problem := too_roomy(setup, min(row.memory_size for row in rows[:-1])):
            rows[0].notes.append(problem)
    with answers_so_far(command) as store:
        fill_rows(plans, workers, store, seed, bool(questions_path), progress)
        rows, floor = [row for _, rows, _ in plans for row in rows[:-1]], plans[0][1][-1]
        slots_given = bool(memory_sizes or arguments.get("memory_size"))
        choices = {"seed": seed, "limit": limit, "max_streams": max_streams, "slots_given": slots_given}
        report = {"command": mark_of("report", command)} | _report(env, setups[0], choices, methods, rows, floor)
        _save(report, rows, outputs)
    return report


def _report(
    env: str | Task, setup: Setup, choices: dict[str, Any], methods: Sequence[Method], rows: Sequence[Row], floor: Row
) -> dict[str, Any]:
    task = setup.task
    resolved = setup.arguments() | {name: _one_or_all(rows, name) for name in ("memory_size", "budget")}
    rules = {method.name for method in methods if method.is_rule(task)}
    results = [row.summary(rows) | {"rule": row.name in rules} for row in rows]
    return {
        "version": VERSION,
        "env": without_paths(env if isinstance(env, str) else task.name),
        "arguments": {name: without_paths(value, tagged=name in _COMPARED) for name, value in resolved.items()},
        **choices,
        "metric": "evidence" if setup.solver is None else task.metric,
        "data": {
            "name": without_paths(task.name),
            "split": task.split,
            "source": without_paths(task.source),
            "streams": len(task.streams),
            "fingerprint": fingerprint(task),
            "caveat": without_paths(task.caveat),
        },
        "results": [row | without_paths({name: row[name] for name in ("training", "notes")}) for row in results],
        "floor": floor.summary(),
        "versions": versions(),
    }


def _save(report: dict[str, Any], rows: Sequence[Row], outputs: Mapping[str, Output]) -> None:
    try:
        if output := outputs.get("report"):
            output.write(json.dumps(report, indent=1, default=repr).encode() + b"\n")
        if output := outputs.get("questions"):
            first = {"command": output.mark, "version": VERSION}
            records = (first | record for row in rows for record in row.questions(report["metric"]))
            output.write("".join(json.dumps(record) + "\n" for record in records).encode())
    except (OSError, ArgumentError) as error:
        unsaved = UnsavedError(*error.args)
        unsaved.report = report
        raise unsaved from None


def _one_or_all(rows: Sequence[Row], name: str) -> Any:
    values = list(dict.fromkeys(getattr(row, name) for row in rows))
    return values[0] if len(values) == 1 else values
