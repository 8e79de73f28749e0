"""A conversation sentence by sentence: cutting turns up, and putting them together again."""

from collections.abc import Sequence
from typing import Any, Self

from emr_gym.text.sentences import AGENT_OF, Turn

_MACHINES = ("assistant", "tool", "function", "system", "developer", "ai_agent")


class Sentence(Turn):
    """A sentence that knows the number of its turn."""

    turn: int

    def __new__(cls, text: str, speaker: str = "", time: str = "", turn: int = 0) -> Self:
        sentence = super().__new__(cls, text, speaker, time)
        sentence.turn = turn
        return sentence

    def __reduce__(self) -> tuple[Any, ...]:
        return Sentence, (str(self), self.speaker, self.time, self.turn)


def is_by_machine(item: str) -> bool:
    """Whether an assistant, its tool or a customer's agent said it. Anyone else is a user."""
    speaker = getattr(item, "speaker", "")
    return speaker.lower() in _MACHINES or speaker.endswith(AGENT_OF)


def by_turn(items: Sequence[str]) -> list[list[int]]:
    """The places of the items, with the sentences of one turn together. Any other item stands alone."""
    groups: list[list[int]] = []
    last = None
    for place, item in enumerate(items):
        turn = item.turn if isinstance(item, Sentence) else None
        if turn is None or turn != last:
            groups.append([])
        groups[-1].append(place)
        last = turn
    return groups


def joined(items: Sequence[str]) -> list[str]:
    """One item for each group of `by_turn`."""
    return [
        Turn(" ".join(items[place] for place in group), first.speaker, first.time)
        if isinstance(first := items[group[0]], Sentence)
        else first
        for group in by_turn(items)
    ]
