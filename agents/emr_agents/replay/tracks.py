"""What a replay holds: one episode, and each policy's way through it."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from emr_agents.evaluation.marking import Result
from emr_gym import Question
from emr_gym.data.proofs import needed_by
from emr_gym.text.words import searchable


@dataclass
class Track:
    """One policy's way through the episode. Step 0 is the first decision, and unused slots are left out.

    Attributes:
        arrivals: The incoming item of each decision.
        item_scores: A scorer's, for each item of the stream.
        scores: A rule's, for each decision's candidates.
        has_chances: Whether `probabilities` are the policy's own. If not, they only mark its choice.
        draws: Whether it evicts at random by those chances. Else the highest goes.
        about, reason: A sentence on the policy, and one on why the item that it picks goes.
        key_words: For `linked`, the words that made each item worth keeping.
    """

    name: str
    labels: str | None
    size: int
    actions: list[int]
    probabilities: list[np.ndarray]
    results: list[Result]
    arrivals: list[int] = field(default_factory=list)
    item_scores: np.ndarray | None = None
    scores: list[np.ndarray] = field(default_factory=list)
    has_chances: bool = False
    draws: bool = False
    about: str = ""
    reason: str = ""
    key_words: dict[int, list[str]] = field(default_factory=dict)

    def candidates(self) -> Iterator[list[int]]:
        """The positions before each decision, with the incoming item last."""
        kept: list[int] = []
        placed = 0
        for incoming, action in zip(self.arrivals, self.actions, strict=True):
            kept += range(placed, incoming + 1)
            placed = incoming + 1
            yield list(kept)
            del kept[action]

    def evictions(self) -> dict[int, int]:
        """The step at which each item went."""
        return dict(self._gone)

    @cached_property
    def _gone(self) -> dict[int, int]:
        decisions = enumerate(zip(self.candidates(), self.actions, strict=True))
        return {row[action]: step for step, (row, action) in decisions}

    def lost_at(self, result: Result) -> int | None:
        """The step that broke the question's last proof, if it had any and none was kept."""
        if result.metrics["evidence"] or not result.question.proofs:
            return None
        return int(max(min(self._gone.get(item, math.inf) for item in proof) for proof in result.question.proofs))

    def verdict(self, result: Result) -> str:
        """A loss goes by the item that was arriving, as on the page."""
        if (step := self.lost_at(result)) is not None:
            return f"evidence lost at item {self.arrivals[step]}"
        return "evidence kept" if result.metrics["evidence"] else "no evidence in the stream"


@dataclass
class Recording:
    """An episode with a track for each policy. `question_count` includes those that a `limit` left out."""

    title: str
    metric: str
    items: Sequence[str]
    tracks: list[Track]
    budget: int | None = None
    costs: Sequence[int] = ()
    question_count: int = 0
    about: str = ""

    @property
    def questions(self) -> list[Question]:
        return [result.question for result in self.tracks[0].results]

    def answers_to(self, question: Question) -> list[str]:
        """The form that the evidence has most often comes first, since a data set's first may be an odd alias."""
        words = f" {searchable(' '.join(self.items[at] for at in needed_by(question)))} "
        return sorted(question.answers, key=lambda answer: -words.count(f" {searchable(answer)} "))
