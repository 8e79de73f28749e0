"""The memory as text and as a picture. Like the observation, neither shows a question."""

import io
from typing import Any

import numpy as np

from emr_gym.core.engine import Engine
from emr_gym.data.frames import Frame
from emr_gym.text.sentences import as_prose
from emr_gym.text.words import printable

MODES = ("ansi", "human", "rgb_array")
_WIDTH, _LINE, _MOST_LINES = 1024, 20, 100


def render(engine: Engine, mode: str) -> list[Any]:
    """One frame for each lane. In "human" mode they are printed instead."""
    candidates, positions = engine.candidates(), engine.memory.positions().tolist()
    tables = [_rows(texts, positions[lane], len(engine.schedule(lane).items)) for lane, texts in enumerate(candidates)]
    if mode == "rgb_array":
        return [_picture(rows, ["", *items]) for rows, items in zip(tables, candidates, strict=True)]
    frames = ["".join(f"{slot:>4} {item:>7}  {text}".rstrip() + "\n" for slot, item, text in rows) for rows in tables]
    if mode == "ansi":
        return frames
    print(*frames, sep="\n")
    return [None] * len(frames)


def _rows(texts: list[str], positions: list[int], length: int) -> list[tuple[str, str, str]]:
    slots = [*map(str, range(len(texts) - 1)), "new"]
    body = zip(slots, positions, texts, strict=True)
    return [
        ("slot", "item", "text"),
        *((slot, str(at) if at < length else "", printable(as_prose(text))) for slot, at, text in body),
    ]


def _picture(rows: list[tuple[str, str, str]], items: list[str]) -> np.ndarray:
    from PIL import Image, ImageDraw

    if len(rows) > _MOST_LINES:
        rows = [*rows[: _MOST_LINES // 2], ("...", "", ""), *rows[1 - _MOST_LINES // 2 :]]
        items = [*items[: _MOST_LINES // 2], "", *items[1 - _MOST_LINES // 2 :]]
    image = Image.new("RGB", (_WIDTH, _LINE * len(rows)), "white")
    draw = ImageDraw.Draw(image)
    draw.rectangle((0, 0, _WIDTH, _LINE - 1), fill="#e5e7eb")
    draw.rectangle((0, image.height - _LINE, _WIDTH, image.height), fill="#fef3c7")
    for line, (row, item) in enumerate(zip(rows, items, strict=True)):
        if isinstance(item, Frame) and (jpeg := item.picture()):
            image.paste(Image.open(io.BytesIO(jpeg)).resize((32, _LINE - 2)), (96, line * _LINE + 1))
        for left, cell in zip((8, 48, 136), row, strict=True):
            draw.text((left, line * _LINE + 2), cell, fill="#111827", font_size=13)
    return np.array(image)
