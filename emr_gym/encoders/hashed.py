"""An encoder with no weights and no download."""

import hashlib
import re
import zlib
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

WIDTH, TOKEN_WIDTH = 64, 40
_WORD = re.compile(r"\w+")
_LEFT_OUT = frozenset(["a", "an", "the", "is", "it", "that", "in", "to", "for"])  # They would make all items alike.


class HashedEncoder:
    """A bag of words: the sum of a fixed vector of signs for each word, which its hash gives."""

    name, vocab_size = "hashed", 4096

    def encode(self, items: Sequence[str]) -> np.ndarray:
        return np.array(list(map(_bag, items)))

    def tokenize(self, items: Sequence[str]) -> np.ndarray:
        tokens = np.zeros((len(items), TOKEN_WIDTH), np.int32)
        for row, item in zip(tokens, items, strict=True):
            words = _WORD.findall(item.lower())[:TOKEN_WIDTH]
            row[: len(words)] = [1 + zlib.crc32(word.encode()) % (self.vocab_size - 1) for word in words]
        return tokens


@lru_cache(maxsize=2**16)
def _bag(item: str) -> np.ndarray:
    words = [word for word in _WORD.findall(item.lower()) if word not in _LEFT_OUT]
    return sum(map(_signs, words), np.zeros(WIDTH, np.float32))


@lru_cache(maxsize=2**16)
def _signs(word: str) -> np.ndarray:
    bits = np.unpackbits(np.frombuffer(hashlib.blake2b(word.encode(), digest_size=WIDTH // 8).digest(), np.uint8))
    return np.asarray(2.0 * bits - 1, np.float32)
