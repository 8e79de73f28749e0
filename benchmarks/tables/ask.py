"""The table of `emr ask`."""

from emr_agents.evaluation.table import markdown
from tables.cells import load

_OUTCOMES = {
    "right": "Right",
    "wrong": "Wrong",
    "not found": "`not found`, though the answer is there",
    "not found, of another document": "`not found`, for a question about another document",
    "right, by OnlineMemory.answer": "Right by `OnlineMemory.answer`, which always guesses from five sentences",
}


def outcomes() -> str:
    rows = load("ask")["rows"]
    body = [
        [title, "{count} of {of}".format(**rows[name]), "{:.0f}% to {:.0f}%".format(*rows[name]["ci95"])]
        for name, title in _OUTCOMES.items()
    ]
    return markdown(["Outcome", "Questions", "95% interval (Wilson)"], body)
