"""A table of answers on disk, which several threads and processes may share."""

import json
import sqlite3
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from emr_gym.errors import DataError


@dataclass(frozen=True)
class AnswerStore:
    """A table on disk, whose values are whatever JSON can hold."""

    path: Path

    def get(self, keys: Sequence[str]) -> dict[str, Any]:
        with self._opened() as table:
            query = "SELECT * FROM answers WHERE key IN (SELECT value FROM json_each(?))"
            return {key: json.loads(value) for key, value in table.execute(query, [json.dumps(keys)])}

    def put(self, answers: Mapping[str, Any]) -> None:
        with self._opened() as table:
            table.executemany("REPLACE INTO answers VALUES (?, ?)", [(k, json.dumps(a)) for k, a in answers.items()])

    def delete(self, keys: Iterable[str]) -> None:
        with self._opened() as table:
            table.executemany("DELETE FROM answers WHERE key = ?", [(key,) for key in keys])

    @contextmanager
    def _opened(self) -> Iterator[sqlite3.Connection]:
        """One transaction. A connection that stayed open would survive neither a fork nor a pickle."""
        self.path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with closing(sqlite3.connect(self.path, timeout=60)) as table, table:
                table.execute("CREATE TABLE IF NOT EXISTS answers (key TEXT PRIMARY KEY, answer TEXT)")
                yield table
        except sqlite3.DatabaseError as error:
            raise DataError(
                f"Cannot use the stored answers in {self.path} ({error}). Free some space, or delete it."
            ) from None
