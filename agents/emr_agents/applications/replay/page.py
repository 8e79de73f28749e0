"""A replay as one web page that needs no other file. It holds events, and the page works out each memory."""

import base64
import html
import json
import math
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from emr_agents.applications.replay.tracks import Recording, Track
from emr_agents.evaluation.marking import PASS_MARK, Result
from emr_agents.evaluation.table import TITLES
from emr_gym import Question
from emr_gym.data.frames import Frame, MultipleChoice
from emr_gym.data.proofs import needed_by
from emr_gym.text.sentences import as_prose
from emr_gym.text.words import printable, searchable

_FILES = Path(__file__).parent / "web"
_SCRIPTS = ("model.js", "elements.js", "overview.js", "question.js", "lives.js", "memories.js", "main.js")
_MOST_FIGURES = 21  # Of a decision's candidates, those nearest to going keep their figure.


def as_html(replay: Recording) -> str:
    data = {
        "title": printable(replay.title),
        "metric": TITLES.get(replay.metric, replay.metric),
        "passMark": 100 * PASS_MARK,
        "budget": replay.budget,
        "costs": list(replay.costs) if replay.budget else None,
        "items": [_text(as_prose(item)) for item in replay.items],
        "frames": [_frame(item) for item in replay.items] if isinstance(replay.items[0], Frame) else None,
        "questionCount": max(replay.question_count, len(replay.questions)),
        "questions": [_question(question, replay.items) for question in replay.questions],
        "tracks": [_track(track, replay.metric) for track in replay.tracks],
    }
    page = _read("page.html").replace("/* style */", _read("page.css"))
    page = page.replace("/* script */", "\n".join(map(_read, _SCRIPTS)))
    # No text can close the script.
    return page.replace("/* data */", json.dumps(data, separators=(",", ":")).replace("<", "\\u003c"))


def as_frame(replay: Recording) -> str:
    """For a notebook. The sandbox keeps the page and the notebook apart."""
    style = "width: 100%; height: 760px; border: 0"
    page = html.escape(as_html(replay))
    return f'<iframe title="Replay" sandbox="allow-scripts" style="{style}" srcdoc="{page}"></iframe>'


def _read(name: str) -> str:
    return (_FILES / name).read_text("utf-8")


def _text(text: str) -> str:
    return "\n".join(map(printable, text.replace("\r\n", "\n").expandtabs(4).split("\n")))


def _frame(item: Any) -> dict[str, Any]:
    jpeg = item.picture()
    return {"seconds": item.seconds, "picture": jpeg and f"data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}"}


def _question(question: Question, items: Sequence[str]) -> dict[str, Any]:
    evidence = needed_by(question)
    words = f" {searchable(' '.join(items[at] for at in evidence))} "
    found = next((answer for answer in question.answers if f" {searchable(answer)} " in words), question.answers[0])
    return {
        "text": _text(question.text),
        "answer": _text(question.answers[0]),
        "foundAs": None if found == question.answers[0] else _text(found),
        "options": list(map(_text, question.text.options)) if isinstance(question.text, MultipleChoice) else [],
        "category": printable(question.category or ""),
        "after": len(items) if question.after is None else question.after,
        "evidence": evidence,
    }


def _track(track: Track, metric: str) -> dict[str, Any]:
    figures = track.probabilities if track.has_chances else track.scores
    return {
        "name": printable(track.name),
        "labels": printable(track.labels or ""),
        "size": track.size,
        "arrivals": track.arrivals,
        "evicted": list(track.evictions()),
        "hasChances": track.has_chances,
        "itemScores": None if track.item_scores is None else _rounded(track.item_scores),
        "figures": [_nearest(*each, track.has_chances) for each in zip(figures, track.actions, strict=bool(figures))],
        "results": [_result(result, track, metric) for result in track.results],
    }


def _nearest(figures: np.ndarray, action: int, are_chances: bool) -> dict[int, float | str]:
    slots = [action, *np.argsort(-figures if are_chances else figures, kind="stable")[:_MOST_FIGURES].tolist()]
    return dict(zip(slots, _rounded(figures[slots]), strict=True))


def _rounded(values: Iterable[float]) -> list[float | str]:
    """JSON has no infinity."""
    return [
        str(value) if math.isinf(value) else int(value) if float(value).is_integer() else float(f"{value:.4g}")
        for value in values
    ]


def _result(result: Result, track: Track, metric: str) -> dict[str, Any]:
    step = track.lost_at(result)
    return {
        "answer": None if result.answer is None else _text(result.answer),
        "score": 100 * result.metrics[metric],
        "stage": result.stage(metric),
        "fault": result.fault,
        "read": result.read,
        "lostAt": None if step is None else track.arrivals[step],
    }
