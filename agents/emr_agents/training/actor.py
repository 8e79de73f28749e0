"""Playing a batch of environments with a network, to gather experience."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from emr_agents.networks import EMRNetwork, as_tensors
from emr_agents.networks.network import sample
from emr_gym import StreamingQAVectorEnv


class Step(NamedTuple):
    """One step of every environment or, from `stack`, several with a first axis of time."""

    starts: Tensor
    logits: Tensor
    pooled: Tensor
    actions: Tensor
    rewards: Tensor
    ends: Tensor


def stack(steps: list[Step]) -> Step:
    return Step(*map(torch.stack, zip(*steps, strict=True)))


class Actor:
    """The environments must reset in the step that ends them, so that every step is a real decision."""

    def __init__(self, network: EMRNetwork, envs: StreamingQAVectorEnv, seed: int, group: int = 1) -> None:
        self.network, self.envs = network, envs
        self.hidden = torch.zeros(envs.num_envs, network.architecture.width, device=network.device)
        self.finished: list[float] = []  # The returns of episodes that have ended.
        self._generator = torch.Generator(network.device).manual_seed(seed)
        self.reset([seed + env // group for env in range(envs.num_envs)])

    def reset(self, seeds: list[int] | None = None) -> None:
        self.observation = as_tensors(self.envs.reset(seed=seeds)[0], self.network.device)
        if self.network.needs_usage:
            self.observation["usage"] = torch.zeros_like(self.observation["features"][:, 1:, 0])
        self.starts = torch.ones(self.envs.num_envs, dtype=torch.bool, device=self.network.device)
        self._returns = np.zeros(self.envs.num_envs)

    def step(self, greedy: bool = False) -> Step:
        """The network's outputs keep their graph, so that learning needs no second pass."""
        before, starts, device = self.observation, self.starts, self.network.device
        logits, pooled = self.network(before)
        actions = logits.argmax(-1) if greedy else sample(logits.detach(), self._generator)
        observation, rewards, ended, _, _ = self.envs.step(actions.cpu().numpy())
        self._returns += rewards
        self.finished += self._returns[ended].tolist()
        self._returns[ended] = 0.0
        self.observation, self.starts = as_tensors(observation, device), torch.as_tensor(ended, device=device)
        if self.network.needs_usage:
            self.observation["usage"] = self.network.carry(before, actions) * ~self.starts[:, None]
        return Step(
            starts, logits, pooled, actions, torch.as_tensor(rewards, dtype=torch.float32, device=device), self.starts
        )
