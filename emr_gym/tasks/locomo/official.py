"""LoCoMo's own F1. It stems words, and treats the answers of two categories in their own ways."""

import re
import string
from collections.abc import Sequence
from functools import lru_cache
from statistics import fmean

from emr_gym.text.metrics import overlap

_NO_PUNCTUATION = str.maketrans("", "", string.punctuation)
_FILLERS = re.compile(r"\b(?:a|an|the|and)\b")


class Listed(str):
    """A multi-hop answer. Each part between commas is marked on its own."""


class Reasoned(str):
    """An open-domain answer. What follows a semicolon is its reason, and does not count."""


def official_f1(answer: str, truths: Sequence[str]) -> float:
    return max(_mark(answer, truth) for truth in truths)


def _mark(answer: str, truth: str) -> float:
    if isinstance(truth, Listed):
        return fmean(max(_f1(said, wanted) for said in answer.split(",")) for wanted in truth.split(","))
    return _f1(answer, truth.partition(";")[0] if isinstance(truth, Reasoned) else truth)


def _f1(*texts: str) -> float:
    words = (_FILLERS.sub(" ", text.lower().translate(_NO_PUNCTUATION)).split() for text in texts)
    return overlap(*(list(map(_stem, each)) for each in words))


@lru_cache(maxsize=2**14)
def _stem(word: str) -> str:
    """NLTK's, as the authors use. It departs from Porter's own rules, and is slow to import."""
    from nltk.stem import PorterStemmer  # type: ignore[import-untyped]

    return str(PorterStemmer().stem(word))
