"""What the benchmark scripts share: where results go, and what they say of the machine."""

import json
import os
import platform
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from emr_agents.evaluation.intervals import interval, resampled_means
from emr_agents.evaluation.table import align
from emr_gym.files.storage import write_atomically
from emr_gym.runtime.versions import versions

RESULTS = Path(__file__).parent / "results"  # The published ones.
FRESH = Path("runs/results")
SETS = {"locomo": "LoCoMo", "triviaqa": "TriviaQA", "squad": "SQuAD", "fairytaleqa": "FairytaleQA"}


def hardware() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.+)", cpuinfo.read_text()) if cpuinfo.exists() else None
    return f"{model[1] if model else platform.machine()}, {os.cpu_count()} cores"


def percent(marks: Sequence[float], streams: Sequence[int]) -> dict[str, Any]:
    values = 100 * np.array(marks, float)
    return {"mean": round(float(values.mean()), 2), "ci95": interval(resampled_means(values, streams))}


def finish(path: Path, content: dict[str, Any], table: Sequence[Sequence[str]]) -> None:
    """Writes the result, and prints it as a table."""
    whole = {"version": 1, **content, "hardware": hardware(), "versions": versions()}
    write_atomically(path, json.dumps(whole, indent=1).encode() + b"\n")
    print("\n".join(align(table)))
