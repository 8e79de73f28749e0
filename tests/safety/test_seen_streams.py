"""No default scores a policy on streams that it learned from, and a run goes on only with the data that it had."""

import json
import shutil
import sys
from dataclasses import replace
from functools import partial

import pytest
from stable_baselines3 import PPO
from toys import NEEDLES, needles

import emr_agents
from emr_agents.evaluation.seen import record_of
from emr_agents.policies.checkpoints import Checkpoint
from emr_agents.policies.files import BEST, LATEST
from emr_agents.sb3 import EMRPolicy, StreamingQAVecEnv
from emr_gym import ENVIRONMENTS, EmrGymError, load_task
from emr_gym.data.streams import LazyStreams
from emr_gym.tasks.locations import Request
from emr_gym.text.sentences import thread_of

pytestmark = pytest.mark.filterwarnings("ignore:No .* data was found", "ignore:The run has made")
SLOTS, BUDGET, TRIVIA = "StreamingQA-Custom-v0", "BudgetQA-Custom-v0", "StreamingQA-TriviaQA-v0"
QUICK = {"score": "evidence", "encoder": "hashed", "progress": False}
SMALL = {"algo": "reinforce", "steps": 32, "hyperparameters": {"width": 8, "envs": 4, "rollout": 4}}
train = partial(emr_agents.train, **SMALL, **QUICK)
benchmark = partial(emr_agents.benchmark, **QUICK)


def chat(number):
    turns = [
        f"On day {day} of trip {number} it rained from dawn to dusk, and all of us stayed in." for day in range(25)
    ]
    items = [{"speaker": "Ada", "time": "3 May", "text": text} for text in [f"My code is K{number}.", *turns]]
    return {"items": items, "questions": [{"question": "What is the code?", "answers": f"K{number}"}]}


def write(path, records):
    path.parent.mkdir(exist_ok=True)
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def streams_of(env, **arguments):
    streams = load_task(env, **arguments).streams
    return [streams[index] for index in range(len(streams))]


def ids_of(path, split):
    return {stream.id for stream in streams_of(SLOTS, data_dir=path, split=split)}


def notes(report):
    return report["results"][0]["notes"]


def forget_data(run, **resolved):
    """Makes a run one that kept no record of its data."""
    for path in (run / BEST, run / LATEST):
        checkpoint = Checkpoint.load(path)
        del checkpoint.training["data"], checkpoint.training["earlier_data"]
        checkpoint.training["arguments"].pop("split", None)
        checkpoint.training["resolved_arguments"] |= resolved
        checkpoint.save(path)


@pytest.mark.parametrize(
    "id", [id for id, entry in ENVIRONMENTS.items() if entry.is_for_training and entry.family not in ("drill", "world")]
)
def test_a_samples_parts_share_no_page_or_dialogue_and_make_up_the_whole(id):
    def passages(split):
        found = set()
        for stream in streams_of(id, split=split):
            for thread in set(map(thread_of, stream.items)):
                found.add(tuple(item for item in stream.items if thread_of(item) == thread))
        return found

    training, validation, held_out = map(passages, (None, "sample-val", "report"))
    assert training
    assert held_out
    assert not (training | validation) & held_out
    assert not training & validation or load_task(id, split="sample-val").split == "sample-train"
    assert training | validation | held_out == passages("sample")


def test_a_files_parts_are_disjoint_and_stay_as_it_grows(tmp_path):
    before = [set(), set(), set()]
    for count in (3, 8, 13, 40):
        path = write(tmp_path / "chats.jsonl", map(chat, range(count)))
        parts = [ids_of(path, split) for split in (None, "val", "report")]
        assert all(now and now >= had for now, had in zip(parts, before, strict=True))
        assert sum(map(len, parts)) == count == len(set.union(*parts) & ids_of(path, "all"))
        before = parts
    assert list(map(len, parts)) == [25, 5, 10]


@pytest.mark.parametrize("shared", ["text", "session", "thread"])
def test_streams_that_share_text_stay_in_one_part(shared, tmp_path):
    def record(number):
        if shared == "text":
            return chat(number // 2)
        own, common = chat(number), chat(100 + number // 2)
        items = [item | {shared: name} for name, each in {"a": own, "b": common}.items() for item in each["items"]]
        return own | {"items": items}

    path = write(tmp_path / "chats.jsonl", map(record, range(8)))
    assert [ids_of(path, split) for split in ("train", "val", "test")] == [{*"0167"}, {*"45"}, {*"23"}]


def test_a_streams_hash_holds_across_ids_and_budgets(tmp_path):
    path = write(tmp_path / "chats.jsonl", map(chat, range(3)))
    ways = [(SLOTS, {}), (SLOTS, {"item_words": 7}), (BUDGET, {"budget": 9}), (BUDGET, {"items": "sentences"})]
    assert len({record_of(load_task(id, data_dir=path, **options))["hashes"] for id, options in ways}) == 1
    for name in ("TriviaQA", "SQuAD", "LoCoMo"):
        slots, budget = (record_of(load_task(f"{kind}QA-{name}-v0")) for kind in ("Streaming", "Budget"))
        assert slots["hashes"] == budget["hashes"]


def test_a_record_reads_few_of_many_lazy_streams():
    task, read = needles(Request()), []
    record_of(task.with_streams(LazyStreams(10**6, lambda index: read.append(index) or task.streams[index % 64])))
    assert 0 < len(read) <= 256


def test_a_run_on_the_sample_is_chosen_and_scored_on_other_parts(tmp_path):
    assert train(TRIVIA, tmp_path / "part")["validation_split"] == "sample-val"
    report = benchmark(TRIVIA, [tmp_path / "part"])
    assert (report["data"]["split"], notes(report)) == ("sample-test", [])
    train(TRIVIA, tmp_path / "whole", split="sample")
    train(TRIVIA, tmp_path / "tuned", init=tmp_path / "whole")
    for run in ("whole", "tuned"):
        with pytest.raises(EmrGymError, match=r"was trained or chosen on.*--split sample"):
            benchmark(TRIVIA, [tmp_path / run], shuffle="paragraphs")
    assert "was trained or chosen on" in notes(benchmark(TRIVIA, [tmp_path / "part"], split="sample"))[0]


def test_seen_streams_are_known_in_another_file_and_under_other_options(tmp_path):
    one = write(tmp_path / "chats.jsonl", map(chat, range(8)))
    train(SLOTS, tmp_path / "run", data_dir=one)
    assert notes(benchmark(SLOTS, [tmp_path / "run"], data_dir=one)) == []
    assert notes(benchmark(SLOTS, [tmp_path / "run"], data_dir=one, split="val"))
    for seen in (0, 2):  # One that it was trained on, and the one that it was chosen on.
        folder = write(tmp_path / "other/test.jsonl", map(chat, [20, 21, seen])).parent
        for split in ("report", "test"):
            with pytest.raises(EmrGymError, match="was trained or chosen on"):
                benchmark(SLOTS, [tmp_path / "run"], data_dir=folder, item_words=9, split=split)


@pytest.mark.parametrize("kind", ["task", "lazy task", "streams", "one stream"])
def test_data_that_cannot_be_split_trains_and_is_scored_only_when_asked(kind, tmp_path):
    def data(first):
        records = [chat(first + number) for number in range(3)]
        task = load_task(SLOTS, streams=records)
        return {
            "task": (replace(task, split="train"), {}),
            "lazy task": (task.with_streams(LazyStreams(3, task.streams.__getitem__)), {}),
            "streams": (SLOTS, {"streams": records}),
            "one stream": (SLOTS, {"data_dir": write(tmp_path / f"{first}.jsonl", records[:1])}),
        }[kind]

    (env, arguments), (other, others) = data(0), data(10)
    train(env, run := tmp_path / "run", **arguments)
    with pytest.raises(EmrGymError, match=r"--split (all|train)"):
        benchmark(env, ["fifo", run], limit=1, **arguments)
    assert notes(benchmark(env, [run], split="all", **arguments))
    assert notes(benchmark(env, ["fifo"], **arguments)) == notes(benchmark(other, [run], **others)) == []


def test_a_policy_with_no_record_is_taken_to_have_seen_what_cannot_be_split(tmp_path):
    one = write(tmp_path / "chats.jsonl", map(chat, range(4)))
    train(SLOTS, tmp_path / "run", data_dir=one, split="all")
    forget_data(tmp_path / "run")
    with pytest.raises(EmrGymError, match="may have been trained on"):
        benchmark(SLOTS, [tmp_path / "run"], data_dir=one)
    assert notes(benchmark(SLOTS, [tmp_path / "run"])) == []
    envs = StreamingQAVecEnv(SLOTS, 2, score="evidence", encoder="hashed")
    PPO(EMRPolicy, envs, n_steps=32).save(tmp_path / "model.zip")
    with pytest.raises(EmrGymError, match="may have been trained on"):
        benchmark(SLOTS, [tmp_path / "model.zip"], streams=[chat(0)])
    assert "no record" in notes(benchmark(SLOTS, [tmp_path / "model.zip"], data_dir=one))[0]


@pytest.mark.parametrize("family", ["text", "dialogue", "chat"])
def test_a_shipped_policy_is_scored_on_anything_of_the_users(family):
    items = "sentences" if family == "chat" else "turns"
    arguments = {"streams": [chat(0)], "family": family, "items": items, "budget": 40, "score": "evidence"}
    assert notes(emr_agents.benchmark(BUDGET, ["pretrained"], progress=False, **arguments)) == []


def test_a_run_goes_on_in_a_moved_folder_but_not_on_other_data(tmp_path):
    records = list(map(chat, range(4)))
    first = write(tmp_path / "first/train.jsonl", records).parent
    train(SLOTS, run := tmp_path / "run", data_dir=first)
    moved = shutil.move(first, tmp_path / "moved")
    assert train(SLOTS, run, data_dir=moved, resume=True, steps=64)["steps"] == 64
    saved = (run / LATEST).read_bytes()
    other_question = chat(3) | {"questions": [{"question": "What did it do?", "answers": "rained"}]}
    for changed in (chat(9), other_question):
        write(moved / "train.jsonl", [*records[:3], changed])
        with pytest.raises(EmrGymError, match="trained on other data"):
            train(SLOTS, run, data_dir=moved, resume=True, steps=96)
    assert (run / LATEST).read_bytes() == saved


def test_a_run_with_no_record_goes_on_with_its_source_its_streams_and_its_size(tmp_path):
    one = write(tmp_path / "chats.jsonl", map(chat, range(4)))
    train(BUDGET, run := tmp_path / "run", data_dir=one, split="all", budget=40)
    forget_data(run, memory_size=3)
    folder = write(tmp_path / "other/train.jsonl", map(chat, range(4))).parent
    with pytest.raises(EmrGymError, match="its source was 'custom', and is now 'files'"):
        train(BUDGET, run, data_dir=folder, resume=True, steps=64)
    record = train(BUDGET, run, resume=True, steps=64)
    assert (record["data"][0]["streams"], record["resolved_arguments"]["memory_size"]) == (4, 3)


def test_a_sweep_on_the_sample_is_not_done_once_the_real_data_is_there(tmp_path, monkeypatch):
    sweep = partial(emr_agents.sweep, SLOTS, tmp_path / "runs", **SMALL, **QUICK)
    sweep({"seed": [0]})
    monkeypatch.setenv("EMR_GYM_DATA", str(tmp_path))
    write(tmp_path / "custom/train.jsonl", map(chat, range(4)))
    for seed in (0, 1):  # Nor may it gain a run on the real data.
        with pytest.raises(EmrGymError, match="its source was 'sample', and is now 'files'"):
            sweep({"seed": [seed]})


CODE = """
import torch
from emr_agents import Reinforce

class Network(torch.nn.Linear):
    def __init__(self, width, layers):
        super().__init__(width, width)

    def forward(self, items):
        return super().forward(items) * {network}

class Trainer(Reinforce):
    def learn(self, *arguments, **options):
        return {algo} and super().learn(*arguments, **options)
"""


@pytest.mark.parametrize("edited", ["network", "algo"])
def test_a_sweep_is_not_done_after_its_code_was_edited(edited, tmp_path, monkeypatch):
    def sweep(**constants):
        sys.modules.pop("edited", None)
        (tmp_path / "edited.py").write_text(CODE.format(**{"network": "1", "algo": "1"} | constants))
        own = {"algo": "edited:Trainer", "network": "edited:Network", "progress": False}
        return emr_agents.sweep(NEEDLES, tmp_path / "runs", {"seed": [0]}, **SMALL | own)

    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(ZeroDivisionError):
        sweep(algo="1 / 0", network="1.0")
    assert sweep() == sweep()  # A run that failed before it learned anything begins again.
    with pytest.raises(EmrGymError, match="has been edited since"):
        sweep(**{edited: "20"})


def test_a_run_that_began_from_the_chat_scorer_is_not_suspected_of_having_seen_your_file(tmp_path):
    path = write(tmp_path / "chats.jsonl", map(chat, range(8)))
    game = {"data_dir": path, "items": "sentences", "budget": 40, "score": "evidence", "progress": False}
    emr_agents.train(BUDGET, tmp_path / "run", algo="imitation", init="pretrained", steps=100, **game)
    [row] = emr_agents.benchmark(BUDGET, [tmp_path / "run"], **game)["results"]
    assert (row["notes"], row["labels"]) == ([], "trained on labelled facts, then trained on hindsight labels")
