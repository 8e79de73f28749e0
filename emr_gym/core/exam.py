"""The questions of one running episode: when each is asked, and from which memory."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from emr_gym.core.evidence import Round
from emr_gym.core.library import Episode
from emr_gym.streams import Question


class Asked(NamedTuple):
    """A question that has been asked. `kept` holds the positions of the items then in memory."""

    question: Question
    kept: Sequence[int]
    evidence: float
    score: float
    answer: str | None


@dataclass(slots=True)
class Sitting:
    """A round of questions put to one memory. A scorer fills in the results."""

    exam: "Exam"
    round: Round
    kept: list[int]
    scores: Sequence[float] = ()
    answers: Sequence[str] = ()


class Exam:
    def __init__(self, episode: Episode, rounds: Sequence[Round], memory_size: int) -> None:
        self.episode = episode
        self.question_count = sum(len(round.questions) for round in rounds)
        self.just_asked: list[Sitting] = []
        self.outlook: Sitting | None = None  # The questions due next, put to the present memory.
        self.paid = 0.0
        self._rounds = rounds
        self._memory_size = memory_size
        self._asked: list[Sitting] = []

    @cached_property
    def items(self) -> Sequence[str]:
        return self.episode.items()

    @property
    def next_moment(self) -> int:
        """How many items will have been placed at the next question, or else at the end."""
        asked = len(self._asked)
        return self._rounds[asked].after if asked < len(self._rounds) else self.episode.length

    @property
    def earned(self) -> float:
        """The scores so far, as a share of the whole episode's."""
        return sum(sum(sitting.scores) for sitting in self._asked) / self.question_count

    def advance(self, placed: int, kept: list[int], look_ahead: bool) -> list[Sitting]:
        """Asks what is due once `placed` items have been placed. Returns the sittings that need scoring."""
        self.just_asked = []
        previous, self.outlook = self.outlook, None
        unscored = []
        for round in self._rounds[len(self._asked) :]:
            due = round.after <= placed
            if not (due or look_ahead):
                break
            memory = list(range(round.after)) if round.after <= self._memory_size else kept
            if previous and previous.round is round and previous.kept == memory:
                sitting = previous
            else:
                sitting = Sitting(self, round, memory)
                unscored.append(sitting)
            if not due:
                self.outlook = sitting
                break
            self.just_asked.append(sitting)
        self._asked += self.just_asked
        return unscored

    def hindsight(self, candidates: Sequence[int]) -> list[float]:
        worth: Counter[int] = Counter()
        for round in self._rounds[len(self._asked) :]:
            if round.after > self._memory_size:
                worth.update(round.worth(candidates))
        return [worth[position] for position in candidates]

    def transcript(self) -> list[Asked]:
        return [
            Asked(question, sitting.kept, evidence, score, sitting.answers[number] if sitting.answers else None)
            for sitting in self._asked
            for number, (question, evidence, score) in enumerate(
                zip(sitting.round.questions, sitting.round.evidence(sitting.kept), sitting.scores, strict=True)
            )
        ]
