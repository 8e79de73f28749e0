"""Memory Network (Weston, Chopra and Bordes 2014), in its four parts: I, G, O and R."""

from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from emr_gym.files.storage import Arrays
from emr_gym.models.vocabulary import Vocabulary, WordLevel

MARGIN = 0.1


class Slots(NamedTuple):
    """A batch of memories, oldest item first: (batch, slots, ...)."""

    words: Tensor
    vectors: Tensor
    present: Tensor

    def words_at(self, slots: Tensor) -> Tensor:
        rows = torch.arange(len(slots))
        return self.words[rows, slots] * self.present[rows, slots, None]


class Bilinear(nn.Module):
    """The matrix U of s(x, y) = Φ(x)ᵀUᵀUΦ(y). A word has a column for each of its three roles."""

    def __init__(self, words: int, width: int) -> None:
        super().__init__()
        self.question, self.support, self.candidate = (
            nn.EmbeddingBag(words, width, mode="sum", padding_idx=0) for _ in range(3)
        )
        for table in self.parameters():
            nn.init.normal_(table, std=0.01)

    def query(self, question: Tensor, supports: Sequence[Tensor]) -> Tensor:
        return sum((self.support(words) for words in supports), self.question(question))


class MemNN(nn.Module, WordLevel):
    """A solver that retrieves k supporting memories and answers from them with one word.

    Args:
        hops: k, the number of supporting memories: 1 or 2.
        time: Whether O compares pairs of memories with the write-time features.
        match: λ, the weight of the bag-of-words match between the input and a memory.
    """

    def __init__(self, words: Sequence[str], width: int = 64, hops: int = 2, time: bool = True, match: float = 0.0):
        super().__init__()
        self.name = "memnn"
        self.vocabulary = Vocabulary(words)
        self.width, self.hops, self.time, self.match = width, hops, time, match
        self.u_output, self.u_response = Bilinear(len(self.vocabulary), width), Bilinear(len(self.vocabulary), width)
        self.u_time = nn.Parameter(0.01 * torch.randn(3, width))

    @torch.no_grad()
    def answer(self, questions: Sequence[str], memories: Sequence[Sequence[str]]) -> list[str]:
        sizes = torch.tensor([len(memory) for memory in memories], dtype=torch.long)
        present = torch.arange(max([1, *map(len, memories)])) < sizes[:, None]
        items = self.input(list(chain.from_iterable(memories)))
        words = items.new_zeros(*present.shape, items.shape[1])
        words[present] = items
        question, slots = self.input(questions), self.generalize(words, present)
        supports = [slots.words_at(best) for best in self.output(question, slots)]
        return [self.vocabulary.words[best] for best in self.response(question, supports).argmax(1).tolist()]

    def input(self, texts: Sequence[str]) -> Tensor:
        """I: a text becomes a bag of words."""
        return torch.from_numpy(self.vocabulary.ids(texts))

    def generalize(self, words: Tensor, present: Tensor) -> Slots:
        """G: each input goes into the next free slot, with its embedding, and the old ones stay as they are."""
        return Slots(words, self.u_output.candidate(words.flatten(0, 1)).unflatten(0, present.shape), present)

    def output(self, question: Tensor, slots: Slots) -> list[Tensor]:
        """O: finds the k supporting memories, each given the question and those found before it."""
        found: list[Tensor] = []
        for _ in range(self.hops):
            scores, lead = self._compare(question, slots, found)
            found.append(self._tournament(scores, lead, found, slots.present))
        return found

    def response(self, question: Tensor, supports: Sequence[Tensor]) -> Tensor:
        """R: scores each word of the vocabulary as the answer."""
        return self.u_response.query(question, supports) @ self.u_response.candidate.weight[1:].T

    def loss(self, question: Tensor, slots: Slots, facts: Tensor, answers: Tensor | None = None) -> Tensor:
        """The margin ranking loss, given the slots of the true supporting `facts` (batch, k) and the answers' ids."""
        order = torch.arange(slots.present.shape[1])[None]
        known = list(facts.T[: self.hops])
        total = torch.zeros(())
        for hop, fact in enumerate(known):
            scores, lead = self._compare(question, slots, known[:hop])
            true = fact[:, None]
            ahead = scores.gather(1, true) - scores
            if self.time:
                older, newer = torch.minimum(true, order), torch.maximum(true, order)
                ahead = ahead + torch.sign(order - true) * _time_term(lead, known[:hop], older, newer)
            total = total + ((MARGIN - ahead).relu() * (slots.present & (order != true))).sum()
        if answers is not None:
            scores = self.response(question, [slots.words_at(fact) for fact in known])
            true = answers[:, None] - 1
            total = total + (MARGIN - scores.gather(1, true) + scores).relu().scatter(1, true, 0.0).sum()
        return total / len(question)

    def _compare(self, question: Tensor, slots: Slots, found: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
        """s_O for each memory, and the weights that this input gives to the three write-time features."""
        supports = [slots.words_at(slot) for slot in found]
        query = self.u_output.query(question, supports)
        scores = (slots.vectors @ query[:, :, None])[..., 0]
        if self.match:
            asked = torch.cat([question, *supports], 1)
            counts = torch.zeros(len(asked), len(self.vocabulary)).scatter_add_(1, asked, (asked > 0).float())
            scores = scores + self.match * counts.gather(1, slots.words.flatten(1)).view_as(slots.words).sum(-1)
        return scores, query @ self.u_time.T

    def _tournament(self, scores: Tensor, lead: Tensor, found: Sequence[Tensor], present: Tensor) -> Tensor:
        """With write time, only pairs can be compared: the best so far meets each newer memory in turn."""
        if not self.time:
            return scores.masked_fill(~present, -torch.inf).argmax(1)
        best = torch.zeros(len(scores), 1, dtype=torch.long)
        for slot in range(1, scores.shape[1]):
            newer = torch.full_like(best, slot)
            ahead = scores.gather(1, best) - scores[:, slot, None] + _time_term(lead, found, best, newer)
            best = torch.where((ahead <= 0) & present[:, slot, None], newer, best)
        return best[:, 0]

    @torch.no_grad()
    def encode(self, items: Sequence[str]) -> np.ndarray:
        """An item as G stores it."""
        vectors: np.ndarray = self.u_output.candidate(self.input(items)).numpy()
        return vectors

    def export(self) -> tuple[Arrays, dict[str, Any]]:
        options = {"width": self.width, "hops": self.hops, "time": self.time, "match": self.match}
        arrays = {name: tensor.numpy() for name, tensor in self.state_dict().items()}
        return arrays, {"words": self.vocabulary.words, "options": options}

    @classmethod
    def restore(cls, arrays: Arrays, header: Mapping[str, Any], name: str) -> "MemNN":
        with torch.random.fork_rng(devices=[]):  # Loading a solver must not disturb a seeded run.
            network = cls(header["words"], **header["options"])
        network.load_state_dict({key: torch.from_numpy(array) for key, array in arrays.items()})
        network.name = name
        return network.requires_grad_(False)


def _time_term(lead: Tensor, found: Sequence[Tensor], older: Tensor, newer: Tensor) -> Tensor:
    """What write time adds to s(x, y, y') for y `older` than y'.

    The features are: x is older than y, x is older than y', y is older than y'. The input x is as old
    as the last memory found, and a bare question is newer than every memory.
    """
    if not found:
        return lead[:, 2:]
    written = found[-1][:, None]
    return lead[:, :1] * (written < older) + lead[:, 1:2] * (written < newer) + lead[:, 2:]
