"""A memory of whole sentences and turns under a budget."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from emr_agents.applications.online.chat import Chat
from emr_agents.applications.online.keepers import ScoringKeeper, SteppingKeeper
from emr_agents.applications.online.memory import Item, OnlineMemory
from emr_agents.policies.catalog import find_scorer
from emr_gym import Encoder, Solver, Task, load_encoder
from emr_gym.envs.settings import Settings, slots_for
from emr_gym.errors import ArgumentError, check_count
from emr_gym.features.costs import Cost, is_own, load_cost
from emr_gym.files.storage import Arrays
from emr_gym.tasks.budget import ITEM_WORDS
from emr_gym.text.messages import Message
from emr_gym.text.sentences import Turn, into_parts, parts_of, settled_sentences


class BudgetMemory(OnlineMemory):
    """What `OnlineMemory(budget=...)` makes. Of text and turns it keeps what `BudgetQA-Custom-v0` keeps.

    Of a chat it always holds the system's messages and the last `keep_recent`, which count against the budget.
    """

    _kind = "budget memory"

    def __init__(
        self,
        policy: Any = "pretrained",
        memory_size: int | None = None,
        *,
        budget: int,
        cost: Cost = "words",
        keep_recent: int = 4,
        solver: str | Path | Solver = "tinyroberta",
        solver_args: Mapping[str, Any] | None = None,
        encoder: str | Path | Encoder = "static-whole",
        item_words: int = ITEM_WORDS,
        seed: int = 0,
        device: str = "cpu",
        precision: str = "float32",
    ) -> None:
        check_count("budget", budget)
        check_count("item_words", item_words)
        check_count("keep_recent", keep_recent, low=0)
        size = slots_for(budget) if memory_size is None else memory_size
        settings = Settings(
            size, solver=solver, solver_args=solver_args, device=device, precision=precision, budget=budget
        )
        parts = {"policy": policy, "solver": solver, "encoder": encoder, "cost": cost}
        self._begin(settings, item_words if is_own(cost) else min(item_words, budget), seed, parts)
        self._arguments["budget"] = self.budget = int(budget)
        self._arguments["keep_recent"] = int(keep_recent)
        load = partial(load_encoder, "static-whole" if encoder == "static" else encoder, device)
        if (scorer := find_scorer(policy, Task([], budget=budget))) is None:
            self._keeper = SteppingKeeper(policy, load(), size, budget, seed, device)
        else:
            self._keeper = ScoringKeeper(scorer, load, size, budget)
        self._chat = Chat(self._keeper, self.budget, load_cost(cost), keep_recent)

    @property
    def items(self) -> list[Item]:
        return [Item(*each) for each in self._chat.kept().items()]

    @property
    def items_read(self) -> int:
        return self._chat.count

    def add(self, message: Any) -> None:
        """Takes an OpenAI-style message, or a list of them. One that cannot fit raises `TooLargeError`."""
        self.flush()
        self._chat.add(message if isinstance(message, list | tuple) else [message])

    def messages(self, query: str | None = None, limit: int = 8) -> list[Message]:
        """What it holds, in order and as written. A tool call is left out until it has all its results.

        With a `query`, the older messages are only the `limit` that bear on it most.
        """
        check_count("limit", limit)
        self.flush()
        return self._chat.messages(list if query is None else partial(_bearing_on, query, limit))

    def new_page(self) -> None:
        self.flush()
        self._chat.new_page()

    def add_turn(self, text: str, speaker: str = "", time: str = "") -> None:
        """Reads one turn or line, whole unless it has more than `item_words`."""
        self.flush()
        parts = into_parts(text, self._item_words)
        self._read([Turn(part, speaker, time) if speaker or time else part for part in parts])

    def flush(self) -> None:
        if self._unread:
            self._take(self._unread, final=True)

    def _take(self, text: str, final: bool = False) -> None:
        self._chat.check_no_call_waits()
        sentences, rest = settled_sentences(text, final)
        self._read([text[start:end] for span in sentences for start, end in parts_of(text, span, self._item_words)])
        self._unread = text[rest:]

    def _read(self, items: Sequence[str]) -> None:
        if items:
            self._chat.read(items)

    def _export(self) -> tuple[Arrays, dict[str, Any]]:
        arrays, header = super()._export()
        return arrays, header | {"chat": self._chat.export()}

    def _restore(self, arrays: Arrays, header: dict[str, Any]) -> None:
        for name in ("budget", "memory_size", "cost"):
            if (had := header["arguments"][name]) not in (None, self._arguments[name]):
                raise ArgumentError(f"It has {name}={had!r}. Keep that.")
        super()._restore(arrays, header)
        self._chat.restore(header["chat"])


def _bearing_on(query: str, limit: int, items: dict[int, str]) -> list[int]:
    from emr_gym.solvers.retriever import rank

    positions, (slots, scores) = list(items), rank(query, list(items.values()))
    return [positions[slot] for slot in slots[:limit] if scores[slot] > 0]
