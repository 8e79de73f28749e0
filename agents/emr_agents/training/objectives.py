"""The arithmetic of policy gradients. Tensors have the axes (time, batch)."""

import torch
from torch import Tensor


def advantages(rewards: Tensor, values: Tensor, ends: Tensor, gamma: float, gae_lambda: float) -> Tensor:
    """Generalised advantage estimates. `values` has one step more: that of the state after the last."""
    discounts = gamma * ~ends
    return discounted(rewards + discounts * values[1:] - values[:-1], discounts * gae_lambda)


def discounted(rewards: Tensor, discounts: Tensor) -> Tensor:
    """Each step's reward, plus its discount times the same sum from the next step."""
    sums = rewards.clone()
    for step in reversed(range(len(sums) - 1)):
        sums[step] += discounts[step] * sums[step + 1]
    return sums


def within_groups(credit: Tensor, group: int) -> Tensor:
    """Takes away the mean of each `group` neighbours in the batch. They play one stream, and so share its luck."""
    if group == 1:
        return credit
    grouped = credit.unflatten(1, (-1, group))
    return (grouped - grouped.mean(-1, keepdim=True)).flatten(1)


def policy_gradient(logits: Tensor, actions: Tensor, credit: Tensor) -> tuple[Tensor, Tensor]:
    """The loss that makes actions with above-average credit likelier, and the policy's mean entropy."""
    log_probabilities = logits.log_softmax(-1)
    taken = log_probabilities.gather(-1, actions[..., None])[..., 0]
    if credit.numel() > 1:  # Standardised, so that one set of defaults serves rewards of any scale.
        credit = (credit - credit.mean()) / (credit.std() + 1e-8)
    return -(taken * credit).mean(), -torch.sum(log_probabilities.exp() * log_probabilities, -1).mean()
