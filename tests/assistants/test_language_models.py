"""Solvers and policies on an OpenAI-compatible server, which here is a stand-in."""

import itertools
import json
import pickle
import re
import subprocess
import threading
import time
from pathlib import Path
from unittest import mock

import pytest
from commandline import EMR, emr
from toys import NEEDLES, stream_of, task_of

from emr_agents import Rater, benchmark, format_report
from emr_gym import EmrGymError, load_solver

BENCHMARK = ["benchmark", "toys:needles", "--policy", "fifo", "--policy", "lifo", "--solver", "openai:reader"]


def look_up(prompt):
    return "aa" if "\naa\n" in prompt else "bb"


@pytest.mark.slow
def test_a_benchmark_that_meets_faults_and_kill_9_ends_the_same_and_asks_nothing_twice(
    server, tmp_path, monkeypatch, capsys
):
    numbers, hung = itertools.count(), []

    def troubled(prompt):
        if (number := next(numbers)) >= 24:
            hung.append(prompt)
        return None if number >= 24 else {1: 429, 2: 429, 5: 500, 6: 503, 9: None}.get(number, look_up(prompt))

    server.respond = troubled
    options = [*BENCHMARK, "--solver-arg", "parallel=1", "--solver-arg", "timeout=1", "--json", tmp_path / "out.json"]
    process = subprocess.Popen([*EMR, *options], stderr=subprocess.DEVNULL)
    while not hung:
        assert process.poll() is None
        time.sleep(0.01)
    process.kill()
    process.wait()
    assert len(server.answered) == 19

    server.respond = lambda prompt: look_up(prompt) if len(server.answered) < 30 else 429
    assert "the same command goes on" in emr(capsys, *BENCHMARK).err
    server.respond = look_up
    assert emr(capsys, *BENCHMARK, "--json", tmp_path / "out.json").status == 0
    assert len(server.answered) == len(set(server.answered))

    monkeypatch.setenv("EMR_GYM_CACHE", str(tmp_path / "other"))
    calm = benchmark("toys:needles", ["fifo", "lifo"], solver="openai:reader", progress=False)
    assert json.loads((tmp_path / "out.json").read_text())["results"] == calm["results"]
    assert [row["metrics"]["f1"] for row in calm["results"]] == [25, 25]


def test_requests_run_in_parallel_with_the_fields_that_were_asked_for(server):
    meeting = threading.Barrier(4, timeout=20)
    server.respond = lambda prompt: str(meeting.wait() + 1 and prompt[-1])
    arguments = {"parallel": 4, "max_retries": 0, "request": {"temperature": None, "seed": 7}}
    answers = load_solver("openai:org/m:7b", arguments=arguments).answer(list("abcd"), [[]] * 4)
    assert [answer.text for answer in answers] == list("abcd")
    assert server.requests[0] | {"messages": []} == {"model": "org/m:7b", "messages": [], "max_tokens": 64, "seed": 7}


def test_refused_empty_and_cut_off_replies_are_counted_in_a_rerun_too(server):
    replies = {
        "i0": {"message": {"content": None, "refusal": "I cannot."}},
        "i1": {"message": {"content": " "}},
        "i2": {"message": {"content": "i2"}, "finish_reason": "length"},
        "i3": "i3",
    }
    server.respond = lambda prompt: replies[prompt[-2:]]
    task = task_of(stream_of(4, *((item, None) for item in range(4))))
    for _ in range(2):
        with pytest.warns(UserWarning, match="Some replies of openai:m are"):
            report = benchmark(task, ["fifo"], solver="openai:m", progress=False)
        assert "fifo at 2, the solver's replies: 1 refused, 1 empty, 1 cut off." in format_report(report)
        assert (report["results"][0]["metrics"]["f1"], len(server.requests)) == (50, 8)


def test_the_key_goes_to_the_server_and_nowhere_else(server, tmp_path, capsys):
    server.respond = lambda prompt: 401
    refused = emr(capsys, *BENCHMARK)
    assert (refused.status, "No, Bearer ***" in refused.err) == (1, True)
    server.respond = look_up
    shown = [refused, emr(capsys, *BENCHMARK, "--json", tmp_path / "out.json")]
    for pair in ("api_key=sk-secret", f"base_url={server.url}?key=sk-secret", "base_url=http://me:sk-secret@127.0.0.1"):
        shown.append(emr(capsys, *BENCHMARK, "--solver-arg", pair))
        assert shown[-1].status == 1
    assert server.keys == {"Bearer sk-secret"}
    assert "sk-secret" not in str(shown)
    assert not any(b"sk-secret" in path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())


def test_with_no_key_and_no_server_it_says_so_at_once(monkeypatch):
    for name in ("OPENAI_API_KEY", "OPENAI_BASE_URL"):
        monkeypatch.delenv(name, raising=False)
    with pytest.raises(EmrGymError, match=r"needs a key in \$OPENAI_API_KEY"):
        load_solver("openai:m")


@pytest.mark.slow
def test_a_model_rates_items_in_batches_and_the_report_counts_what_it_took(server):
    def rate(prompt):
        items = re.findall(r"^(\d+): (..)$", prompt, re.MULTILINE)
        return "Here you are:\n" + "\n".join(f"**{n}**. {10 * (text == 'aa')}" for n, text in items if text != "bb")

    server.respond = rate
    with pytest.warns(UserWarning, match="leaves some items unrated"):
        report = benchmark(NEEDLES, [f"openai:m@{server.url}", Rater("m", batch=3)], progress=False)
    unrated = sum(prompt.count(": bb") for prompt in server.answered if "\n8: " in prompt)
    usage = {"calls": 64, "prompt tokens": 1920, "reply tokens": 128, "items unrated": unrated}
    assert [row["metrics"]["f1"] for row in report["results"]] == [100, 100]
    assert (report["results"][0]["usage"], report["results"][1]["usage"]["calls"]) == (usage, 192)
    assert "its language model: 64 calls, 1,920 prompt tokens" in format_report(report)


def test_under_a_budget_the_model_reads_what_was_retrieved(server):
    items = [{"text": "The cat is Miso.", "speaker": "Ada"}, "It rains."]
    streams = [{"items": items, "questions": [{"question": "Which cat?", "answers": ["Miso"]}]}]
    benchmark("BudgetQA-Custom-v0", ["fifo"], streams=streams, solver="openai:m", solver_args={"passages": 1})
    assert "\n\nAda said: The cat is Miso.\n\n" in server.answered[0]


def test_the_assistants_loop_of_the_docs(server, tmp_path, monkeypatch):
    page = (Path(__file__).parents[2] / "docs/assistants.md").read_text("utf-8")
    monkeypatch.chdir(tmp_path)
    exec(re.search(r"(?s)```python\n(.*?)```", page)[1], names := {})
    sent, reply = server.requests[-1]["messages"], {"role": "assistant", "content": "Hello."}
    assert sent[1:3] == [{"role": "user", "content": "I adopted a cat, Miso."}, reply]
    assert names["memory"].messages() == [*sent, reply]


def answer_of(**arguments):
    [answer] = load_solver("openai:m", arguments={"max_retries": 0} | arguments).answer(["Who?"], [["Ada."]])
    return answer.text, getattr(answer, "fault", None)


@pytest.mark.filterwarnings("ignore:Some replies")
@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("<think>\nBen? No.\n</think>\n\nAda", ("Ada", None)),
        ("Ben? No.</think>Ada", ("Ada", None)),
        ("<think>It may be Ben", ("", "empty")),
        (
            [{"type": "thinking", "thinking": [{"type": "text", "text": "Ben?"}]}, {"type": "text", "text": "Ada"}],
            ("Ada", None),
        ),
    ],
)
def test_a_models_thought_is_no_part_of_its_answer(server, content, expected):
    server.respond = lambda prompt: {"message": {"content": content}}
    assert [answer_of(), answer_of(), len(server.requests)] == [expected, expected, 1]


@pytest.mark.parametrize(
    "failure",
    [
        {"message": {"content": "Be"}, "finish_reason": "error"},
        {"message": {"content": "Be"}, "finish_reason": "abort"},
        (200, {"error": {"message": "The provider went away."}}),
    ],
)
def test_a_reply_that_failed_is_counted_and_asked_for_again(server, failure):
    server.respond = lambda prompt: failure
    with pytest.warns(UserWarning, match="failed on the server"):
        assert answer_of() == ("", "failed")
    server.respond = lambda prompt: "Ada"
    assert answer_of() == ("Ada", None)


@pytest.mark.filterwarnings("ignore:.* takes no")
def test_a_model_that_reasons_is_asked_without_our_fields_that_it_refuses(server):
    def strict(prompt):
        refused = [name for name in ("max_tokens", "temperature") if name in server.requests[-1]]
        if not refused:
            return "1: 7"
        return 400, {"error": {"code": "unsupported_parameter", "param": refused[0], "message": f"No {refused[0]}."}}

    server.respond = strict
    assert Rater("m").score(mock.Mock(text=["Ada."])).tolist() == [7]
    with pytest.raises(EmrGymError, match="temperature"):  # The user's own field is never dropped.
        answer_of(request={"max_completion_tokens": 900, "temperature": 0.5})
    assert "max_tokens" not in server.requests[-1]


def test_a_copy_asks_the_server_that_was_the_default_where_it_was_made(server, monkeypatch):
    monkeypatch.delenv("OPENAI_BASE_URL")
    sent = pickle.dumps(load_solver("openai:m"))
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    unsent = mock.patch("emr_gym.remote.chat_api._client", side_effect=InterruptedError)
    with unsent as client, pytest.raises(InterruptedError):
        pickle.loads(sent).answer(["Who?"], [[]])
    assert client.call_args.args[0] == "https://api.openai.com/v1"


def test_an_argument_that_would_do_nothing_is_refused(server):
    with pytest.raises(EmrGymError, match="Give only one"):
        load_solver(f"openai:m@{server.url}", arguments={"base_url": f"{server.url}/other"})
    with pytest.raises(EmrGymError, match="Leave messages, stream and n out"):
        load_solver("openai:m", arguments={"request": {"n": 5}})


def test_a_cache_that_cannot_be_written_loses_no_reply(server, tmp_path):
    (tmp_path / "cache").touch()
    with pytest.warns(UserWarning, match="Cannot write to the cache"):
        assert answer_of() == ("Hello.", None)
