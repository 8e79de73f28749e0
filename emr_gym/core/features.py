"""The `features` of an item: where it stands, and what it looks like against the stream so far."""

import re
import zlib
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise

import numpy as np

POSITION_FEATURES = ("position", "age", "page_position")
SURFACE_FEATURES = (
    "lead",
    "names",
    "new_names",
    "new_words",
    "numbers",
    "commas",
    "quotes",
    "name_familiarity",
    "opening_overlap",
)
AGE = POSITION_FEATURES.index("age")
FEATURE_LIMIT = 8.0

_LEAD_ITEMS = 5
_BUCKETS = 2**20
_WORD = re.compile(r"\w+")
_QUOTE = re.compile(r'["“”()\[\]]')


def log_scale(counts: np.ndarray) -> np.ndarray:
    return np.minimum(np.log10(counts + 1.0), FEATURE_LIMIT).astype(np.float32)


def feature_names(surface: bool) -> tuple[str, ...]:
    return POSITION_FEATURES + (SURFACE_FEATURES if surface else ())


def stream_features(items: Sequence[str], page_starts: Sequence[int], surface: bool) -> np.ndarray:
    """A row for each item. Age changes with every step, so the memory fills that column in."""
    counts = np.zeros((len(items), len(feature_names(surface))))
    counts[:, 0] = np.arange(len(items))
    sketch = Sketch() if surface else None
    for start, end in pairwise(sorted({0, *page_starts, len(items)})):
        counts[start:end, 2] = np.arange(end - start)
        if sketch:
            counts[start:end, 3:] = [sketch.read(item, place) for place, item in enumerate(items[start:end])]
    return log_scale(counts)


class Sketch:
    """Word counts of the stream so far, in one megabyte however long it runs."""

    def __init__(self) -> None:
        self._seen = bytearray(_BUCKETS)
        self._opening: set[int] = set()

    def read(self, item: str, page_position: int) -> tuple[float, ...]:
        """The item's counts for `SURFACE_FEATURES`. It then becomes part of the stream so far."""
        seen = self._seen
        words = _WORD.findall(item)
        buckets = set(map(_bucket, words))
        names = [seen[bucket] for bucket in {_bucket(word) for word in words if word[0].isupper()}]
        if page_position == 0:
            self._opening = buckets
        new_words = 0
        for bucket in buckets:
            count = seen[bucket]
            new_words += count == 0
            if count < 255:
                seen[bucket] = count + 1
        return (
            page_position < _LEAD_ITEMS,
            len(names),
            names.count(0),
            new_words,
            sum(word[0].isdigit() for word in words),
            item.count(","),
            len(_QUOTE.findall(item)),
            sum(names) / max(len(names), 1),
            len(buckets & self._opening),
        )


@lru_cache(maxsize=2**16)
def _bucket(word: str) -> int:
    return zlib.crc32(word.lower().encode()) % _BUCKETS
