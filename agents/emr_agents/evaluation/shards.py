"""Filling a benchmark's rows. Its streams are cut into shards, and a shard can be played anywhere."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from emr_agents.evaluation.evaluator import Evaluator
from emr_agents.evaluation.marking import one_for_each_question
from emr_agents.evaluation.methods import Method, policy_name
from emr_agents.evaluation.rows import Row, Run
from emr_agents.parallel import Workers
from emr_agents.policies.base import Policy
from emr_agents.policies.catalog import POLICIES
from emr_gym import Setup
from emr_gym.runtime import plugins
from emr_gym.runtime.progress import progress_bar
from emr_gym.solvers.caching import Journal, journaled

_MOST_STREAMS = 64
_LEAST_SHARDS = 8
Policies = list[tuple[Any, int]]  # Each with its memory size.


def plan_rows(setup: Setup, methods: Sequence[Method], sizes: Sequence[int], seed: int) -> tuple[list[Row], Policies]:
    """Empty rows with the floor's last, and what a worker needs to make each run's policy. A wrong name fails here."""
    trial, rows, policies = Evaluator(_only(setup, range(1)), seed=seed), [], []
    for size in dict.fromkeys(sizes or [setup.memory_size]):
        for method in methods:
            rows.append(row := Row(method.name, size, [], setup.budget))
            for given in method.at(memory_size=size, budget=setup.budget):
                policy, _ = trial.prepare(given, size)
                row.runs.append(Run(policy_name(given), policy, []))
                policies.append((_portable(given, policy), size))
    return [*rows, Row("no memory", 0, [Run("no memory", None, [])])], policies


def fill_rows(
    plans: Sequence[tuple[Setup, list[Row], Policies]], workers: Workers, seed: int, traces: bool, progress: bool
) -> set[str]:
    """Returns the keys of the answers that were stored on the way."""
    questions = sum((len(policies) + 1) * sum(map(len, setup.task.question_ids or ())) for setup, _, policies in plans)
    shards = [(setup, rows, policies, streams) for setup, rows, policies in plans for streams in _shards(setup)]
    played, stored, first = {}, set(), plans[0][0]
    with progress_bar(questions, "benchmark", "question", progress) as bar:
        play = partial(_play, seed=seed, traces=traces, tick=bar.update if workers.in_process else None)
        calls = (partial(play, _only(setup, streams), streams.start, each) for setup, _, each, streams in shards)
        for number, (runs, keys) in workers.run(calls, [first.settings.solver]):
            played[number] = runs
            stored |= keys
            bar.update(0 if workers.in_process else sum(len(run.results) for run in runs))
    for number, (_, rows, *_) in enumerate(shards):
        for run, part in zip((run for row in rows for run in row.runs), played[number], strict=True):
            run.results += part.results
            run.usage += part.usage
    for run in (run for _, rows, _ in plans for row in rows for run in row.runs):
        run.results = one_for_each_question(run.results)
    return stored


def discard_answers(setup: Setup, stored: set[str]) -> None:
    if setup.solver is not None and isinstance(journal := journaled(setup.solver), Journal):
        journal.used = stored
        journal.discard()


def _play(
    setup: Setup, first: int, policies: Policies, seed: int, traces: bool, tick: Callable[[int], object] | None
) -> tuple[list[Run], set[str]]:
    """A run for each policy and one for an empty memory, and the keys of the answers that were stored."""
    solver = None if setup.solver is None else journaled(setup.solver)
    evaluator, runs = Evaluator(setup, seed=seed, solver=solver, first=first), []
    for given, size in policies:
        policy, envs = evaluator.prepare(given, size)
        usage: Any = getattr(policy.scorer, "usage", Counter())
        before, evictions = usage.copy(), evaluator.evictions(policy, envs)
        snapshots = evaluator.snapshots(evictions, envs)
        results = evaluator.mark_each(snapshots, tick)
        evaluator.trace(results, evictions if traces else None, envs)
        runs.append(Run("", None, results, usage - before))
    runs.append(Run("", None, evaluator.mark_each(evaluator.emptied(snapshots), tick)))
    for result in (result for run in runs for result in run.results):
        result.stream += first
    return runs, solver.used if isinstance(solver, Journal) else set()


def _shards(setup: Setup) -> Iterator[range]:
    """They depend on the data alone, so that a network meets the same batches however the work is spread."""
    streams = len(setup.task.streams)
    size = min(-(-streams // _LEAST_SHARDS), _MOST_STREAMS)
    return (range(first, min(first + size, streams)) for first in range(0, streams, size))


def _only(setup: Setup, streams: range) -> Setup:
    return setup.only(setup.task.with_streams([setup.task.streams[index] for index in streams]))


def _portable(given: Any, policy: Policy) -> Any:
    """Code is named, and made anew where it is played. A path or a server's address means something only here."""
    is_code = isinstance(given, str) and (
        given in POLICIES or (plugins.is_reference(given) and not Path(given).exists())
    )
    return given if is_code or isinstance(given, type) else policy.on(None)
