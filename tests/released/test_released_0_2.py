"""The two promises, for 0.2.0: its programs keep working, and the files that it wrote keep opening."""

import json
import tarfile
from pathlib import Path
from unittest import mock

import numpy as np
import probes
import probes_0_2 as new
import pytest
from stable_baselines3 import PPO
from test_released import breaks, check_command, check_episode, signature_breaks

import emr_agents
from emr_agents.sb3 import EMRPolicy, StreamingQAVecEnv

RELEASE = Path(__file__).parent / "0.2.0"
INTERFACE, MEMBERS, COMMANDS, SERVER, EPISODES, FILES = (
    json.loads((RELEASE / f"{name}.json").read_text())
    for name in ("interface", "members", "commands", "server", "episodes", "files")
)


def holds(now, released):
    """Whether today's JSON has all that the release's had. It may have more fields."""
    if isinstance(released, dict):
        return isinstance(now, dict) and all(key in now and holds(now[key], released[key]) for key in released)
    if isinstance(released, list):
        return isinstance(now, list) and len(now) == len(released) and all(map(holds, now, released))
    return now == released


def test_every_exported_or_documented_name_takes_its_old_calls():
    assert [f"{path} {why}" for path, released in INTERFACE.items() for why in breaks(path, released, True)] == []


def test_what_they_return_has_its_old_members():
    now, found = {maker: new.members(value) for maker, value in new.returned().items()}, []
    for path, released in MEMBERS.items():
        maker, name = path.split()
        if name != "__init__" and name not in now[maker]:
            found.append(f"{path} is gone")
        elif name != "__init__" and released:
            found += [f"{path} {why}" for why in signature_breaks(now[maker][name], released, True)]
    assert found == []


def test_a_memory_under_a_budget_has_its_old_arguments_and_defaults(tmp_path):
    released = MEMBERS["OnlineMemory(budget) __init__"]
    defaults = {name: json.loads(default) for name, _, default in released if default != "required"}
    for name, arguments in {"given": defaults, "left out": {}}.items():
        memory = emr_agents.OnlineMemory(budget=400, **arguments)
        memory.add(new.CHAT)
        memory.save(tmp_path / name)
    assert (tmp_path / "given").read_bytes() == (tmp_path / "left out").read_bytes()


@pytest.mark.parametrize("command", COMMANDS)
def test_a_command_takes_its_old_arguments(command):
    check_command(probes.command_line()[command], COMMANDS[command])


@pytest.mark.slow
def test_the_server_says_the_same():
    assert holds(new.server_messages(), SERVER["replies"])


@pytest.mark.slow
@pytest.mark.parametrize("case", EPISODES)
def test_an_id_gives_the_same_observations_and_rewards(case):
    check_episode(new.episode(*case.split(", ")), EPISODES[case])


class TestStoredFiles:
    @pytest.fixture(autouse=True)
    def files(self, tmp_path, monkeypatch):
        with tarfile.open(RELEASE / "files.tar.xz") as archive:
            archive.extractall(tmp_path, filter="data")
        monkeypatch.chdir(tmp_path)
        monkeypatch.setenv("EMR_GYM_CACHE", str(tmp_path / "cache"))

    @pytest.mark.parametrize("name", FILES["actions"])
    def test_a_policy_acts_the_same(self, name):
        np.testing.assert_allclose(new.actions(name), FILES["actions"][name], atol=1e-5)

    @pytest.mark.parametrize("run", ["a3c", "scorer"])
    def test_a_run_resumes(self, run):
        record = emr_agents.train(new.TALES, run, resume=True, steps=2000, progress=False)
        assert record["curve"][0]["steps"] < 2000 <= record["curve"][-1]["steps"]

    def test_a_sweep_goes_on_and_leaves_its_finished_runs(self):
        before, shared = (
            Path("sweep/seed-0/best.safetensors").read_bytes(),
            json.loads(Path("sweep/sweep.json").read_text())["shared"],
        )
        options = {name: value for name, value in shared.items() if name not in ("env", "swept")}
        records = emr_agents.sweep(new.TALES, "sweep", {"seed": [0, 2]}, steps=640, progress=False, **options)
        assert (list(records), Path("sweep/seed-0/best.safetensors").read_bytes()) == (["seed-0", "seed-2"], before)

    def test_an_sb3_model_loads_and_trains_on(self):
        model = PPO.load("sb3.zip", StreamingQAVecEnv(new.TALES, 8, **new.SMALL))
        assert model.learn(64, reset_num_timesteps=False).num_timesteps == 192

    def test_an_sb3_models_weights_act_the_same_in_a_new_model(self):
        shape = {"network": "transformer", "width": 4, "layers": 1}
        model = PPO(EMRPolicy, StreamingQAVecEnv(new.TALES, 8, **new.SMALL), n_steps=8, policy_kwargs=shape)
        model.set_parameters("sb3.zip")
        model.save("new.zip")
        np.testing.assert_allclose(new.actions("new.zip"), FILES["actions"]["sb3.zip"], atol=1e-5)

    def test_a_solver_answers_the_same(self):
        assert probes.answers("solver.safetensors") == FILES["answers"]

    @pytest.mark.parametrize("policy", FILES["memories"])
    def test_an_online_memory_reads_on(self, policy):
        assert probes.reads_on(f"{policy}.memory") == FILES["memories"][policy]

    @pytest.mark.parametrize("policy", FILES["chats"])
    def test_a_chat_holds_the_same_and_takes_the_result_that_it_waited_for(self, policy):
        assert new.chats_on(f"{policy}.chat") == FILES["chats"][policy]

    def test_results_print_the_same_and_new_ones_have_all_their_fields(self):
        released, now = json.loads(Path("benchmark.json").read_text()), new.report(questions_path="now.jsonl")
        assert emr_agents.format_report(released) == FILES["table"]
        assert emr_agents.report("benchmark.json", "csv") == FILES["report"]
        assert holds(now, released | {"versions": {}})
        records = [
            list(map(json.loads, Path(name).read_text().splitlines())) for name in ("now.jsonl", "questions.jsonl")
        ]
        assert holds(*records)

    @pytest.mark.parametrize("probe", FILES["cached"])
    def test_what_is_cached_is_read_and_not_made_again(self, probe):
        before = new.cache_state()
        with mock.patch("emr_gym.solvers.deferred.Deferred.answer", side_effect=AssertionError("It was asked again.")):
            assert getattr(new, probe)() == FILES["cached"][probe]
        kinds = {path.parts[1] for path in before}
        assert {path: time for path, time in new.cache_state().items() if path.parts[1] in kinds} == before
