"""A conversation's turns as items."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from emr_gym.errors import DataError
from emr_gym.text.sentences import Turn, into_parts
from emr_gym.text.words import into_items, split_words


@dataclass
class Turns:
    """The items of a conversation. A long turn is split, so that the budget stays fair.

    Each item begins with its turn's time and speaker. If they are `whole`, it is as written, and those ride along.
    """

    item_words: int
    items: list[str] = field(default_factory=list)
    spoken: list[str] = field(default_factory=list)  # The items without their time and speaker.
    session_starts: list[int] = field(default_factory=list)
    starts: list[int] = field(default_factory=lambda: [0])  # Each turn's first item, and then the end.
    _session: object = None
    whole: bool = False

    def __len__(self) -> int:
        return len(self.starts) - 1

    def add(self, text: str, speaker: str = "", time: str = "", session: object = None) -> None:
        if not self.items or session not in (None, self._session):
            self.session_starts.append(len(self.items))
            self._session = session
        if self.whole:
            pieces = into_parts(text, self.item_words)
            self.items += [Turn(piece, speaker, time) if speaker or time else piece for piece in pieces]
        else:
            heading = split_words((f"[{time}] " if time else "") + (f"{speaker}:" if speaker else ""))
            if len(heading) >= self.item_words:
                raise DataError(f"The speaker and time fill all {self.item_words} words of an item. Raise item_words.")
            pieces = into_items(split_words(text), self.item_words - len(heading)) or [""]
            self.items += [" ".join([*heading, piece]).rstrip() for piece in pieces]
        self.spoken += pieces
        self.starts.append(len(self.items))

    def proof(self, turns: Iterable[int]) -> frozenset[int]:
        """Every item of these turns."""
        return frozenset(item for turn in turns for item in range(self.starts[turn], self.starts[turn + 1]))
