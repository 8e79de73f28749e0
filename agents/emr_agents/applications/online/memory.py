"""A memory of N slots, and what every online memory does: feed, answer, save and load."""

import json
import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import wraps
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple, Self

import numpy as np

from emr_agents.applications.online.keepers import SteppingKeeper
from emr_gym import Encoder, Solver, load_encoder, load_solver
from emr_gym.envs.settings import Settings
from emr_gym.errors import ArgumentError, EmrGymError, check_count
from emr_gym.files.storage import Arrays, load_arrays, save_arrays
from emr_gym.solvers import solve
from emr_gym.text.words import MAX_ITEM_WORDS, into_items, join_words, searchable, split_words

VERSION = 1
_KINDS = {"memory": VERSION, "budget memory": 1}
_PIECE_CHARACTERS = 2**16


class Item(NamedTuple):
    position: int
    text: str


class Recall(NamedTuple):
    """An answer, and the kept item that supports it. The item is None if none has a word of the answer."""

    answer: str
    item: Item | None


class OnlineMemory:
    """N slots under a policy, fed with text piece by piece. Its size stays the same however much it reads.

    Given the same items, it keeps what the environment keeps. The solver is loaded at the first question.
    With a `budget`, this makes a `BudgetMemory`, which keeps whole sentences and messages.
    """

    _kind = "memory"

    def __init__(
        self,
        policy: Any = "pretrained",
        memory_size: int = 20,
        *,
        solver: str | Path | Solver = "distilbert",
        encoder: str | Path | Encoder = "static",
        item_words: int = 20,
        seed: int = 0,
        device: str = "cpu",
        precision: str = "float32",
        solver_args: Mapping[str, Any] | None = None,
        budget: None = None,
    ) -> None:
        settings = Settings(memory_size, solver=solver, solver_args=solver_args, device=device, precision=precision)
        self._begin(settings, item_words, seed, {"policy": policy, "solver": solver, "encoder": encoder})
        self._keeper: Any = SteppingKeeper(policy, load_encoder(encoder, device), memory_size, None, seed, device)

    @wraps(__init__)  # type: ignore[misc]
    def __new__(cls, *_: Any, **arguments: Any) -> Any:
        if cls is OnlineMemory and arguments.get("budget") is not None:
            from emr_agents.applications.online.budget import BudgetMemory

            return super().__new__(BudgetMemory)
        return super().__new__(cls)

    def _begin(self, settings: Settings, item_words: int, seed: int, parts: Mapping[str, Any]) -> None:
        check_count("item_words", item_words, high=MAX_ITEM_WORDS)
        check_count("seed", seed, low=0)
        self._settings, self._item_words = settings, item_words
        self._arguments: dict[str, Any] = {"memory_size": settings.memory_size, "item_words": item_words}
        self._arguments |= {name: str(part) if isinstance(part, str | Path) else None for name, part in parts.items()}
        if given := settings.solver_args:
            self._arguments["solver_args"] = None
            with suppress(TypeError, ValueError):
                self._arguments["solver_args"] = json.loads(json.dumps(dict(given)))
        self._unread = ""  # What does not make an item yet.

    @property
    def items(self) -> list[Item]:
        """What it holds, oldest first."""
        return [Item(*each) for each in self._keeper.kept().items()]

    @property
    def items_read(self) -> int:
        return int(self._keeper.reading.count)

    def feed(self, text: str | Iterable[str]) -> None:
        """Reads on. Pieces are joined as they are, so one may end in the middle of a word."""
        for piece in [text] if isinstance(text, str | bytes | Mapping) else text:
            if not isinstance(piece, str):
                raise ArgumentError(f"feed takes text, not {type(piece).__name__}. Write a turn as 'Ada: Hello.'")
            for start in range(0, len(piece), _PIECE_CHARACTERS):
                self._take(self._unread + piece[start : start + _PIECE_CHARACTERS])

    def add(self, message: Any) -> None:
        raise ArgumentError("Slots would cut a message into pieces. For a chat, give a budget, such as budget=2000.")

    def flush(self) -> None:
        """Ends the item that is being filled, as at the end of a turn or of the stream."""
        self._read(split_words(self._unread))
        self._unread = ""

    def new_page(self) -> None:
        """Ends the item, and begins another document or session."""
        self.flush()
        self._keeper.reading.page_position = 0

    def answer(self, question: str) -> Recall:
        """Flushes, and answers from what is then held."""
        if not question.strip():
            raise ArgumentError("The question is empty. Ask one.")
        self.flush()
        items = self.items
        [answer] = solve(self.load_solver(), [question], [[item.text for item in items]])
        if answer.slot is not None:
            return Recall(answer.text, items[answer.slot])
        words = set(searchable(answer.text).split())
        shared = [len(words.intersection(searchable(item.text).split())) for item in items]
        return Recall(answer.text, items[np.argmax(shared)] if any(shared) else None)

    def load_solver(self) -> Solver:
        given: Any = self._settings
        retrieves = given.budget is not None
        return load_solver(
            given.solver, given.device, given.precision, arguments=given.solver_args, retrieves=retrieves
        )

    def save(self, path: str | Path | BinaryIO) -> None:
        """To a path, atomically, or to a file that is open for bytes."""
        arrays, header = self._export()
        save_arrays(_located(path), self._kind, _KINDS[self._kind], arrays, header)

    @classmethod
    def load(cls, path: str | Path | BinaryIO, **arguments: Any) -> Self:
        """Goes on exactly where `save` left off. Pass again any policy, solver, encoder or cost that was an object."""
        arrays, header = load_arrays(_located(path), _KINDS)
        chosen = header["arguments"] | arguments
        for name in header["arguments"]:
            if chosen[name] is None:
                raise ArgumentError(f"The memory had a Python object as its {name}. Pass it again to load {path}.")
        try:
            memory = cls(**chosen)
        except EmrGymError as error:
            raise type(error)(f"{error}\nIf a policy or encoder that {path} names has moved, pass it again.") from error
        try:
            if memory._kind != header["kind"]:
                raise ArgumentError("A memory in slots and one under a budget cannot become each other.")
            memory._restore(arrays, header)
        except ArgumentError as error:
            raise ArgumentError(f"Cannot load {path} with these arguments. {error}") from None
        return memory

    def _export(self) -> tuple[Arrays, dict[str, Any]]:
        arrays, header = self._keeper.export()
        return arrays, header | {"arguments": self._arguments, "unread": self._unread}

    def _restore(self, arrays: Arrays, header: dict[str, Any]) -> None:
        self._keeper.restore(arrays, header)
        self._unread = header["unread"]

    def _take(self, text: str) -> None:
        words, ends_in_word = split_words(text), not text[-1].isspace()
        ready = (len(words) - ends_in_word) // self._item_words * self._item_words
        self._read(words[:ready])
        self._unread = join_words(words[ready:]) + ("" if ends_in_word else " ")

    def _read(self, words: list[str]) -> None:
        if words:
            self._keeper.read(into_items(words, self._item_words))


def _located(path: str | Path | BinaryIO) -> Path | BinaryIO:
    return Path(path).expanduser() if isinstance(path, str | os.PathLike) else path
