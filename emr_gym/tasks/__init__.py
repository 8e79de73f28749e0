"""The tasks. Each is a module whose `load(request, *, options...)` returns a `Task`."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import Any, NamedTuple

from emr_gym.data.task import Task
from emr_gym.features.sets import DIALOGUE
from emr_gym.tasks.drills import chains, filler, repeats, updates


class Entry(NamedTuple):
    """An id's loader with its options, and its kind of task, by which training chooses its defaults."""

    loader: str
    summary: str
    kind: str = "text"
    options: Mapping[str, Any] = MappingProxyType({})


ENVIRONMENTS = {
    "StreamingQA-TriviaQA-v0": Entry("emr_gym.tasks.triviaqa:load", "Trivia questions about long pages"),
    "StreamingQA-bAbI-v0": Entry("emr_gym.tasks.worlds.babi:load", "Where is the object? bAbI task 2", "world"),
    "StreamingQA-bAbINoisy-v0": Entry(
        "emr_gym.tasks.worlds.noisy:load", "The same, longer and with irrelevant facts", "world"
    ),
    "StreamingQA-SimWorld-v0": Entry(
        "emr_gym.tasks.worlds.simworld:load", "Where people and objects are, and were", "world"
    ),
    "StreamingQA-TVQA-v0": Entry(
        "emr_gym.tasks.video:load", "Multiple choice about video clips with subtitles", "video"
    ),
    "StreamingQA-SQuAD-v0": Entry("emr_gym.tasks.squad:load", "Many questions about each article"),
    "StreamingQA-LoCoMo-v0": Entry("emr_gym.tasks.locomo:load", "Months of conversation, for evaluation"),
    "StreamingQA-Custom-v0": Entry("emr_gym.tasks.custom:load", "Your own chats, logs or documents"),
    "BudgetQA-SGD-v0": Entry("emr_gym.tasks.sgd:load_budget", "Bookings: what each customer settled on", "bookings"),
    "BudgetQA-TriviaQA-v0": Entry(
        "emr_gym.tasks.triviaqa:load_budget", "TriviaQA's pages, in whole sentences", "budget"
    ),
    "BudgetQA-SQuAD-v0": Entry("emr_gym.tasks.squad:load_budget", "SQuAD's articles, in whole sentences", "budget"),
    "BudgetQA-FairytaleQA-v0": Entry(
        "emr_gym.tasks.fairytaleqa:load_budget", "Teachers' questions about fairy tales", "budget"
    ),
    "BudgetQA-LoCoMo-v0": Entry("emr_gym.tasks.locomo:load_budget", "LoCoMo's conversations, in whole turns", "budget"),
    "BudgetQA-Custom-v0": Entry("emr_gym.tasks.custom:load_budget", "Your own turns, lines or sentences", "budget"),
}
DRILLS: dict[str, Any] = {"Filler": filler, "Repeats": repeats, "Updates": updates, "Chains": chains}
for _name, _drill in DRILLS.items():
    for _level, _knobs in _drill.LEVELS.items():
        _summary = f"A drill: {', '.join(f'{knob}={value}' for knob, value in _knobs.items())}"
        ENVIRONMENTS[f"StreamingQA-{_name}{_level}-v0"] = Entry(f"{_drill.__name__}:load", _summary, "drill", _knobs)


def kind_of(task: Task) -> str:
    if task.is_video:
        return "video"
    if task.budget is not None:
        return "bookings" if task.features == DIALOGUE.name else "budget"
    if task.surface_features:
        return "text"
    return "drill" if task.encoder == "hashed" else "world"
