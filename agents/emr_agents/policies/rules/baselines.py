"""The rules that work on every task."""

from typing import Any

import numpy as np

from emr_agents.candidates import Candidates, deterministic
from emr_gym.features.sets import POSITION_FEATURES


class ByPosition:
    """A rule that is a scorer too."""

    random, batched = False, True

    def __init__(self, name: str, sign: int, summary: str) -> None:
        self.__name__, self._sign, self.__doc__ = name, sign, summary

    def __call__(self, candidates: Candidates) -> np.ndarray:
        return self._sign * candidates.slots

    def score(self, items: Any) -> np.ndarray:
        return self._sign * np.asarray(items.positions)


fifo = ByPosition("fifo", 1, "Keeps the newest items.")
lifo = ByPosition("lifo", -1, "Keeps the oldest items.")


def uniform(candidates: Candidates) -> np.ndarray:
    """Evicts any of the N + 1 at random, which favours recent items."""
    return candidates.rng.random(candidates.shape)


def reservoir(candidates: Candidates) -> np.ndarray:
    """Keeps every item of the stream with the same probability."""
    scores = uniform(candidates)
    size, seen = candidates.filled[:, :-1].sum(1), candidates.positions[:, -1] + 1
    scores[:, -1] = np.where(scores[:, -1] * seen < size, np.inf, -np.inf)
    return scores


def _uniform_chances(candidates: Candidates) -> np.ndarray:
    return np.asarray(candidates.filled / candidates.filled.sum(1, keepdims=True).clip(1))


def _reservoir_chances(candidates: Candidates) -> np.ndarray:
    chances = candidates.filled / (candidates.positions[:, -1:] + 1)
    chances[:, -1] = 1 - chances[:, :-1].sum(1)
    return np.asarray(chances)


vars(uniform)["probabilities"], vars(reservoir)["probabilities"] = _uniform_chances, _reservoir_chances


@deterministic
def lead_recent(candidates: Candidates) -> np.ndarray:
    """Keeps the first N / 2 items, and fills the rest with the latest."""
    spent = candidates.costs.cumsum(1)
    return np.where(2 * spent <= spent[:, -2:-1], np.inf, candidates.slots)


@deterministic
def novelty(candidates: Candidates) -> np.ndarray:
    """Keeps the items with the most new names; outside running text, those least like a later one."""
    if "new_names" in candidates.feature_names:
        return candidates.feature("new_names")
    vectors = candidates.encodings
    if vectors.dtype.kind == "i":  # Token ids. Any further features are a frame's.
        vectors = np.concatenate([_unit(_bags(vectors)), candidates.features[..., len(POSITION_FEATURES) :]], -1)
    vectors = _unit(vectors)
    is_later = np.triu(np.ones((candidates.shape[1],) * 2, bool), 1)
    return -np.where(is_later, vectors @ vectors.swapaxes(1, 2), -1.0).max(-1)


def _bags(tokens: np.ndarray) -> np.ndarray:
    """How often each item has each token, padding aside."""
    known, columns = np.unique(tokens, return_inverse=True)
    bags = np.zeros((*tokens.shape[:2], len(known)), np.float32)
    np.add.at(bags, (*np.indices(tokens.shape)[:2], columns), tokens > 0)
    return bags


def _unit(vectors: np.ndarray) -> np.ndarray:
    return np.asarray(vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-9))
