"""Playing every stream of a task once, for the memories that a policy leaves."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from emr_agents.policies.scorers import Items, Scorer, scores_of
from emr_gym import Asked, Question, Setup, StreamingQAVectorEnv
from emr_gym.core.episodes import Episode
from emr_gym.core.heap import ScoredMemory
from emr_gym.data.proofs import needed_by
from emr_gym.runtime.progress import progress_bar


class Kept(NamedTuple):
    """A question with the memory that a policy left for it."""

    stream: int
    asked: Asked


class Losses(defaultdict[int, list[int]]):
    """For each stream, the item that each step evicted or dropped."""

    def __init__(self) -> None:
        super().__init__(list)
        self._steps: dict[int, dict[int, int]] = {}

    def of(self, stream: int, question: Question, kept: Sequence[int]) -> dict[int, int]:
        """The step at which each item went that the question needed and did not get."""
        if stream not in self._steps:
            self._steps[stream] = {item: step for step, item in enumerate(self[stream])}
        return {item: self._steps[stream][item] for item in sorted(set(needed_by(question)).difference(kept))}


def play(
    policy: Any,
    envs: StreamingQAVectorEnv,
    seed: int,
    label: str,
    progress: bool,
    first: int = 0,
    losses: Losses | None = None,
) -> list[Kept]:
    """`envs` must not reset by themselves. Once no stream is left to begin, a lane that ends just waits.

    A policy with `reseed` draws anew for each stream, so give a random one a single lane. `first` is the
    number of the first stream in the whole benchmark.
    """
    count, lanes = len(envs.task.streams), envs.num_envs
    transcripts: dict[int, list[Asked]] = {}
    playing, starts, state = np.arange(lanes), np.ones(lanes, bool), None
    with progress_bar(count, f"{label} reads", "stream", progress) as bar:
        while len(transcripts) < count:
            if starts.any():
                observation, _ = envs.reset(options={"reset_mask": starts, "index": playing})
                if hasattr(policy, "reseed"):
                    policy.reseed([seed, first + int(playing[0])])
            actions, state = policy.predict(observation, state=state, episode_start=starts, deterministic=True)
            if losses is not None:
                positions, rows = envs.candidate_positions(), np.arange(lanes)
                gone = np.where(envs.action_masks()[rows, actions], positions[rows, actions], positions[:, -1])
                for lane in (positions[:, -1] >= 0).nonzero()[0].tolist():
                    losses[int(playing[lane])].append(int(gone[lane]))
            observation, _, ended, _, _ = envs.step(actions)
            starts = np.zeros(lanes, bool)
            for lane in ended.nonzero()[0].tolist():
                transcripts[int(playing[lane])] = envs.transcript(lane)
                bar.update()
                if playing.max() + 1 < count:
                    playing[lane], starts[lane] = playing.max() + 1, True
    return [Kept(stream, asked) for stream in range(count) for asked in transcripts[stream]]


def play_scorer(
    scorer: Scorer | None, setup: Setup, label: str, progress: bool, losses: Losses | None = None
) -> list[Kept]:
    """What `play` would give for a scorer, from a heap and with no steps. None keeps everything."""
    memories = []
    with progress_bar(len(setup.episodes), f"{label} reads", "stream", progress) as bar:
        for stream in range(len(setup.episodes)):
            episode = setup.episodes[stream]
            gone = [] if losses is None else losses[stream]
            everything = (range(round.after) for round in episode.rounds)
            moments = everything if scorer is None else _kept(scorer, episode, setup, gone)
            for round, kept in zip(episode.rounds, moments, strict=True):
                scored = zip(round.questions, round.evidence(kept), strict=True)
                memories += [Kept(stream, Asked(question, kept, found, found, None)) for question, found in scored]
            bar.update()
    return memories


def _kept(scorer: Scorer, episode: Episode, setup: Setup, gone: list[int]) -> Iterator[Sequence[int]]:
    """The memory at each round of questions. What it loses is added to `gone`."""
    items = items_of(episode)
    arrivals = zip(scores_of(scorer, items).tolist(), range(episode.length), items.costs.tolist(), strict=True)
    memory, placed = ScoredMemory(setup.memory_size, setup.budget), 0
    for round in episode.rounds:
        for arrival in islice(arrivals, round.after - placed):
            gone += memory.offer(*arrival)
        placed = round.after
        yield memory.positions()


def items_of(episode: Episode) -> Items:
    arrays = cache(episode.arrays)
    costs = np.ones(episode.length, np.int64) if episode.costs is None else episode.costs
    return Items(
        np.arange(episode.length), costs, episode.items, lambda: arrays()["features"], lambda: arrays()["vectors"]
    )
