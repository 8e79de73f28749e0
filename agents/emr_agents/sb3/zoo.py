"""PPO's settings for RL Zoo: `python -m rl_zoo3.train --gym-packages emr_gym --conf-file emr_agents.sb3.zoo`."""

from typing import Any

from emr_agents.defaults import defaults
from emr_agents.hyperparameters import Hyperparameters
from emr_gym import ENVIRONMENTS

_SHAPE = "width", "layers", "heads"


def _settings(kind: str) -> dict[str, Any]:
    """Those of `emr train`, under the Zoo's names."""
    values = defaults(kind=kind, slow=kind not in ("world", "video"), chosen=False)
    settings = Hyperparameters.among(values)
    return {
        "policy": "emr_agents.sb3.EMRPolicy",
        "policy_kwargs": {"network": values["network"], **{name: getattr(settings, name) for name in _SHAPE}},
        "env_kwargs": {"reward": values["reward"], "score": values["score"]},
        "n_envs": settings.envs,
        "n_timesteps": values["steps"],
        "n_steps": settings.rollout,
        "batch_size": settings.batch_size,
        "n_epochs": settings.epochs,
        "learning_rate": f"lin_{settings.learning_rate}",
        "gamma": settings.gamma,
        "gae_lambda": settings.gae_lambda,
        "ent_coef": settings.entropy,
    }


# Nothing trains on LoCoMo.
hyperparams = {id: _settings(entry.kind) for id, entry in ENVIRONMENTS.items() if "LoCoMo" not in id}
