"""Policies by name."""

import inspect
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import gymnasium as gym

from emr_agents.policies.access import EnvAccess
from emr_agents.policies.base import Policy
from emr_agents.policies.files import check_encoder, read_checkpoint
from emr_agents.policies.peers import PEERS
from emr_agents.policies.rater import Rater
from emr_agents.policies.rules import RULES, RulePolicy
from emr_agents.policies.salience import EnglishScorer, SalienceScorer
from emr_agents.policies.scorers import ScorerPolicy
from emr_agents.policies.sweeps import is_sweep
from emr_agents.policies.wrapped import NEEDS_WRAPPERS, ModelPolicy, is_normalised
from emr_gym import Task
from emr_gym.errors import ArgumentError
from emr_gym.features.sets import CHAT, DIALOGUE, check_features
from emr_gym.runtime import plugins

_NAMED = RULES | PEERS
ALL = "all"
POLICIES = {name: inspect.getdoc(rule) or "" for name, rule in _NAMED.items()} | {
    "pretrained": "The network shipped for the task. On other text, the general scorer or, in slots, TriviaQA's.",
    ALL: "Keeps the whole stream, whatever the memory. For benchmarks only.",
}
PRETRAINED = Path(__file__).parent / "pretrained"
_SHIPPED_FOR = {"bAbI": "babi", "bAbI Noisy": "noisy", "SimWorld": "simworld"}
_SCORER_FOR = {"TriviaQA": "triviaqa", "SQuAD": "squad", "FairytaleQA": "fairytaleqa"}


def make_policy(policy: Any, env: Any = None, *, seed: int | None = None, device: str = "cpu") -> Any:
    """Something with `predict`, from a name, a checkpoint's path, `module:object`, a rule, a scorer or a model.

    Rules that read text or labels need `env`: single, vector or SB3. A checkpoint is checked against it.
    """
    if isinstance(policy, str | Path):
        policy = _look_up(str(policy), env, device)
    if isinstance(policy, type):
        needs_env = any(p.default is p.empty for p in inspect.signature(policy).parameters.values())
        if needs_env and env is None:
            raise ArgumentError(f"The policy {policy.__name__} must be made with its environment.")
        policy = policy(env) if needs_env else policy()
    if hasattr(policy, "predict"):
        return policy
    if callable(policy):
        return RulePolicy(policy, env, seed)
    if hasattr(policy, "score"):
        return ScorerPolicy(policy, env)
    raise ArgumentError(f"{policy!r} is no policy: it needs a `predict` or `score` method, or must be a rule function.")


def fit_policy(
    given: Any, make_envs: Callable[..., Any], observation: str, seed: int, device: str, any_features: bool = False
) -> tuple[Policy, Any]:
    """A `Policy`, and batched environments from `make_envs` that show it what it declares that it needs.

    `make_envs` takes the kind of observation and, with `any_features`, the name of a feature set.
    """
    envs = make_envs(observation)
    policy = as_policy(made := make_policy(given, envs, seed=seed, device=device))
    if made is given and isinstance(policy, ModelPolicy) and _holds_env(made):
        name = type(made).__name__
        warnings.warn(
            f"This {name} holds an environment that is not the one played here. Pass the class.", stacklevel=2
        )
    if any_features and policy.feature_set not in (None, envs.feature_set.name):
        envs = make_envs(policy.observation or observation, policy.feature_set)
    elif policy.observation not in (None, observation):
        envs = make_envs(policy.observation)
    policy = policy.on(envs)
    policy.check(envs)
    check_features(policy.feature_set, envs.feature_set.name)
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
    from emr_agents.policies.network import NetworkPolicy

    return inner if isinstance(inner, NetworkPolicy) else NetworkPolicy(inner.network)


def _holds_env(model: Any) -> bool:
    return not hasattr(model, "policy") and any(map(_is_env, getattr(model, "__dict__", {}).values()))


def _is_env(value: Any) -> bool:
    return isinstance(value, gym.Env | gym.vector.VectorEnv | EnvAccess) or hasattr(type(value), "env_method")


def _look_up(name: str, env: Any, device: str) -> Any:
    if name in _NAMED:
        return _NAMED[name]
    if name == ALL:
        raise ArgumentError("No memory can keep all of a stream: it is a row for `emr benchmark`. Use another policy.")
    if name.startswith(plugins.OPENAI):
        return Rater(name)
    if plugins.is_reference(name):
        return plugins.resolve(name)
    if name == "pretrained" and env is None:
        raise ArgumentError("The policy pretrained must be made with its environment.")
    path = shipped_for(EnvAccess(env).attribute("task")) if name == "pretrained" else Path(name).expanduser()
    if not name or not path.exists():
        raise ArgumentError(
            f"Unknown policy {name!r}: no file or folder has that name. "
            f"Use a checkpoint's path, module:object, openai:MODEL, or one of: {', '.join(POLICIES)}."
        )
    if is_sweep(path):
        raise ArgumentError(f"{path} holds a sweep, which only a benchmark takes whole. Give one of its subfolders.")
    if path.suffix == ".zip" and path.read_bytes()[8:9] != b"{":  # SB3's callbacks give our checkpoints that name too.
        from emr_agents.policies.archives import load_policy

        return load_policy(path, device)
    weights, header = read_checkpoint(path)
    if header["architecture"]["network"] == "salience" and not header["architecture"]["vocab_size"]:
        kind = EnglishScorer if "usual_score" in header["training"] else SalienceScorer
        scorer = kind(weights, header["training"], header["architecture"].get("feature_set"))
        if env is not None and scorer.reads_encodings:
            check_encoder(header["training"], EnvAccess(env).attribute("encoder_name"))
        return scorer
    from emr_agents.policies.checkpoints import Checkpoint

    checkpoint = Checkpoint.load(path)
    if env is not None:
        checkpoint.check_fits(EnvAccess(env).attribute("encoder_name"))
    return checkpoint.policy(device)


def shipped_for(task: Task) -> Path:
    if task.features == DIALOGUE.name:
        return PRETRAINED / "bookings.safetensors"
    if task.features == CHAT.name:
        return PRETRAINED / "salience-chat.safetensors"
    if task.budget is not None:
        return PRETRAINED / f"salience-{_SCORER_FOR.get(task.name, 'general')}.safetensors"
    if not (name := "triviaqa" if task.surface_features else _SHIPPED_FOR.get(task.name)):
        raise ArgumentError(f"No policy is shipped for {task.name}. Train one with `emr train`, and give its folder.")
    return PRETRAINED / f"{name}.safetensors"
