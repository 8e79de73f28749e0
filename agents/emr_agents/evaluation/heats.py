"""The rows that share their streams and their budget, from policies to results."""

from collections.abc import Callable, Iterator, Sequence
from statistics import fmean
from typing import Any

from emr_agents.evaluation.entrants import Entrant, policy_name
from emr_agents.evaluation.evaluator import Evaluator
from emr_agents.evaluation.marking import one_for_each_question
from emr_agents.evaluation.parts import Outcome, Part, portable, ranges
from emr_agents.evaluation.rows import Row, Run
from emr_agents.parallel import Workers
from emr_gym import Setup
from emr_gym.runtime.progress import progress_bar
from emr_gym.solvers.caching import Journal, journaled


class Heat:
    """`setup` has only the questions that are to be asked."""

    def __init__(self, setup: Setup, entrants: Sequence[Entrant], sizes: Sequence[int], seed: int) -> None:
        self.setup, self._seed = setup, seed
        self.rows: list[Row] = []
        self.floor = Row("no memory", 0, [Run("no memory", None, [])])
        self._policies: list[tuple[Any, int]] = []
        trial = Evaluator(self._only(range(1)), seed=seed)
        for size in dict.fromkeys(sizes or [setup.memory_size]):
            for entrant in entrants:
                self.rows.append(row := Row(entrant.name, size, [], setup.budget))
                for given in entrant.at(memory_size=size, budget=setup.budget):
                    policy, _ = trial.prepare(given, size)
                    row.runs.append(Run(policy_name(given), policy, []))
                    self._policies.append((portable(given, policy), size))

    @property
    def answers(self) -> int:
        return (len(self._policies) + 1) * sum(map(len, self.setup.task.question_ids or ()))

    @property
    def ranges(self) -> list[range]:
        return list(ranges(len(self.setup.task.streams)))

    def parts(self, traces: bool, tick: Callable[[int], object] | None) -> Iterator[Part]:
        for streams in self.ranges:
            yield Part(self._only(streams), streams.start, self._policies, self._seed, traces, tick)

    def fill(self, parts: Sequence[list[Outcome]]) -> None:
        runs = [run for row in (*self.rows, self.floor) for run in row.runs]
        for run, outcomes in zip(runs, zip(*parts, strict=True), strict=True):
            whole = sum(outcomes, Outcome())
            run.results, run.usage = one_for_each_question(whole.results), whole.usage
            run.cost = fmean(whole.costs) if whole.costs else None

    def _only(self, streams: range) -> Setup:
        task = self.setup.task
        return self.setup.only(task.with_streams([task.streams[index] for index in streams]))


def run_heats(heats: Sequence[Heat], workers: Workers, traces: bool, progress: bool) -> None:
    setup, done, stored = heats[0].setup, {}, set()
    with progress_bar(sum(heat.answers for heat in heats), "benchmark", "question", progress) as bar:
        parts = (part for heat in heats for part in heat.parts(traces, bar.update if workers.in_process else None))
        for number, (outcomes, keys) in workers.run(parts, [setup.settings.solver]):
            done[number] = outcomes
            stored |= keys
            bar.update(0 if workers.in_process else sum(len(outcome.results) for outcome in outcomes))
    in_order = (done[number] for number in sorted(done))
    for heat in heats:
        heat.fill([next(in_order) for _ in heat.ranges])
    if setup.solver is not None and isinstance(journal := journaled(setup.solver), Journal):
        journal.used = stored
        journal.discard()
