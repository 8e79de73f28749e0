"""The step: evict, ask what is due, pay. Every environment runs on this."""

from collections.abc import Sequence

import numpy as np

from emr_gym.core.evidence import into_rounds
from emr_gym.core.exam import Exam
from emr_gym.core.features import feature_names
from emr_gym.core.library import Episode, Library
from emr_gym.core.memory import Memory
from emr_gym.core.rewards import REWARDS
from emr_gym.core.scores import Scorer
from emr_gym.errors import DataError, EpisodeError
from emr_gym.streams import Question

_NEVER = np.iinfo(np.int64).max


class Engine:
    """Runs one episode in each of several lanes.

    Most steps ask nothing. Each lane is booked for the tick of its next question, so those steps
    are a few array operations whatever the number of lanes.
    """

    def __init__(self, library: Library, batch: tuple[int, ...], memory_size: int, scorer: Scorer, reward: str) -> None:
        features = len(feature_names(library.task.surface_features))
        self.memory = Memory(batch, memory_size, library.view.width, library.view.dtype, features)
        lanes = self.memory.lanes
        self._exams: dict[int, Exam] = {}
        self._scorer = scorer
        self._pay = REWARDS[reward]
        self._look_ahead = reward != "sparse"
        self._tick = 0
        self._started = [0] * lanes
        self._booked = np.full(lanes, _NEVER)
        self._next_booking = _NEVER
        self._standing = np.zeros(lanes)

    def start(self, lane: int, episode: Episode, questions: Sequence[Question] | None = None) -> None:
        """Begins an episode, with all its questions or the given ones."""
        if not episode.questions:
            raise DataError(f"Stream {episode.index} ({episode.id!r}) has no questions. Pick another index.")
        rounds = episode.rounds if questions is None else into_rounds(questions, episode.length)
        self.memory.load(lane, episode.arrays())
        self._exams[lane] = exam = Exam(episode, rounds, self.memory.size)
        self._started[lane] = self._tick
        self._standing[lane] = 0.0
        wait = 1 if self._look_ahead else max(exam.next_moment - self.memory.size, 1)
        self._booked[lane] = booking = self._tick + wait
        self._next_booking = min(self._next_booking, booking)

    def step(self, actions: np.ndarray | int) -> tuple[np.ndarray, Sequence[int]] | None:
        """Returns the rewards and the lanes that ended, or None if nothing was paid and none ended.

        A lane that has ended must be started again before it is next observed.
        """
        self.memory.evict(actions)
        self._tick += 1
        if self._tick < self._next_booking and not self._look_ahead:
            return None
        visit = self._booked == self._tick
        if self._look_ahead:
            visit |= (actions != self.memory.size) & (self._booked != _NEVER)
        return self._settle(visit.nonzero()[0].tolist())

    def _settle(self, lanes: list[int]) -> tuple[np.ndarray, Sequence[int]]:
        size = self.memory.size
        ended, unscored = [], []
        for lane, kept in zip(lanes, self.memory.positions()[lanes, :-1].tolist(), strict=True):
            exam = self._exams[lane]
            placed = size + self._tick - self._started[lane]
            unscored += exam.advance(placed, kept, self._look_ahead)
            if placed < exam.episode.length:
                self._booked[lane] = self._tick + exam.next_moment - placed
                continue
            self._booked[lane] = _NEVER
            ended.append(lane)
            if exam.episode.length <= size:  # The stream fits, so its one step evicts nothing.
                self.memory.rewind(lane)
        self._next_booking = int(self._booked.min())
        if unscored:
            self._scorer(unscored)
        rewards = self._standing.copy()
        for lane in lanes:
            rewards[lane], self._standing[lane] = self._pay(self._exams[lane])
        return rewards, ended

    def exam(self, lane: int) -> Exam:
        if lane not in self._exams:
            raise EpisodeError("No episode has begun. Call reset() first.")
        return self._exams[lane]

    def candidates(self) -> list[list[str]]:
        texts = []
        for lane, positions in enumerate(self.memory.positions().tolist()):
            items = self.exam(lane).items
            texts.append([items[position] if position < len(items) else "" for position in positions])
        return texts

    def hindsight(self) -> np.ndarray:
        positions = self.memory.positions().tolist()
        return np.array([self.exam(lane).hindsight(row) for lane, row in enumerate(positions)], np.float32)
