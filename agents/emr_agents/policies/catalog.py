"""Policies by name."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Any

from emr_agents import recipes
from emr_agents.candidates import EnvAccess
from emr_agents.policies.base import Policy
from emr_agents.policies.files import check_encoder, read_checkpoint
from emr_agents.policies.peers import PEERS
from emr_agents.policies.probes import check_holds_no_other_env, check_ignores_batch
from emr_agents.policies.rater import Rater
from emr_agents.policies.rules import RULES, RulePolicy
from emr_agents.policies.salience import EnglishScorer, SalienceScorer
from emr_agents.policies.scorers import ScorerPolicy
from emr_agents.policies.sweeps import is_sweep
from emr_agents.policies.wrapped import NEEDS_WRAPPERS, ModelPolicy, is_normalised
from emr_gym import Task
from emr_gym.errors import ArgumentError
from emr_gym.features.sets import FEATURE_SETS, FeatureSet, check_features
from emr_gym.runtime import plugins

_NAMED: dict[str, Any] = RULES | recipes.RULES | PEERS
ALL, PRETRAINED = "all", "pretrained"
POLICIES = {name: inspect.getdoc(rule) or "" for name, rule in (_NAMED | recipes.MADE_FOR_A_TASK).items()} | {
    PRETRAINED: "The best policy that is shipped for the task's family.",
    ALL: "Keeps the whole stream, whatever the memory. For benchmarks only.",
}


def make_policy(policy: Any, env: Any = None, *, seed: int | None = None, device: str = "cpu") -> Any:
    """Something with `predict`, from a name, a checkpoint's path, `module:object`, a rule, a scorer or a model.

    Rules that read text or labels need `env`: single, vector or SB3. A checkpoint is checked against it.
    """
    if isinstance(policy, str | Path):
        policy = _look_up(str(policy), env, device)
    make_with_env = None
    if isinstance(policy, type):
        needs_env = any(p.default is p.empty for p in inspect.signature(policy).parameters.values())
        if needs_env and env is None:
            raise ArgumentError(f"The policy {policy.__name__} must be made with its environment.")
        make_with_env = policy if needs_env else None
        policy = policy(env) if needs_env else policy()
    if hasattr(policy, "predict"):
        return policy
    if callable(policy):
        return RulePolicy(policy, env, seed, make_with_env)
    if hasattr(policy, "score"):
        return ScorerPolicy(policy, env)
    raise ArgumentError(f"{policy!r} is no policy: it needs a `predict` or `score` method, or must be a rule function.")


def fit_policy(
    given: Any, make_envs: Callable[..., Any], observation: str, seed: int, device: str
) -> tuple[Policy, Any]:
    """A `Policy`, and batched environments that show it what it declares that it needs.

    `make_envs` takes the kind of observation and, if the task's own will not do, a feature set.
    """
    envs = make_envs(observation)
    if isinstance(given, str) and given == PRETRAINED:
        given = shipped_for(envs.task)
    policy = as_policy(make_policy(given, envs, seed=seed, device=device))
    wanted = policy.feature_set
    if isinstance(wanted, FeatureSet) or (wanted in FEATURE_SETS and wanted != envs.feature_set.identity):
        envs = make_envs(policy.observation or observation, wanted)
    else:  # A checkpoint cannot bring a user's own set, so that must be the task's.
        check_features(wanted, envs.feature_set.identity)
        if policy.observation not in (None, observation):
            envs = make_envs(policy.observation)
    policy = policy.on(envs)
    policy.check(envs)
    check_holds_no_other_env(policy, envs)
    check_ignores_batch(policy, envs)
    return policy, envs


def as_policy(model: Any) -> Policy:
    """Whatever `make_policy` returns, behind the one interface."""
    if is_normalised(model):
        raise ArgumentError(f"The model {NEEDS_WRAPPERS}")
    if isinstance(model, Policy):
        return model
    inner = getattr(model, "policy", model)  # A model's own policy.
    if not hasattr(getattr(inner, "network", None), "architecture"):
        return ModelPolicy(model)
    from emr_agents.policies.live import LivePolicy

    return inner if isinstance(inner, Policy) else LivePolicy(inner.network)


def _look_up(name: str, env: Any, device: str) -> Any:
    task = None if env is None else EnvAccess(env).attribute("task")
    rules = _NAMED if task is None else _NAMED | dict(recipes.recipe_of(task).rules)
    if name in rules:
        return rules[name]
    if task is None and name in (PRETRAINED, *recipes.MADE_FOR_A_TASK):
        raise ArgumentError(f"The policy {name} must be made with its environment.")
    if task is not None and name in recipes.MADE_FOR_A_TASK:
        raise ArgumentError(f"{name} is not made for {task.name}. {POLICIES[name]} Use another policy.")
    if name == ALL:
        raise ArgumentError("No memory can keep all of a stream: it is a row for `emr benchmark`. Use another policy.")
    if name.startswith(plugins.OPENAI):
        return Rater(name)
    if plugins.is_reference(name):
        return plugins.resolve(name)
    path = Path(name).expanduser()
    if task is not None and name == PRETRAINED:
        path = shipped_for(task, EnvAccess(env).attribute("observation_kind"))
    if not name or not path.exists():
        raise ArgumentError(
            f"Unknown policy {name!r}: no file or folder has that name. "
            f"Use a checkpoint's path, module:object, openai:MODEL, or one of: {', '.join(POLICIES)}."
        )
    if is_sweep(path):
        raise ArgumentError(f"{path} holds a sweep, which only a benchmark takes whole. Give one of its subfolders.")
    if path.suffix == ".zip" and path.is_file() and _is_no_checkpoint(path):
        from emr_agents.policies.archives import load_policy

        return load_policy(path, device)
    weights, header = read_checkpoint(path)
    shape = header["architecture"]
    if shape["network"] == "salience" and not (shape["vocab_size"] or shape.get("recurrent_policy")):
        kind = EnglishScorer if "usual_score" in header["training"] else SalienceScorer
        scorer = kind(weights, header["training"], shape["feature_set"], shape["budgeted"])
        if env is not None and scorer.reads_encodings:
            check_encoder(header["training"], EnvAccess(env).attribute("encoder_name"))
        return scorer
    from emr_agents.policies.checkpoints import Checkpoint

    checkpoint = Checkpoint.load(path)
    checkpoint.check_code(path)
    if env is not None:
        checkpoint.check_fits(EnvAccess(env).attribute("encoder_name"))
    return checkpoint.policy(device)


def _is_no_checkpoint(path: Path) -> bool:
    """SB3's callbacks name our checkpoints .zip too. Their JSON header begins after eight bytes."""
    with path.open("rb") as file:
        return file.read(9)[8:] != b"{"


def shipped_for(task: Task, observation: str | None = None) -> Path:
    """The best of its family's checkpoints or, if the kind of `observation` is settled, the best that takes it."""
    recipe = recipes.recipe_of(task)
    if recipe.pretrained is None:
        rule = f" Or use the rule {recipe.reference}." if recipe.reference else ""
        remedy = f"Train one with `emr train`, and give its folder.{rule}"
        raise ArgumentError(f"No policy is shipped for {task.name}. {remedy}")
    if recipe.pretrained_bare and observation not in (None, "words"):
        return Path(recipe.pretrained_bare)
    return Path(recipe.pretrained)
