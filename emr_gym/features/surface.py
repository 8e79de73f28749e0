"""The features of running text in pieces: what each looks like against the stream so far."""

import re
import zlib
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from emr_gym.files.storage import Arrays

_LEAD_ITEMS = 5
_BUCKETS = 2**20
_WORD = re.compile(r"\w+")
_QUOTE = re.compile(r'["“”()\[\]]')


class Counts(NamedTuple):
    lead: float
    names: float
    new_names: float
    new_words: float
    numbers: float
    commas: float
    quotes: float
    name_familiarity: float
    opening_overlap: float


class Sketch:
    """Word counts of the stream so far, in one megabyte however long it runs, and the page's opening words."""

    def __init__(self) -> None:
        self.seen = bytearray(_BUCKETS)
        self.opening: set[int] = set()

    def count(self, items: Sequence[str], page_position: int) -> dict[str, Any]:
        rows = [self.read(item, place) for place, item in enumerate(items, page_position)]
        return dict(zip(Counts._fields, zip(*rows, strict=True), strict=True))

    def read(self, item: str, page_position: int) -> Counts:
        """One item's counts. It then becomes part of the stream so far."""
        seen = self.seen
        words = _WORD.findall(item)
        buckets = set(map(_bucket, words))
        names = [seen[bucket] for bucket in {_bucket(word) for word in words if word[0].isupper()}]
        if page_position == 0:
            self.opening = buckets
        new_words = 0
        for bucket in buckets:
            count = seen[bucket]
            new_words += count == 0
            if count < 255:
                seen[bucket] = count + 1
        return Counts(
            lead=page_position < _LEAD_ITEMS,
            names=len(names),
            new_names=names.count(0),
            new_words=new_words,
            numbers=sum(word[0].isdigit() for word in words),
            commas=item.count(","),
            quotes=len(_QUOTE.findall(item)),
            name_familiarity=sum(names) / max(len(names), 1),
            opening_overlap=len(buckets & self.opening),
        )

    def export(self) -> tuple[Arrays, dict[str, Any]]:
        return {"seen": np.array(self.seen), "opening": np.array(sorted(self.opening), np.int64)}, {}

    def restore(self, arrays: Arrays, header: Mapping[str, Any]) -> None:
        self.seen, self.opening = bytearray(arrays["seen"].tobytes()), set(arrays["opening"].tolist())


@lru_cache(maxsize=2**16)
def _bucket(word: str) -> int:
    return zlib.crc32(word.lower().encode()) % _BUCKETS
