"""The default ranker."""

import logging
import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import bm25s
import numpy as np
from bm25s.stopwords import STOPWORDS_EN
from Stemmer import Stemmer

from emr_gym.text.sentences import UNSPACED, as_prose

logging.getLogger("bm25s").setLevel(logging.WARNING)  # It sets itself to DEBUG.

_TERM = re.compile(rf"[{UNSPACED}]|[^\W{UNSPACED}]{{2,}}|\d")
_STOPWORDS = frozenset(STOPWORDS_EN)


class BM25:
    """A ranker by the stemmed words that an item, with its speaker and time, shares with the question."""

    name = cache_key = "bm25"

    def rank(self, question: str, memory: Sequence[str]) -> np.ndarray:
        index, terms = _index(tuple(map(as_prose, memory))), terms_of(question)
        return np.asarray(index.get_scores(terms)) if index and terms else np.zeros(len(memory))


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
