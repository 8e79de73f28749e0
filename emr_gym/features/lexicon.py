"""What is known of an English word without its capitals: its class, how common it is, and whether it is a name."""

import re
import zlib
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

from emr_gym.files.storage import load_arrays
from emr_gym.text.sentences import UNSPACED

FILE = Path(__file__).with_name("lexicon.safetensors")
CLASSES = 128
FUNCTION, COMMON, UNCOMMON, RARE, UNKNOWN = range(5)  # How often people use a word in a chat.
_WORD = re.compile(rf"[{UNSPACED}]|\d+(?:[:.,]\d+)*|[^\W\d_{UNSPACED}]+")
_APOSTROPHE = re.compile(r"(?<=\w)['’](?=(?:m|re|ve|ll|d|t)\b)|(?<=\w)['’]s\b", re.IGNORECASE)  # noqa: RUF001
_ENDINGS = ("", "s", "es", "d", "ed", "ing", "ly")


class Entry(NamedTuple):
    """A word's row of the lexicon. Words of one class have like meanings."""

    word_class: int | None
    rarity: int
    is_name: bool


def words_of(text: str) -> list[str]:
    """With their capitals. "Don't" is "Dont", as people type it, and "Ada's" is "Ada"."""
    return _WORD.findall(_APOSTROPHE.sub("", text))


def hash_of(word: str) -> int:
    return zlib.crc32(word.encode())


@lru_cache(maxsize=2**15)
def look_up(word: str) -> Entry:
    """For a word in lower case."""
    stems = (word.removesuffix(ending) for ending in _ENDINGS if len(word) > len(ending) + 3 or not ending)
    return next(filter(None, (_entries().get(hash_of(stem)) for stem in stems)), Entry(None, UNKNOWN, False))


@cache
def _entries() -> dict[int, Entry]:
    arrays, _ = load_arrays(FILE, {"lexicon": 1})
    columns = (arrays[name].tolist() for name in Entry._fields)
    return dict(zip(arrays["hashes"].tolist(), map(Entry, *columns), strict=True))
