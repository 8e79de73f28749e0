"""What a replay says of its task and its policies, in words that need no other page."""

import inspect
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from emr_agents.policies.base import Policy
from emr_agents.policies.catalog import POLICIES, PRETRAINED
from emr_gym import ENVIRONMENTS, Setup, Task
from emr_gym.runtime.plugins import is_reference, resolve
from emr_gym.tasks.drills.common import ALIASES
from emr_gym.text.sentences import count_words

# Why the item with a rule's lowest score is the one to go.
_REASONS = {
    "fifo": "It is the oldest",
    "lifo": "It is the newest",
    "lead-recent": "It is the oldest item after the lead",
    "novelty": "It brings the least that is new",
    "hindsight": "The questions to come need it least",
    "tracker": "It tells least about where things are now",
    "expert": "The answers do not depend on it",
    "specifics": "It has the fewest names, numbers and times for its cost",
    "settled": "It has the fewest values that no later turn repeats, for its cost",
    "unshared": "It has the fewest rare words of its own, for its cost",
    "gazetteer": "It has the fewest current values from the list, for its cost",
    "rare-words": "Its words are the most common, for its cost",
    "shortest": "It costs the most",
    "longest": "It costs the least",
    "user-only": "It is the oldest of the assistant's items, or else of the user's",
    "surprisal": "It surprises a language model least",
    "textrank": "It is the least like the rest of the text",
}


def about_task(env: str | Task, setup: Setup, items: Sequence[str]) -> str:
    entry = ENVIRONMENTS.get(env.removeprefix("emr_gym:")) if isinstance(env, str) else None
    unit = " words" if setup.cost is count_words else ""
    room = f"a budget of {setup.budget:,}{unit}" if setup.budget else f"room for {setup.memory_size:,} items"
    game = f"The items arrive one by one in a memory with {room}. A policy picks what goes, and never sees a question."
    aliases = _aliases(items) if setup.task.family == "drill" else ""
    return " ".join(filter(None, [entry and f"{entry.summary}.", aliases, game]))


def _aliases(items: Sequence[str]) -> str:
    words = set(re.findall(r"\w+", " ".join(items)))
    used = {person: [alias for alias in names[1:] if alias in words] for person, names in ALIASES.items()}
    pairs = [f"{person} is also {' and '.join(others)}" for person, others in used.items() if others]
    return f"People have several names: {', '.join(pairs)}." if pairs else ""


def about_policy(given: Any, policy: Policy) -> str:
    if "algo" in (run := policy.training):
        shipped = "The policy that is shipped for this task: the" if given == PRETRAINED else "The"
        return f"{shipped} network “{run['network']}”, after {run['steps']:,} decisions of “{run['algo']}”."
    if isinstance(given, str) and is_reference(given):
        given = resolve(given)
    if isinstance(given, str | Path):
        return POLICIES.get(str(given), "")
    return " ".join(inspect.cleandoc(given.__doc__ or "").partition("\n\n")[0].split())


def reason_of(given: Any, policy: Policy) -> str:
    """Empty for a policy whose figures have no known meaning."""
    if policy.training.get("network") == "linked":
        return "The network expects to lose least by evicting it, for the room that it takes"
    return _REASONS.get(given, "") if isinstance(given, str) else ""
