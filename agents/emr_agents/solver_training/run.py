"""`emr train-solver`, as one Python call."""

import inspect
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from emr_agents.envs import load_task
from emr_agents.solver_training.examples import Examples
from emr_agents.solver_training.fitting import fit_memn2n, fit_memnn
from emr_agents.versions import versions
from emr_gym import Solver, Task, load_solver
from emr_gym.errors import ArgumentError, check_choice, check_count
from emr_gym.solvers import memory_networks, solve
from emr_gym.storage import check_writable, save_arrays

_MODELS: dict[str, tuple[Callable[..., Any], int]] = {"memn2n": (fit_memn2n, 20_000), "memnn": (fit_memnn, 2000)}


def train_solver(
    envs: str | Task | Sequence[str | Task],
    out: str | Path,
    *,
    model: str = "memn2n",
    updates: int | None = None,
    seed: int = 0,
    options: dict[str, Any] | None = None,
    progress: bool = True,
    **arguments: Any,
) -> dict[str, float]:
    """Trains a memory network on the training stories of one or more tasks, and writes it to the file `out`.

    Returns its accuracy on each task's "val" split with the whole story in memory, in percent.

    Args:
        options: `width`; for "memnn" also `hops`, `time` and `match`.
        arguments: Where the data is, and the task's own options.
    """
    check_choice("model", model, _MODELS)
    fit, usual = _MODELS[model]
    updates, options = usual if updates is None else updates, options or {}
    check_count("updates", updates)
    check_count("seed", seed, low=0)
    for name in options:
        check_choice("option", name, inspect.getfullargspec(fit).kwonlyargs)
    check_count("width", options.get("width", 1))
    check_count("hops", options.get("hops", 1), high=2)
    out = Path(out).expanduser()
    check_writable(out)
    if out.exists():
        raise ArgumentError(f"{out} exists already. Remove it, or choose another --out.")
    envs = [envs] if isinstance(envs, str | Task) else envs
    tasks = [load_task(env, **arguments) for env in envs]
    held_out = [load_task(env, **arguments | {"split": "val"}) for env in envs]

    examples = Examples(task.streams[index] for task in tasks for index in range(len(task.streams)))
    arrays, header = fit(examples, updates, seed, progress, **options)
    data = [f"{task.name} ({task.split}, {task.source})" for task in tasks]
    header["training"] = {"data": data, "updates": updates, "seed": seed, "versions": versions()}
    save_arrays(out, model, memory_networks.VERSIONS[model], arrays, header)
    return {task.name: whole_story_accuracy(load_solver(out), task) for task in held_out if len(task.streams)}


def whole_story_accuracy(solver: Solver, task: Task) -> float:
    marks = []
    for index in range(len(task.streams)):
        stream = task.streams[index]
        questions = stream.questions
        answers = solve(solver, [q.text for q in questions], [stream.items[: q.after] for q in questions])
        marks += [task.metrics[task.metric](a.text, q.answers) for a, q in zip(answers, questions, strict=True)]
    return 100 * sum(marks) / len(marks)
