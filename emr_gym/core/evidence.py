"""Proofs: which items a question needs, and whether a memory holds them."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from emr_gym.data.proofs import Mentions, Proof, Recurring, listed_proofs
from emr_gym.data.streams import Question

_MOST_IN_ARRAYS = 20_000


class ProofArrays(NamedTuple):
    """A round's proofs: for each of their parts its item and its proof, and for each proof its question."""

    items: np.ndarray
    proof_of: np.ndarray
    question_of: np.ndarray
    questions: int

    def worth(self, held: np.ndarray, newest: int, fitting: np.ndarray) -> np.ndarray:
        """What `Round.add_worth` gives each position, where many are `held`. `fitting` marks the proofs that fit."""
        present, alive = held[self.items], np.zeros_like(fitting)
        alive[self.proof_of[present]] = True
        alive[self.proof_of[~present & (self.items <= newest)]] = False
        alive &= fitting
        copies = np.bincount(self.question_of, alive, self.questions).clip(1)
        return np.bincount(self.items, (alive * copies[self.question_of] ** -2)[self.proof_of], len(held))


class Round:
    """The questions that are asked at one moment, once `after` items have been placed."""

    def __init__(self, after: int, questions: Sequence[Question]) -> None:
        self.after = after
        self.questions = questions

    @cached_property
    def _proofs_with(self) -> dict[int, list[tuple[int, Proof]]]:
        """For each item, the proofs that it is part of, so that a check costs N and not the stream's length."""
        index = defaultdict(list)
        for number, question in enumerate(self.questions):
            for proof in listed_proofs(question):
                for item in proof:
                    index[item].append((number, proof))
        return dict(index)

    @cached_property
    def _recurring(self) -> list[tuple[Mentions, list[int]]]:
        """Each answer that recurs, with the questions that have it."""
        numbers = defaultdict(list)
        for number, question in enumerate(self.questions):
            for mentions in question.proofs.mentions if isinstance(question.proofs, Recurring) else ():
                numbers[mentions].append(number)
        return list(numbers.items())

    @cached_property
    def arrays(self) -> ProofArrays | None:
        """None if answers recur very often, since a check in arrays costs as much as there are proofs."""
        if sum(len(mentions.proofs) * len(numbers) for mentions, numbers in self._recurring) > _MOST_IN_ARRAYS:
            return None
        proofs = [
            (n, proof) for n, question in enumerate(self.questions) for proof in dict.fromkeys(question.proofs or ())
        ]
        parts = [(item, at) for at, (_, proof) in enumerate(proofs) for item in proof]
        items, proof_of = np.array(parts, np.int64).reshape(-1, 2).T
        return ProofArrays(items, proof_of, np.array([number for number, _ in proofs], np.int64), len(self.questions))

    @property
    def items(self) -> set[int]:
        """All that may be part of a proof."""
        return set(self._proofs_with).union(*(mentions.with_item for mentions, _ in self._recurring))

    def touching(self, items: Collection[int]) -> list[tuple[int, Proof]]:
        """The proofs that have one of these items, each with its question's number."""
        found = [pair for item in self._proofs_with.keys() & items for pair in self._proofs_with[item]]
        for mentions, numbers in self._recurring:
            proofs = {proof for item in mentions.with_item.keys() & items for proof in mentions.with_item[item]}
            found += [(number, proof) for proof in proofs if max(proof) < self.after for number in numbers]
        return found

    def evidence(self, kept: Sequence[int]) -> list[float]:
        """For each question, 1 if any of its proofs is kept whole."""
        scores = [0.0] * len(self.questions)
        for number, proof in self.touching(kept):
            if len(proof) == 1 or proof.issubset(kept):
                scores[number] = 1.0
        return scores

    def add_worth(self, worth: dict[int, float], fits: Callable[[frozenset[int]], bool] = bool) -> None:
        """Adds what each candidate, a key of `worth`, is worth to these questions.

        A proof counts if it `fits` the memory, while none of its items is lost. A question gives 1 to the items of
        its only such proof, and 1/k² to those of each of k, so that spare copies go before sole ones.
        """
        alive, newest = defaultdict(set), max(worth, default=0)
        for number, proof in self.touching(worth.keys()):
            if all(part in worth or part > newest for part in proof) and fits(proof):
                alive[number].add(proof)
        for proofs in alive.values():
            for proof in proofs:
                for item in proof.intersection(worth):
                    worth[item] += len(proofs) ** -2


def into_rounds(questions: Iterable[Question], length: int) -> list[Round]:
    moments = defaultdict(list)
    for question in questions:
        moments[length if question.after is None else question.after].append(question)
    return [Round(after, moments[after]) for after in sorted(moments)]
