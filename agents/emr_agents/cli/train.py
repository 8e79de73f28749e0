"""`emr train`."""

import os
import re
import sys
import warnings
from argparse import Action, Namespace
from pathlib import Path
from typing import Any

from emr_agents.cli.options import (
    add_environment,
    add_pairs,
    add_workers,
    command,
    count,
    env_arguments,
    given,
)
from emr_agents.evaluation.table import align
from emr_agents.hyperparameters import NAMES
from emr_agents.policies.files import LATEST
from emr_agents.training.trainers import ALGORITHMS, usual_algo
from emr_gym import load_task
from emr_gym.encoders import OBSERVATIONS
from emr_gym.envs.settings import REWARDS
from emr_gym.errors import ArgumentError


class _Noted(Action):
    """An action that stores a value as usual, and notes each that was given."""

    def __call__(self, parser: Any, namespace: Namespace, value: Any, option_string: str | None = None) -> None:
        setattr(namespace, self.dest, value)
        vars(namespace).setdefault("each", []).append((self.dest, value))


def add_to(commands: Any) -> None:
    parser = command(
        commands, "train", "Train a policy. A repeated flag makes a sweep, with a run for each value.", run
    )
    parser.register("action", None, _Noted)
    add = parser.add_argument
    add("--algo", help=f"{', '.join(ALGORITHMS)} or module:Class (default: ppo; dqn on dialogues, or for a reader)")
    add(
        "--network",
        help="linked, similar, transformer, bigru, independent, salience, pointwise or module:object",
    )
    add("--memory-size", type=int, metavar="N", help="slots (default: the task's)")
    add("--budget", type=count, help="on a BudgetQA id, the most words kept (default: the task's)")
    add("--reward", choices=list(REWARDS), help="default: delta; loss on dialogues and drills, and for a reader")
    add("--grader", metavar="SOLVER", help="grade evidence by whether this solver answers from it")
    add("--observation", choices=OBSERVATIONS, help="frozen encodings (default), tokens, or words for linked")
    add("--steps", type=count, help="decisions in all (default: from 2e5 to 2e6, by the task)")
    add("--seed", type=int, help="default: 0")
    add("--out", help="the run's folder (default: runs/<task>-<algo>)")
    add("--resume", action="store_true", help="go on with the run in --out")
    add("--init", metavar="CHECKPOINT", help="start from this network, or from pretrained")
    add("--rewards", metavar="RUN", help="learn also from the steps that a slow solver paid for in this run")
    add("--workers", type=int, help="processes, for a3c, dqn, reinforce and imitation")
    add("--envs", type=int, help="environments in a batch")
    add("--validations", type=int, help="how many times to score the policy on val (default: up to 10)")
    add_pairs(parser, "--set", f"an argument of your network, or a hyperparameter: {', '.join(NAMES)}")
    add_workers(parser, "a sweep's runs")
    add_environment(parser)


def run(options: Namespace) -> None:
    from emr_agents.training.run import train
    from emr_agents.training.sweep import sweep

    grid = _grid(options)
    of_env = env_arguments(options, "memory_size", "budget", "reward", "observation", "grader")
    out = Path(options.out or _usual_folder(options, bool(grid), of_env))
    arguments = {
        "hyperparameters": dict(options.set) | given(options, "workers", "envs"),
        **given(options, "algo", "network", "steps", "seed", "validations", "init", "rewards", "resume"),
        **of_env,
    }
    for name in grid:
        outer, _, inner = name.partition(".")
        del (arguments[outer] if inner else arguments)[inner or outer]
    leads, spread = os.environ.get("RANK", "0") == "0", given(options, "jobs", "cluster")
    try:
        if grid or options.cluster:
            records = sweep(options.env, out, grid, **spread, **arguments)
            print("\n".join(align([[name, _best(record)] for name, record in records.items()])))
        elif (record := train(options.env, out, **arguments)) and leads:
            print(f"{_made(record)}\n{_best(record)}")
    except KeyboardInterrupt:
        if leads:
            print(f"emr: {_what_is_saved(out, bool(grid), bool(options.cluster))}", file=sys.stderr)
        raise
    if leads:
        print(f"saved in {out}")


def _what_is_saved(out: Path, is_sweep: bool, on_cluster: bool) -> str:
    saved = len(list(out.glob(f"*/{LATEST}" if is_sweep or on_cluster else LATEST)))
    if not saved:
        return "no run has been saved yet"
    if on_cluster:  # A node hands a run back when it has ended.
        return f"the runs that had ended are saved in {out}; give the same command to train the others"
    if is_sweep:
        return f"every run that had begun is saved in {out}; give the same command to go on"
    return f"the run is saved in {out}; add --resume to go on"


def _usual_folder(options: Namespace, is_sweep: bool, of_env: dict[str, Any]) -> str:
    task = re.sub(r".*:|StreamingQA-|-v\d+$", "", options.env).lower()
    if is_sweep:
        return f"runs/{task}-sweep"
    with warnings.catch_warnings(action="ignore"):  # Training will say the same.
        algo = options.algo or usual_algo(load_task(options.env, **of_env), of_env)
    return f"runs/{task}-{algo.rpartition(':')[2].lower()}"


def _grid(options: Namespace) -> dict[str, list[Any]]:
    """The flags and keys that were given more than one value."""
    pairs = [(f"hyperparameters.{n}" if n in ("workers", "envs") else n, v) for n, v in getattr(options, "each", ())]
    for prefix, listed in {
        "hyperparameters.": options.set,
        "solver_args.": options.solver_arg,
        "": options.env_arg,
    }.items():
        pairs += [(prefix + name, value) for name, value in listed]
    values: dict[str, list[Any]] = {}
    for name, value in pairs:
        if value not in values.setdefault(name, []):
            values[name].append(value)
    grid = {name: listed for name, listed in values.items() if len(listed) > 1}
    for name in {"out", "jobs", "cluster", "device"} & set(grid):
        raise ArgumentError(f"--{name} is given twice, and makes no sweep. Give it once.")
    return grid


def _made(record: dict[str, Any]) -> str:
    arguments = record["arguments"]
    answers = f" and {record['answers']:,} answers" if record["answers"] else ""
    return (
        f"{record['algo']}, {record['network']}, score {arguments['score']}, reward {arguments['reward']}: "
        f"{record['steps']:,} steps{answers} in {record['seconds']:.0f} s"
    )


def _best(record: dict[str, Any]) -> str:
    best = max(reversed(record["curve"]), key=lambda point: point["score"])
    source = f" ({record['source']})" if record["source"] in ("generated", "synthetic") else ""
    seen = ", which it was trained on" if record["validation_split"] == record["resolved_arguments"]["split"] else ""
    return (
        f"best score: {100 * best['score']:.1f}% at step {best['steps']:,}, "
        f"on the split {record['validation_split']!r}{source}{seen}"
    )
