"""Several data sets as one task, to train a scorer that carries over to other text. LoCoMo is never among them."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from emr_gym.data.streams import LazyStreams, Stream, Streams
from emr_gym.data.task import Task
from emr_gym.errors import check_choice
from emr_gym.tasks import fairytaleqa, memora, squad, triviaqa
from emr_gym.tasks.budget import UnderBudget
from emr_gym.tasks.locations import Request

_PARTS: dict[str, Callable[[Request], Task]] = {
    "memora": partial(memora.load, roughen=True),
    "fairytaleqa": fairytaleqa.load,
    "squad": squad.load,
    "triviaqa": triviaqa.load,
}


def load(request: Request, *, parts: str = ",".join(_PARTS)) -> Task:
    """In "train" the parts weigh the same, however many streams each has. `data_dir` holds a folder for each."""
    split, supplies = request.choose_split(("train", "val"), reporting="val"), []
    for name in parts.split(","):
        check_choice("part", name, _PARTS)
        folder = request.data_dir and Path(request.data_dir, name)
        supplies.append(_PARTS[name](replace(request, split=split, data_dir=folder)).streams)
    most = max(map(len, supplies))
    places = [
        (part, index % len(streams))
        for part, streams in enumerate(supplies)
        for index in range(most if split == "train" else len(streams))
    ]
    return Task(LazyStreams(len(places), partial(_stream, supplies, places)), f"a mixture of {parts}", split, "files")


load_budget = UnderBudget(load)


def _stream(supplies: Sequence[Streams], places: Sequence[tuple[int, int]], index: int) -> Stream:
    part, within = places[index]
    return supplies[part][within]
