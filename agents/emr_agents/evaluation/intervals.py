"""Confidence intervals that resample streams, because the questions of one stream share its memory."""

from collections.abc import Sequence

import numpy as np

RESAMPLES = 2000


def resampled_means(values: np.ndarray, streams: Sequence[int], seed: int = 0) -> np.ndarray:
    """The mean over questions (the first axis of `values`) in each resample of their streams.

    The same streams and seed give the same resamples, so differences between two results are paired.
    """
    _, owner, sizes = np.unique(streams, return_inverse=True, return_counts=True)
    sums = np.zeros((len(sizes), *values.shape[1:]))
    np.add.at(sums, owner, values)
    rng = np.random.default_rng(seed)
    draws = (rng.integers(len(sizes), size=len(sizes)) for _ in range(RESAMPLES))
    return np.array([sums[draw].sum(0) / sizes[draw].sum() for draw in draws])


def interval(resampled: np.ndarray) -> list[float]:
    return [round(float(bound), 2) for bound in np.percentile(resampled, [2.5, 97.5])]
