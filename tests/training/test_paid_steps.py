"""Training with a slow solver as the only reward."""

import json
import sqlite3
from contextlib import closing
from random import Random

import numpy as np
import pytest
import torch
from commandline import emr
from toys import Lookup, task_of

import emr_agents
from emr_agents.networks.memory import NEVER
from emr_agents.policies.checkpoints import Checkpoint
from emr_agents.training.buyer import Buyer
from emr_agents.training.paid_steps import PaidSteps
from emr_agents.training.run import check_run
from emr_gym import EmrGymError, Question, Stream, Task, Turn, load_task, make_vector
from emr_gym.solvers.retriever import Retriever

SMALL = {"envs": 16, "width": 16, "batch_size": 32, "rollout": 4, "learning_rate": 2e-2, "answer_rate": 0.1}


class Paraphraser(Lookup):
    """It says "yes" if "aa" was kept. No answer is a span of the text, so there is no proof to be found."""

    slow = True

    def answer(self, questions, memories):
        super().answer(questions, memories)
        return ["yes" if "aa" in memory else "no" for memory in memories]


class Another(Paraphraser):
    pass


def letters(seed=0, proofs=False):
    rng, streams = Random(seed), []
    for index in range(48):
        items = ["".join(rng.choices("bcd", k=2)) for _ in range(8)]
        items[index % 8] = "aa"
        question = Question(f"q{index}", "Was it there?", ["yes"], [frozenset([index % 8])] if proofs else [])
        streams.append(Stream(str(index), items, [question]))
    return task_of(*streams, solver="test_paid_steps:Paraphraser", slow_solver=True)


def train(out, task=None, steps=256, settings=None, **options):
    options |= {"hyperparameters": SMALL | (settings or {}), "progress": False, "score": "solver"}
    return emr_agents.train(task or letters(), out, steps=steps, **options)


def weights(run):
    return Checkpoint.load(run / "latest.safetensors").weights


@pytest.fixture(scope="module")
def paid(tmp_path_factory):
    out = tmp_path_factory.mktemp("paid")
    return out, train(out, steps=2000)


def test_it_learns_with_no_proof_from_the_answers_that_it_was_allowed(paid):
    out, record = paid
    assert (record["algo"], record["arguments"]["reward"], record["labels"]) == ("dqn", "loss", None)
    assert record["curve"][-1]["score"] > 0.95  # FIFO keeps one in four.
    assert record["answers"] == pytest.approx(0.1 * record["steps"], rel=0.1)
    assert {step.lost for step in PaidSteps(out).read()} == {0, 1}
    assert not (out / "answers.sqlite").exists()


def test_proofs_change_nothing(tmp_path):
    for proofs in (True, False):
        train(tmp_path / str(proofs), letters(proofs=proofs))
    torch.testing.assert_close(weights(tmp_path / "True"), weights(tmp_path / "False"), rtol=0, atol=0)


@pytest.mark.parametrize("network", ["salience", "independent"])
def test_another_network_learns_from_a_runs_rewards_and_asks_nothing(paid, tmp_path, network):
    options = {"network": network, "rewards": paid[0], "settings": {"answer_rate": 0}}
    record = train(tmp_path, steps=4000, **options)
    assert (record["answers"], record["curve"][-1]["score"] > 0.95) == (0, True)
    assert PaidSteps(tmp_path).read() == PaidSteps(paid[0]).read()


def test_a_resumed_run_learns_from_its_earlier_steps_too(tmp_path, monkeypatch):
    first, earlier = train(tmp_path)["answers"], PaidSteps(tmp_path).read()
    learned, learn_of = [], Buyer._learn_of
    monkeypatch.setattr(Buyer, "_learn_of", lambda self, steps: (learned.extend(steps), learn_of(self, steps)))
    assert train(tmp_path, steps=512, resume=True)["answers"] == pytest.approx(2 * first, rel=0.2)
    assert learned[: len(earlier)] == earlier != learned == PaidSteps(tmp_path).read()


def test_two_actors_on_one_folder_share_their_steps_and_their_answers(tmp_path):
    solver, file = Paraphraser(), PaidSteps(tmp_path).begin({})
    model = emr_agents.DQN("salience", letters(), {"solver": solver}, **SMALL)
    model.paid_steps = file
    actors = [
        model.make_actor(model.network, make_vector(model.env, 16, autoreset_mode="SameStep", **model.env_kwargs), 0)
        for _ in range(2)
    ]
    for actor in actors * 10:
        actor.step()
    asked = [(question, tuple(memory)) for call in solver.calls for question, memory in call]
    assert len(asked) == len(set(asked)) > 20
    assert actors[1]._read == len(file.read()) > actors[1]._paid / 2


@pytest.mark.slow
def test_workers_in_their_own_processes_pay_into_one_file(tmp_path):
    record = train(tmp_path, steps=1000, settings={"workers": 2})
    assert 80 < record["answers"] <= 2 * len(PaidSteps(tmp_path).read())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"task": letters(seed=1)}, "paid on other data"),
        ({"solver": Another()}, "paid with solver='test_paid_steps:Paraphraser', not 'test_paid_steps:Another'"),
        ({"memory_size": 3}, "paid with memory_size=2, not 3"),
        ({"algo": "a3c"}, "Only dqn"),
        ({"rewards": "nowhere"}, "has no rewards.sqlite"),
        ({"rewards": None, "settings": {"answer_rate": 0}}, "nothing to learn from"),
    ],
)
def test_rewards_that_do_not_fit_are_refused(paid, tmp_path, options, message):
    with pytest.raises(EmrGymError, match=message):
        train(tmp_path, **{"rewards": paid[0]} | options)


def test_a_solver_that_has_changed_is_refused_on_resuming(tmp_path, monkeypatch):
    train(tmp_path)
    monkeypatch.setattr(Paraphraser, "cache_key", "tuned since", raising=False)
    with pytest.raises(EmrGymError, match="a solver that has changed"):
        train(tmp_path, steps=512, resume=True)


def test_a_newer_or_damaged_file_is_named_and_a_deleted_one_is_begun_anew(tmp_path):
    train(tmp_path)
    with closing(sqlite3.connect(path := PaidSteps(tmp_path).path)) as table, table:
        table.execute("UPDATE about SET version = 2")
    with pytest.raises(EmrGymError, match="version 2"):
        train(tmp_path, steps=512, resume=True)
    path.write_bytes(path.read_bytes()[:5000])
    with pytest.raises(EmrGymError, match=r"rewards\.sqlite.*delete it"):
        train(tmp_path, steps=512, resume=True)
    path.unlink()
    assert train(tmp_path, steps=512, resume=True)["steps"] == 512


def test_streams_that_fit_whole_cost_no_answer(tmp_path):
    task = letters()
    longer = Stream("longer", ["bb"] * 10, [Question("long", "Longer?", ["no"], [])])
    record = train(tmp_path, task.with_streams([*task.streams, longer]), memory_size=9)
    assert record["answers"] == 2  # The longer stream's, before its one eviction and after it.


class First(Lookup):
    slow = True

    def answer(self, questions, memories):
        super().answer(questions, memories)
        return [" ".join(memory[:1]) for memory in memories]


def buyer_on(task, size, **settings):
    arguments = size | {"solver": Retriever(First(), 40, "speaker")}
    model = emr_agents.DQN("linked", task, arguments, envs=4, hidden_words=0.0, **settings)
    envs = make_vector(task, 4, autoreset_mode="SameStep", **model.env_kwargs)
    return model.make_actor(model.network, envs, 0)


@pytest.mark.filterwarnings("ignore:No .* data was found")
@pytest.mark.parametrize("threads", [True, False])
def test_a_stored_step_has_the_value_that_it_had_when_it_was_played(threads, monkeypatch):
    buyer = buyer_on(load_task("BudgetQA-SGD-v0", interleave=True), {}, answer_rate=9, threads=threads)
    played, play = [], buyer._play

    def noted(state, actions, costs, expected):
        played.extend(-np.log(expected))
        return play(state, actions, costs, expected)

    monkeypatch.setattr(buyer, "_play", noted)
    for _ in range(30):
        buyer.step()
    [drawn] = buyer.buffer.sample(40, 0, buyer.generator)
    values = buyer.values(buyer.network, drawn, only_taken=True)[0].gather(1, drawn["actions"][:, None]).detach()
    assert values.min() > NEVER / 2
    assert (values - torch.tensor(played)).abs().amin(1).max() < 1e-5


def test_following_a_thread_makes_a_step_cheaper():
    items = [Turn(f"{name} says {word}", thread=name) for name in "ABCDEFGH" for word in "abcde"]
    streams = [
        Stream(str(n), items, [Question(f"{n}{name}", f"{n}?", ["a"], thread=name) for name in "ABCDEFGH"])
        for n in range(200)
    ]
    task = Task(streams, family="dialogue", budget=60)
    prices = []
    for thrift in (0, 1e-9):
        buyer = buyer_on(task, {"memory_size": 20}, answer_rate=0.3, thrift=thrift)
        for _ in range(80):
            buyer.step()
        prices.append(buyer.envs.setup.journal.asked / buyer._paid)
    assert prices[0] > 1.7 > 1.45 > prices[1]


@pytest.mark.filterwarnings("ignore:No .* data was found")
@pytest.mark.parametrize(
    ("id", "options", "expected"),
    [
        ("BudgetQA-SGD-v0", {}, ("dqn", "linked", "loss", None)),
        ("BudgetQA-SQuAD-v0", {}, ("dqn", "salience", "loss", None)),
        ("BudgetQA-SQuAD-v0", {"solver": Paraphraser()}, ("dqn", "salience", "loss", 4)),
        ("StreamingQA-TriviaQA-v0", {}, ("dqn", "transformer", "loss", 4)),
        ("StreamingQA-TriviaQA-v0", {"algo": "a3c"}, ("a3c", "transformer", "sparse", 4)),
        ("StreamingQA-TriviaQA-v0", {"reward": "dense"}, ("ppo", "transformer", "dense", 4)),
        ("StreamingQA-bAbI-v0", {}, ("ppo", "transformer", "delta", None)),
    ],
)
def test_the_score_alone_chooses_settings_that_suit_the_solver(id, options, expected):
    plan = check_run(id, score="solver", **options)
    assert (plan.algo, plan.network, plan.arguments["reward"], plan.arguments.get("max_questions")) == expected


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:No .* data was found")
def test_the_real_reader_pays_from_the_command_line_and_the_report_has_no_dagger(tmp_path, capsys):
    common = "BudgetQA-SGD-v0", "--score", "solver"
    said = emr(capsys, "train", *common, "--steps", 300, "--out", tmp_path)
    answers = json.loads((tmp_path / "config.json").read_text())["answers"]
    assert f"reward loss: 384 steps and {answers} answers" in said.out
    assert f"answers={answers}" in said.err
    assert "†" not in emr(capsys, "benchmark", *common, "--limit", 4, "--policy", tmp_path).out
