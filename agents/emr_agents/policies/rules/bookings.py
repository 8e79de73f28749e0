"""Rules that were made for the bookings."""

import numpy as np

from emr_gym.features.dialogue import alone
from emr_gym.features.items import Items


class Specifics:
    """A scorer that keeps the most names, numbers and time words for an item's cost."""

    batched = True

    def score(self, items: Items) -> np.ndarray:
        return np.array([alone(str(text))[0]["values"] for text in items.text]) / np.maximum(items.costs, 1)
