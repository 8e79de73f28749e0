"""From an idea to a table and a figure."""

import json
import re
import shlex
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from commandline import emr
from toys import NEEDLES, Stack

import emr_agents
from emr_agents.evaluation.marking import Result
from emr_agents.evaluation.rows import Row, Run
from emr_agents.policies.checkpoints import Checkpoint
from emr_agents.training.monitor import Monitor
from emr_gym import EmrGymError, Question

PAGE = (Path(__file__).parents[2] / "docs/experiments.md").read_text("utf-8")
SMALL = {"algo": "reinforce", "steps": 64, "hyperparameters": {"width": 8, "envs": 4, "rollout": 4}, "progress": False}
sweep = partial(emr_agents.sweep, NEEDLES, **SMALL)


@pytest.mark.slow
def test_the_three_commands_of_the_docs(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    Path("mine.py").write_text(re.search(r"(?s)# mine\.py\n(.*?)```", PAGE)[1])
    commands = re.search(r"(?s)```sh\n(.*?)```", PAGE)[1].replace("\\\n", "").replace("3e5", "2e3").splitlines()
    outcomes = [emr(capsys, *shlex.split(command)[1:]) for command in commands]
    assert [outcome.status for outcome in outcomes] == [0, 0, 0], outcomes
    rows = [row for row in json.loads(Path("out.json").read_text())["results"] if row["policy"] == "Ours"]
    trained = [[(run["seed"], run["memory_size"]) for run in row["training"]] for row in rows]
    assert trained == [[(seed, size) for seed in range(3)] for size in (5, 10)]
    assert rows[0]["training"][0]["hyperparameters"]["network_args"] == {"kernel": 5}
    ours = re.search(r"(?m)^Ours & (?:.textbf.)?(\S+?)\}? .*& .* \\\\$", outcomes[2].out)
    assert ours[1] == f"{rows[0]['metrics']['accuracy']:.1f}"
    assert Path("out.pdf").read_bytes().startswith(b"%PDF")


def test_a_sweep_that_was_cut_off_skips_what_it_finished(tmp_path, monkeypatch):
    validate, begun = Monitor.validate, []

    def stops_in_the_second(monitor):
        begun.append(monitor.record["seed"])
        if begun == [0, 1]:
            raise KeyboardInterrupt
        validate(monitor)

    monkeypatch.setattr(Monitor, "validate", stops_in_the_second)
    with pytest.raises(KeyboardInterrupt):
        sweep(tmp_path, {"seed": [0, 1, 2]})
    with pytest.raises(EmrGymError, match="seed-1 has not ended"):
        emr_agents.benchmark(NEEDLES, [tmp_path])
    assert list(sweep(tmp_path, {"seed": [0, 1, 2, 3]})) == ["seed-0", "seed-1", "seed-2", "seed-3"]
    assert begun == [0, 1, 1, 2, 3]


def test_ablations_are_rows_of_their_own(tmp_path, capsys):
    options = "--algo reinforce --steps 64 --envs 4 --network toys:Stack --set depth=1 --set depth=2 --seed 0 --seed 1"
    assert emr(capsys, "train", NEEDLES, *options.split(), "--out", tmp_path).out.count("best score") == 4
    assert len(Checkpoint.load(tmp_path / "depth-2_seed-0").policy().network.memory.body) == 2
    rows = emr_agents.benchmark(NEEDLES, {"Ours": tmp_path, "Rule": "fifo"}, progress=False)["results"]
    assert [(row["policy"], row["runs"]) for row in rows] == [("Ours (depth=1)", 2), ("Ours (depth=2)", 2), ("Rule", 1)]


def test_a_network_may_be_a_class_from_anywhere(tmp_path):
    class Local(Stack):
        pass

    emr_agents.train(NEEDLES, tmp_path, network=Local, **SMALL | {"algo": "ppo", "hyperparameters": {"depth": 3}})
    assert len(emr_agents.make_policy(tmp_path).network.memory.body) == 3
    assert isinstance(emr_agents.A3C(Local, NEEDLES, depth=2).network.memory.body, Local)


def test_mistakes_are_refused_before_any_run(tmp_path):
    for grid, message in [
        ({"seed": [0, -1]}, "seed must be"),
        ({"network": ["bigru", "lstm"]}, "Unknown network"),
        ({"memory_size": [2, 0]}, "memory_size must be"),
        ({"hyperparameters.lr": [1, 2]}, "Unknown hyperparameter"),
        ({"seed": 3}, "needs a list"),
    ]:
        with pytest.raises(EmrGymError, match=message):
            sweep(tmp_path, grid)
    assert list(tmp_path.iterdir()) == []
    sweep(tmp_path, {"memory_size": [2, 3]})
    for attempt, message in [
        (partial(sweep, tmp_path, {"memory_size": [2]}, reward="sparse"), "has reward=None, not 'sparse'"),
        (partial(emr_agents.train, NEEDLES, tmp_path), "holds a sweep"),
        (partial(emr_agents.benchmark, NEEDLES, [tmp_path], [4]), r"no run with memory_size=4. Choose among \[2, 3\]"),
    ]:
        with pytest.raises(EmrGymError, match=message):
            attempt()


@pytest.mark.slow
@pytest.mark.parametrize(("between_seeds", "lowest", "highest"), [(0.04, 0.925, 0.98), (0.01, 0.925, 0.995)])
def test_the_interval_of_three_seeds_covers_the_true_difference(between_seeds, lowest, highest):
    """Streams differ, more for one policy than the other, and so do seeds. The true difference is 10 points."""
    rng, question, trials = np.random.default_rng(0), Question("q", "?", ["a"]), 400

    def row(name, values):
        runs = [
            [Result(question, at // 3, [], None, 0, {"f1": value}) for at, value in enumerate(run)] for run in values
        ]
        return Row(name, 5, [Run(name, None, results) for results in runs])

    covered = 0
    for trial in range(trials):
        shared, own = rng.normal(0, 0.05, (2, 40)).repeat(3, 1)
        rule = row("rule", 0.4 + shared + rng.normal(0, 0.05, (1, 120)))
        seeds = rng.normal(0, between_seeds, (3, 1))
        ours = row(f"ours {trial}", 0.5 + shared + own + seeds + rng.normal(0, 0.05, (3, 120)))
        low, high = ours.summary([rule])["differences"]["rule"]["ci95"]["f1"]
        covered += low <= 10 <= high
    assert lowest <= covered / trials <= highest
