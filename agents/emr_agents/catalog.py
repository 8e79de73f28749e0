"""Policies by name."""

import inspect
from pathlib import Path
from typing import Any

from emr_agents.envs import EnvAccess
from emr_agents.rules import RULES, RulePolicy
from emr_gym import plugins
from emr_gym.errors import ArgumentError

POLICIES = {name: inspect.getdoc(rule) or "" for name, rule in RULES.items()} | {
    "pretrained": "The network shipped for the task. Simulated worlds only.",
}
PRETRAINED = Path(__file__).parent / "pretrained"
_SHIPPED_FOR = {"bAbI": "babi", "bAbI Noisy": "noisy", "SimWorld": "simworld"}


def make_policy(policy: Any, env: Any = None, *, seed: int | None = None, device: str = "cpu") -> Any:
    """Something with `predict`, from a name, a checkpoint's path, `module:object`, a rule or a model.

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
    raise ArgumentError(f"{policy!r} is no policy: it needs a `predict` method, or must be a rule function.")


def _look_up(name: str, env: Any, device: str) -> Any:
    if name in RULES:
        return RULES[name]
    if plugins.is_reference(name):
        return plugins.resolve(name)
    path = _shipped(env) if name == "pretrained" else Path(name).expanduser()
    if not name or not path.exists():
        raise ArgumentError(
            f"Unknown policy {name!r}. Use a checkpoint's path, module:object, or one of: {', '.join(POLICIES)}."
        )
    if path.suffix == ".zip":
        from emr_agents.sb3.archives import load_policy

        return load_policy(path, device)
    from emr_agents.checkpoints import Checkpoint

    checkpoint = Checkpoint.load(path)
    if env is not None:
        checkpoint.check_fits(EnvAccess(env).attribute("encoder_name"))
    return checkpoint.policy(device)


def _shipped(env: Any) -> Path:
    if env is None:
        raise ArgumentError("The policy pretrained must be made with its environment.")
    task = EnvAccess(env).attribute("task").name
    if task not in _SHIPPED_FOR:
        raise ArgumentError(f"No policy is shipped for {task}. Train one with `emr train`, and give its folder.")
    return PRETRAINED / f"{_SHIPPED_FOR[task]}.safetensors"
