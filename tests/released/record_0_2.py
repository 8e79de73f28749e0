"""Writes down what 0.2.0 offers and stores. Run it with that release installed: record_0_2.py FOLDER"""

import importlib
import os
import re
import shutil
import sys
import tempfile
from contextlib import chdir
from pathlib import Path
from unittest import mock

import gymnasium as gym
import probes
import probes_0_2 as new
import record
import torch
import transformers
from emr_gym.chat_api import ChatModel, Reply
from stable_baselines3 import PPO
from tasks.triviaqa_files import write_parquet

import emr_agents
import emr_gym
from emr_agents.sb3 import EMRPolicy, StreamingQAVecEnv

PACKAGES = ("emr_gym", "emr_agents", "emr_agents.sb3")
UNDOCUMENTED = ("without_draws",)  # A helper of the benchmark's.


def documented():
    """The names that the release's docs and examples use, as `module:name`."""
    root = Path(emr_gym.__file__).parents[1]
    pages = [root / "README.md", root / "benchmarks/Makefile", *root.glob("docs/*.md"), *root.glob("examples/*.py")]
    text = "\n".join(page.read_text("utf-8") for page in pages)
    for module, names in re.findall(r"from (emr_\S+) import ([\w, ]+)", text):
        yield from (f"{module}:{name}" for name in names.split(", "))
    yield from re.findall(r"emr_\w+[\w.]*:[a-z_]+\b", text)
    yield from map(":".join, re.findall(r"(emr_\w+[\w.]*)\.([A-Z]\w+)", text))
    yield "emr_agents.sb3.zoo:hyperparams"


def interface():
    exported = [f"{name}:{each}" for name in PACKAGES for each in importlib.import_module(name).__all__]
    wanted = {*exported, *documented()}
    pinned = dict(record.interface(wanted))
    assert wanted <= pinned.keys()
    return pinned | {path: None for path in pinned if path.endswith("load_whole")}  # They are named, not called.


def tiny_reader():
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "who", "met", "ben", "ada", "in", "oslo"]
    torch.manual_seed(0)
    config = transformers.DistilBertConfig(vocab_size=len(words), dim=8, n_layers=1, n_heads=2, hidden_dim=8)
    config.max_position_embeddings, config.initializer_range = 64, 1.0
    transformers.DistilBertForQuestionAnswering(config).save_pretrained("reader")
    transformers.BertTokenizer({word: id for id, word in enumerate(words)}).save_pretrained("reader")


def stored_files():
    """Fills the current folder, and returns what each file then does."""
    common = {"steps": 640, "progress": False, **new.SMALL}
    tiny = record.TINY | {"workers": 1}
    emr_agents.train(new.TALES, "a3c", algo="a3c", network="transformer", hyperparameters=tiny, **common)
    emr_agents.train(new.TALES, "scorer", algo="imitation", hyperparameters=tiny | {"encodings": False}, **common)
    emr_agents.sweep(new.TALES, "sweep", {"seed": [0, 1]}, network="bigru", hyperparameters=tiny, **common)
    for logs in list(Path().rglob("tensorboard")):
        shutil.rmtree(logs)
    envs = StreamingQAVecEnv(new.TALES, 8, **new.SMALL)
    PPO(EMRPolicy, envs, n_steps=8, policy_kwargs={"width": 4, "layers": 1}, seed=0).learn(128).save("sb3.zip")
    emr_agents.train_solver(probes.BABI, "solver.safetensors", updates=300, options={"width": 4}, progress=False)
    memories = {"scorer": {"budget": 60}, "novelty": {"budget": 60}, "uniform": {"budget": 60}, "fifo": {}}
    for policy, arguments in memories.items():
        memory = emr_agents.OnlineMemory(policy, 6, **arguments)
        memory.feed(probes.TEXT[:1501])
        memory.save(f"{policy}.memory")
    for policy in ("scorer", "novelty"):
        memory = emr_agents.OnlineMemory(policy, budget=60)
        memory.add(new.CHAT)
        memory.save(f"{policy}.chat")
    tiny_reader()
    write_parquet(Path("parquet"))
    does = {
        "actions": {name: new.actions(name) for name in ("a3c", "scorer", "sweep/seed-1", "sb3.zip")},
        "answers": probes.answers("solver.safetensors"),
        "memories": {name: probes.reads_on(f"{name}.memory") for name in memories},
        "chats": {name: new.chats_on(f"{name}.chat") for name in ("scorer", "novelty")},
        "table": emr_agents.format_report(new.report(json_path="benchmark.json", questions_path="questions.jsonl")),
        "report": emr_agents.report("benchmark.json", "csv"),
    }
    os.environ["EMR_GYM_CACHE"] = "cache"
    with mock.patch.object(ChatModel, "_ask", return_value=Reply("Ada", None, 9, 1)):
        cached = (new.graded_by_retrieval, new.served_answer, new.int8_answer, new.unpacked_page)
        return does | {"cached": {probe.__name__: probe() for probe in cached}}


if __name__ == "__main__":
    out = Path(sys.argv[1]).resolve()
    assert emr_gym.__version__ == "0.2.0"
    os.environ.pop("EMR_GYM_DATA", None)
    ids = [id for id, spec in gym.registry.items() if str(spec.entry_point).startswith("emr_gym")]
    members = {
        f"{maker} {name}": parameters
        for maker, value in new.returned().items()
        for name, parameters in new.members(value).items()
        if name not in UNDOCUMENTED
    }
    members["OnlineMemory(budget) __init__"] = probes.parameters(type(new.returned()["OnlineMemory(budget)"]))
    record.write(out / "interface.json", interface())
    record.write(out / "members.json", members)
    record.write(out / "commands.json", probes.command_line())
    record.write(out / "server.json", {"replies": new.server_messages()})
    settings = [(id, name) for id in ids for name in new.SETTINGS if id.startswith("BudgetQA") or name == "delta"]
    record.write(out / "episodes.json", {", ".join(case): new.episode(*case) for case in settings})
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        record.write(out / "files.json", stored_files())
        shutil.make_archive(str(out / "files"), "xztar", owner="root", group="root")
