"""Training on text, against 0.2.0, on an idle machine. Each side has one worker and one thread.

A rate is that of a second run with the same seed, so each side has whatever it caches.
"""

import json
import tempfile
import time
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path
from statistics import fmean
from typing import Any

import speed
from timing import BABI, TRIVIAQA, Row, ratio, release, watched

from emr_agents.evaluation.evaluator import Evaluator
from emr_gym import load_task, make_setup

SGD, BUDGETED, SECOND_RELEASE = "BudgetQA-SGD-v0", "BudgetQA-TriviaQA-v0", "e8cc9bb"
OLD_SGD, OLD_SETTINGS = "trials:bookings", {"envs": 32}  # Its default of 8 is slower.
_STORED = tempfile.TemporaryDirectory()


@cache
def stored_bookings() -> str:
    for split, most in {"train": 1320, "val": 105}.items():
        streams = load_task(SGD, split=split).streams
        rows = [
            (
                s.id,
                [(turn, turn.speaker) for turn in s.items],
                [(q.id, q.text, q.answers, [*map(sorted, q.proofs)]) for q in s.questions],
                s.page_starts,
            )
            for s in map(streams.__getitem__, range(min(most, len(streams))))
        ]
        Path(_STORED.name, split).write_text(json.dumps(rows))
    return _STORED.name


def trial(old: bool, name: str, *arguments: Any, **options: Any) -> tuple[Any, float, float]:
    """Its result, its seconds from the command's start, and its peak MB."""
    variables = release(SECOND_RELEASE) | {"BOOKINGS": stored_bookings()} if old else {}
    out, *costs = watched("-m", "trials", json.dumps([name, arguments, options]), OMP_NUM_THREADS="1", **variables)
    return json.loads(out), *costs


def second(old: bool, *arguments: Any, **options: Any) -> float:
    return [trial(old, *arguments, **options)[0] for _ in range(2)][-1]


def a3c_on_text() -> Iterator[Row]:
    rates = second(False, "a3c_rate", SGD, 60_000), second(True, "a3c_rate", OLD_SGD, 30_000, **OLD_SETTINGS)
    yield ratio("A3C, Transformer, on bookings", rates[0], "0.2.0", rates[1], "decisions/s")
    ours, theirs = second(False, "a3c_rate", BUDGETED, 16_000), second(True, "a3c_rate", BUDGETED, 4000)
    yield ratio(f"A3C, Transformer, on {BUDGETED}", ours, "0.2.0", theirs, "decisions/s")


def to_75() -> Iterator[Row]:
    """0.2.0 is stopped once it has trained for five times as long as today's whole command takes."""
    _, ours, _ = trial(False, "a3c_curve", SGD, 20_000, 75, 600, "evidence")
    curve, theirs, _ = trial(True, "a3c_curve", OLD_SGD, 100_000, 75, 5 * ours, "evidence", **OLD_SETTINGS)
    against = "0.2.0" if curve[-1][1] >= 75 else f"0.2.0, stopped at {max(score for _, score in curve):.0f}%"
    yield ratio("A3C on bookings, from the command's start to 75% evidence on `val`", ours, against, theirs, "s")


def ppo_on_text() -> Iterator[Row]:
    for id, steps in {TRIVIAQA: 100_000, BUDGETED: 40_000}.items():
        ours, theirs = (second(old, "ppo_rate", id, steps) for old in (False, True))
        yield ratio(f"PPO as `emr train` runs it, on {id}", ours, "0.2.0", theirs, "decisions/s")


def ppo_memory() -> Iterator[Row]:
    for budget in (2000, 20_000):
        ours, theirs = (trial(old, "ppo_update", budget)[2] for old in (False, True))
        yield ratio(f"PPO's update at a budget of {budget:,}", ours, "0.2.0", theirs, "MB at peak")


def against_stock() -> Iterator[Row]:
    """The stock policy trains for 40 seconds. Start-up and validations count on neither side."""
    for name, (id, score, reward, gamma) in {
        "bAbI": (BABI, "solver", "delta", 0.85),
        "bookings": (SGD, "evidence", "loss", 0),
    }.items():
        theirs, best = max(
            trial(False, "stock_curve", id, 40_000, 40, score, reward, gamma)[0], key=lambda point: point[1]
        )
        ours, reached = trial(False, "a3c_curve", id, 4000 if name == "bookings" else 10_000, best, 40, score)[0][-1]
        what = f"A3C on {name}, to {min(best, reached):.0f}% on `val`"
        yield ratio(what, ours, f"SB3's PPO with `MultiInputPolicy`, to its best of {best:.0f}%", theirs, "s")


def learning() -> Iterator[Row]:
    """As many decisions on each side, since a faster one must not teach less."""

    def seeds(scores: list[float]) -> str:
        return f"seeds from {min(scores):.1f} to {max(scores):.1f}"

    for id, *run in [
        (BABI, "a3c", "transformer", 200_000, "solver"),
        (SGD, "a3c", "transformer", 100_000, "evidence"),
        (BUDGETED, "a3c", "transformer", 20_000, "evidence"),
        (TRIVIAQA, "ppo", "transformer", 80_000, "evidence"),
        (BUDGETED, "ppo", "salience", 40_000, "evidence"),
    ]:
        ours = trial(False, "learned", id, *run)[0]
        theirs = trial(True, "learned", OLD_SGD if id == SGD else id, *run, **OLD_SETTINGS if id == SGD else {})[0]
        what = f"{run[0].upper()} on {id} after {run[2]:,} decisions, {seeds(ours)}"
        yield ratio(what, fmean(ours), f"0.2.0, {seeds(theirs)}", fmean(theirs), "% on `val`")


def rules_at_scale() -> Iterator[Row]:
    """Ten pages in a row, with all their questions, against each of them alone."""
    task = load_task(BUDGETED, split="dev")
    pages = [task.streams[index] for index in range(10)]
    joined = replace(
        pages[0],
        items=[item for page in pages for item in page.items],
        questions=[q for page in pages for q in page.questions],
    )

    def seconds(policy: str, streams: list[Any], budget: int) -> float:
        evaluator = Evaluator(make_setup(task.with_streams(streams), budget=budget, score="evidence"))
        evaluator.score(policy)
        began = time.perf_counter()
        evaluator.score(policy)
        return time.perf_counter() - began

    for policy in ("uniform", "hindsight"):
        usual = sum(seconds(policy, [page], 2000) for page in pages) / len(pages)
        yield ratio(
            f"`{policy}` at ten times the stream and the budget",
            seconds(policy, [joined], 20_000),
            "the usual size",
            usual,
            "s",
        )


if __name__ == "__main__":
    parts = a3c_on_text, to_75, ppo_on_text, ppo_memory, against_stock, rules_at_scale, learning
    speed.main({part.__name__: part for part in parts}, "training.json")
