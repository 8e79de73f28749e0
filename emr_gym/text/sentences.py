"""Text as it was written: its words, its sentences, and who said them."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import Any, Self

import sentencex

Span = tuple[int, int]
AGENT_OF = "'s agent"

# Chinese and Japanese are written without spaces, so each of their characters counts as a word.
UNSPACED = "\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\uff66-\uff9f\U00020000-\U0003134f"
_WORD = re.compile(rf"[{UNSPACED}][\u3001-\u303f\uff01-\uff0f\uff1a-\uff1f]{{0,4}}|[^\s{UNSPACED}]{{1,50}}")
_LINE_END = re.compile(r"[^\S\n]*\n\s*")
_WRAPPED_FROM = 50  # A shorter line was ended on purpose.
_BLOCK = 10_000  # The most characters that are split at once, so that an endless line needs no endless buffer.


class Turn(str):
    """An item that someone said. Its speaker and time ride along, at no cost."""

    speaker: str
    time: str

    def __new__(cls, text: str, speaker: str = "", time: str = "") -> Self:
        turn = super().__new__(cls, text)
        turn.speaker, turn.time = speaker, time
        return turn

    def __reduce__(self) -> tuple[Any, ...]:
        return Turn, (str(self), self.speaker, self.time)


def customer_of(speaker: str) -> str:
    """Whose dialogue a speaker takes part in. That of "Ada" and of "Ada's agent" is Ada's."""
    return speaker.removesuffix(AGENT_OF)


def as_prose(item: str) -> str:
    """A turn as a reader takes it best, and any other item as it is."""
    if not isinstance(item, Turn):
        return item
    heading = ", ".join(filter(None, [item.time and f"On {item.time}", item.speaker and f"{item.speaker} said"]))
    return f"{heading}: {item}" if heading else str(item)


def as_json(item: str) -> str | list[str]:
    return [item, item.speaker, item.time] if isinstance(item, Turn) else item


def from_json(stored: str | list[str]) -> str:
    return stored if isinstance(stored, str) else Turn(*stored)


def count_words(text: str) -> int:
    return len(_WORD.findall(text))


def sentence_spans(text: str, item_words: int) -> list[Span]:
    """Where each sentence, or line that is none, lies. One of more than `item_words` is cut into equal parts."""
    return [part for span in settled_sentences(text, final=True)[0] for part in parts_of(text, span, item_words)]


def into_sentences(text: str, item_words: int) -> list[str]:
    return [text[start:end] for start, end in sentence_spans(text, item_words)]


def into_parts(text: str, item_words: int) -> list[str]:
    """A turn, whole if it may be. Else it is split, at the ends of sentences where it can be."""
    if count_words(text) <= item_words:
        return [text]
    spans: list[Span] = []
    for start, end in sentence_spans(text, item_words):
        if spans and count_words(text[spans[-1][0] : end]) <= item_words:
            start = spans.pop()[0]
        spans.append((start, end))
    return [text[start:end] for start, end in spans]


def parts_of(text: str, span: Span, item_words: int) -> list[Span]:
    if span[1] - span[0] <= item_words or len(_WORD.findall(text, *span)) <= item_words:
        return [span]
    words = list(_WORD.finditer(text, *span))
    parts = -(-len(words) // item_words)
    cuts = [len(words) * part // parts for part in range(parts + 1)]
    return [(words[first].start(), words[end - 1].end()) for first, end in pairwise(cuts)]


def settled_sentences(text: str, final: bool) -> tuple[list[Span], int]:
    """The sentences that no further text could change, and where the rest begins. `final` says that none comes."""
    spans: list[Span] = []
    start = 0
    while start < len(text):
        end, resume = _block(text, start)
        cut_short = end == start + _BLOCK
        if not final and resume >= len(text):
            break
        found = list(_sentences(text, start, end))
        if cut_short and len(found) > 1:  # The last may go on.
            resume = found.pop()[0]
        spans += found
        start = resume
    return spans, start


def _block(text: str, start: int) -> Span:
    """The end of the paragraph or line at `start`, and the start of the next. A wrapped line goes on in lower case."""
    line, limit = start, start + _BLOCK
    while (at := text.find("\n", line, limit)) >= 0:
        written = text[line:at].rstrip()
        gap = _LINE_END.match(text, at)
        line = gap.end() if gap else at + 1
        wrapped = len(written) >= _WRAPPED_FROM and text.count("\n", at, line) == 1
        if not (wrapped and text[line : line + 1].islower() and written[-1] not in ".!?"):
            return at, line
    return (min(limit, len(text)),) * 2


def _sentences(text: str, start: int, end: int) -> Iterator[Span]:
    block = text[start:end].encode(errors="replace").decode()  # The splitter takes no lone surrogate.
    ends = [found["end_index"] for found in sentencex.get_sentence_boundaries("en", block)]
    for first, last in pairwise([0, *ends, len(block)]):
        if sentence := block[first:last].strip():
            first = block.index(sentence, first)
            yield start + first, start + first + len(sentence)
