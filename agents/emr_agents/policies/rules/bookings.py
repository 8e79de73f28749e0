"""Rules that were made for the bookings."""

from collections import defaultdict

import numpy as np

from emr_agents.policies.rules.rule import Candidates, deterministic
from emr_gym.features.dialogue import alone
from emr_gym.features.items import Items
from emr_gym.text.sentences import customer_of


class Specifics:
    """A scorer that keeps the most names, numbers and time words for an item's cost."""

    batched = True

    def score(self, items: Items) -> np.ndarray:
        counts = (alone(str(text))[0] for text in items.text)
        specifics = [each["values"] + each["clock_words"] + each["spans"] + each["number_words"] for each in counts]
        return np.array(specifics) / np.maximum(items.costs, 1)


@deterministic
def settled(candidates: Candidates) -> np.ndarray:
    """Keeps the customer's new values and the agent's confirmations, until a later one repeats them. Bookings only."""
    new, stated, confirms = (
        np.rint(10 ** candidates.feature(name) - 1) for name in ("new_values", "values", "confirmations")
    )
    scores = np.where(candidates.feature("by_opener") > 0, new, stated * (confirms > 0)) / candidates.costs.clip(1)
    for row, turns in zip(scores, candidates.text, strict=True):
        later: dict[str, set[int]] = defaultdict(set)
        for slot in row.nonzero()[0][::-1]:
            values, customer = set(alone(str(turns[slot]))[1]), customer_of(getattr(turns[slot], "speaker", ""))
            row[slot] *= len(values - later[customer]) / len(values)
            later[customer] |= values
    return np.asarray(scores)
