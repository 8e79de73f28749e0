"""Marks for an answer, from 0 to 1. Exact match and F1 follow TriviaQA's rules."""

from collections import Counter
from collections.abc import Callable, Sequence

from emr_gym.text import normalize

Metric = Callable[[str, Sequence[str]], float]


def accuracy(answer: str, truths: Sequence[str]) -> float:
    return 1.0 if answer in truths or answer.lower() in map(str.lower, truths) else 0.0


def exact_match(answer: str, truths: Sequence[str]) -> float:
    said = normalize(answer)
    return float(bool(said) and said in map(normalize, truths))


def f1(answer: str, truths: Sequence[str]) -> float:
    said = Counter(normalize(answer).split())
    best = 0.0
    for truth in truths:
        wanted = Counter(normalize(truth).split())
        if shared := (said & wanted).total():
            best = max(best, 2 * shared / (said.total() + wanted.total()))
    return best


SPAN_METRICS: dict[str, Metric] = {"exact_match": exact_match, "f1": f1}
