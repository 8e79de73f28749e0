"""Marks for an answer, from 0 to 1. Exact match and F1 follow TriviaQA's rules."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial

from emr_gym.text.words import forms_of, normalize, searchable

Metric = Callable[[str, Sequence[str]], float]


def accuracy(answer: str, truths: Sequence[str]) -> float:
    return 1.0 if answer in truths or answer.lower() in map(str.lower, truths) else 0.0


def exact_match(answer: str, truths: Sequence[str]) -> float:
    said = normalize(answer)
    return float(bool(said) and said in map(normalize, truths))


def f1(answer: str, truths: Sequence[str]) -> float:
    said = normalize(answer).split()
    return max((overlap(said, normalize(truth).split()) for truth in truths), default=0.0)


def overlap(said: Sequence[str], wanted: Sequence[str]) -> float:
    shared = (Counter(said) & Counter(wanted)).total()
    return 2 * shared / (len(said) + len(wanted)) if shared else 0.0


def in_any_script(metric: Metric, answer: str, truths: Sequence[str]) -> float:
    """The mark whatever the typography, and by the character where words have no spaces."""
    return metric(searchable(answer), [searchable(form) for truth in truths for form in forms_of(truth)])


SPAN_METRICS: dict[str, Metric] = {"exact_match": exact_match, "f1": f1}
ANY_SCRIPT_METRICS: dict[str, Metric] = {name: partial(in_any_script, mark) for name, mark in SPAN_METRICS.items()}
