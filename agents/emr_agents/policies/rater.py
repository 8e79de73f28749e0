"""A language model on a server as a scorer: the expensive way to decide what to keep."""

import re
import warnings
from collections import Counter
from typing import Any

import numpy as np

from emr_agents.policies.scorers import Items
from emr_gym.errors import check_count
from emr_gym.remote.chat_api import ChatModel
from emr_gym.text.sentences import as_prose

UNRATED = 5.0
_TOKENS_A_RATING = 8
_RATING = re.compile(r"^\W*(\d{1,4})[^\w\n]+(10|\d(?:\.\d+)?)\b", re.MULTILINE)
_PROMPT = (
    "Below are numbered parts of a text or a chat. Rate how much each is worth remembering to answer questions later, "
    'from 0 (not at all) to 10 (very much). Write one line for each, such as "1: 7", and nothing else.\n\n{items}'
)


class Rater:
    """A scorer that has a model rate `batch` items in a call, so that it reads ahead unless that is 1.

    An item that gets no rating gets the middle one, and is counted.

    Attributes:
        usage: The calls and tokens that the ratings took, whether they were made now or found stored.
    """

    def __init__(self, model: str, batch: int = 20, **arguments: Any) -> None:
        check_count("batch", batch, high=1000)
        self._model, self._batch = ChatModel(model, **arguments), batch
        self.usage, self.batched, self.reads_ahead = Counter[str](), True, batch > 1

    def score(self, items: Items) -> np.ndarray:
        lines = [" ".join(as_prose(item).split()) for item in items.text]
        batches = [lines[first : first + self._batch] for first in range(0, len(lines), self._batch)]
        listed = ("\n".join(f"{number}: {line}" for number, line in enumerate(batch, 1)) for batch in batches)
        replies = self._model.reply(
            [_PROMPT.format(items=each) for each in listed], _TOKENS_A_RATING * (self._batch + 2)
        )
        ratings = []
        for batch, reply in zip(batches, replies, strict=True):
            found = {int(number): float(rating) for number, rating in _RATING.findall(reply.text)}
            ratings += [found.get(number, np.nan) for number in range(1, len(batch) + 1)]
            self.usage.update({"calls": 1, "prompt tokens": reply.prompt_tokens, "reply tokens": reply.reply_tokens})
            self.usage.update([f"replies {reply.fault}"] if reply.fault else [])
        if unrated := int(np.isnan(ratings).sum()):
            warnings.warn(f"{self._model.name} leaves some items unrated, and those get {UNRATED:.0f}.", stacklevel=1)
            self.usage["items unrated"] += unrated
        return np.nan_to_num(ratings, nan=UNRATED)
