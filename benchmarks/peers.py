"""Words a second of each policy on the leaderboard, from text to what is kept, on the start of each data set."""

import argparse
import os
import sys
import tempfile
import time
from itertools import accumulate
from pathlib import Path

from common import FRESH, SETS, finish

from emr_agents.evaluation.evaluator import Evaluator
from emr_gym import Question, Stream, load_task, make_setup

POLICIES = "pretrained", "fifo", "lifo", "novelty", "rare-words", "shortest", "longest", "surprisal", "textrank"


def rate(name: str, policy: str, words: int) -> float:
    """The first stream loads the models, and the second is timed. Nothing is cached."""
    task = load_task(f"BudgetQA-{name}-v0", split="report")
    for index, most in enumerate([50, words]):
        items = task.streams[index].items
        totals = [total for total in accumulate(len(item.split()) for item in items) if total <= most] or [1]
        stream = Stream("start", items[: len(totals)], [Question("q", "", ["?"], [frozenset([0])])])
        with tempfile.TemporaryDirectory() as os.environ["EMR_GYM_CACHE"]:
            evaluator = Evaluator(make_setup(task.with_streams([stream]), score="evidence"))
            prepared = evaluator.prepare(policy, evaluator.setup.memory_size)
            began = time.perf_counter()
            evaluator.play(*prepared)
            seconds = time.perf_counter() - began
    return totals[-1] / seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--policy", nargs="+", default=POLICIES)
    parser.add_argument("--words", type=int, default=4000)
    parser.add_argument("--out", type=Path, default=FRESH / "leaderboard/speed.json")
    options = parser.parse_args()
    sys.path.append(os.curdir)  # For `module:object`, as `emr` does.
    rows = {
        set: {policy: round(rate(name, policy, options.words)) for policy in options.policy}
        for set, name in SETS.items()
    }
    table = [[set, policy, f"{speed:,}"] for set, row in rows.items() for policy, speed in row.items()]
    finish(options.out, {"words": options.words, "rows": rows}, table)


if __name__ == "__main__":
    main()
