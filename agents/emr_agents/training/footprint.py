"""Refusing a rollout that cannot fit, before any of it is allocated."""

import psutil
import torch

from emr_agents.hyperparameters import Hyperparameters
from emr_gym import Setup
from emr_gym.errors import ArgumentError


def check_fits(setup: Setup, network: str, settings: Hyperparameters, device: str, shown: int, graphs: int) -> None:
    """A trainer holds `shown` whole observations at once, and the network's activations for `graphs` decisions.

    The estimate is a low one, so that nothing that could run is refused.
    """
    slots = setup.memory_size + 1
    used = slots if setup.budget is None else min(slots // 4, setup.episodes[setup.shard[0]].length)
    activations = used * settings.width * (2 if network == "salience" else 8 * settings.layers)
    activations += 2 * settings.layers * settings.heads * used**2 if network == "transformer" else 0
    observation = slots * (setup.episodes.vectorizer.width + len(setup.feature_names))
    needed = 4 * settings.workers * (shown * observation + graphs * activations)
    on_card = device != "cpu" and torch.cuda.is_available()
    room = torch.cuda.get_device_properties(device).total_memory if on_card else psutil.virtual_memory().total
    if needed > room:
        raise ArgumentError(
            f"A rollout at {setup.memory_size:,} slots needs over {needed / 2**30:,.0f} GB, and {device} has "
            f"{room / 2**30:,.0f}. Lower the budget or the memory size, or --set envs, rollout or batch_size. "
            "A network that is trained on a small memory also runs on a large one."
        )
