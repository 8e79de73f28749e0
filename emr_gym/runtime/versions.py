"""The versions that a result or a checkpoint was made with."""

import platform
from functools import cache
from importlib import metadata

_PACKAGES = ("emr-gym", "gymnasium", "numpy", "torch", "transformers", "stable-baselines3", "sb3-contrib")


@cache
def versions() -> dict[str, str]:
    return {"python": platform.python_version()} | {name: metadata.version(name) for name in _PACKAGES}
