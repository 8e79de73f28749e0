"""Feature sets: which columns an observation's `features` has, under a name that checkpoints record.

A released set never changes. To add a feature, count it in a sketch and list it in a new set.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from emr_gym.data.task import Task
from emr_gym.errors import ArgumentError, check_choice
from emr_gym.features import chat, dialogue
from emr_gym.features.prose import ProseSketch
from emr_gym.features.surface import Sketch as SurfaceSketch
from emr_gym.files.storage import Arrays

POSITION_FEATURES = ("position", "age", "page_position")
AGE = POSITION_FEATURES.index("age")
FEATURE_LIMIT = 8.0


class Sketch(Protocol):
    """A summary of the stream so far, whose size does not grow."""

    def count(self, items: Sequence[str], page_position: int) -> Mapping[str, Any]:
        """Reads consecutive items of one page, and returns for each feature a count for each item."""
        ...

    def export(self) -> tuple[Arrays, dict[str, Any]]: ...

    def restore(self, arrays: Arrays, header: Mapping[str, Any]) -> None: ...


@dataclass(frozen=True)
class FeatureSet:
    """A named list of columns. They begin with `POSITION_FEATURES`, and under a budget they end with "cost"."""

    name: str
    columns: tuple[str, ...]
    sketch: Callable[[], Sketch] | None = None

    @property
    def budgeted(self) -> bool:
        return self.columns[-1] == "cost"


def _with_positions(names: str) -> tuple[str, ...]:
    return (*POSITION_FEATURES, *names.split())


POSITION = FeatureSet("position-v1", POSITION_FEATURES)
SURFACE = FeatureSet(
    "surface-v1",
    _with_positions("lead names new_names new_words numbers commas quotes name_familiarity opening_overlap"),
    SurfaceSketch,
)
PROSE = FeatureSet(
    "prose-v1",
    _with_positions(
        """lead words names inner_names new_names new_words rarity name_familiarity opening_overlap after_question
        full_stop first_person second_person third_person time_words reasons superlatives namings copulas articles
        numbers years past_tense long_words commas quotes brackets questions exclamations cost"""
    ),
    ProseSketch,
)
DIALOGUE = FeatureSet("dialogue-v1", _with_positions(dialogue.COLUMNS), dialogue.DialogueSketch)
CHAT = FeatureSet("chat-v1", _with_positions(chat.COLUMNS), chat.ChatSketch)
FEATURE_SETS = {each.name: each for each in (POSITION, SURFACE, PROSE, DIALOGUE, CHAT)}


def feature_set_of(task: Task) -> FeatureSet:
    if task.features is None:
        return PROSE if task.budget is not None else SURFACE if task.surface_features else POSITION
    check_choice("feature set", task.features, FEATURE_SETS)
    if (chosen := FEATURE_SETS[task.features]).budgeted != (task.budget is not None):
        needs = "a budget" if chosen.budgeted else "a task with no budget"
        raise ArgumentError(f"The feature set {chosen.name} is for {needs}. Choose another.")
    return chosen


def find_feature_set(name: str | None, width: int) -> FeatureSet:
    """By its name. A bare observation and a file from before 0.3.0 have none, and are known by their width."""
    if name is None:
        return next((each for each in FEATURE_SETS.values() if len(each.columns) == width), POSITION)
    check_choice("feature set", name, FEATURE_SETS)
    return FEATURE_SETS[name]


def check_features(taken: str | None, given: str) -> None:
    if taken not in (None, given):
        raise ArgumentError(
            f"The policy takes the features {taken}, but this environment gives {given}. "
            "Use the family and kind of task that it was trained on."
        )


def log_scale(counts: np.ndarray) -> np.ndarray:
    return np.minimum(np.log10(counts + 1.0), FEATURE_LIMIT).astype(np.float32)
