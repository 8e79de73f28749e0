"""A solver's answers on disk, so that interrupted or repeated work does not ask for them again."""

import json
from collections.abc import Sequence
from pathlib import Path

from emr_gym.solvers import Answer, Solver, solve
from emr_gym.storage import cache_dir, digest, write_atomically

VERSION = 1


class Journal:
    """A solver that writes down each batch of another's answers, under the questions and memories asked.

    Playing is cheap and answering is not, so a benchmark goes on by playing again and looking up.
    A policy that has changed in between leaves other memories, and so gets no stale answer.
    """

    def __init__(self, solver: Solver, identity: str) -> None:
        self._solver = solver
        self._folder = cache_dir() / f"answers-v{VERSION}" / digest(identity)
        self._used: set[Path] = set()

    def answer(self, questions: Sequence[str], memories: Sequence[Sequence[str]]) -> list[Answer]:
        path = self._folder / f"{digest(json.dumps([questions, memories]))}.json"
        self._used.add(path)
        try:
            return [Answer(*pair) for pair in json.loads(path.read_bytes())]
        except (FileNotFoundError, json.JSONDecodeError):
            answers = solve(self._solver, questions, memories)
            write_atomically(path, json.dumps(answers).encode(), durable=False)
            return answers

    def discard(self) -> None:
        for path in self._used:
            path.unlink(missing_ok=True)


def journaled(solver: Solver) -> Solver:
    """The solver with a journal, if it has a `cache_key` to file its answers under."""
    key = getattr(solver, "cache_key", None)
    return Journal(solver, key) if key else solver
