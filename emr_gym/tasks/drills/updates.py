"""Updates: an item is worth keeping if no later item has replaced or cancelled it."""

from collections.abc import Sequence
from random import Random

from emr_gym.data.task import Task
from emr_gym.errors import check_count
from emr_gym.tasks.drills.common import MAX_LENGTH, PEOPLE, PLACES, LastWord, Story, drill, who_and_where
from emr_gym.tasks.locations import Request

LEVELS = {
    "Easy": {"people": 4, "length": 24},
    "Medium": {"people": 8, "length": 48},
    "Hard": {"people": 16, "length": 120},
}
_LEAVES = 0.1
Solver = LastWord


def load(request: Request, *, people: int = 4, length: int = 24) -> Task:
    """Up to so many `people` are in the house at once. In `length` items they come, move and leave."""
    check_count("people", people, high=len(PEOPLE) - 1)
    check_count("length", length, low=people, high=MAX_LENGTH)
    return drill(request, "Updates", people, tell, people, length)


def tell(rng: Random, people: int, length: int) -> Story:
    items: list[str] = []
    last: dict[str, int] = {}  # For each person in the house, the item that says where.
    while len(items) < length:
        restless = list(last)[people // 2 :]  # The first to come stay put, so the newest items are not enough.
        if len(last) < people and (not restless or rng.random() < 0.5):
            person = rng.choice([each for each in PEOPLE if each not in last])
        elif len(last) > 1 and rng.random() < _LEAVES:
            del last[person := rng.choice(list(last))]
            items.append(f"{person} has gone home.")
            continue
        else:
            person = rng.choice(restless)
        last[person] = len(items)
        items.append(f"{person} goes to the {rng.choice(PLACES)}.")
    return items, [(f"Where is {person}?", who_and_where(items[at])[1], [[at]]) for person, at in last.items()]


def worth(items: Sequence[str]) -> list[bool]:
    """Of the worthless the oldest goes first, so a farewell outlasts the item that it cancels."""
    people, places = zip(*map(who_and_where, items), strict=True)
    return [bool(places[slot]) and person not in people[slot + 1 :] for slot, person in enumerate(people)]
