"""Writes down what a release offers and stores. Run it with that release installed: record.py FOLDER"""

import ast
import importlib
import inspect
import json
import os
import pkgutil
import shutil
import sys
import tempfile
from contextlib import chdir
from pathlib import Path

import gymnasium as gym
import probes
from stable_baselines3 import PPO

import emr_agents
import emr_gym
from emr_agents.sb3 import EMRPolicy, StreamingQAVecEnv

TINY = {"width": 4, "layers": 1, "envs": 8, "rollout": 4}


def defined_in(module):
    for node in ast.parse(inspect.getsource(module)).body:
        for target in getattr(node, "targets", [getattr(node, "target", node)]):
            for part in getattr(target, "elts", [target]):
                if isinstance(part, ast.Name | ast.FunctionDef | ast.ClassDef):
                    yield part.id if isinstance(part, ast.Name) else part.name
    yield from getattr(module, "__all__", ())


def is_ours(value):
    return str(getattr(value, "__module__", "")).startswith("emr_")


def interface(wanted=None):
    """Each public name as `module:name`, with its parameters if it is a function or a class of ours."""
    for package in (emr_gym, emr_agents):
        found = pkgutil.walk_packages(package.__path__, f"{package.__name__}.")
        for module in [package, *(importlib.import_module(each.name) for each in found)]:
            for name in sorted(name for name in set(defined_in(module)) if not name.startswith("_")):
                if wanted is not None and f"{module.__name__}:{name}" not in wanted:
                    continue
                value = getattr(module, name)
                members = {name: value}
                if isinstance(value, type) and is_ours(value):
                    own = {key for base in value.__mro__ if is_ours(base) for key in vars(base)}
                    members |= {f"{name}.{key}": getattr(value, key) for key in sorted(own) if key[0] != "_"}
                for path, member in members.items():
                    plain = isinstance(member, type) and (issubclass(member, Exception) or hasattr(member, "__bound__"))
                    described = callable(member) and is_ours(member) and not plain
                    yield f"{module.__name__}:{path}", probes.parameters(member) if described else None


def stored_files():
    """Fills the current folder, and returns what each file then does."""
    for algo, settings in {"a3c": TINY | {"workers": 1}, "ppo": TINY}.items():
        emr_agents.train(probes.BABI, algo, algo=algo, steps=640, hyperparameters=settings, progress=False)
        shutil.rmtree(f"{algo}/tensorboard")
    emr_agents.A3C("independent", probes.BABI, workers=1, **TINY).learn(320).save("checkpoint.safetensors")
    envs, network = StreamingQAVecEnv(probes.BABI, 8), {"width": 4, "layers": 1}
    PPO(EMRPolicy, envs, n_steps=8, policy_kwargs=network, seed=0).learn(128).save("sb3.zip")
    emr_agents.train_solver(probes.BABI, "solver.safetensors", updates=300, options={"width": 4}, progress=False)
    for policy in ("pretrained", "uniform"):
        memory = emr_agents.OnlineMemory(policy, 4)
        memory.feed(probes.TEXT[:1501])
        memory.save(f"{policy}.memory")
    os.environ["EMR_GYM_CACHE"] = "cache"
    return {
        "actions": {name: probes.actions(name) for name in ("a3c", "ppo", "checkpoint.safetensors", "sb3.zip")},
        "answers": probes.answers("solver.safetensors"),
        "memories": {name: probes.reads_on(f"{name}.memory") for name in ("pretrained", "uniform")},
        "table": emr_agents.format_report(probes.report(json_path="benchmark.json")),
        "observation": probes.cached_observation(),
        "graded": probes.graded_score(probes.Grader()),
    }


def write(path, entries):
    lines = (f"{json.dumps(key)}: {json.dumps(value)}" for key, value in entries.items())
    path.write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    out = Path(sys.argv[1]).resolve()
    os.environ.pop("EMR_GYM_DATA", None)
    ids = [id for id, spec in gym.registry.items() if str(spec.entry_point).startswith("emr_gym")]
    write(out / "interface.json", dict(interface()))
    write(out / "commands.json", probes.command_line())
    write(out / "episodes.json", {f"{id}, {name}": probes.episode(id, name) for id in ids for name in probes.SETTINGS})
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        write(out / "files.json", stored_files())
        shutil.make_archive(str(out / "files"), "xztar", owner="root", group="root")
