"""A world's split as a `Task`, from files or from the simulator."""

from collections.abc import Callable, Mapping
from functools import lru_cache
from random import Random
from typing import Any

from emr_gym.data.streams import LazyStreams, Stream, Streams
from emr_gym.data.task import Task
from emr_gym.tasks.worlds.simulator import Story
from emr_gym.text.metrics import accuracy

SPLITS = ("train", "val", "test")
STORIES: Mapping[str, int] = {"train": 10_000, "val": 400, "test": 200}


def world_task(streams: Streams, name: str, split: str, source: str, network: str, has_solver: bool = True) -> Task:
    return Task(
        streams,
        name=name,
        split=split,
        source=source,
        memory_size=5,
        metrics={"accuracy": accuracy},
        metric="accuracy",
        surface_features=False,
        encoder=network,
        solver=network if has_solver else None,
        slow_solver=False,
    )


@lru_cache(maxsize=16)
def generated(name: str, split: str, network: str, tell: Callable[..., Story], *options: Any) -> Task:
    """Each story has its own seed, made of the world, the split and its index, so the splits never change."""

    def stream(index: int) -> Stream:
        return tell(Random(f"{name}/{split}/{index}"), *options).stream(f"{split}-{index}")

    return world_task(LazyStreams(STORIES[split], stream), name, split, "generated", network)
