"""The items of all running streams, in one table."""

from collections.abc import Sequence

import numpy as np

from emr_gym.files.storage import Arrays

_BLANK_COST = 2**31  # More than any budget, so that reading stops there.


class ItemTable:
    """The rows of all lanes' streams. Each lies in consecutive rows, followed by one blank row.

    That row stands for "no item": in an unused slot, and as the incoming item at the end.

    Attributes:
        spent: What all the rows before each one cost together. It is kept only if the streams have costs.
    """

    def __init__(self, lanes: int, width: int, dtype: type, features: int) -> None:
        self.first_row, self.rows = np.zeros(lanes, np.intp), np.zeros(lanes, np.intp)
        self.vectors: np.ndarray = np.empty((0, width), dtype)
        self.features = np.empty((0, features), np.float32)
        self.filled = np.empty(0, np.int8)
        self.costs, self.spent = np.empty(0, np.int64), np.zeros(1, np.int64)
        self._free_row = 0

    def load(self, lanes: np.ndarray, streams: Sequence[Arrays]) -> np.ndarray | None:
        """Gives these lanes new streams. If that moved the others, it returns by how many rows each moved back."""
        rows = np.array([len(arrays["vectors"]) + 1 for arrays in streams])
        ends, shift = rows.cumsum(), None
        if self._free_row + ends[-1] > len(self.filled):
            self.rows[lanes] = 0
            shift = self._compact(int(ends[-1]))
        ends += self._free_row
        fresh = slice(self._free_row, int(ends[-1]))
        for name, table in (("vectors", self.vectors), ("features", self.features)):
            blank = np.zeros((1, table.shape[1]), table.dtype)
            np.concatenate([part for arrays in streams for part in (arrays[name], blank)], out=table[fresh])
        self.filled[ends - 1] = 0
        if "costs" in streams[0]:
            self.costs[fresh] = np.concatenate(
                [part for arrays in streams for part in (arrays["costs"], [_BLANK_COST])]
            )
            self.spent = np.r_[0, self.costs[: fresh.stop].cumsum()]
        self.first_row[lanes], self.rows[lanes], self._free_row = ends - rows, rows, fresh.stop
        return shift

    def _compact(self, room: int) -> np.ndarray:
        """Moves the running streams to a fresh table, with as much again to spare."""
        capacity = 2 * (int(self.rows.sum()) + room) + 4096
        first_row = np.cumsum(self.rows) - self.rows
        shift: np.ndarray = self.first_row - first_row
        self._free_row = int(self.rows.sum())
        running = np.arange(self._free_row) + np.repeat(shift, self.rows)

        def moved(table: np.ndarray, fresh: np.ndarray) -> np.ndarray:
            table.take(running, 0, fresh[: len(running)], "clip")
            return fresh

        self.vectors = moved(self.vectors, np.empty_like(self.vectors, shape=(capacity, self.vectors.shape[1])))
        self.features = moved(self.features, np.empty((capacity, self.features.shape[1]), np.float32))
        self.filled = moved(self.filled, np.ones(capacity, np.int8))
        self.costs = moved(self.costs, np.zeros(capacity, np.int64))
        self.first_row = first_row
        return shift
