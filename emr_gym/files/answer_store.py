"""A table of answers on disk, which several threads and processes may share."""

import json
import sqlite3
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from emr_gym.errors import DataError
from emr_gym.files.storage import warn_of_cache


@dataclass(frozen=True)
class AnswerStore:
    """A table on disk, whose values are whatever JSON can hold. On a full disk it warns, and holds no more."""

    path: Path

    def get(self, keys: Sequence[str]) -> dict[str, Any]:
        query = "SELECT * FROM answers WHERE key IN (SELECT value FROM json_each(?))"
        rows = self._transact(lambda table: table.execute(query, [json.dumps(keys)]))
        return {key: json.loads(value) for key, value in rows}

    def put(self, answers: Mapping[str, Any]) -> None:
        rows = [(key, json.dumps(answer)) for key, answer in answers.items()]
        self._transact(lambda table: table.executemany("REPLACE INTO answers VALUES (?, ?)", rows))

    def delete(self, keys: Iterable[str]) -> None:
        self._transact(lambda table: table.executemany("DELETE FROM answers WHERE key = ?", [(key,) for key in keys]))

    def _transact(self, statement: Callable[[sqlite3.Connection], sqlite3.Cursor]) -> list[Any]:
        """A connection that stayed open would survive neither a fork nor a pickle."""
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with closing(sqlite3.connect(self.path, timeout=60)) as table, table:
                table.execute("CREATE TABLE IF NOT EXISTS answers (key TEXT PRIMARY KEY, answer TEXT)")
                return statement(table).fetchall()
        except (OSError, sqlite3.OperationalError) as error:
            warn_of_cache(getattr(error, "strerror", error))
            return []
        except sqlite3.DatabaseError as error:
            raise DataError(f"The stored answers in {self.path} are damaged ({error}). Delete it.") from None
