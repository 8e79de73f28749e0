"""Cutting text into items, comparing it, and showing it."""

import re
import string
import unicodedata

# A longer run without spaces counts as several words, so that no item is unbounded.
_WORD = re.compile(r"\S{1,50}")
_PUNCTUATION = re.compile(f"[{re.escape(string.punctuation)}‘’´]")  # noqa: RUF001
_ARTICLES = re.compile(r"\b(?:a|an|the)\b")


def split_words(text: str) -> list[str]:
    return _WORD.findall(text)


def into_items(words: list[str], item_words: int) -> list[str]:
    return [" ".join(words[start : start + item_words]) for start in range(0, len(words), item_words)]


def plain(text: str) -> str:
    """Lower-cases, and turns punctuation into spaces."""
    return " ".join(_PUNCTUATION.sub(" ", text.lower()).split())


def normalize(text: str) -> str:
    """TriviaQA's form of an answer: `plain`, and without articles."""
    return " ".join(_ARTICLES.sub(" ", plain(text)).split())


def printable(text: str) -> str:
    """Spells out control characters, so that a terminal shows them and does not obey them."""
    return "".join(ascii(char)[1:-1] if unicodedata.category(char) == "Cc" else char for char in text)
