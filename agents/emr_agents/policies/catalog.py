"""Policies by name."""

import inspect
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import gymnasium as gym

from emr_agents.policies.access import EnvAccess
from emr_agents.policies.files import check_encoder, read_checkpoint
from emr_agents.policies.peers import PEERS
from emr_agents.policies.rater import Rater
from emr_agents.policies.rules import RULES, RulePolicy
from emr_agents.policies.rules.rule import ReadsEnv
from emr_agents.policies.salience import SalienceScorer
from emr_agents.policies.scorers import Scorer, ScorerPolicy
from emr_agents.policies.sweeps import is_sweep
from emr_agents.policies.wrapped import NEEDS_WRAPPERS, FlatPolicy, WrappedPolicy, is_normalised
from emr_gym import Task
from emr_gym.errors import ArgumentError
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
    given: Any, make_envs: Callable[[str], Any], observation: str, seed: int, device: str
) -> tuple[Any, Any]:
    """The policy, and batched environments from `make_envs` that show it the observation that it was trained on."""
    envs = make_envs(observation)
    policy = make_policy(given, envs, seed=seed, device=device)
    if is_normalised(policy):
        raise ArgumentError(f"The model {NEEDS_WRAPPERS}")
    if isinstance(policy, ReadsEnv | WrappedPolicy):
        policy = policy.on(envs)
    elif (
        policy is given
        and not hasattr(policy, "policy")
        and any(map(_is_env, getattr(policy, "__dict__", {}).values()))
    ):
        name = type(policy).__name__
        warnings.warn(
            f"This {name} holds an environment that is not the one played here. Pass the class.", stacklevel=2
        )
    inner = getattr(policy, "policy", policy)  # A model's own policy.
    if hasattr(getattr(inner, "network", None), "architecture"):
        from emr_agents.policies.network import NetworkPolicy

        policy = inner if isinstance(inner, NetworkPolicy) else NetworkPolicy(inner.network)
        envs = make_envs(policy.observation)
        policy.check_fits(envs.single_observation_space)
        return policy, envs
    shown, taken = envs.single_observation_space, getattr(policy, "observation_space", None)
    if isinstance(policy, WrappedPolicy):
        shown, taken = policy.wrapped_spaces
    elif isinstance(taken, gym.spaces.Box):
        policy, shown = FlatPolicy(policy), gym.spaces.flatten_space(shown)
    if taken not in (None, shown):
        raise ArgumentError(
            f"The policy {given} is tied to another memory size, encoder or task, or to wrappers. "
            "Use the ones it was made for; for wrappers, through WrappedPolicy."
        )
    return policy, envs


def find_scorer(policy: Any, task: Task) -> Scorer | None:
    """The policy as a scorer, if it is one. Unlike `make_policy`, this needs no environment and so no encoder."""
    if isinstance(policy, str | Path):
        policy = _look_up(str(shipped_for(task) if policy == "pretrained" else policy), None, "cpu")
    if isinstance(policy, type):
        policy = policy() if hasattr(policy, "score") else None
    scorer: Scorer | None = policy if hasattr(policy, "score") else getattr(policy, "scorer", None)
    return scorer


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
        scorer = SalienceScorer(weights, header["training"])
        if env is not None:
            scorer.check_fits(len(EnvAccess(env).attribute("feature_names")))
        if env is not None and scorer.reads_encodings:
            check_encoder(header["training"], EnvAccess(env).attribute("encoder_name"))
        return scorer
    from emr_agents.policies.checkpoints import Checkpoint

    checkpoint = Checkpoint.load(path)
    if env is not None:
        checkpoint.check_fits(EnvAccess(env).attribute("encoder_name"))
    return checkpoint.policy(device)


def shipped_for(task: Task) -> Path:
    if task.budget is not None:
        return PRETRAINED / f"salience-{_SCORER_FOR.get(task.name, 'general')}.safetensors"
    if not (name := "triviaqa" if task.surface_features else _SHIPPED_FOR.get(task.name)):
        raise ArgumentError(f"No policy is shipped for {task.name}. Train one with `emr train`, and give its folder.")
    return PRETRAINED / f"{name}.safetensors"
