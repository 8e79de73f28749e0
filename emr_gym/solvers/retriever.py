"""The solver of the BudgetQA family: it finds the kept items that bear on a question, and has a reader read those."""

import logging
import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import bm25s
import numpy as np
from bm25s.stopwords import STOPWORDS_EN
from Stemmer import Stemmer

from emr_gym.errors import check_count
from emr_gym.solvers import Answer, Solver, solve
from emr_gym.text.sentences import UNSPACED, as_prose

logging.getLogger("bm25s").setLevel(logging.WARNING)  # It sets itself to DEBUG.

PASSAGES = 5
_TERM = re.compile(rf"[{UNSPACED}]|[^\W{UNSPACED}]{{2,}}|\d")
_STOPWORDS = frozenset(STOPWORDS_EN)


class Retriever:
    """The reader gets the best `passages` items by BM25, in stream order, as prose. So any budget costs it the same."""

    def __init__(self, reader: Solver, passages: int = PASSAGES) -> None:
        check_count("passages", passages)
        self.reader, self.passages = reader, passages
        self.slow = getattr(reader, "slow", True)
        self.batch_size = getattr(reader, "batch_size", None)
        self.name = f"bm25-top{passages}+{getattr(reader, 'name', type(reader).__name__)}"
        if key := getattr(reader, "cache_key", None):
            self.cache_key = f"bm25-top{passages}/{key}"

    def retrieve(self, question: str, memory: Sequence[str]) -> list[int]:
        """The slots that the reader gets."""
        return sorted(rank(question, memory)[0][: self.passages].tolist())

    def answer(self, questions: Sequence[str], memories: Sequence[Sequence[str]]) -> list[Answer]:
        found = list(map(self.retrieve, questions, memories))
        passages = [[as_prose(memory[slot]) for slot in slots] for memory, slots in zip(memories, found, strict=True)]
        return [
            answer if answer.slot is None else answer._replace(slot=slots[answer.slot])
            for answer, slots in zip(solve(self.reader, questions, passages), found, strict=True)
        ]


def rank(question: str, memory: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """The slots from best to worst, of equals the oldest first, and the score of each slot."""
    index, terms = _index(tuple(map(as_prose, memory))), terms_of(question)
    scores = index.get_scores(terms) if index and terms else np.zeros(len(memory))
    return np.argsort(-scores, kind="stable"), scores


@lru_cache(maxsize=8)
def _index(passages: tuple[str, ...]) -> Any:
    """A memory is usually asked many questions in a row."""
    if not any(corpus := list(map(terms_of, passages))):
        return None
    index = bm25s.BM25()
    index.index(corpus, show_progress=False)
    return index


@lru_cache(maxsize=2**14)
def terms_of(text: str) -> list[str]:
    words = [word for word in _TERM.findall(text.lower()) if word not in _STOPWORDS]
    return list(Stemmer("english").stemWords(words))
