"""A fixed set of questions, and what a policy scores on each."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property, partial
from typing import Any

import numpy as np

from emr_agents.evaluation.marking import Result, mark, one_for_each_question, texts
from emr_agents.evaluation.playing import Kept, Losses, play, play_scorer
from emr_agents.evaluation.questions import fingerprint, select
from emr_agents.policies.catalog import ALL, fit_policy
from emr_agents.policies.rules.rule import DrawsError, RulePolicy
from emr_gym import Solver, StreamingQAVectorEnv, make_vector
from emr_gym.envs.setup import Setup
from emr_gym.runtime.progress import progress_bar

_LANES = 32


class KeepsAll:
    labels, scorer = "keeps the whole stream", None


class Evaluator:
    """The questions of an environment's split, or of its stream at `index`, or a seeded sample of `limit` of them.

    A policy plays first, with no solver. The memories that it leaves are then answered in batches.
    `first` is the number of its first stream in a larger benchmark, from which random rules take their seeds.
    """

    def __init__(
        self,
        setup: Setup,
        limit: int | None = None,
        seed: int = 0,
        progress: bool = False,
        solver: Solver | None = None,
        index: int | None = None,
        first: int = 0,
    ) -> None:
        self._solver = setup.solver if solver is None else solver
        self.setup, self.seed, self._progress = setup, seed, progress
        self._first, task = first if index is None else index, setup.task
        if index is not None:
            task = task.with_streams([task.streams[index]])
        self.task = select(task, limit, seed)

    def envs(self, memory_size: int, observation: str, lanes: int = _LANES) -> StreamingQAVectorEnv:
        return make_vector(
            self.task,
            min(lanes, len(self.task.streams)),
            memory_size=memory_size,
            autoreset_mode="Disabled",
            score="evidence",
            encoder=self.setup.encoder,
            observation=observation,
            **({"budget": self.setup.budget, "cost": self.setup.cost} if self.setup.budget else {}),
        )

    def prepare(self, given: Any, memory_size: int) -> tuple[Any, StreamingQAVectorEnv]:
        """The policy, and environments that show it what it was trained on."""
        settings = self.setup.settings
        if given == ALL:
            return KeepsAll(), self.envs(memory_size, settings.observation)
        return fit_policy(given, partial(self.envs, memory_size), settings.observation, self.seed, settings.device)

    def play(
        self, policy: Any, envs: StreamingQAVectorEnv, label: str = "", losses: Losses | None = None
    ) -> list[Kept]:
        """Runs every stream once."""
        if isinstance(policy, KeepsAll) or getattr(policy, "scorer", None) is not None:
            return play_scorer(policy.scorer, envs.setup, label, self._progress, losses)
        if isinstance(policy, RulePolicy) and envs.num_envs > 1:
            # A rule's draws must not depend on which streams share its batch, so one that draws plays each alone.
            with suppress(DrawsError):
                return play(policy.without_draws(), envs, self.seed, label, self._progress, self._first, losses)
            if losses:
                losses.clear()
            envs = self.envs(envs.memory_size, envs.setup.settings.observation, lanes=1)
            policy = policy.on(envs)
        return play(policy, envs, self.seed, label, self._progress, self._first, losses)

    def mark(self, memories: Sequence[Kept], label: str = "") -> list[Result]:
        """One result for each question, in order of id."""
        with progress_bar(len(memories), f"{label} answers", "question", self._progress) as bar:
            return one_for_each_question(self.mark_each(memories, bar.update))

    def mark_each(self, memories: Sequence[Kept], tick: Callable[[int], object] | None = None) -> list[Result]:
        # A batch is the step of the progress bar, and what an interruption loses.
        size = 8 if self.setup.is_slow and self.setup.settings.device == "cpu" else 32
        size = getattr(self.setup.solver, "batch_size", None) or size
        retriever = self.setup.solver if hasattr(self.setup.solver, "retrieve") else None
        results: list[Result] = []
        for start in range(0, len(memories), size):
            results += mark(self.task, self._solver, memories[start : start + size], retriever)
            if tick:
                tick(len(results) - start)
        return results

    def floor(self, memories: Sequence[Kept]) -> list[Result]:
        """The same questions, asked of an empty memory."""
        return self.mark(self.emptied(memories), "floor")

    @staticmethod
    def emptied(memories: Sequence[Kept]) -> list[Kept]:
        return [Kept(stream, asked._replace(kept=(), evidence=0.0)) for stream, asked in memories]

    def score(self, policy: Any) -> float:
        """The mean of what the environment pays for a question."""
        results = self.mark(self.play(*self.prepare(policy, self.setup.memory_size)))
        metric = "evidence" if self.setup.solver is None else self.task.metric
        return float(np.mean([result.metrics[metric] for result in results]))

    @cached_property
    def fingerprint(self) -> str:
        return fingerprint(self.task)

    def costs(self, memories: Sequence[Kept], envs: StreamingQAVectorEnv) -> list[float]:
        """What each memory costs, if there is a budget."""
        if envs.budget is None:
            return []
        costs: dict[int, Any] = {at: envs.setup.episodes[at].costs for at in {kept.stream for kept in memories}}
        return [float(costs[stream][list(asked.kept)].sum()) for stream, asked in memories]

    def texts(self, memories: Sequence[Kept]) -> list[list[str]]:
        return texts(self.task, memories)
