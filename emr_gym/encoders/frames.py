"""The default encoder for video."""

from collections.abc import Sequence

import numpy as np

from emr_gym.data.frames import FRAME_WIDTH, frame_features
from emr_gym.encoders.static import StaticEncoder

WIDTH = 192
_LENGTH = 4.0  # Of a projected frame: large enough that position does not drown it in a new network.


class FrameEncoder:
    """A fixed random projection of the frame's features, followed by the subtitle's static encoding.

    Under `observation="tokens"` the subtitle's tokens are the item, and `features` has the frame whole.
    """

    sees_frames = True

    def __init__(self, words: StaticEncoder) -> None:
        self.name = f"frames:{words.name}"
        self.vocab_size, self.tokenize, self._words = words.vocab_size, words.tokenize, words
        # A bit generator's raw output is the one random stream that NumPy promises never to change.
        signs = (np.random.PCG64(0).random_raw((FRAME_WIDTH, WIDTH)) & 1).astype(np.float32) * 2 - 1
        self._projection = signs * (_LENGTH / WIDTH**0.5)

    def encode(self, items: Sequence[str]) -> np.ndarray:
        distinct, rows = np.unique(np.array(list(map(str, items)), object), return_inverse=True)
        subtitles = self._words.encode(list(distinct))[rows]
        return np.hstack([frame_features(items) @ self._projection, _LENGTH * subtitles])
