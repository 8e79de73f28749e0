"""A suite's other ways in, by a method or a suite of one's own, and its curves."""

import json
import re
import sys
from copy import deepcopy
from functools import reduce
from operator import getitem
from pathlib import Path

import numpy as np
import pytest
import torch
from commandline import emr
from toys import NEEDLES

from emr_agents import Suite, SuiteTask, benchmark, report, suite, train
from emr_agents.policies.checkpoints import Checkpoint
from emr_agents.reporting.suites import SuiteTable, merge_suites
from emr_agents.suites import SUITES
from emr_gym import EmrGymError

TASKS = [SuiteTask(NEEDLES, 128, "toys:keep_a"), SuiteTask("toys:needles", 256, "toys:keep_a", {"memory_size": 1})]
MINE = Suite(1, TASKS, "mine")
SMALL = {"envs": 8, "rollout": 4}
METHOD = """
from pathlib import Path
import torch

def train(task, seed, rule={rule!r}):
    if Path("stop").exists() and task.steps == 256:
        raise KeyboardInterrupt
    with open("calls", "a") as file:
        print(task.steps, seed, torch.initial_seed(), file=file)
    return rule if seed else "fifo"
"""


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)


def method(rule="toys:keep_a"):
    Path("entrant.py").write_text(METHOD.format(rule=rule))
    sys.modules.pop("entrant", None)
    return "entrant:train"


def test_a_method_is_seeded_scaled_and_marked_and_goes_on_where_it_stopped(capsys):
    command = "suite", f"{__name__}:MINE", "--method", method(), "--seed", 0, "--seed", 1, "--json", "mine.json"
    Path("stop").touch()
    assert emr(capsys, *command).status == 130
    Path("stop").unlink()
    done = emr(capsys, *command, "--policy", "fifo")
    assert Path("calls").read_text().splitlines() == ["128 0 0", "128 1 1", "256 0 0", "256 1 1"]
    fifo, own = json.loads(Path("mine.json").read_text())["results"]
    assert own["tasks"] == pytest.approx({id: (score + 100) / 2 for id, score in fifo["tasks"].items()}, abs=0.01)
    assert (own["runs"], own["steps_counted"], own["ci95"][0] < own["score"] < own["ci95"][1]) == (2, False, True)
    assert done.out.strip() == report("mine.json") == report("runs/mine-entrant-train")
    for format in ("text", "markdown", "latex", "csv"):
        assert "entrant:train trained in its own way, and the suite did not count" in report("mine.json", format)


@pytest.mark.slow
def test_jobs_change_no_score_of_a_method():
    given = MINE._replace(tasks=TASKS[1:])
    one, two = (suite(given, method=method(), seeds=[0, 1], jobs=n, out=str(n), progress=False) for n in (1, 2))
    assert one["results"] == two["results"]


def test_a_methods_results_are_not_taken_for_those_of_other_code_settings_or_tasks():
    options = {"seeds": [1], "out": "runs", "progress": False, "hyperparameters": {"rule": "uniform"}}
    one = MINE._replace(tasks=TASKS[:1])
    assert suite(one, method=method(), **options)["results"][0]["score"] == 0
    with pytest.raises(EmrGymError, match="a change to the settings"):
        suite(one, method=method(), **options | {"hyperparameters": {}})
    with pytest.raises(EmrGymError, match="a change to the task"):
        suite(MINE._replace(tasks=[TASKS[0]._replace(steps=5)]), method=method(), **options)
    with pytest.raises(EmrGymError, match="before an edit to your file"):
        suite(one, method=method("lifo"), **options)
    [path] = Path("runs").glob("*/seed-1.json")
    for damaged in (path.read_text().replace('"ci95"', '"c"'), "{", "[]"):
        path.write_text(damaged)
        with pytest.raises(EmrGymError, match=r"seed-1\.json .* Delete it"):
            suite(one, method=method(), **options)


@pytest.mark.parametrize(
    ("given", "options", "message"),
    [
        (MINE, {"method": "ppo"}, "A method is a function of yours"),
        (MINE, {"method": lambda task: None}, "must be a function of a task, a seed"),
        (MINE, {"method": lambda task, seed: None}, "returned nothing for toys/Needles-v0"),
        (MINE, {"method": "entrant:train", "algo": "ppo"}, "Leave algo and network out"),
        (MINE, {"seeds": []}, "number of seeds"),
        ("hardest", {}, "Unknown suite"),
        ("toys:NEEDLES", {}, r"is a Suite\(version, tasks, name\)"),
        (Suite(1, TASKS, "core"), {}, "cannot be called 'core'"),
        (Suite(1, 2 * TASKS), {}, "twice. Give each SuiteTask a name"),
        (Suite(1, [TASKS[0]._replace(arguments={"split": "train"})]), {}, "Leave split out"),
        (Suite(1, [TASKS[0], TASKS[1]._replace(reference="best")]), {}, "Unknown policy 'best'"),
        (Suite(1, [TASKS[0]._replace(reference="uniform")]), {"policies": ["fifo"]}, "nothing can be scaled"),
    ],
)
def test_a_mistake_is_named_before_any_run(given, options, message):
    with pytest.raises(EmrGymError, match=message):
        suite(given, progress=False, **options)
    assert not list(Path().rglob("seed-*"))


def test_two_suites_of_one_name_share_no_table():
    for size in (1, 2):
        tasks = [TASKS[0]._replace(arguments={"memory_size": size})]
        suite(Suite(1, tasks), {f"at {size}": "fifo"}, json_path=f"{size}.json", progress=False)
    assert report(["1.json", "2.json"]).count("Suite own") == 2


@pytest.mark.parametrize("algo", ["a3c", "ppo"])
def test_curves_are_scaled_on_val_and_validating_changes_no_score(algo, capsys):
    suite(MINE, algo=algo, hyperparameters=SMALL, seeds=[0, 1], label="it", out="runs", progress=False)
    [table] = merge_suites(list(Path("runs").glob(".suite-*")))
    overall, first, second = table.curves()
    assert (first.steps.tolist(), overall.steps.tolist()) == ([32, 64, 96, 128], [96, 192, 288, 384])
    np.testing.assert_allclose(overall.scores, (first.scores + second.scores) / 2)

    last = Checkpoint.load("runs/toys-Needles-v0/seed-1/latest.safetensors")
    uniform = benchmark(NEEDLES, ["uniform"], split="val", progress=False)["results"][0]["metrics"]["f1"]
    raw = np.array([100 * point["score"] for point in last.training["curve"]])
    np.testing.assert_allclose(first.scores[1], 100 * (raw - uniform) / (100 - uniform), atol=0.05)

    threads, settings = torch.get_num_threads(), SMALL | {"workers": 1}
    torch.set_num_threads(1)
    train(NEEDLES, "once", algo=algo, steps=128, seed=1, validations=1, hyperparameters=settings, progress=False)
    torch.set_num_threads(threads)
    np.testing.assert_equal(Checkpoint.load("once").weights, last.weights)
    if algo == "a3c":
        assert "Suite mine" in emr(capsys, "report", "runs", "--plot", "curves.svg").out
        assert [each.heading in Path("curves.svg").read_text() for each in table.curves()] == [True] * 3


def test_the_overall_curve_leaves_out_the_best_and_the_worst_task_and_shows_only_what_was_measured():
    def task(steps, points, scores):
        own = {"labels": None, "seconds": [1], "curve": {"steps": points, "scores": [scores]}}
        return {"steps": steps, "methods": {"it": own}}

    tasks = {"a": task(4, [2, 4], [0, 900]), "b": task(4, [1, 2, 3, 4], [0, 10, 0, 20])}
    tasks |= {"c": task(8, [4, 8], [30, 40]), "d": task(4, [2, 4], [50, -5])}
    row = {"policy": "it", "score": 0, "ci95": [0, 0], "runs": 1, "tasks": dict.fromkeys(tasks, 0)}
    given = {"suite": "s", "tasks": tasks, "results": [row]}
    overall = SuiteTable(given).add(given).curves()[0]
    assert (overall.steps.tolist(), overall.scores.tolist()) == ([10, 20], [[20, 30]])


def places(value, path=()):
    parts = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for key, part in parts:
        yield (*path, key)
        yield from places(part, (*path, key))


def test_a_damaged_file_is_read_whole_or_named():
    whole = suite(MINE._replace(tasks=TASKS[:1]), hyperparameters=SMALL, progress=False)
    refused = set()
    for *path, key in places(whole | {"versions": {}}):
        for junk in ("absent", None, "x", [], {}, float("nan")):
            damaged = deepcopy(whole)
            reduce(getitem, path, damaged)[key] = junk
            if junk == "absent":
                del reduce(getitem, path, damaged)[key]
            Path("hurt.json").write_text(json.dumps(damaged))
            try:
                for format in ("latex", "csv"):
                    report("hurt.json", format)
                merge_suites([Path("hurt.json")])[0].curves()
            except EmrGymError as error:
                assert "hurt.json" in str(error)  # noqa: PT017
                refused.add(key)
    assert {"score", "ci95", "runs", "tasks", "results", "steps", "scores"} <= refused


def test_hard_shares_its_drills_with_core_and_pays_the_bookings_once_an_episode():
    *drills, star, bookings = SUITES["hard"].tasks
    assert drills == [task for task in SUITES["core"].tasks if "Hard" in task.id]
    assert (star.id, bookings.id, bookings.arguments["reward"]) == ("BudgetQA-STAR-v0", "BudgetQA-SGD-v0", "sparse")


@pytest.mark.slow
def test_the_page_on_suites_runs_as_written_on_short_tasks(monkeypatch, capsys):
    page = (Path(__file__).parents[2] / "docs/suite.md").read_text("utf-8")
    monkeypatch.setitem(SUITES, "quick", Suite(1, [SUITES["quick"].tasks[0]._replace(steps=512)]))
    for name, code in re.findall(r"(?s)```python\n# (\w+\.py)\n(.*?)```", page):
        Path(name).write_text(code.replace("50_000", "64").replace("(6, 8)", "(2, 3)").replace("Hard", "Easy"))
    page = page.partition("## The drills")[0].replace("StreamingQA-UpdatesMedium-v0", SUITES["quick"].tasks[0].id)
    commands = [each for each in re.findall(r"(?m)^emr (.*)", page) if "In a clone" not in each]
    assert len(commands) == 8
    for command in commands:
        status, out, err = emr(capsys, *re.sub(r" --(jobs 2|seed [12])", "", command).split())
        assert status == 0, err
        if command.startswith(("suite", "report")):
            assert re.search(r"Score.* -?\d+\.\d \\?\[", out), command
