"""Every example runs as written, and the benchmark scripts at a small size."""

import json
import re
import runpy
import sys
from pathlib import Path

import pytest

from emr_agents import benchmark

ROOT = Path(__file__).parents[2]
REMEMBERED = r"In ([1-3]\d\d|400) words I see the allergy: True, and the parcel: True"
EXAMPLES = {
    "step_by_hand.py": ([], r"Mean F1: 0\.[5-9]"),
    "own_policy.py": ([], r"most_numbers +20 +50\.0 .*\nhindsight † +20 +100\.0"),
    "own_task.py": ([], r"fifo +5 +[12]?\d\.\d.*\n.*\nnovelty +5 +100\.0"),
    "own_solver.py": ([], r"solver: __main__:NearestName(.*\n)+fifo +20 +0\.0 .* 11\.1 .*\nhindsight † +20 +16\.7 "),
    "online_memory.py": ([], r"Ingrid Solberg, from Item\(position=80,"),
    "chat_langchain.py": ([], rf"238 messages\. {REMEMBERED}"),
    "chat_openai_agents.py": ([], rf"238 messages\. {REMEMBERED}"),
    "chat_pydantic_ai.py": ([], rf"\d+ messages\. {REMEMBERED}"),
    "train_sb3.py": ([20_000], r"split sample-test(.*\n)+fifo +20 +50\.0 .*\nppo_triviaqa\.zip +20 +\d"),
    "train_bookings.py": ([8_000], r"fifo +200 .* 57\.1 .*\n.*\n.*\nPPO +200 +\d+ +25 +([7-9]\d|100)\.\d"),
    "ppo_single_file.py": ([12_000], r"fifo +5 +[23]\d\.\d.*\nPolicy +5 +(9\d|100)\.\d"),
    "recurrent_agent.py": ([12_000], r"fifo +4 +5\d\.\d.*\nRecurrent † +4 +([7-9]\d|100)\.\d"),
    "own_method.py": ([6_000], r"Task +mine ‡\nScore +([89]\d|100)\.\d \["),
    "train_a3c.py": ([4_000], r"tracker +5 +9\d\.\d.*\na3c_babi\.safetensors +5 (.*\n)+a3c_babi\.safetensors +10 "),
}


@pytest.fixture
def script(tmp_path, monkeypatch, capsys):
    """Runs a file as Python would, but in this process, which has loaded torch and the models already."""

    def run_here(path, *arguments):
        monkeypatch.chdir(tmp_path)
        monkeypatch.syspath_prepend(path.parent)
        monkeypatch.setattr(sys, "argv", [str(path), *map(str, arguments)])
        runpy.run_path(str(path), run_name="__main__")
        return capsys.readouterr().out

    return run_here


@pytest.mark.slow
@pytest.mark.parametrize("path", sorted(ROOT.glob("examples/*.py")), ids=lambda path: path.name)
def test_example(path, script, tmp_path):
    arguments, expected = EXAMPLES[path.name]
    assert re.search(expected, script(path, *arguments))
    if path.name == "train_sb3.py":  # Two held-out articles cannot show learning, so this asks for the others.
        policies = ["fifo", tmp_path / "ppo_triviaqa.zip"]
        report = benchmark("StreamingQA-TriviaQA-v0", policies, split="sample-train", score="evidence", progress=False)
        fifo, learned = (row["metrics"]["evidence"] for row in report["results"])
        assert learned >= fifo + 10


def text_of(path):
    return path.read_text("utf-8")


@pytest.fixture
def result_of(script, tmp_path):
    def rows(name, *arguments):
        script(ROOT / "benchmarks" / name, "--out", tmp_path / "out.json", *arguments)
        return json.loads((tmp_path / "out.json").read_text())["rows"]

    return rows


@pytest.mark.slow
def test_the_published_tables_are_those_of_the_results(script, tmp_path):
    pages = [path.relative_to(ROOT) for path in [ROOT / "README.md", *ROOT.glob("docs/*.md")]]
    for page in pages:
        (tmp_path / page).parent.mkdir(exist_ok=True)
        emptied = re.sub(r"(?s)(<!-- table: \S+ -->\n).*?(?=<!-- end)", r"\1", text_of(ROOT / page))
        (tmp_path / page).write_text(emptied, "utf-8")
    script(ROOT / "benchmarks/page.py", "--root", tmp_path)
    assert [page for page in pages if text_of(tmp_path / page) != text_of(ROOT / page)] == []
    drawn = {picture.name for picture in tmp_path.glob("docs/pictures/*")}
    assert {"budget.png"} < drawn <= {picture.name for picture in ROOT.glob("docs/pictures/*")}


@pytest.mark.slow
def test_the_gpu_benchmark_runs_with_the_cpu_as_its_device(result_of):
    options = "--questions", 1, "--seconds", 0.2, "--envs", 32, "--workers", 1, "--paid-steps", 1
    rows = result_of("gpu.py", "--device", "cpu", *options)
    assert [row["unit"] for row in rows] == ["answers/s"] * 2 + ["decisions/s"] * 3 + ["answers/s", "s"]


def test_a_chat_keeps_more_facts_than_the_users_newest_messages(result_of, real_data, monkeypatch):
    monkeypatch.setenv("EMR_GYM_DATA", str(real_data("memora").parent))
    rows = result_of("chat.py", "--budget", 2000, "--every", 14)["2000"]
    ours = rows["`ChatMemory`"]
    assert ours["facts"]["mean"] > 1.5 * rows["`user-only`"]["facts"]["mean"] > 0
    assert ours["corrected"]["mean"] > 1.5 * rows["The newest messages"]["corrected"]["mean"]
    assert ours["stale"]["mean"] < 5


def test_a_chat_keeps_the_values_that_its_calls_take(result_of, real_data, monkeypatch):
    monkeypatch.setenv("EMR_GYM_DATA", str(real_data("tau-bench").parent))
    newest, masked, ours = result_of("chat_tools.py", "--split", "dev", "--budget", 200)["200"].values()
    assert ours["held"]["mean"] >= 92 > 80 > max(newest["held"]["mean"], masked["held"]["mean"])
