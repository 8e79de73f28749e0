"""The headings of plain text and Markdown, found by their layout."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, pairwise
from typing import NamedTuple

_LONGEST = 100
_MOST_WORDS = 16
_UNDERLINE = re.compile(r"\s*([=*~^-])\1+\s*")
_HASHES = re.compile(r"(#{1,6})\s+\S")
_NUMBERED = re.compile(r"(\d{1,2}(?:\.\d{1,2})*)\.?\s+\S")
_RELEASE = re.compile(r"\d+\.\d+.*(?:\d{4}|urgency=)|(?i:version|release)\s+v?\d|^\[?v?\d+\.\d+\.\d+\]?:?$")
BULLET = re.compile(r"[-*+\u2022\u00b7]+\s")
_MINOR = 9  # The level of a heading that shows none.


class Piece(NamedTuple):
    """A stretch of text. If it is a heading it has a `level`, which is lower for one that covers more."""

    text: str
    level: int | None = None


def with_headings(lines: Iterable[str], size: int = 2**16) -> Iterator[Piece]:
    """All of the text, with each heading as a piece of its own. The other pieces have about `size` characters."""
    body: list[str] = []
    held, above = 0, ""
    for line, below in pairwise(chain(lines, [""])):
        level = _level(above, line, below)
        if body and (level is not None or held >= size):
            yield Piece("".join(body))
            body, held = [], 0
        if level is None:
            body.append(line)
            held += len(line)
        else:
            yield Piece(line, level)
        above = line
    yield Piece("".join(body))


def _level(above: str, line: str, below: str) -> int | None:
    if len(line) > _LONGEST or (above.strip() and not _UNDERLINE.fullmatch(above)):
        return None
    title = line.strip()
    if len(title.split()) > _MOST_WORDS or not any(map(str.isalnum, title)):
        return None
    if hashes := _HASHES.match(line):
        return len(hashes[1])
    if underline := _UNDERLINE.fullmatch(below):
        return 1 if underline[1] in "=*" else 2
    if below.strip() and not (BULLET.match(below.lstrip()) and _indent(below) > _indent(line)):
        return None
    if _RELEASE.search(title) and not _indent(line) and title[-1] not in ".,;":
        return 2
    if numbered := _NUMBERED.match(title):
        return 3 + numbered[1].count(".")
    is_label = title[-1] == ":" or not BULLET.match(title)
    return _MINOR if is_label and title[-1] not in ".,;!?\"'\u2019\u201d)" and len(title.split()) <= 8 else None


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())
