"""`emr benchmark`, as one Python call."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from emr_agents.envs import make_vector
from emr_agents.evaluation.intervals import interval, resampled_means
from emr_agents.evaluation.testbed import Result, Testbed
from emr_agents.versions import versions
from emr_gym import Task
from emr_gym.errors import ArgumentError, check_count
from emr_gym.storage import check_writable, write_atomically

VERSION = 1
DEFAULT_POLICIES = ("fifo", "lifo", "uniform")


def benchmark(
    env: str | Task,
    policies: Sequence[Any] = DEFAULT_POLICIES,
    memory_sizes: Sequence[int] | None = None,
    *,
    limit: int | None = None,
    seed: int = 0,
    json_path: str | Path | None = None,
    questions_path: str | Path | None = None,
    progress: bool = True,
    **arguments: Any,
) -> dict[str, Any]:
    """Asks every policy the same questions, each exactly once, and returns the report.

    Args:
        policies: Anything that `make_policy` takes.
        limit: Ask a seeded sample of this many questions.
        json_path: Where to write the report.
        questions_path: Where to write each question's answer and marks, as JSON Lines.
        arguments: The environment's. The split is the task's reporting one unless given.
    """
    check_count("seed", seed, low=0)
    for name in ("max_questions", "shard"):
        if arguments.get(name) is not None:
            raise ArgumentError(f"A benchmark asks every question, so it takes no {name}. Use limit.")
    for path in filter(None, (json_path, questions_path)):
        check_writable(Path(path))
    setup = make_vector(env, 1, **{"split": "report"} | arguments).setup
    testbed = Testbed(setup, limit, seed, progress)
    policies = [policies] if isinstance(policies, str) else policies or DEFAULT_POLICIES
    sizes = list(dict.fromkeys(memory_sizes or [setup.memory_size]))
    # All are made before any is run, so that a wrong name fails at once.
    entrants = [(_name(given), size, *testbed.prepare(given, size)) for size in sizes for given in policies]

    rows = []
    for name, size, policy, envs in entrants:
        memories = testbed.play(policy, envs, f"{name}, N={size},")
        rows.append(Row(name, size, testbed.mark(memories, f"{name}, N={size},"), policy))
    floor = Row("no memory", 0, testbed.floor(memories))

    task = setup.task
    report = {
        "version": VERSION,
        "env": env if isinstance(env, str) else task.name,
        "arguments": setup.arguments() | {"memory_size": sizes[0] if len(sizes) == 1 else sizes},
        "seed": seed,
        "limit": limit,
        "metric": "evidence" if setup.solver is None else task.metric,
        "data": {
            "name": task.name,
            "split": task.split,
            "source": task.source,
            "streams": len(testbed.task.streams),
            "fingerprint": testbed.fingerprint,
            "caveat": task.caveat,
        },
        "results": [row.summary(rows) for row in rows],
        "floor": floor.summary([]),
        "versions": versions(),
    }
    if json_path:
        write_atomically(Path(json_path), json.dumps(report, indent=1, default=repr).encode() + b"\n")
    if questions_path:
        write_atomically(Path(questions_path), "".join(line for row in rows for line in row.lines()).encode())
    return report


@dataclass
class Row:
    """One policy at one memory size."""

    name: str
    memory_size: int
    results: list[Result]
    policy: Any = None

    @cached_property
    def _percentages(self) -> np.ndarray:
        return 100 * np.array([list(result.metrics.values()) for result in self.results])

    @cached_property
    def _resampled(self) -> np.ndarray:
        return resampled_means(self._percentages, [result.stream for result in self.results])

    def summary(self, rows: Sequence["Row"]) -> dict[str, Any]:
        rivals = [row for row in rows if row is not self and row.memory_size == self.memory_size]
        training = getattr(self.policy, "training", None)
        return {
            "policy": self.name,
            "memory_size": self.memory_size,
            "questions": len(self.results),
            **self._estimates(self._percentages, self._resampled),
            "labels": getattr(self.policy, "labels", None),
            "training": training if isinstance(training, dict) and training else None,
            "differences": {
                row.name: self._estimates(self._percentages - row._percentages, self._resampled - row._resampled)
                for row in rivals
            },
        }

    def _estimates(self, values: np.ndarray, resampled: np.ndarray) -> dict[str, Any]:
        names = list(self.results[0].metrics)
        return {
            "metrics": {name: round(float(mean), 2) for name, mean in zip(names, values.mean(0), strict=True)},
            "ci95": {name: interval(column) for name, column in zip(names, resampled.T, strict=True)},
        }

    def lines(self) -> list[str]:
        records = (
            {
                "version": VERSION,
                "policy": self.name,
                "memory_size": self.memory_size,
                "id": result.question.id,
                "question": result.question.text,
                "answers": list(result.question.answers),
                "answer": result.answer,
                "kept": list(result.kept),
                "metrics": {name: 100 * value for name, value in result.metrics.items()},
            }
            for result in self.results
        )
        return [json.dumps(record) + "\n" for record in records]


def _name(policy: Any) -> str:
    return str(policy) if isinstance(policy, str | Path) else getattr(policy, "__name__", type(policy).__name__)
