"""What the solvers that run a transformers model share: no question is put to the same memory twice."""

import json
from abc import ABC, abstractmethod
from collections.abc import Sequence

from cachetools import LRUCache

from emr_gym.hub import Pretrained
from emr_gym.solvers import Answer
from emr_gym.storage import digest

CACHE_SIZE = 100_000


class CachingSolver(ABC):
    """Remembers its last `cache_size` answers, each for one question and memory."""

    def __init__(self, model: Pretrained, precision: str, cache_size: int) -> None:
        self.name = str(model)
        self.cache_key = f"{model}/{precision}"
        self._cache: LRUCache[str, Answer] = LRUCache(cache_size)

    def answer(self, questions: Sequence[str], memories: Sequence[Sequence[str]]) -> list[Answer]:
        asked = list(zip(questions, map(list, memories), strict=True))
        keys = [digest(json.dumps(pair)) for pair in asked]
        known = {key: self._cache[key] for key in keys if key in self._cache}
        new = {key: pair for key, pair in zip(keys, asked, strict=True) if key not in known}
        found = dict(zip(new, self._answer_new(list(new.values())), strict=True))
        if self._cache.maxsize:
            self._cache.update(found)
        known |= found
        return [known[key] for key in keys]

    @abstractmethod
    def _answer_new(self, asked: Sequence[tuple[str, Sequence[str]]]) -> list[Answer]:
        """Runs the model on each question and memory."""
