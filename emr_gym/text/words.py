"""Cutting text into items, comparing it, and showing it."""

import math
import re
import reprlib
import string
import unicodedata
from collections.abc import Sequence
from random import Random
from typing import TypeVar

from emr_gym.text.sentences import UNSPACED

T = TypeVar("T")
MAX_ITEM_WORDS = 1000
SHUFFLES = (None, "paragraphs")

# A longer run without spaces counts as several words, so that no item is unbounded.
_LONGEST_WORD = 50
_WORD = re.compile(rf"\S{{1,{_LONGEST_WORD}}}")
_SIGN_OR_UNSPACED = re.compile(
    f"[^\\w\\s]|[{UNSPACED}\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff]"
)  # With Thai and its kin.
_PUNCTUATION = re.compile(f"[{re.escape(string.punctuation)}‘’´]")  # noqa: RUF001
_REORDERING = "\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069"
_ARTICLES = re.compile(r"\b(?:a|an|the)\b")


class _Continuation(str):
    """A further part of one long run, with no space before it."""


def split_words(text: str) -> list[str]:
    runs = text.split()
    if max(map(len, runs), default=0) <= _LONGEST_WORD:
        return runs
    return [_Continuation(part) if at else part for run in runs for at, part in enumerate(_WORD.findall(run))]


def join_words(words: Sequence[str]) -> str:
    """The reverse of `split_words`, with single spaces."""
    if _Continuation not in map(type, words):
        return " ".join(words)
    return "".join(word if type(word) is _Continuation else f" {word}" for word in words).lstrip()


def word_spans(text: str) -> list[tuple[int, int]]:
    return [match.span() for match in _WORD.finditer(text)]


def into_items(words: list[str], item_words: int) -> list[str]:
    return [join_words(words[start : start + item_words]) for start in range(0, len(words), item_words)]


def shuffled(paragraphs: Sequence[T], seed: int, name: str) -> list[T]:
    """An order that depends on the seed and the document's name alone."""
    return Random(f"{seed}/{name}").sample(paragraphs, len(paragraphs))


def plain(text: str) -> str:
    """Lower-cases, and turns punctuation into spaces."""
    return " ".join(_PUNCTUATION.sub(" ", text.lower()).split())


def normalize(text: str) -> str:
    """TriviaQA's form of an answer: `plain`, and without articles."""
    return " ".join(_ARTICLES.sub(" ", plain(text)).split())


def searchable(text: str) -> str:
    """`normalize` for any script and typography. Where words have no spaces, each character is one."""
    if text.isascii():
        return normalize(text)
    return normalize(_SIGN_OR_UNSPACED.sub(_apart, unicodedata.normalize("NFKC", plain(text))))


def _apart(match: re.Match[str]) -> str:
    kind = unicodedata.category(match[0])
    if kind[0] == "P" or match[0] == "\u200b":
        return " "
    if kind == "Cf":
        return ""
    return f" {match[0]} " if kind[0] in "LN" else match[0]


def forms_of(answer: str) -> list[str]:
    """An answer as it is written and, if that is as 40.0, as 40."""
    whole = re.fullmatch(r"\s*(-?\d+)\.0+\s*", answer)
    return [answer, whole[1]] if whole else [answer]


def as_text(value: object) -> str:
    """A field that may hold a number, which a table's export writes as 40.0, or as NaN for none."""
    if isinstance(value, bool) or not (
        isinstance(value, str | int) or (isinstance(value, float) and math.isfinite(value))
    ):
        raise ValueError(f"{reprlib.repr(value)} is not text or a number")
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def as_words(value: object) -> str:
    """A field that must say something."""
    if not (text := as_text(value)).strip():
        raise ValueError("a text that is needed is blank")
    return text


def printable(text: str) -> str:
    """Spells out control characters, so that a terminal shows them and does not obey them."""
    return "".join(
        ascii(char)[1:-1] if unicodedata.category(char) in ("Cc", "Cs") or char in _REORDERING else char
        for char in text
    )


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
