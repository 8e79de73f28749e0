"""The one way in which a policy is played: in benchmarks, in replays and in the online memory."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from emr_agents.policies.base import Policy
from emr_agents.policies.heap import ScoredMemory
from emr_agents.policies.scorers import CheckedScorer
from emr_gym.files.storage import Arrays


class Eviction(NamedTuple):
    """One decision: the position of the item that arrived, and of the one that went, which may be the same.

    If the player explains, a policy that steps may add its `chances` or its `scores` for the candidates.
    """

    incoming: int
    gone: int
    chances: np.ndarray | None = None
    scores: np.ndarray | None = None


class Player:
    """A policy with its state, on a vector environment that does not reset by itself or on a `RollingMemory`.

    A scorer is played from a heap, which keeps what stepping keeps, unless `stepwise` is set.

    Attributes:
        item_scores: A scorer's, for the items of the last stream.
    """

    def __init__(self, policy: Policy, envs: Any, stepwise: bool = False, explain: bool = False) -> None:
        self.policy, self.envs, self._explain = policy, envs, explain
        self._scorer = None if stepwise or (scorer := policy.scorer) is None else CheckedScorer(scorer)
        self.heap = None if self._scorer is None else ScoredMemory(envs.memory_size, envs.budget)
        self.item_scores: np.ndarray | None = None
        self.state: Any = None
        self.starts = np.ones(envs.num_envs, bool)

    def play(self, count: int, seed: int = 0, first: int = 0) -> Iterator[tuple[int, list[Eviction]]]:
        """Each of the first `count` streams from an empty memory, as they end.

        A random policy needs a single lane. It draws from `seed` and the stream's number, counted from `first`.
        """
        if self.heap is None:
            yield from self._step(count, (seed, first))
            return
        for stream in range(count):
            self.heap = ScoredMemory(self.envs.memory_size, self.envs.budget)
            yield stream, self._offer(stream)

    def play_on(self) -> list[Eviction]:
        """The items that a rolling memory has been offered, as more of the same stream."""
        return self._offer(0) if self.heap is not None else next(self._step(1, None))[1]

    def _offer(self, stream: int) -> list[Eviction]:
        assert self.heap is not None and self._scorer is not None  # noqa: PT018
        items = self.envs.arrivals(stream)
        self.item_scores = scores = self._scorer(items)
        evictions = [Eviction(-1, gone) for gone in self.heap.resize(self.envs.budget)]
        for score, position, cost in zip(scores.tolist(), items.positions.tolist(), items.costs.tolist(), strict=True):
            evictions += [Eviction(position, gone) for gone in self.heap.offer(score, position, cost)]
        return evictions

    def _step(self, count: int, seeds: tuple[int, int] | None) -> Iterator[tuple[int, list[Eviction]]]:
        """Once no stream is left to begin, a lane that ends just waits."""
        lanes, self.envs.lazy = self.envs.num_envs, self.policy.lazy
        playing, begins = np.arange(lanes), np.ones(lanes, bool)
        logs: dict[int, list[Eviction]] = {lane: [] for lane in range(lanes)}
        while logs:
            if begins.any():
                observation, _ = self.envs.reset(options={"reset_mask": begins, "index": playing})
                if seeds:
                    self.starts = self.starts | begins
                    self.policy.reseed([seeds[0], seeds[1] + int(playing[0])])
            actions = self._decide(observation, logs)
            observation, _, ended, *_ = self.envs.step(actions)
            begins = np.zeros(lanes, bool)
            for lane in ended.nonzero()[0].tolist():
                yield int(playing[lane]), logs.pop(lane)
                if playing.max() + 1 < count:
                    playing[lane], begins[lane], logs[lane] = playing.max() + 1, True, []

    def _decide(self, observation: Arrays, logs: dict[int, list[Eviction]]) -> Sequence[int] | np.ndarray:
        positions = self.envs.candidate_positions()
        deciding = [lane for lane in logs if positions[lane, -1] >= 0]
        if not deciding:  # The streams fit.
            return np.zeros(len(positions), int)
        chances = self.policy.probabilities(observation, self.state) if self._explain else None
        actions, self.state = self.policy.predict(observation, self.state, self.starts, True)
        self.starts = np.zeros_like(self.starts)
        scores, masks = self.policy.last_scores if self._explain else None, self.envs.action_masks()
        for lane in deciding:
            row, action = positions[lane], actions[lane]
            figures = (None if each is None else each[lane][row >= 0] for each in (chances, scores))
            logs[lane].append(Eviction(int(row[-1]), int(row[action if masks[lane, action] else -1]), *figures))
        return actions
