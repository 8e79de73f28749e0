"""Which line breaks only wrap a sentence, and which end a paragraph, a list's entry or a line of a log."""

import re
from typing import NamedTuple

LIST_NUMBER = r"(?:\d{1,2}(?:\.\d{1,2})*|[a-z]|[ivx]{2,4})"

_WRAPPED_FROM = 50  # A shorter line was ended on purpose.
_WIDEST = 100  # No one wraps prose at more columns.
_RAGGED = 8  # By so many columns a line may fall short of its neighbours.
_LINES_AHEAD = 4
_GAP = re.compile(r"\s*")
_ENDS_IN_TITLE = re.compile(r"(?:\b(?:Mr|Mrs|Ms|Dr|Prof|St|e\.g|i\.e|approx)|\s[A-Z])\.$")
_FULL_STOP = re.compile(r"""[^.][.!?]["')\u2019\u201d]*$|\w{3}[.!?]["')\u2019\u201d]*\s+["'\u201c]?[A-Z]""")
_ENTRY = re.compile(rf"[-*+\u2022#>|]+\s|[-=~*_]{{3}}|(?:{LIST_NUMBER}[.)]|\({LIST_NUMBER}\))\s")
# How the lines of a log begin: with a time, a level, a bracket, or a name and a colon.
_RECORD = re.compile(
    r"[\[{<]|\S*\d[-:/.]\d\S*[-:/.]\d|\w{3} +\d+ \d\d:"
    r"|(?i:trace|debug|info|warn|warning|error|fatal)\b|[^\s:=]+(?::\s|:\S+:|=)"
)


class Line(NamedTuple):
    """A line's text with its indent, where it ends, and where the next one's text begins."""

    text: str
    end: int
    next: int
    is_last: bool  # Of its paragraph.


class Lines:
    """The lines of a text up to a `limit`.

    Attributes:
        seen: How far it has looked. If that is the text's end, more text could change what it said.
    """

    def __init__(self, text: str, limit: int) -> None:
        self._text, self._limit, self.seen = text, min(limit, len(text)), 0

    def joined(self, start: int) -> Line:
        """The last of the lines from `start` on that belong together."""
        line = first = self._at(start)
        while self._wraps(line, in_prose=line is not first):
            line = self._at(line.next)
        return line

    def _at(self, start: int) -> Line:
        text = self._text
        if (end := text.find("\n", start, self._limit)) < 0:
            line = Line(text[start : self._limit], self._limit, self._limit, True)
        else:
            following = gap.end() if (gap := _GAP.match(text, end)) else end
            is_last = following >= self._limit or text.count("\n", end, following) > 1
            line = Line(text[start:end].rstrip(), end, following, is_last)
        self.seen = max(self.seen, line.next)
        return line

    def _wraps(self, line: Line, in_prose: bool) -> bool:
        """It does if the next line begins in lower case, or if full lines of prose lead to a sentence's end."""
        for _ in range(_LINES_AHEAD):
            if line.is_last or len(line.text) < _WRAPPED_FROM - _RAGGED:
                return False
            if line.text[-1] in ".!?" and not _ENDS_IN_TITLE.search(line.text[-8:]):
                return False
            below = self._at(line.next)
            if _ENTRY.match(below.text) or (_RECORD.match(line.text.lstrip()) and _RECORD.match(below.text)):
                return False
            if below.text[0].islower() and len(line.text) >= _WRAPPED_FROM:
                return True
            if not _is_full(line.text, below.text):
                return False
            in_prose = in_prose or _is_prose(line.text)
            if _FULL_STOP.search(below.text):
                return in_prose
            line = below
        return False


def _is_prose(line: str) -> bool:
    """An entry of a list that has no bullets is mostly names, or else ends in a semicolon."""
    words = line.split()
    return 2 * sum(word[0].islower() for word in words) >= len(words) and line[-1] != ";"


def _is_full(line: str, below: str) -> bool:
    """Whether the first word below would not have fitted."""
    widest = max(len(line), len(below))
    return widest <= _WIDEST and len(line) + 1 + len(below.split()[0]) > widest - _RAGGED
