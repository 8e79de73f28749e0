"""A ranker for streams in which several people speak."""

import re
from collections.abc import Sequence

import numpy as np

from emr_gym.text.sentences import customer_of


class BySpeaker:
    """A ranker that gives the reader only the dialogues of those whom the question names, the latest turns first.

    If it names nobody who speaks in the memory, the reader gets nothing.
    """

    name = cache_key = "speaker"

    def rank(self, question: str, memory: Sequence[str]) -> np.ndarray:
        customers = [customer_of(getattr(item, "speaker", "")) for item in memory]
        named = {each for each in set(customers) if each and re.search(rf"(?i)\b{re.escape(each)}\b", question)}
        return np.where([customer in named for customer in customers], np.arange(len(memory)), -np.inf)
