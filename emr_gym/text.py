"""Cutting text into items, comparing it, and showing it."""

import re
import string
import unicodedata
from collections.abc import Sequence
from random import Random
from typing import TypeVar

T = TypeVar("T")
MAX_ITEM_WORDS = 1000
SHUFFLES = (None, "paragraphs")

# A longer run without spaces counts as several words, so that no item is unbounded.
_WORD = re.compile(r"\S{1,50}")
_PUNCTUATION = re.compile(f"[{re.escape(string.punctuation)}‘’´]")  # noqa: RUF001
_ARTICLES = re.compile(r"\b(?:a|an|the)\b")


def split_words(text: str) -> list[str]:
    return _WORD.findall(text)


def word_spans(text: str) -> list[tuple[int, int]]:
    return [match.span() for match in _WORD.finditer(text)]


def into_items(words: list[str], item_words: int) -> list[str]:
    return [" ".join(words[start : start + item_words]) for start in range(0, len(words), item_words)]


def shuffled(paragraphs: Sequence[T], seed: int, name: str) -> list[T]:
    """An order that depends on the seed and the document's name alone."""
    return Random(f"{seed}/{name}").sample(paragraphs, len(paragraphs))


def plain(text: str) -> str:
    """Lower-cases, and turns punctuation into spaces."""
    return " ".join(_PUNCTUATION.sub(" ", text.lower()).split())


def normalize(text: str) -> str:
    """TriviaQA's form of an answer: `plain`, and without articles."""
    return " ".join(_ARTICLES.sub(" ", plain(text)).split())


def printable(text: str) -> str:
    """Spells out control characters, so that a terminal shows them and does not obey them."""
    return "".join(ascii(char)[1:-1] if unicodedata.category(char) in ("Cc", "Cs") else char for char in text)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
