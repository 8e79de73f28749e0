import json
import re
import shlex
import unicodedata
from functools import partial
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from commandline import emr
from toys import Lookup

import emr_agents
from emr_agents import benchmark
from emr_gym import EmrGymError, load_task
from emr_gym.solvers.retriever import Retriever
from emr_gym.text.sentences import details_of

CUSTOM, BUDGET = "StreamingQA-Custom-v0", "BudgetQA-Custom-v0"
ASK = {"question": "i1", "answers": ["i1"]}
RECORD = {"id": "a", "items": ["i0", "i1", "i2"], "questions": [ASK]}
TOYS = {"encoder": "toys:Letters", "solver": "toys:Lookup"}


def stream(record, **options):
    return load_task(CUSTOM, streams=[record], **options).streams[0]


def write(path, *records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def test_turns_keep_their_speaker_and_time_and_positions_follow_a_split_turn():
    items = [
        {"text": "one two three four five", "speaker": "Ada", "time": "noon", "session": 1},
        {"text": "six", "speaker": "Ben ", "session": " 1"},
        {"text": "seven", "session": 2},
    ]
    questions = [ASK | {"evidence": [0], "after": 2}, ASK | {"evidence": [1, 2], "category": "pairs"}]
    read = stream({"items": items, "questions": questions}, item_words=5)
    assert read.items == ["[noon] Ada: one two three", "[noon] Ada: four five", "Ben: six", "seven"]
    assert read.page_starts == [0, 3]
    assert [(q.proofs, q.after, q.category) for q in read.questions] == [([{0, 1}], 3, None), ([{2, 3}], 4, "pairs")]


def test_a_speakers_name_is_no_evidence_and_a_question_without_any_is_warned_of():
    items = [{"speaker": "Ada", "text": text} for text in ("I adopted Miso.", "Call me Ada.", "Bye.")]
    asked = [{"question": "Who?", "answers": "Ada", "after": after} for after in (1, 3)]
    with pytest.warns(UserWarning, match="1 of 2 questions, such as '0/0'"):
        assert [question.proofs for question in stream({"items": items, "questions": asked}).questions] == [[], [{1}]]


@pytest.mark.filterwarnings("ignore:The answer is not in the text")
def test_a_split_with_no_evidence_at_all_gets_no_score_by_it():
    with pytest.raises(EmrGymError, match="any policy's evidence would be 0"):
        benchmark(CUSTOM, streams=[RECORD | {"questions": [ASK | {"answers": "yes"}]}], score="evidence")


def test_a_missing_split_lists_the_files_that_are_there(tmp_path):
    write(tmp_path / "chats.jsonl", RECORD)
    with pytest.raises(EmrGymError, match=r"holds no test\.jsonl.* one of chats\.jsonl"):
        load_task(CUSTOM, data_dir=tmp_path, split="report")


def test_text_in_any_script_and_without_spaces_makes_bounded_items():
    read = stream({"text": "記憶" * 1250, "questions": [ASK | {"evidence": 0}]})
    assert [len(item.replace(" ", "")) for item in read.items] == [1000, 1000, 500]
    env = gym.make(
        CUSTOM,
        streams=[{"text": "Память это Москва", "questions": {"question": "?", "answers": "москва"}}],
        score="evidence",
    )
    env.reset()
    assert env.step(0)[1] == 1


@pytest.mark.parametrize(("given", "read"), [("Ada", ["Ada"]), (1871, ["1871"]), ([2.5, "x"], ["2.5", "x"])])
def test_a_single_answer_may_be_a_string_or_a_number(given, read):
    assert stream(RECORD | {"questions": [ASK | {"answers": given, "evidence": 0}]}).questions[0].answers == read


def test_a_file_as_people_save_it_reads_as_a_clean_one(tmp_path):
    line = json.dumps({"ID": "a", "Items": RECORD["items"], "Questions": [ASK], "note": "mine"})
    (tmp_path / "Test.JSONL").write_bytes(b"\xef\xbb\xbf\r\n" + line.encode() + b"\r\n  \r\n")
    assert load_task(CUSTOM, data_dir=tmp_path, split="report").streams == [stream(RECORD)]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"text": "both"}, "the stream needs either text or items"),
        ({"items": "i0"}, "items must be a list"),
        ({"items": [{"speaker": "Ada"}]}, r"items\[0\]\.text must be text or a number, and is missing"),
        ({"items": [{"role": "user", "content": "Hi"}]}, r"items\[0\]\.text is missing, but there is 'content'"),
        ({"items": ["\ud83d"]}, r"items\[0\] holds half of a surrogate pair"),
        ({"items": [{"text": "x", "speaker": "very " * 20}]}, r"items\[0\] has a speaker and time that fill"),
        ({"questions": None}, "questions must be a list"),
        (
            {"questions": [{"question": "?", "answer": "x"}]},
            r"questions\[0\]\.answers is missing, but there is 'answer'",
        ),
        ({"questions": [ASK | {"answers": []}]}, r"questions\[0\]\.answers must be one answer or more"),
        ({"questions": [ASK | {"answers": [" "]}]}, r"questions\[0\]\.answers\[0\] must be text that is not blank"),
        ({"questions": [ASK | {"after": 4}]}, r"questions\[0\]\.after must be a whole number from 0 to 3"),
        ({"questions": [ASK | {"after": 2, "evidence": [2]}]}, r"questions\[0\]\.evidence\[0\] must be .* from 0 to 1"),
        ({"items": [{"text": "x", "role": "boss"}]}, r"items\[0\]\.role must be one of user, agent, tool"),
        ({"items": [{"text": "x", "threads": "T1"}]}, r"items\[0\]\.thread is missing, but there is 'threads'"),
        ({"questions": [ASK | {"thread": "T1"}]}, r"questions\[0\]\.thread is 'T1', which no item has"),
        ({"id": "first"}, "id 'first' is that of an earlier stream"),
    ],
)
def test_a_malformed_line_is_named_by_file_line_and_field(change, message, tmp_path):
    path = write(tmp_path / "mine.jsonl", RECORD | {"id": "first"}, RECORD | change)
    with pytest.raises(EmrGymError, match=rf"mine\.jsonl, line 2: {message}"):
        load_task(CUSTOM, data_dir=path)


@pytest.mark.parametrize(
    ("content", "message"),
    [(b'{"id": 1', "line 1 is not JSON"), (b"[]", "must be an object"), (b"\n", "is empty"), (b'"\xe9"', "not UTF-8")],
)
def test_a_file_that_is_not_json_lines_says_so(content, message, tmp_path):
    (tmp_path / "train.jsonl").write_bytes(content)
    with pytest.raises(EmrGymError, match=message):
        load_task(CUSTOM, data_dir=tmp_path)


def test_val_is_part_of_the_training_file_unless_it_has_its_own(tmp_path):
    def ids(split):
        return {each.id for each in load_task(CUSTOM, data_dir=tmp_path, split=split).streams}

    write(tmp_path / "train.jsonl", *(RECORD | {"id": number} for number in range(9)))
    assert (len(ids("train")), len(ids("val")), len(ids("train") | ids("val"))) == (7, 2, 9)
    write(tmp_path / "val.jsonl", RECORD)
    assert (len(ids("train")), ids("val")) == (9, {"a"})


def test_the_users_metric_is_the_reward_and_streams_stay_out_of_the_report():
    options = {"streams": [RECORD], "memory_sizes": [2], "progress": False} | TOYS
    report = benchmark(CUSTOM, ["fifo"], metric=lambda answer, _: len(answer) / 8, **options)
    assert (report["metric"], report["results"][0]["metrics"]["custom"]) == ("custom", 25)
    assert "i2" not in json.dumps(report)
    with pytest.raises(EmrGymError, match="from 0 to 1"):
        benchmark(CUSTOM, ["fifo"], metric=lambda *_: 100, **options)


def test_one_file_can_be_trained_on_and_benchmarked_by_category(tmp_path, capsys):
    questions = [{"question": item, "answers": item, "category": name} for item, name in [("i0", "old"), ("i2", "new")]]
    flags = [CUSTOM, "--data-dir", write(tmp_path / "mine.jsonl", RECORD | {"questions": questions}), "--memory-size=1"]
    trained = emr(capsys, "train", *flags, "--algo", "reinforce", "--steps", 500, "--out", tmp_path / "run")
    assert "on the split 'all', which it was trained on" in trained.out
    flags += ["--score", "evidence", "--policy", "fifo", "--policy", tmp_path / "run", "--json", tmp_path / "out.json"]
    assert "give --split all" in emr(capsys, "benchmark", *flags).err
    printed = emr(capsys, "benchmark", *flags, "--memory-size", 2, "--split", "all").out
    assert all(part in printed for part in ("old (1)", "1 stream\n", "trained at N = 1", "was trained or chosen on"))
    categories = json.loads((tmp_path / "out.json").read_text())["results"][0]["categories"]
    assert {name: part["metrics"]["evidence"] for name, part in categories.items()} == {"new": 100, "old": 0}


@pytest.mark.parametrize("id", [CUSTOM, BUDGET])
def test_roles_and_threads_come_from_items_speakers_and_messages(id):
    def read(**record):
        [found] = load_task(id, streams=[record | {"questions": [ASK | {"thread": 7}]}]).streams
        return [details_of(item)[2:] for item in found.items], found.questions[0].thread

    expected = [("user", "7"), ("agent", "7"), ("tool", "T2")], "7"
    threads = [{"thread": thread} for thread in (7, " 7", "T2")]
    for key, names in [("role", ["User", "agent", "tool"]), ("speaker", ["user", "Assistant", "tool"])]:
        assert (
            read(items=[each | {"text": "i1", key: name} for each, name in zip(threads, names, strict=True)])
            == expected
        )
    roles = "user", "assistant", "tool"
    assert (
        read(messages=[each | {"content": "i1", "role": role} for each, role in zip(threads, roles, strict=True)])
        == expected
    )
    assert read(items=[{"text": "i1", "speaker": "Maya's agent", "thread": 7}])[0] == [("", "7")]


def test_the_reader_gets_only_the_thread_of_a_question(tmp_path):
    items = [{"text": "i1", "thread": "T1"}, {"text": "i2", "thread": "T2"}]
    record = {"items": items, "questions": [ASK | {"thread": thread, "evidence": 0} for thread in ("T1", "T2")]}
    options = {"streams": [record], "family": "dialogue", "questions_path": tmp_path / "answers", "progress": False}
    benchmark(BUDGET, ["fifo"], encoder="hashed", solver=Retriever(Lookup(), ranker="speaker"), **options)
    assert [json.loads(line)["answer"] for line in (tmp_path / "answers").read_text().splitlines()] == ["i1", ""]


@pytest.mark.parametrize("policy", ["settled", "pretrained"])
def test_the_bookings_in_a_file_of_ones_own_score_as_on_their_id(policy, tmp_path):
    task = load_task("BudgetQA-SGD-v0", split="sample")
    booked = task.streams[0]
    items = [
        {"text": item, "speaker": item.speaker, "role": item.role, "thread": item.thread, "session": item.thread}
        for item in booked.items
    ]
    asked = [question for question in booked.questions if len(question.proofs) == 1]  # A file can name one proof.
    questions = [
        {"question": each.text, "answers": each.answers, "evidence": sorted(each.proofs[0]), "thread": each.thread}
        for each in asked
    ]
    path = write(tmp_path / "bookings.jsonl", {"items": items, "questions": questions})

    def outcome(env, **arguments):
        benchmark(env, [policy], score="evidence", questions_path=tmp_path / env, progress=False, **arguments)
        results = map(json.loads, (tmp_path / env).read_text().splitlines())
        texts = {each.text for each in asked}
        return sorted(
            (each["question"], each["kept"], each["metrics"]["evidence"])
            for each in results
            if each["question"] in texts
        )

    own = outcome(BUDGET, data_dir=path, family="dialogue", budget=task.budget, memory_size=25)  # The id has 25 slots.
    assert own == outcome("BudgetQA-SGD-v0", split="sample")
    assert len(own) > 10
    assert sum(evidence for *_, evidence in own) / len(own) > 50


def test_the_docs_tickets_go_from_a_file_to_a_trained_and_benchmarked_policy(tmp_path, monkeypatch, capsys):
    section = (Path(__file__).parents[2] / "docs/own-data.md").read_text("utf-8").partition("own dialogues\n")[2]
    tickets, commands, program = re.findall(r"(?s)```\w+\n(.*?)```", section)[:3]
    monkeypatch.chdir(tmp_path)
    Path("tickets.jsonl").write_text(tickets)
    trained, scored = (emr(capsys, *shlex.split(command)[1:]) for command in commands.splitlines())
    assert (trained.status, scored.status) == (0, 0), (trained.err, scored.err)
    assert "on the split 'val'" in trained.out
    scores = dict(re.findall(r"(?m)^(\S+)(?: †)? +\d+ .*?(\d+\.\d) \[", scored.out))
    assert list(scores) == ["fifo", "unshared", "pretrained", "runs/tickets"], scored.out
    assert float(scores["runs/tickets"]) > float(scores["fifo"])
    parts = [load_task(BUDGET, data_dir="tickets.jsonl", split=split) for split in ("train", "val", "report")]
    assert [[each.id for each in part.streams] for part in parts] == [["mon"], ["wed"], ["tue"]]
    exec(program, {})
    assert "9 Elm Road" in capsys.readouterr().out


def test_streams_that_all_fit_in_the_memory_teach_nothing_and_a_benchmark_says_so(tmp_path):
    streams = [{"text": "The code is K7. It rained all day.", "questions": [{"question": "Code?", "answers": "K7"}]}]
    game = {"streams": streams, "score": "evidence", "encoder": "hashed", "progress": False}
    with pytest.raises(EmrGymError, match=r"nothing to learn.*takes 8 of 2,000\. Give a smaller --budget, such as 2\."):
        emr_agents.train(BUDGET, tmp_path, **game)
    with pytest.raises(EmrGymError, match=r"takes 1 of 20\. Give a smaller --memory-size"):
        emr_agents.train("StreamingQA-Custom-v0", tmp_path, **game)
    with pytest.warns(UserWarning, match="Validation cannot choose"):  # Imitation draws budgets of its own.
        assert emr_agents.train(BUDGET, tmp_path, algo="imitation", steps=8, **game)["steps"] >= 8
    roomy, tight = emr_agents.benchmark(BUDGET, ["fifo"], budgets=[8, 7], **game)["results"]
    assert ("nothing is evicted" in roomy["notes"][0], tight["notes"]) == (True, [])


@pytest.mark.parametrize(
    "saved", [partial(unicodedata.normalize, "NFD"), lambda text: text.replace(" ", "\xa0")], ids=["NFD", "no-break"]
)
def test_threads_and_text_that_look_the_same_play_the_same(saved):
    def played(written):
        said = ["Hi, Zoë here.", written("Send it to Café Müller, please."), "Café Müller it is."]
        threads = ["Zoë B", written("Zoë B"), "Zoë B"]
        items = [{"text": text, "thread": thread, "role": "user"} for text, thread in zip(said, threads, strict=True)]
        asked = {"question": "Where?", "answers": "Café Müller", "thread": written("Zoë B")}
        arguments = {"family": "dialogue", "score": "evidence", "observation": "words", "budget": 12}
        env = gym.make(BUDGET, streams=[{"items": items, "questions": [asked]}], **arguments)
        [question] = env.unwrapped.setup.task.streams[0].questions
        return question.thread, question.proofs, env.reset(seed=0)[0]

    np.testing.assert_equal(played(saved), played(str))
