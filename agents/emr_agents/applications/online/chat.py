"""Which messages of a chat are held: the system's, the latest, and of the rest those that a policy keeps."""

import copy
import json
import reprlib
from collections import deque
from collections.abc import Callable, Sequence
from itertools import islice
from typing import Any, NamedTuple, Self

import numpy as np

from emr_agents.applications.online.keeper import Keeper
from emr_gym.errors import ArgumentError, TooLargeError, check_choice
from emr_gym.features.costs import costs_of
from emr_gym.text.messages import Message, speaker_of, text_of
from emr_gym.text.sentences import Turn, as_prose

_PINNED = ("system", "developer")
_ROLES = (*_PINNED, "user", "assistant", "tool")
# A chat seldom says where its sessions begin, and a scorer would take all of it for the ever later end of the first.
_USUAL_SESSION = 16


class Exchange(NamedTuple):
    """A message, or a tool call with its results, which stay or go together. Each message is held as JSON."""

    messages: list[str]
    text: str
    speaker: str
    cost: int

    @property
    def item(self) -> Turn:
        return Turn(self.text, self.speaker)


class Chat:
    """The messages that are held. An exchange waits among the recent ones, and then goes to the keeper."""

    def __init__(self, keeper: Keeper, budget: int, cost: Callable[[str], float], keep_recent: int) -> None:
        self._keeper, self._cost, self._keep_recent = keeper, cost, keep_recent
        self._free = budget  # What the pinned messages leave.
        self._pinned: list[tuple[int, str]] = []  # Each with the position that it stands before.
        self._recent: deque[Exchange] = deque()
        self._older: dict[int, list[str]] = {}
        self._awaited: list[str] = []  # The calls that have no result yet.
        self._page_starts: set[int] = set()

    @property
    def count(self) -> int:
        return self._keeper.reading.count + len(self._recent)

    def kept(self) -> dict[int, str]:
        recent = enumerate((each.item for each in self._recent), self._keeper.reading.count)
        return self._keeper.kept() | dict(recent)

    def add(self, messages: Sequence[Any]) -> None:
        """If one is refused, none is added. If the policy fails, the message that it failed on is not."""
        if len(messages) > 1:
            trial = self._draft()
            for message in messages:
                trial._append(message)
        for message in messages:
            before, first = self._draft(), self._keeper.reading.count
            try:
                self._append(message)
                self._settle(self._keep_recent)
            except BaseException:
                vars(self).update(vars(before))
                self._recent = deque(islice(before._recent, self._keeper.reading.count - first, None))
                raise

    def _draft(self) -> Self:
        """A copy to which messages can be appended. It shares the keeper."""
        draft = copy.copy(self)
        draft._recent, draft._pinned = self._recent.copy(), self._pinned.copy()
        return draft

    def _append(self, given: Any) -> None:
        stored = _as_json(given)
        message = json.loads(stored)
        check_choice("role", role := message.get("role"), _ROLES)
        text, awaited = text_of(message), self._awaited_after(message)
        exchange = Exchange([stored], text, speaker_of(message), int(costs_of([text], self._cost)[0]))
        call = self._recent[-1] if role == "tool" else None
        if call:
            exchange = Exchange(
                [*call.messages, stored], f"{call.text}\n{text}", call.speaker, call.cost + exchange.cost
            )
        # A call is shown only with its results, so it must leave them some room.
        if exchange.cost + bool(awaited) > self._free:
            together = " with its tool call" if call else ""
            raise TooLargeError(
                f"The message costs {exchange.cost:,}{together}, and the budget has "
                f"{self._free:,} beside the system's messages. Shorten it, or raise the budget."
            )
        self._awaited = awaited
        if call:
            self._recent[-1] = exchange
        elif role in _PINNED:
            self._pinned.append((self.count, stored))
            self._free -= exchange.cost
        else:
            self._recent.append(exchange)

    def check_no_call_waits(self) -> None:
        if self._awaited:
            raise ArgumentError(
                f"The tool call {self._awaited[0]!r} has no result yet. Add one first, if only to say that it failed."
            )

    def read(self, items: Sequence[str]) -> None:
        """Plain text. It is newer than the recent messages, which from then on compete with it."""
        self.check_no_call_waits()
        costs = costs_of(items, self._cost)
        self._settle(0)
        self._hand_over(items, costs, self._free)

    def new_page(self) -> None:
        self._page_starts.add(self.count)

    def messages(self, choose: Callable[[dict[int, str]], list[int]] = list) -> list[Message]:
        """`choose` picks among the keeper's items. Plain text comes as the user's."""
        items, first = self._keeper.kept(), self._keeper.reading.count
        held = [(at, [stored]) for at, stored in self._pinned]
        for at in choose(items):
            held.append((at, self._older.get(at) or [json.dumps({"role": "user", "content": as_prose(items[at])})]))
        whole = list(self._recent)[: -1 if self._awaited else None]
        held += enumerate((each.messages for each in whole), first)
        return [json.loads(stored) for _, group in sorted(held, key=lambda each: each[0]) for stored in group]

    def _awaited_after(self, message: Message) -> list[str]:
        if message["role"] == "tool":
            if (answered := message.get("tool_call_id")) not in self._awaited:
                raise ArgumentError(
                    f"No tool call {answered!r} waits for a result. Add the message that makes it first."
                )
            return [call for call in self._awaited if call != answered]
        self.check_no_call_waits()
        calls = [call.get("id") for call in message.get("tool_calls") or ()]
        if calls and (message["role"] != "assistant" or not all(calls)):
            raise ArgumentError('Only the assistant calls tools, and each call needs an "id".')
        return calls

    def _settle(self, wanted: int) -> None:
        recent = self._recent
        count, cost = sum(len(each.messages) for each in recent), sum(each.cost for each in recent)
        leaving = []
        while len(recent) > bool(self._awaited) and (count - len(recent[0].messages) >= wanted or cost > self._free):
            leaving.append(oldest := recent.popleft())
            count, cost = count - len(oldest.messages), cost - oldest.cost
        for exchange in leaving:
            reading = self._keeper.reading
            reading.page_position = min(reading.page_position, _USUAL_SESSION)
            self._hand_over([exchange.item], np.array([exchange.cost]), self._free - cost, exchange.messages)
        if not leaving:
            self._hand_over([], np.zeros(0, np.int64), self._free - cost)

    def _hand_over(self, items: Sequence[str], costs: np.ndarray, room: int, messages: Sequence[str] = ()) -> None:
        reading = self._keeper.reading
        if reading.count in self._page_starts:
            self._page_starts.remove(reading.count)
            reading.page_position = 0
        first, place = reading.count, reading.page_position
        try:
            gone = self._keeper.read(items, costs, room)
        except BaseException:
            reading.count, reading.page_position = first, place
            raise
        if messages:
            self._older[first] = list(messages)
        for position in gone:
            self._older.pop(position, None)

    def export(self) -> dict[str, Any]:
        return {
            "free": self._free,
            "pinned": self._pinned,
            "recent": list(self._recent),
            "older": list(self._older.items()),
            "awaited": self._awaited,
            "page_starts": sorted(self._page_starts),
        }

    def restore(self, state: dict[str, Any]) -> None:
        self._free, self._awaited, self._older = state["free"], state["awaited"], dict(state["older"])
        self._pinned, self._page_starts = list(map(tuple, state["pinned"])), set(state["page_starts"])
        self._recent = deque(Exchange(*each) for each in state["recent"])


def _as_json(message: Any) -> str:
    """From a dict, or from the object that the `openai` client returns."""
    if hasattr(message, "model_dump"):
        message = message.model_dump(mode="json", exclude_none=True)
    try:
        if isinstance(message, dict):
            return json.dumps(message, default=lambda part: part.model_dump(mode="json", exclude_none=True))
    except (AttributeError, TypeError, ValueError, RecursionError):
        pass
    raise ArgumentError(
        f'A message is a dict that JSON can hold, as {{"role": "user", "content": "Hi"}}, not {reprlib.repr(message)}.'
    )
