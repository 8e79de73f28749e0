"""A chat through `OnlineMemory`."""

import io
import json
import re
import shlex
from pathlib import Path

import pytest
from commandline import emr
from hypothesis import given, settings
from hypothesis import strategies as st
from toys import Letters

from emr_agents import ChatMemory, OnlineMemory
from emr_gym import EmrGymError, load_task
from emr_gym.errors import TooLargeError

PAGE = (Path(__file__).parents[2] / "docs/assistants.md").read_text("utf-8")


def said(content, role="user", **more):
    return {"role": role, "content": content, **more}


def calling(*ids):
    calls = [{"id": id, "type": "function", "function": {"name": "find", "arguments": "{}"}} for id in ids]
    return said(None, "assistant", tool_calls=calls)


def words_in(messages):
    def texts(content):
        return [part.get("text", "") for part in content] if isinstance(content, list) else [content or ""]

    return sum(len(" ".join(texts(m["content"])).split()) + 2 * len(m.get("tool_calls", ())) for m in messages)


TEXT = st.lists(st.sampled_from(["I", " saw", " Ada\n", "\n\t if x:", " é", " 1999?", "  "]), max_size=8).map("".join)
CONTENT = TEXT | TEXT.map(lambda text: [{"type": "text", "text": text}, {"type": "image_url", "image_url": {}}])
TURNS = st.tuples(
    st.sampled_from(["user", "assistant"] * 3 + ["tools"] * 2 + ["system"]), st.lists(CONTENT, min_size=1, max_size=3)
)


def needed_with(exchanges, at):
    """The exchanges from one on. A call is held with its request, and so is a reply while the roles alternate."""
    roles = "".join("c" if each[0].get("tool_calls") else each[0]["role"][0] for each in exchanges)
    is_bound = re.fullmatch(r"(c*a)?(uc*a)*(uc*)?|c+", roles[: at + 1]) or re.match(r"[ac]*c", roles[at:])
    return [
        message for each in exchanges[max(roles.rfind("u", 0, at + 1), 0) if is_bound else at :] for message in each
    ]


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:A request and its latest tool call")
@pytest.mark.parametrize("policy", ["pretrained", "lifo", "uniform"])
@settings(max_examples=60)
@given(st.lists(TURNS, min_size=10, max_size=30), st.integers(12, 60), st.integers(0, 5))
def test_what_holds_of_any_chat(policy, turns, budget, keep_recent):
    memory = OnlineMemory(policy, 8, budget=budget, keep_recent=keep_recent, encoder=Letters())
    exchanges = []
    for turn, (role, contents) in enumerate(turns):
        ids = [f"{turn}-{number}" for number in range(len(contents))]
        results = [said(content, "tool", tool_call_id=id) for id, content in zip(ids, contents, strict=True)]
        exchange = [calling(*ids), *results[::-1]] if role == "tools" else [said(contents[0], role)]
        exchange = [message | {"turn": turn} for message in exchange]
        pinned = [each for each in exchanges if each[0]["role"] == "system"]
        if words_in(exchange) >= budget - sum(map(words_in, pinned)):
            continue
        exchanges.append(exchange)
        for message in exchange:
            memory.add(message)
            kept = memory.messages()
            assert words_in(kept) <= budget
            # Whole exchanges, in order and as written: so no result is an orphan.
            turns_kept = {message["turn"] for message in kept}
            assert kept == [message for each in exchanges for message in each if message["turn"] in turns_kept]
            assert all(each[0] in kept for each in pinned)
        room, wanted = budget - words_in([message for message in kept if message["role"] == "system"]), keep_recent
        spoken = [each for each in exchanges if each[0]["role"] != "system"]
        for at, each in reversed(list(enumerate(spoken))):
            if wanted <= 0 or words_in(needed_with(spoken, at)) > room:
                break
            assert each[0] in kept
            wanted -= len(each)


def test_a_long_chat_keeps_its_news_its_system_prompt_and_its_end():
    memory = OnlineMemory(budget=200)
    news = {150: "I moved to Lisbon last March for my job at Farfetch.", 500: "My sister Ines had twins yesterday."}
    chat = [said("Be brief.", "system")] + [said(news.get(at, "Hi! How are you today?")) for at in range(600)]
    chat.append(said("def f():\n    return 1\n", "assistant"))
    memory.add(chat)
    kept = memory.messages()
    assert (kept[0], kept[-4:]) == (chat[0], chat[-4:])
    assert memory.messages(query="Who had the twin?") == [chat[0], said(news[500]), *chat[-4:]]
    assert memory.messages(query="Lisbon or twins, in March", limit=1) == [chat[0], said(news[150]), *chat[-4:]]
    assert memory.answer("Where did the user move?").answer == "Lisbon"
    kept[0]["content"] = "changed"
    assert memory.messages()[0] == chat[0]


def test_the_budget_may_count_tokens():
    def kept(**cost):
        memory = OnlineMemory("fifo", 9, budget=9, keep_recent=0, **cost)
        memory.add([said("Hello, world!")] * 9)  # GPT-2 has four tokens for it.
        return len(memory.messages())

    assert (kept(), kept(cost="gpt2")) == (4, 2)


@pytest.mark.parametrize("policy", ["pretrained", "uniform"])
def test_a_memory_that_is_saved_after_every_message_is_the_same(policy):
    chat = [said("Be brief.", "system")]
    for at in range(12):
        chat += [
            said(f"I met Ada{at}" + " again" * (at % 5)),
            calling(f"c{at}"),
            said("found", "tool", tool_call_id=f"c{at}"),
        ]
    steady, saved = (OnlineMemory(policy, 9, budget=30, keep_recent=2, encoder="toys:Letters") for _ in range(2))
    for at, message in enumerate(chat):
        for memory in (steady, saved):
            memory.add(message)
            if at % 7 == 0:
                memory.new_page()
        saved.save(file := io.BytesIO())
        saved = OnlineMemory.load(io.BytesIO(file.getvalue()))
        assert (saved.messages(), saved.items) == (steady.messages(), steady.items)


def test_what_is_stored_does_not_grow_with_the_chat():
    memory, sizes = OnlineMemory("fifo", budget=100), []
    for _ in range(2):
        memory.add([said("one two three four five six seven eight")] * 1200)
        memory.save(file := io.BytesIO())
        sizes.append(len(file.getvalue()))
    assert sizes[0] == sizes[1]


def test_text_and_messages_keep_their_order():
    memory = OnlineMemory("fifo", budget=100)
    memory.add(said("First."))
    memory.feed("Second. Third.")
    memory.add(said("Fourth.", "assistant"))
    assert memory.messages() == [said("First."), said("Second."), said("Third."), said("Fourth.", "assistant")]


@pytest.mark.parametrize(
    ("before", "message", "complaint"),
    [
        ([], said("word " * 9), "costs 9, and the budget has 8"),
        ([calling("a")], said("word " * 7, "tool", tool_call_id="a"), "costs 9 with its tool call"),
        ([], [said("Fits."), said("word " * 9)], "costs 9"),
        ([], said("", "assistant", reasoning_content="word " * 9), "costs 9"),
        ([], said("", "assistant", function_call={"name": "f", "arguments": "word " * 8}), "costs 9"),
        ([], said([{"type": "tool_result", "content": "word " * 9}]), "costs 9"),
        ([], said("", "tool", tool_call_id="a"), "No tool call 'a' waits"),
        ([calling("a")], said("Hello?"), "'a' has no result yet"),
        ([], said("Hi", "robot"), "Unknown role"),
        ([], {"content": "Hi"}, "Unknown role"),
        ([], said(5), "must be text or a list of parts"),
        ([], said([5]), "must be text or a list of parts"),
        ([], said(b"Hi"), "a dict that JSON can hold"),
        ([], "Hi", "a dict that JSON can hold"),
    ],
)
def test_a_message_that_is_refused_changes_nothing(before, message, complaint):
    memory, files = OnlineMemory(budget=10), [io.BytesIO(), io.BytesIO()]
    memory.add([said("Be brief.", "system"), said("Hello."), *before])
    memory.save(files[0])
    with pytest.raises(TooLargeError if "costs" in complaint else EmrGymError, match=complaint):
        memory.add(message)
    memory.save(files[1])
    assert files[0].getvalue() == files[1].getvalue()


def test_text_is_refused_while_a_call_waits_and_the_chat_goes_on():
    memory, result = OnlineMemory(budget=100), said("found", "tool", tool_call_id="a")
    memory.add(calling("a"))
    with pytest.raises(EmrGymError, match="no result yet"):
        memory.feed("Note. ")
    memory.add(result)
    memory.add_turn("I have a cat", "Ada", "3 May")
    assert memory.messages() == [calling("a"), result, said("On 3 May, Ada said: I have a cat")]


@pytest.mark.parametrize("keep_recent", [0, 1])
def test_a_message_on_which_the_scorer_failed_can_be_added_again(keep_recent):
    class Flaky:
        down = False

        def score(self, items):
            if self.down:
                raise ConnectionError
            return items.positions

    memory = OnlineMemory(scorer := Flaky(), budget=100, keep_recent=keep_recent)
    memory.add(chat := [said("one"), said("two")])
    scorer.down = True
    with pytest.raises(ConnectionError):
        memory.add(said("three"))
    assert memory.messages() == chat
    scorer.down = False
    memory.add(said("three"))
    assert memory.items == [(0, "one"), (1, "two"), (2, "three")]


def test_a_saved_memory_keeps_its_solvers_arguments(tmp_path):
    OnlineMemory(budget=100, solver_args={"passages": 1}).save(tmp_path / "memory")
    assert OnlineMemory.load(tmp_path / "memory").load_solver().passages == 1


def test_the_request_stays_through_a_long_loop_of_calls_and_so_does_older_news():
    memory, request = OnlineMemory(budget=100), said("Read the reports.")
    memory.add([news := said("I moved to Lisbon last March."), said("Noted.", "assistant"), request])
    for at in range(30):
        memory.add([calling(f"c{at}"), result := said(f"Depot{at} sent 40 crates.", "tool", tool_call_id=f"c{at}")])
        assert (memory.messages()[0], memory.messages()[2], memory.messages()[-1]) == (news, request, result)


def test_a_turns_speaker_and_time_count_in_the_prompt():
    memory = OnlineMemory("fifo", 20, budget=20)
    for at in range(10):
        memory.add_turn(f"Cat {at}.", "Ada", "3 May")
    assert len(memory.items) == 10
    assert memory.messages() == [said(f"On 3 May, Ada said: Cat {at}.") for at in (8, 9)]


def test_a_chat_needs_a_budget():
    with pytest.raises(EmrGymError, match="give a budget"):
        OnlineMemory("fifo").add(said("Hi"))


def test_chat_logs_load_as_custom_data(tmp_path):
    parts = [{"type": "text", "text": "a\nb"}, {"type": "image_url"}]
    lines = [{"messages": [said(parts, name="Ada", keep=True), calling("a")]}, {"Messages": [said("Hi")]}]
    (tmp_path / "logs.jsonl").write_text("\r\n\r\n".join(map(json.dumps, lines)), "utf-8-sig")
    first, second = load_task("BudgetQA-Custom-v0", data_dir=tmp_path / "logs.jsonl").streams
    assert [(item, item.speaker) for item in first.items] == [("a\nb", "Ada"), ("find {}", "assistant")]
    assert (first.keep, second.items) == ([0], ["Hi"])
    with pytest.raises(EmrGymError, match=r"messages\[0\].role must be"):
        load_task("BudgetQA-Custom-v0", streams=[{"messages": [{"content": "Hi"}]}])


@pytest.mark.slow
def test_the_pages_command_teaches_the_scorer_what_a_user_labels(tmp_path, monkeypatch, capsys):
    def chat(seed):
        """What is wanted here is what the shipped scorer drops: questions to the other."""
        texts = [
            f"Last week I met Ada{at} in Rome." if (at + seed) % 5 else f"can you do your {at}?" for at in range(40)
        ]
        return [said(text, keep=text.endswith("?")) for text in texts]

    def wanted(policy):
        memory = ChatMemory(100, policy=policy, keep_recent=0)
        memory.add([*chat(99), said("so " * 99)])  # The last leaves room for no other message.
        return sum(note.text.endswith("?") for note in memory.notes)

    monkeypatch.chdir(tmp_path)
    lines = [{"messages": chat(seed)} for seed in range(5)] + [{"messages": [said("No label.")]}]
    Path("chats.jsonl").write_text("\n".join(map(json.dumps, lines)))
    command = shlex.split(re.search(r"^emr (train .*)", PAGE, re.MULTILINE)[1])
    assert emr(capsys, *command).status == 0
    assert (wanted("pretrained"), wanted("runs/mine")) == (0, 8)


@pytest.mark.slow
def test_ask_answers_from_deep_in_a_long_document_by_default(tmp_path, capsys):
    pages = sorted((Path(__file__).parents[2] / "emr_gym/tasks/triviaqa/sample/wikipedia").iterdir())
    texts = [page.read_text("utf-8") for page in pages]
    fact = "The spare key is kept under the blue flowerpot."
    (tmp_path / "notes").write_text("\n".join([*texts[:6], fact, *texts[6:]]), "utf-8")
    answer, item = emr(capsys, "ask", tmp_path / "notes", "Where is the spare key kept?").out.splitlines()
    assert "blue flowerpot" in answer
    assert item.endswith(f": {fact}")
    slots = "agents/emr_agents/policies/pretrained/triviaqa.safetensors"
    for released in (["--memory-size", 20], ["--policy", Path(__file__).parents[2] / slots]):
        assert "the 20 items kept" in emr(capsys, "ask", tmp_path / "notes", "Where?", *released).err
