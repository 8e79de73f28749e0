"""`emr train`, as one Python call."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from filelock import AcquireReturnProxy, FileLock, Timeout

from emr_agents.evaluation.crowding import too_roomy
from emr_agents.evaluation.evaluator import Evaluator
from emr_agents.evaluation.seen import DataRecord, data_behind, record_of
from emr_agents.networks import Architecture
from emr_agents.parallel import ending_with
from emr_agents.policies.catalog import shipped_for
from emr_agents.policies.checkpoints import Checkpoint
from emr_agents.policies.files import BEST, LATEST
from emr_agents.policies.sweeps import is_sweep
from emr_agents.training import distributed
from emr_agents.training.dqn import DQN
from emr_agents.training.monitor import Monitor, keep_if_best
from emr_agents.training.paid_steps import PaidSteps, terms_of
from emr_agents.training.plan import Plan, new_plan, resumed_plan
from emr_agents.training.trainers import Trainer, choose_settings, find_trainer, labels_seen
from emr_gym import Task, load_task, make_setup
from emr_gym.envs.settings import recordable
from emr_gym.envs.setup import Setup
from emr_gym.errors import ArgumentError, MissingDataError
from emr_gym.files.storage import check_writable, remove_partials
from emr_gym.remote.hub import check_device
from emr_gym.runtime import plugins
from emr_gym.runtime.sources import source_digest

_ANEW = "Choose another --out; --init can start from its weights."


def train(
    env: str | Task,
    out: str | Path,
    *,
    algo: str | None = None,
    network: str | Callable[..., Any] | None = None,
    steps: int | None = None,
    seed: int | None = None,
    hyperparameters: dict[str, Any] | None = None,
    validations: int | None = None,
    init: str | Path | None = None,
    rewards: str | Path | None = None,
    resume: bool = False,
    device: str = "cpu",
    progress: bool = True,
    **arguments: Any,
) -> dict[str, Any]:
    """Trains a policy into the folder `out`, and returns the run's record.

    Whatever is None takes its default or, with `resume`, the value that the run had.

    Args:
        algo: A name, such as "ppo" or "a3c", or a trainer of your own as `module:Class`.
        network: A name, or your own as a class or `module:object`. `hyperparameters` may hold its arguments.
        steps: Decisions in all, over all environments, workers and ranks.
        validations: How many times the policy is scored on "val". The best one is kept.
        init: A checkpoint whose network the run starts from, or "pretrained".
        rewards: The folder of a run whose slow solver paid for steps. This run learns from those too.
        arguments: The environment's.
    """
    out = Path(out).expanduser()
    check_device(device)
    asked = Plan(
        algo and plugins.name_of(algo),
        plugins.name_of(network) if network else None,
        steps,
        seed,
        validations,
        hyperparameters or {},
        arguments,
    )
    with distributed.joined(device) as device, ExitStack() as stack:
        leads = distributed.rank() == 0
        if leads:
            _check_out(out, resume)
        start = Checkpoint.load(out / LATEST) if resume else _initial(env, init, arguments)
        plan = resumed_plan(env, asked, start) if start and resume else new_plan(env, asked, start)
        if start and resume:
            plan = _on_its_own_game(env, plan, start.training)
        data = data_of(env, plan)
        if start and resume and start.training["steps"]:
            check_same_data(out, start.training, data)
            check_same_trainer(out, start.training)
        setup = make_setup(env, **plan.arguments, device=device)
        if not resume:
            _check_there_are_decisions(plan, setup)
        trainer = _trainer(env, plan, device)
        record = _record(env, plan, setup, trainer)
        record["data"] = data
        if start:
            start.check_fits(record["encoder"], trainer.network.architecture)
            start.restore(trainer.network, trainer.optimizer if resume else None)
            if resume:
                record |= {name: start.training[name] for name in ("steps", "seconds", "curve", "labels", "init")}
                record["earlier_data"] = start.training.get("earlier_data", [])
                record |= {name: start.training.get(name, 0) for name in ("answers", "cpu_seconds")}
            else:
                record["init"] = {name: start.training.get(name) for name in ("algo", "steps", "seconds")}
                labels = dict.fromkeys(filter(None, (start.training["labels"], record["labels"])))
                record["labels"] = ", then ".join(labels) or None
                record["earlier_data"] = data_behind(start.training)
        keeping_paid_steps = _keeping_paid_steps(trainer, setup, data[0], out, rewards)
        trainer.num_timesteps = record["steps"]
        remaining = record["goal"] - record["steps"]
        if not leads:
            if remaining > 0:
                stack.enter_context(keeping_paid_steps)
                trainer.learn(remaining, lambda _: None, reset_num_timesteps=False)
            return record

        if remaining <= 0:
            warnings.warn(f"The run has made its {record['goal']:,} steps. Raise --steps to go on.", stacklevel=2)
        validation = _validation(env, plan, setup, device)
        record["validation_split"] = validation.task.split
        if problem := too_roomy(validation.setup, validation.setup.memory_size):
            warnings.warn(f"Validation cannot choose a network, so the last is kept. {problem}", stacklevel=2)
        stack.enter_context(_lock(out))
        _check_out(out, resume)  # Another run may have come and gone meanwhile.
        remove_partials(out)
        stack.enter_context(keeping_paid_steps)
        if start and resume:
            keep_if_best(start, out)
        monitor = Monitor(trainer, out, record, validation, progress)
        with ending_with(monitor.close):
            if start and not resume:  # If training only makes it worse, the network that it began from stays the best.
                monitor.validate()
            if remaining > 0:
                trainer.learn(remaining, monitor, reset_num_timesteps=False)
            if not record["curve"] or record["curve"][-1]["steps"] < record["steps"]:
                monitor.validate()
        return record


def check_run(env: str | Task, *, init: str | Path | None = None, device: str = "cpu", **options: Any) -> Plan:
    """Refuses, with no work done, most of what `train` would. Returns what it would do."""
    algo, network, *counts = (options.pop(name, None) for name in ("algo", "network", "steps", "seed", "validations"))
    settings = options.pop("hyperparameters", None) or {}
    options.pop("rewards", None)
    asked = Plan(algo and plugins.name_of(algo), network and plugins.name_of(network), *counts, settings, options)  # type: ignore[call-arg]
    plan = new_plan(env, asked, _initial(env, init, options))
    task = load_task(env, **plan.arguments)
    chosen = choose_settings(str(plan.algo), str(plan.network), task, plan.arguments["reward"], plan.hyperparameters)
    Architecture(1, 1, network=str(plan.network), width=chosen.width, layers=chosen.layers, heads=chosen.heads)
    return plan


def validation_of(env: str | Task, **options: Any) -> Evaluator:
    """What a run with these options of `train` is scored on as it learns."""
    plan, device = check_run(env, **options), options.get("device", "cpu")
    return _validation(env, plan, make_setup(env, **plan.arguments, device=device), device)


def data_of(env: str | Task, plan: Plan) -> list[DataRecord]:
    """The records of a run's training streams and, if it has others for that, of those of its validation."""
    task = load_task(env, **plan.arguments)
    arguments = _validation_arguments(env, plan, task)
    return [record_of(task), record_of(load_task(env, **arguments))] if arguments else [record_of(task)]


def check_same_data(run: Path, training: dict[str, Any], data: list[DataRecord]) -> None:
    """A run with no record of its streams is known by their source alone."""
    before, now = training["source"], data[0]["source"]
    if before != now:
        raise ArgumentError(f"{run} was trained on other data: its source was {before!r}, and is now {now!r}. {_ANEW}")
    if "data" in training and contents(training["data"]) != contents(data):
        raise ArgumentError(f"{run} was trained on other data: its streams or questions have changed. {_ANEW}")


def check_same_trainer(run: Path, training: dict[str, Any]) -> None:
    if training.get("trainer_code") not in (None, source_digest(training["algo"])):
        raise ArgumentError(f"{run} was trained by {training['algo']}, whose code has been edited since. {_ANEW}")


def contents(data: list[DataRecord]) -> list[str]:
    return [record["content"] for record in data]


def _on_its_own_game(env: str | Task, plan: Plan, training: dict[str, Any]) -> Plan:
    """A resumed run keeps its memory's size, and one that had all of a sample or a file keeps that."""
    had, arguments = training["resolved_arguments"], dict(plan.arguments)
    task = load_task(env, **arguments)
    if task.most_items is not None:
        arguments["memory_size"] = had["memory_size"]
    if had["split"] in ("sample", "all") and task.has_splits and task.source == training["source"]:
        arguments["split"] = had["split"]
    return replace(plan, arguments=arguments)


def _check_there_are_decisions(plan: Plan, setup: Setup) -> None:
    draws_its_own_budgets = setup.budget and (plan.algo, plan.network) == ("imitation", "salience")
    if not draws_its_own_budgets and (problem := too_roomy(setup, setup.memory_size)):
        raise ArgumentError(f"There is nothing to learn. {problem}")


def _initial(env: str | Task, init: str | Path | None, arguments: dict[str, Any]) -> Checkpoint | None:
    if init == "pretrained":
        init = shipped_for(load_task(env, **arguments))
    return Checkpoint.load(init) if init else None


def _trainer(env: str | Task, plan: Plan, device: str) -> Any:
    settings = dict(plan.hyperparameters)
    if distributed.ranks() > 1 and settings.setdefault("workers", 1) != 1:
        raise ArgumentError("Under torchrun each rank is one worker. Raise --nproc-per-node instead of workers.")
    make: Any = find_trainer(str(plan.algo))
    arguments = {"shard": (distributed.rank(), distributed.ranks()), "device": device} | plan.arguments
    return make(plan.network, env, arguments, seed=plan.seed, device=device, **settings)


@contextmanager
def _keeping_paid_steps(
    trainer: Trainer, setup: Setup, data: DataRecord, out: Path, rewards: str | Path | None
) -> Iterator[None]:
    """Gives a trainer that buys its rewards a file for them, with those of the run `rewards` in it."""
    if isinstance(trainer, DQN) and trainer.counts_losses and setup.is_slow:
        terms = terms_of(setup, data)
        earlier = PaidSteps(Path(rewards).expanduser()).checked(terms).read() if rewards else []
        trainer.paid_steps = own = PaidSteps(out).begin(terms)
        own.add(earlier)
        yield
        own.answers.remove()  # They quote the data, and serve only to finish the run.
    elif rewards:
        raise ArgumentError(
            "Only dqn, under the reward loss of a slow solver, learns from --rewards. "
            "Give --score solver, and leave --algo, --reward and gamma out."
        )
    else:
        yield


def _record(env: str | Task, plan: Plan, setup: Setup, trainer: Trainer) -> dict[str, Any]:
    return {
        "env": env if isinstance(env, str) else None,
        "algo": plan.algo,
        "trainer_code": source_digest(str(plan.algo)),
        "network": plan.network,
        "goal": plan.steps,
        "seed": plan.seed,
        "validations": plan.validations,
        "hyperparameters": asdict(trainer.settings),
        "arguments": recordable(plan.arguments),
        "resolved_arguments": setup.arguments(),
        "source": setup.task.source,
        "encoder": setup.encoder_name,
        "labels": labels_seen(str(plan.algo), setup.settings.score),
        "ranks": distributed.ranks(),
        "init": None,
        "earlier_data": [],
        "steps": 0,
        "answers": 0,
        "seconds": 0.0,
        "cpu_seconds": 0.0,
        "curve": [],
    }


def _validation(env: str | Task, plan: Plan, setup: Setup, device: str) -> Evaluator:
    if arguments := _validation_arguments(env, plan, setup.task):
        setup = make_setup(env, **arguments | {"device": device})
    slow_limit = 400 if plan.arguments["reward"] == "loss" else 100  # Its policies differ by only a few points.
    return Evaluator(setup, limit=slow_limit if setup.is_slow else 2000)


def _validation_arguments(env: str | Task, plan: Plan, task: Task) -> dict[str, Any] | None:
    """Those of the "val" split. None for data that has no splits, and stands in for its own."""
    if isinstance(env, Task) or not task.has_splits:
        return None
    fixed = {name: value for name, value in plan.arguments.items() if name not in _varied(plan, task)}
    return fixed | {"split": "sample-val" if task.source == "sample" else "val"}


def _varied(plan: Plan, task: Task) -> list[str]:
    """The arguments that vary the streams only for practice. Validation leaves them out."""
    given = recordable(plan.arguments)
    return [name for name, value in recordable(dict(task.practice)).items() if given.get(name) == value]


def _check_out(out: Path, resume: bool) -> None:
    has_run = (out / LATEST).exists() or (out / BEST).exists()
    if is_sweep(out):
        raise ArgumentError(f"{out} holds a sweep. Go on with it by its own command, or choose another --out.")
    if resume and not has_run:
        raise MissingDataError(f"{out} holds no run to resume. Check the folder, or begin without --resume.")
    if not resume and (has_run or _has_others_config(out)):
        raise ArgumentError(f"{out} holds another run. Go on with it by --resume, or choose another --out.")
    check_writable(out / LATEST)


def _has_others_config(out: Path) -> bool:
    """One of ours with no checkpoint beside it has nothing to lose."""
    return (out / "config.json").exists() and b'"validation_split"' not in (out / "config.json").read_bytes()


def _lock(out: Path) -> AcquireReturnProxy:
    try:
        return FileLock(out / ".lock").acquire(blocking=False)
    except Timeout:
        raise ArgumentError(f"Another process is training into {out}. Stop it, or choose another --out.") from None
