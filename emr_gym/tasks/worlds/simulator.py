"""The one simulator behind all three worlds."""

from collections.abc import Sequence
from dataclasses import dataclass
from random import Random
from typing import NamedTuple

from emr_gym.data.streams import Question, Stream


@dataclass(frozen=True)
class World:
    """Who and what there is, and the phrases for moving, taking and dropping. `{}` is the room or the object."""

    people: Sequence[str]
    rooms: Sequence[str]
    objects: Sequence[str]
    moves: Sequence[str]
    takes: Sequence[str]
    drops: Sequence[str]


class Fact(NamedTuple):
    """A question that the story so far answers, with the statements that support it."""

    question: str
    answer: str
    support: tuple[int, ...]


class Story:
    """A world's true state, and what has been told of it. Where things begin is never told."""

    def __init__(self, world: World, rng: Random, held_at_first: float = 0.0) -> None:
        self.world, self.rng = world, rng
        self.statements: list[str] = []
        self.questions: list[tuple[Fact, int]] = []
        self.place = {person: rng.choice(world.rooms) for person in world.people}
        for thing in world.objects:  # An object's place is a room or a person.
            self.place[thing] = rng.choice(world.people if rng.random() < held_at_first else world.rooms)
        self._moves: dict[str, list[tuple[int, str]]] = {person: [] for person in world.people}
        self._handled: dict[str, tuple[int, str]] = {}
        self._mentioned: dict[str, int] = {}

    def options(self, person: str, kind: str) -> list[str]:
        """The rooms that a person can "move" to, or the objects that they can "take" or "drop"."""
        if kind == "move":
            return [room for room in self.world.rooms if room != self.place[person]]
        place = self.place[person] if kind == "take" else person
        return [thing for thing in self.world.objects if self.place[thing] == place]

    def act(self, person: str, kind: str, target: str) -> None:
        now = len(self.statements)
        if kind == "move":
            self.place[person] = target
            self._moves[person].append((now, target))
        else:
            self.place[target] = person if kind == "take" else self.place[person]
            self._handled[target] = now, person
        self._mentioned[person] = self._mentioned[target] = now
        phrases = {"move": self.world.moves, "take": self.world.takes, "drop": self.world.drops}[kind]
        self.statements.append(f"{person} {self.rng.choice(phrases).format(target)}.")

    def act_at_random(self, kinds: Sequence[str] = ("move", "take", "drop")) -> None:
        """Draws a person and a kind of action until that person can take one."""
        while True:
            person, kind = self.rng.choice(self.world.people), self.rng.choice(kinds)
            if targets := self.options(person, kind):
                return self.act(person, kind, self.rng.choice(targets))

    def recent(self, names: Sequence[str], statements: int) -> list[str]:
        """Those of the people or objects that one of the last few statements mentions."""
        since = max(len(self.statements) - statements, 0)
        return [name for name in names if self._mentioned.get(name, -1) >= since]

    def where_is_object(self, thing: str) -> Fact | None:
        """A carried object is where its carrier last went; a dropped one, where they last went before that."""
        if thing not in self._handled:
            return None
        when, person = self._handled[thing]
        carried = self.place[thing] == person
        moves = [(moved, room) for moved, room in self._moves[person] if carried or moved < when]
        return Fact(f"Where is the {thing}?", moves[-1][1], (when, moves[-1][0])) if moves else None

    def where_is_person(self, person: str) -> Fact | None:
        moves = self._moves[person]
        return Fact(f"Where is {person}?", moves[-1][1], (moves[-1][0],)) if moves else None

    def where_was_person(self, person: str) -> Fact | None:
        if len(self._moves[person]) < 2:
            return None
        (earlier, answer), (latest, room) = self._moves[person][-2:]
        return Fact(f"Where was {person} before the {room}?", answer, (latest, earlier))

    def ask(self, fact: Fact, after: int | None = None) -> None:
        self.questions.append((fact, len(self.statements) if after is None else after))

    def stream(self, id: str) -> Stream:
        questions = [
            Question(f"{id}/{number}", fact.question, (fact.answer,), (frozenset(fact.support),), after)
            for number, (fact, after) in enumerate(self.questions)
        ]
        return Stream(id, self.statements, questions)
