import copy
import io
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import gymnasium as gym
import pytest
from commandline import EMR, emr, run
from hypothesis import given
from hypothesis import strategies as st
from toys import keep_a

from emr_agents import OnlineMemory, make_policy
from emr_agents.networks import Architecture, EMRNetwork
from emr_agents.policies.network import NetworkPolicy
from emr_gym import EmrGymError, Question, Stream, StreamingQAEnv, Task, load_task
from emr_gym.features.sets import FeatureSet
from emr_gym.tasks.triviaqa import SAMPLE
from emr_gym.text.words import into_items, split_words

PAGES = [(SAMPLE / "wikipedia" / name).read_text("utf-8") for name in ("Moon.txt", "Chess.txt")]
INDEPENDENT = NetworkPolicy(EMRNetwork(Architecture(64, 12, network="independent", feature_set="surface-v1")))
POLICIES = ["pretrained", "uniform", "reservoir", "novelty", keep_a, INDEPENDENT]
FACT = "The lighthouse was designed by Élodie Marchand in 1871."


def kept_by_environment(policy, pages, size):
    parts = [into_items(split_words(page), 20) for page in pages]
    stream = Stream("s", [item for part in parts for item in part], [Question("q", "?", ["x"])], [0, len(parts[0])])
    env = StreamingQAEnv(Task([stream]), memory_size=size, score="evidence")
    agent, state, done = make_policy(policy, env, seed=0), None, False
    observation, _ = env.reset()
    while not done:
        action, state = agent.predict(observation, state, deterministic=True)
        observation, _, done, _, _ = env.step(action)
    return [(position, stream.items[position]) for position in env.transcript()[0].kept]


@pytest.mark.parametrize("policy", POLICIES)
def test_it_keeps_what_the_environment_keeps_even_across_a_save(policy, tmp_path):
    memory = OnlineMemory(policy, 7)
    memory.feed(PAGES[0])
    memory.new_page()
    memory.feed(PAGES[1][:2003])
    memory.save(tmp_path / "memory")
    memory = OnlineMemory.load(tmp_path / "memory", **({} if isinstance(policy, str) else {"policy": policy}))
    memory.feed(PAGES[1][2003:])
    memory.flush()
    assert memory.items == kept_by_environment(policy, PAGES, 7)


@given(st.lists(st.sampled_from(["a", "bc", " ", "\n", "", "d" * 49, "e" * 51, "f g"]), max_size=60))
def test_where_the_pieces_are_cut_makes_no_difference(pieces):
    memory = OnlineMemory("fifo", 4, encoder="toys:Letters", item_words=3)
    memory.feed(pieces)
    memory.flush()
    assert memory.items == list(enumerate(into_items(split_words("".join(pieces)), 3)))[-4:]


@pytest.mark.slow
def test_its_size_stays_flat_on_a_stream_of_ever_new_words():
    memory, sizes = OnlineMemory("fifo", encoder="toys:Letters"), []
    tracemalloc.start()
    for part in range(4):
        memory.feed(" ".join(f"W{part}x{number}" for number in range(70_000)) + " ")
        sizes.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert sizes[3] < 1.1 * sizes[1]


@pytest.mark.slow
def test_the_supporting_item_is_the_one_that_was_read_and_not_the_first_with_the_words():
    memory = OnlineMemory("fifo")
    for turn in ("Marchand sold fish.", "Marchand designed the lighthouse."):
        memory.feed(turn)
        memory.flush()
    assert memory.answer("Who designed the lighthouse?") == ("Marchand", (1, "Marchand designed the lighthouse."))


def reloaded(memory, **arguments):
    memory.save(file := io.BytesIO())
    return OnlineMemory.load(io.BytesIO(file.getvalue()), **arguments)


class FirstSlot:
    def predict(self, observation, **_):
        return [0], None


@pytest.mark.parametrize("policy", ["pretrained", "novelty", "uniform", FirstSlot()])
def test_only_the_budget_binds_unless_a_size_is_given(policy):
    lines, given = [f"Disk{at} ok.\n" for at in range(130)], {"policy": policy, "encoder": "toys:Letters"}
    steady, resumed, sized = (OnlineMemory(budget=200, memory_size=size, **given) for size in (None, None, 25))
    for memory in (steady, sized):
        memory.feed(lines)
        memory.flush()
    resumed.feed("".join(lines[:70]))
    resumed = reloaded(resumed, **given)
    resumed.feed("".join(lines[70:]))
    resumed.flush()
    assert (len(steady.items), len(reloaded(sized, **given).items)) == (100, 25)
    assert resumed.items == steady.items


def test_a_scorer_keeps_any_number_of_items_that_cost_nothing():
    memory = OnlineMemory("fifo", budget=3, cost=lambda text: 0)
    memory.add_items(["a"] * 50)
    assert len(memory.items) == 50


def test_a_model_that_is_tied_to_a_size_gets_it():
    model = FirstSlot()
    model.observation_space = gym.make(
        "BudgetQA-FairytaleQA-v0", split="sample", budget=40, score="evidence", encoder="toys:Letters"
    ).observation_space
    memory = OnlineMemory(model, budget=40, encoder="toys:Letters")
    memory.add_items(list("abcdefgh"))
    assert [item.text for item in memory.items] == list("defgh")


def test_the_family_dialogue_keeps_what_its_environment_keeps_and_answers_by_thread():
    arguments = {"split": "sample", "interleave": True}
    env = gym.make("BudgetQA-SGD-v0", budget=60, memory_size=20, score="evidence", observation="words", **arguments)
    agent, state, ended = make_policy("pretrained", env), None, False
    observation, _ = env.reset(options={"index": 0})
    while not ended:
        action, state = agent.predict(observation, state, deterministic=True)
        observation, _, ended, _, _ = env.step(action)
    memory = OnlineMemory("pretrained", budget=60, family="dialogue")
    for at, turn in enumerate(load_task("BudgetQA-SGD-v0", **arguments).streams[0].items):
        memory.add_turn(turn, turn.speaker, turn.time, turn.role, turn.thread)
        memory = reloaded(memory) if at == 30 else memory
    assert [item.position for item in memory.items] == env.unwrapped.transcript()[0].kept
    assert {item.text.role for item in memory.items} <= {"user", "agent"}
    assert memory.load_solver().ranker.name == "speaker"


def test_a_users_features_are_shown_and_an_edit_to_them_is_refused_at_load():
    class Alarms:
        def score(self, items):
            return items.feature("alarms")

    mine = FeatureSet("mine", ["alarms"], lambda item: {"alarms": item.count("!")})
    edited = FeatureSet("mine", ["alarms"], lambda item: {"alarms": item.count("?")})
    memory = OnlineMemory(Alarms(), budget=1, features=mine)
    memory.add_items(["calm", "fire!", "what?"])
    assert reloaded(memory, policy=Alarms(), features=mine).items == [(1, "fire!")]
    with pytest.raises(EmrGymError, match="as its features"):
        reloaded(memory, policy=Alarms())
    with pytest.raises(EmrGymError, match="mine has been edited"):
        reloaded(memory, policy=Alarms(), features=edited)
    with pytest.raises(EmrGymError, match="holds the features position-v1"):
        reloaded(OnlineMemory("fifo", budget=1, features="none"), features="prose-v1")


def test_a_saved_memory_keeps_its_retrievers_arguments():
    assert reloaded(OnlineMemory(budget=100, solver_args={"passages": 1})).load_solver().passages == 1


def test_threads_may_share_one():
    memory = OnlineMemory(budget=5000)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(memory.add_turn, map(str, range(300))))
    assert sorted(int(item.text) for item in copy.deepcopy(memory).items) == list(range(300))


def test_what_cannot_be_restored_or_seen_is_refused(tmp_path):
    OnlineMemory(keep_a).save(tmp_path / "memory")
    with pytest.raises(EmrGymError, match="Python object as its policy"):
        OnlineMemory.load(tmp_path / "memory")
    with pytest.raises(EmrGymError, match="holds 20 slots"):
        OnlineMemory.load(tmp_path / "memory", policy="fifo", memory_size=3)
    with pytest.raises(EmrGymError, match="has moved, pass it again"):
        OnlineMemory.load(tmp_path / "memory", policy=tmp_path / "gone")
    with pytest.raises(EmrGymError, match="takes text, not dict"):
        OnlineMemory("fifo").feed({"speaker": "Ada", "text": "Hello."})
    with pytest.raises(EmrGymError, match="give a budget"):
        OnlineMemory("fifo").add_turn("Hello.")
    with pytest.raises(EmrGymError, match="Unknown role"):
        OnlineMemory("fifo", budget=9).add_turn("Hello.", role="robot")
    with pytest.raises(EmrGymError, match="no hindsight"):
        OnlineMemory("hindsight", 1).feed(PAGES[0])


@pytest.mark.slow
def test_ask_reads_standard_input_and_prints_the_answer_and_then_its_item():
    text = f"\ufeff{FACT}\x1b[2J\r\n{PAGES[0]}"
    status, out, err = run(
        *EMR, "ask", "-", "Who designed the lighthouse?", "--memory-size", 20, input=text, encoding="utf-8"
    )
    assert status == 0, err
    answer, item = out.splitlines()
    assert answer == "Élodie Marchand"
    assert item.startswith(f"item 0: {FACT}\\x1b[2J")


@pytest.mark.parametrize(("content", "message"), [(b"caf\xe9", "not UTF-8"), (b" \n", "no text"), (None, "no file")])
def test_ask_names_what_is_wrong_with_a_file(content, message, tmp_path, capsys):
    if content:
        (tmp_path / "notes").write_bytes(content)
    status, out, err = emr(capsys, "ask", tmp_path / "notes", "Who?", "--policy", "fifo")
    assert (status, out, message in err) == (1, "", True)


def test_a_turn_takes_the_role_of_a_chat_message():
    memory = OnlineMemory("fifo", budget=9)
    for role in ("system", "user", "assistant", "tool"):
        memory.add_turn("Hello.", role=role)
    assert [item.text.role for item in memory.items] == ["agent", "user", "agent", "tool"]
