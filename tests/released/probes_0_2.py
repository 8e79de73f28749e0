"""What 0.2.0 added to observe. `record_0_2.py` runs these on that release, and the tests run them on today's code."""

import json
import subprocess
import sys
from pathlib import Path
from unittest import mock

import gymnasium as gym
import numpy as np
import probes

import emr_agents
import emr_gym

TALES = "BudgetQA-FairytaleQA-v0"
SMALL = {"split": "sample", "budget": 60, "memory_size": 12, "score": "evidence"}
SETTINGS = {  # The samples fit in the default budgets, so two of these have a smaller one.
    "default": {"max_questions": 2},
    "delta": {"score": "evidence", "reward": "delta", "budget": 60},
    "dense tokens": {"score": "evidence", "reward": "dense", "observation": "tokens", "budget": 90, "memory_size": 5},
}
CALL = {"id": "c1", "type": "function", "function": {"name": "look_up", "arguments": '{"gate": 2}'}}
CHAT = [
    {"role": "system", "content": "Be brief."},
    *({"role": ("user", "assistant")[n % 2], "content": f"Visitor{n} left {n} parcels."} for n in range(21)),
    {"role": "assistant", "content": None, "tool_calls": [CALL]},
]
RESULT = {"role": "tool", "tool_call_id": "c1", "content": "Gate 2 is open."}
NOBODY = "http://127.0.0.1:9/v1"


def episode(env_id, setting):
    with mock.patch.dict(probes.SETTINGS, SETTINGS if env_id.startswith("BudgetQA") else {}):
        return probes.episode(env_id, setting)


def returned():
    """What the exports give, under the words that make each."""
    envs = emr_gym.make_vector(TALES, 2, **SMALL)
    replay = emr_agents.watch(TALES, ["fifo"], progress=False, **SMALL)
    memory = emr_agents.OnlineMemory("fifo", budget=60)
    memory.add_turn("Hello.")
    return {
        "gym.make": gym.make(TALES, **SMALL).unwrapped,
        "make_vector": envs,
        "make_setup": envs.setup,
        "load_task": emr_gym.load_task(TALES, split="sample"),
        "load_solver": emr_gym.load_solver("tinyroberta", retrieves=True, deferred=True),
        "OnlineMemory()": emr_agents.OnlineMemory("fifo"),
        "OnlineMemory(budget)": memory,
        "OnlineMemory.items": memory.items[0],
        "make_policy(rule)": emr_agents.make_policy("uniform", envs),
        "make_policy(scorer)": emr_agents.make_policy("pretrained", envs),
        "make_policy(network)": emr_agents.make_policy("pretrained", gym.make(probes.BABI)),
        "watch": replay,
        "watch.tracks": replay.tracks[0],
        "watch.tracks.results": replay.tracks[0].results[0],
        "prepare": emr_agents.prepare(TALES, ["sample"], score="evidence", progress=False)[0],
    }


def members(value):
    """Its public attributes that are ours, each with its parameters if it is a method."""
    ours = [base for base in type(value).__mro__ if base.__module__.startswith("emr_")]
    names = {name for holder in (*ours, value) for name in getattr(holder, "__dict__", ()) if name[0] != "_"}
    found = {name: getattr(type(value), name, None) for name in sorted(names)}
    return {name: probes.parameters(each) if hasattr(each, "__code__") else None for name, each in found.items()}


def server_messages():
    """All that a client sends and gets in an episode, as the JSON on the wire."""
    from websockets.sync.client import connect

    options = [f"--{name.replace('_', '-')}={value}" for name, value in (SMALL | {"port": 0, "budget": 200}).items()]
    command = [sys.executable, "-m", "emr_agents", "serve", TALES, *options]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            url = next(line for line in process.stderr if "serving on" in line).split()[-1]
            with connect(f"ws{url.removeprefix('http')}/ws", proxy=None) as socket:

                def send(kind, **data):
                    socket.send(json.dumps({"type": kind} | ({"data": data} if data else {})))
                    return json.loads(socket.recv())

                replies = [send("reset", index=0), send("step", evict=999), send("step", evict=1), send("state")]
                while not (last := send("step", evict=0))["data"]["done"]:
                    pass
                return [*replies, last]
        finally:
            process.kill()


def actions(policy):
    envs = gym.make_vec(TALES, 2, **SMALL)
    agent, (observation, _), state, chosen = emr_agents.make_policy(policy, envs), envs.reset(seed=0), None, []
    for _ in range(12):
        chances = agent.probabilities(observation, state)
        picked, state = agent.predict(observation, state, deterministic=True)
        chosen += [*picked.tolist(), *([] if chances is None else np.log(chances.max(1)).round(6).tolist())]
        observation = envs.step(picked)[0]
    return chosen


def report(policies=("fifo", "uniform", "novelty", "rare-words", "sweep"), **options):
    return emr_agents.benchmark(TALES, policies, progress=False, **SMALL | options)


def chats_on(path):
    memory = emr_agents.OnlineMemory.load(path)
    held = [list(item) for item in memory.items]
    memory.add(RESULT)
    return {"held": held, "read": memory.items_read, "then": [list(item) for item in memory.items]}


def graded_by_retrieval():
    """The reader is never loaded if its answers are stored."""
    env = gym.make("BudgetQA-Custom-v0", streams=probes.STREAMS, budget=12, score="evidence", grader="tinyroberta")
    env.reset(seed=0)
    return [list(map(sorted, question.proofs)) for question in env.unwrapped.task.streams[0].questions]


def served_answer():
    solver = emr_gym.load_solver("openai:m", arguments={"base_url": NOBODY, "max_retries": 0})
    return solver.answer(["Who met Ben?"], [["Ada met Ben."]])[0].text


def int8_answer():
    with mock.patch("torch.cpu.get_capabilities", return_value={}):  # They are part of the file's name.
        solver = emr_gym.load_solver("reader", precision="int8", arguments={"cache_size": 0})
    return solver.answer(["who met ben"], [["ada met ben in oslo"]])[0].text


def unpacked_page():
    """Pages are filed under their source's path, size and time, which no archive can carry to another machine."""
    with mock.patch("emr_gym.tasks.triviaqa.parquet.repr", return_value="here", create=True):
        return list(emr_gym.load_task("StreamingQA-TriviaQA-v0", data_dir="parquet", split="dev").streams[0].items)


def cache_state():
    return {path: path.stat().st_mtime_ns for path in Path("cache").rglob("*") if path.is_file()}
