"""LoCoMo, replayed as messages through `OnlineMemory`: for how many questions is the evidence still held?"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
from common import RESULTS, finish, percent

from emr_agents import OnlineMemory
from emr_gym import Stream, load_task
from emr_gym.data.proofs import with_proofs

# Each has its policy, and whether it is told where a session begins.
ROWS = {"The newest messages": ("fifo", False), "`pretrained`": ("pretrained", False)}
ROWS["`pretrained`, with `new_page()` at each session"] = "pretrained", True


def marks(stream: Stream, policy: str, sessions: bool, budget: int) -> list[bool]:
    memory = OnlineMemory(policy, budget=budget, keep_recent=4)
    for position, turn in enumerate(stream.items):
        if sessions and position in stream.page_starts:
            memory.new_page()
        role = "user" if turn.speaker == stream.items[0].speaker else "assistant"
        memory.add({"role": role, "content": turn, "position": position})
    held = {message["position"] for message in memory.messages()}
    return [any(proof <= held for proof in question.proofs) for question in stream.questions]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--budget", type=int, default=2000)
    parser.add_argument("--out", type=Path, default=RESULTS / "chat.json")
    options = parser.parse_args()
    task = load_task("BudgetQA-LoCoMo-v0", split="test", item_words=1000)  # No turn is split.
    streams = [task.streams[index] for index in range(len(task.streams))]
    streams = [replace(stream, questions=with_proofs(stream)) for stream in streams]
    owners = [index for index, stream in enumerate(streams) for _ in stream.questions]
    found = {
        name: np.concatenate([marks(stream, *row, options.budget) for stream in streams]).astype(float)
        for name, row in ROWS.items()
    }
    newest = next(iter(found.values()))
    rows = {
        name: {"evidence": percent(each, owners), "lead": percent(each - newest, owners)}
        for name, each in found.items()
    }
    table = [[name, str(row["evidence"]["mean"])] for name, row in rows.items()]
    finish(options.out, {"budget": options.budget, "questions": len(owners), "rows": rows}, table)


if __name__ == "__main__":
    main()
