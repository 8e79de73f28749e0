"""The published plots."""

from pathlib import Path

import numpy as np
from common import SETS
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from tables.cells import load, rows_of, title

_COLOURS = {
    "FIFO": "#8a94a6",
    "LIFO": "#1c2433",
    "Uniform": "#b9a27c",
    "novelty": "#8e5ad1",
    "rare-words": "#157a47",
    "pretrained": "#2f6fed",
    "hindsight": "#9cc3e6",
    "evidence labels": "#2f6fed",
    "loss": "#c9372c",
    "settled": "#157a47",
    "dense": "#e59a00",
    "sparse": "#8e5ad1",
}
_BY_ANSWERS = {reward: [f"{reward}-short", reward] for reward in ("loss", "dense", "sparse")}


def against_budget(axes: Axes, set: str) -> None:
    """Bands are 95% intervals. Rules are dashed."""
    report = load(f"budget-{set}-evidence")
    budgets = report["arguments"]["budget"]
    for label, colour in _COLOURS.items():
        if rows := [row for row in report["results"] if title(row["policy"]) == label]:
            style = "o-" if rows[0]["training"] else ".--"
            axes.plot(budgets, [row["metrics"]["evidence"] for row in rows], style, color=colour, label=label, ms=4)
            low, high = np.transpose([row["ci95"]["evidence"] for row in rows])
            axes.fill_between(budgets, low, high, color=colour, alpha=0.12, linewidth=0)
    axes.set(title=SETS[set], xlabel="budget, words", ylabel="evidence, %", xticks=budgets)


def against_answers(axes: Axes, metric: str, heading: str) -> None:
    """A point is a run, or the mean of its seeds. Level lines are the policies that asked the reader nothing."""
    rows = rows_of("words/f1-sgd") | rows_of("solver/sgd") | rows_of("solver/rewards")
    for label, names in _BY_ANSWERS.items():
        answers = [np.mean([run["answers"] for run in rows[name]["training"]]) for name in names]
        means = np.array([rows[name]["metrics"][metric] for name in names])
        margins = abs(np.transpose([rows[name]["ci95"][metric] for name in names]) - means)
        axes.errorbar(answers, means, margins, fmt="o-", color=_COLOURS[label], label=label, ms=4)
    for name, label in {"sgd": "evidence labels", "settled": "settled"}.items():
        axes.axhline(rows[name]["metrics"][metric], linestyle="--", color=_COLOURS[label], label=label)
    axes.set(title=heading, xlabel="the reader's answers in training", ylabel="%", xlim=(0, None), ylim=(0, 100))
    axes.locator_params(axis="x", nbins=4)
    axes.xaxis.set_major_formatter("{x:,.0f}")


PICTURES = {
    "budget": [(against_budget, set) for set in SETS],
    "answers": [(against_answers, "f1", "The reader's F1"), (against_answers, "evidence", "Evidence kept")],
}


def draw_all(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, panels in PICTURES.items():
        rows = len(panels) // 2
        figure, lines = Figure((10, 3.4 * rows), layout="constrained"), {}
        for axes, (draw, *arguments) in zip(figure.subplots(rows, 2).flat, panels, strict=True):
            draw(axes, *arguments)
            axes.spines[["top", "right"]].set_visible(False)
            axes.grid(alpha=0.2)
            handles, labels = axes.get_legend_handles_labels()
            lines |= zip(labels, handles, strict=True)
        labels = [label for label in _COLOURS if label in lines]
        figure.legend([lines[label] for label in labels], labels, loc="outside right center", frameon=False)
        figure.savefig(folder / f"{name}.png", dpi=110)
