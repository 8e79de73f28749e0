"""The two promises: programs written against 0.1.0 keep working, and the files that it wrote keep opening."""

import json
import pkgutil
import sys
import tarfile
from pathlib import Path

import numpy as np
import probes
import pytest
from commandline import run
from stable_baselines3 import PPO

import emr_agents
from emr_agents.sb3 import StreamingQAVecEnv

RELEASE = Path(__file__).parent / "0.1.0"
INTERFACE, COMMANDS, EPISODES, FILES = (
    json.loads((RELEASE / f"{name}.json").read_text()) for name in ("interface", "commands", "episodes", "files")
)
EXPORTED = {
    path.partition(":")[2]
    for path in INTERFACE
    if path.partition(":")[0] in ("emr_gym", "emr_agents", "emr_agents.sb3")
}


def breaks(path, released, strict):
    """Why a call that the release took could now fail or mean something else."""
    try:
        value = pkgutil.resolve_name(path)
    except (ImportError, AttributeError):
        yield "is gone"
        return
    if released is not None:
        yield from signature_breaks(probes.parameters(value), released, strict)


def signature_breaks(now, released, strict):
    by_name, matched = {each[0]: each for each in now}, set()
    for place, (name, kind, default) in enumerate(released):
        found = by_name.get(name) if kind in ("KEYWORD_ONLY", "VAR_KEYWORD") else now[place : place + 1] and now[place]
        if not found or found[1] != kind or (strict and found[0] != name):
            yield f"lost its parameter {name}"
        elif default not in ("required", found[2]):
            yield f"changed the default of {name}"
        matched.add((found and found[0]) or None)
    for name, kind, default in now:
        if name not in matched and default == "required" and not kind.startswith("VAR"):
            yield f"now needs {name}"


def test_every_public_name_is_at_its_old_path_and_takes_its_old_calls():
    # Only what the packages export is held to the names of its positional parameters.
    found = {path: list(breaks(path, each, path.partition(":")[2] in EXPORTED)) for path, each in INTERFACE.items()}
    assert {path: reasons for path, reasons in found.items() if reasons} == {}


def test_old_paths_work_in_a_program_that_imports_nothing_else():
    script = (
        "from emr_gym.core.library import Library; import emr_agents.rules.baselines, emr_gym.solvers.weights;"
        "print(emr_agents.rules.baselines.fifo is emr_agents.rules.RULES['fifo'], *emr_agents.catalog.POLICIES)"
    )
    assert run(sys.executable, "-c", script).out.startswith("True fifo lifo uniform")


@pytest.mark.parametrize("command", COMMANDS)
def test_a_command_takes_its_old_arguments(command):
    check_command(probes.command_line()[command], COMMANDS[command])


def check_command(now, released):
    for name, takes in released.items():
        assert now[name]["values"] == takes["values"]
        assert now[name]["repeats"] >= takes["repeats"]
        assert not now[name]["choices"] or set(now[name]["choices"]) >= set(takes["choices"]) != set()
    assert [name for name in now if now[name]["required"]] == [name for name in released if released[name]["required"]]


@pytest.mark.slow
@pytest.mark.parametrize("case", EPISODES)
def test_an_id_gives_the_same_observations_and_rewards(case):
    check_episode(probes.episode(*case.split(", ")), EPISODES[case])


def check_episode(now, released):
    assert now["facts"] == released["facts"]
    assert now["rewards"] == pytest.approx(released["rewards"], abs=1e-5)
    np.testing.assert_allclose(now["observations"], released["observations"], atol=2e-3)


class TestStoredFiles:
    @pytest.fixture(autouse=True)
    def files(self, tmp_path, monkeypatch):
        with tarfile.open(RELEASE / "files.tar.xz") as archive:
            archive.extractall(tmp_path, filter="data")
        monkeypatch.chdir(tmp_path)
        monkeypatch.setenv("EMR_GYM_CACHE", str(tmp_path / "cache"))

    @pytest.mark.parametrize("name", FILES["actions"])
    def test_a_policy_acts_the_same(self, name):
        assert probes.actions(name) == FILES["actions"][name]

    @pytest.mark.slow
    @pytest.mark.parametrize("algo", ["a3c", "ppo"])
    def test_a_run_resumes(self, algo):
        before = json.loads(Path(algo, "config.json").read_text())
        record = emr_agents.train(probes.BABI, algo, resume=True, steps=704, progress=False)
        assert [point["steps"] for point in record["curve"]] == [640, 704]
        assert before["hyperparameters"].items() <= record["hyperparameters"].items()

    def test_models_load_and_train_on(self):
        assert emr_agents.A3C.load("checkpoint.safetensors").learn(32, reset_num_timesteps=False).num_timesteps == 352
        model = PPO.load("sb3.zip", StreamingQAVecEnv(probes.BABI, 8))
        assert model.learn(64, reset_num_timesteps=False).num_timesteps == 192

    def test_a_solver_answers_the_same(self):
        assert probes.answers("solver.safetensors") == FILES["answers"]

    @pytest.mark.parametrize("policy", FILES["memories"])
    def test_an_online_memory_reads_on(self, policy):
        assert probes.reads_on(f"{policy}.memory") == FILES["memories"][policy]

    def test_a_report_prints_the_same_and_a_new_one_has_all_its_fields(self):
        released, now = json.loads(Path("benchmark.json").read_text()), probes.report()
        assert emr_agents.format_report(released) == FILES["table"]
        assert released.keys() <= now.keys()
        for part in ("arguments", "data", "floor"):
            assert released[part].items() <= now[part].items()
        assert all(old.items() <= new.items() for old, new in zip(released["results"], now["results"], strict=True))

    def test_the_cache_of_encodings_is_read_and_not_made_again(self):
        def state():
            return {path: path.stat().st_mtime_ns for path in Path("cache").glob("encodings*/*/*")}

        before = state()
        assert probes.cached_observation() == pytest.approx(FILES["observation"], abs=2e-3)
        assert state() == before != {}

    def test_a_graders_stored_answers_are_not_asked_for_again(self):
        grader = probes.Grader()
        assert (probes.graded_score(grader), grader.asked) == (FILES["graded"], 0)
