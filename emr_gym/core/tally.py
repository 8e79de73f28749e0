"""The evidence that every lane holds, counted in arrays. It gives what `Round.evidence` gives lane by lane."""

import numpy as np

from emr_gym.core.evidence import ProofArrays

_LANE = 2**32  # More than any position, so that a lane and a position make one sorted key.
_NONE = ProofArrays(np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros(0, np.int64), 0)


class EvidenceTally:
    """The proofs of one round in each lane, laid end to end.

    Attributes:
        counted: The lanes that have such a round.
    """

    def __init__(self, lanes: int) -> None:
        self.counted = np.zeros(lanes, bool)
        self._lanes, self._keys = [_NONE] * lanes, np.arange(lanes) * _LANE
        self._joined: tuple[np.ndarray, ...] | None = None

    def follow(self, lane: int, proofs: ProofArrays | None) -> None:
        self._lanes[lane], self.counted[lane], self._joined = proofs or _NONE, proofs is not None, None

    def shares(self, kept: np.ndarray) -> np.ndarray:
        """For each lane, the share of its questions with a whole proof among the positions in its row of `kept`."""
        self._joined = self._joined or self._join()
        parts, proof_of, question_of, lane_of, questions = self._joined
        held = (kept + self._keys[:, None]).ravel()
        lost = held.take(held.searchsorted(parts), mode="clip") != parts
        whole = np.ones(len(question_of), bool)
        whole[proof_of[lost]] = False
        proved = np.zeros(len(lane_of), bool)
        proved[question_of[whole]] = True
        return np.asarray(np.bincount(lane_of, proved, len(questions)) / questions.clip(1))

    def _join(self) -> tuple[np.ndarray, ...]:
        items, proof_of, question_of, counts = zip(*self._lanes, strict=True)
        parts, proofs, questions = (
            np.array(each) for each in (list(map(len, items)), list(map(len, question_of)), counts)
        )
        return (
            np.concatenate(items) + self._keys.repeat(parts),
            np.concatenate(proof_of) + (proofs.cumsum() - proofs).repeat(parts),
            np.concatenate(question_of) + (questions.cumsum() - questions).repeat(proofs),
            np.arange(len(questions)).repeat(questions),
            questions,
        )
