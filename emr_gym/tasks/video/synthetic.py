"""Synthetic clips: long, nearly still shots and idle talk, broken by six brief events that are asked about.

An event shows a coloured object, has someone say where one goes, or both. Features are sums of fixed random
vectors for the room, the shot, the object and its colour. The pictures are only for people to look at.
"""

import io
import zlib
from functools import cache, lru_cache
from itertools import product
from random import Random
from typing import NamedTuple

import numpy as np

from emr_gym.data.frames import FRAME_WIDTH, FRAMES_A_SECOND, Clip
from emr_gym.tasks.video.annotations import OPTIONS, Annotation
from emr_gym.tasks.video.features_file import unit_length
from emr_gym.tasks.video.subtitles import Cue

NAME = "synthetic"
SAMPLE_CLIPS = 20
OBJECTS = ("ball", "book", "box", "chair", "clock", "cup", "drum", "hat", "kite", "lamp", "shoe", "vase")
COLOURS = ("black", "blue", "green", "orange", "pink", "purple", "red", "yellow")
PLACES = ("attic", "barn", "car", "cellar", "garage", "garden", "kitchen", "shed")
SPEAKERS = ("Ada", "Ben", "Cleo", "Dev")
_ROOMS = ("#d9cbb3", "#b8c9d9", "#c5d6bd", "#d8c2c8", "#cfcfcf", "#e3dcb4")
_TALK = (
    "What a day it has been.",
    "I am not so sure about that.",
    "Did you sleep well?",
    "It looks like rain again.",
    "That is just what I said.",
    "Tell me all about it.",
    "We shall be late.",
    "Well, never mind.",
    "You must be joking.",
    "Is anyone hungry?",
)
_KINDS = ("seen", "said", "both") * 2


class Event(NamedTuple):
    frames: range
    thing: str
    colour: str | None  # None if it is not seen.


class Script:
    """One clip. Its seed is made of its part, index and `seed`, so no two parts share a clip."""

    def __init__(self, part: str, index: int, seed: int = 0) -> None:
        self.name = f"{NAME}_{part}_{index:05}"
        self._seed = f"{self.name}/{seed}"
        self._rng = rng = Random(self._seed)
        self.length = rng.randint(200, 260)
        self.cues: list[Cue] = []
        self.annotations: list[Annotation] = []
        self._shots: list[tuple[str, int]] = []
        while len(self._shots) < self.length:
            self._shots += [(rng.choice(_ROOMS), rng.randrange(2**30))] * rng.randint(15, 45)
        self._events: list[Event] = []
        starts = sorted(rng.sample(range(0, self.length - 5, 6), len(_KINDS)))
        first_id, quiet_from = 10 * index + 10**7 * (part == "dev"), 0
        for start, kind, thing in zip(starts, rng.sample(_KINDS, len(_KINDS)), rng.sample(OBJECTS, 6), strict=True):
            self._chatter(quiet_from, start)
            quiet_from = start + rng.randint(3, 5)
            self._happen(str(first_id + len(self._events)), range(start, quiet_from), kind, thing)
        self._chatter(quiet_from, self.length)

    def clip(self) -> Clip:
        return Clip(lambda: _held_features(self), self.picture)

    def features(self) -> np.ndarray:
        rng = np.random.default_rng(zlib.crc32(self._seed.encode()))
        rows = 0.005 * rng.random((self.length, FRAME_WIDTH), np.float32)
        shots = {shot: _concept(shot[0]) + 0.6 * _sparse_vector(shot[1]) for shot in set(self._shots)}
        rows += [shots[shot] for shot in self._shots[: self.length]]
        for frames, thing, colour in self._events:
            if colour:
                rows[frames] += 0.7 * (_concept(thing) + _concept(colour))
        return rows.astype(np.float16)

    def picture(self, index: int) -> bytes:
        shown = [(event.thing, event.colour) for event in self._events if event.colour and index in event.frames]
        return _drawing(*self._shots[index], *shown)

    def _chatter(self, start: int, end: int) -> None:
        while (start := start + self._rng.randint(2, 14)) + 3 <= end:
            frames = range(start, start := min(start + self._rng.randint(4, 9), end))
            self.cues.append(Cue(*_seconds(frames), f"({self._rng.choice(SPEAKERS)}:) {self._rng.choice(_TALK)}"))

    def _happen(self, id: str, frames: range, kind: str, thing: str) -> None:
        """Every option is as likely as any other to be the true one, so only the clip can tell."""
        rng, speaker = self._rng, self._rng.choice(SPEAKERS)
        shape = {"seen": (OPTIONS, 1), "said": (1, OPTIONS), "both": (2, 3)}[kind]
        pairs = rng.sample(list(product(rng.sample(COLOURS, shape[0]), rng.sample(PLACES, shape[1]))), OPTIONS)
        colour, place = pairs[answer := rng.randrange(OPTIONS)]
        question, option = {
            "seen": (f"What colour is the {thing}?", "{0}"),
            "said": (f"Where does {speaker} say the {thing} goes?", "the {1}"),
            "both": (f"What colour is the {thing}, and where does it go?", "{0}, the {1}"),
        }[kind]
        self._events.append(Event(frames, thing, None if kind == "said" else colour))
        if kind != "seen":
            self.cues.append(Cue(*_seconds(frames), f"({speaker}:) The {thing} goes in the {place}."))
        options = tuple(option.format(*pair) for pair in pairs)
        self.annotations.append(Annotation(id, self.name, question, options, answer, _seconds(frames)))


def _seconds(frames: range) -> tuple[float, float]:
    """Times that take in just these frames, however they are rounded."""
    return round(max(frames[0] - 0.3, 0) / FRAMES_A_SECOND, 2), round((frames[-1] + 0.3) / FRAMES_A_SECOND, 2)


@lru_cache(maxsize=2 * SAMPLE_CLIPS)
def _held_features(script: Script) -> np.ndarray:
    return unit_length(script.features().astype(np.float32))


@cache
def _concept(name: str) -> np.ndarray:
    return _sparse_vector(zlib.crc32(name.encode()))


def _sparse_vector(seed: int) -> np.ndarray:
    """Mostly zero and never negative, as a ResNet's features are."""
    return unit_length(np.maximum(np.random.default_rng(seed).random(FRAME_WIDTH, np.float32) - 0.9, 0))


@lru_cache(maxsize=64)
def _drawing(room: str, shot: int, shown: tuple[str, str] | None = None) -> bytes:
    from PIL import Image, ImageDraw

    image = Image.new("RGB", (128, 72), room)
    draw, left = ImageDraw.Draw(image), 6 + shot % 90
    draw.rectangle((0, 56, 128, 72), "#8a7b6a")
    draw.rectangle((left, 10, left + 24, 34), "#eef5fb", "white", 2)
    if shown:
        draw.ellipse((40, 16, 88, 64), shown[1])
        draw.text((64, 40), shown[0], "white", anchor="mm", font_size=15, stroke_width=1, stroke_fill="black")
    image.save(buffer := io.BytesIO(), "jpeg")
    return buffer.getvalue()
