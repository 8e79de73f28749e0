import math

import pytest
import torch

from emr_agents.training.distributed import combine_gradients
from emr_agents.training.objectives import advantages, discounted, policy_gradient


def column(*values):
    return torch.tensor(values)[:, None]


REWARDS, VALUES, ENDS = column(1.0, 0.0, 2.0, 1.0), column(0.5, 1.0, 1.5, 2.0, 4.0), column(False, False, True, False)


@pytest.mark.parametrize(
    ("gae_lambda", "expected"),
    [(0.0, [1, -0.25, 0.5, 1]), (0.5, [0.96875, -0.125, 0.5, 1]), (1.0, [1, 0, 0.5, 1])],
)
def test_advantages_stop_at_an_episodes_end_and_bootstrap_at_the_rollouts(gae_lambda, expected):
    assert advantages(REWARDS, VALUES, ENDS, 0.5, gae_lambda)[:, 0].tolist() == expected


def test_returns_are_discounted_within_each_episode():
    assert discounted(REWARDS, 0.5 * ~ENDS)[:, 0].tolist() == [1.5, 1, 2, 1]


def test_the_policy_gradient_favours_the_action_with_more_credit():
    logits = torch.zeros(2, 2, requires_grad=True)
    loss, entropy = policy_gradient(logits, torch.tensor([0, 1]), torch.tensor([3.0, 1.0]))
    loss.backward()
    assert entropy.item() == pytest.approx(math.log(2))
    assert logits.grad.flatten().tolist() == pytest.approx([-(2**-2.5), 2**-2.5] * 2)


@pytest.mark.parametrize(("limit", "expected"), [(1.0, [0.6, 0.8]), (10.0, [3, 4])])
def test_gradients_are_clipped_by_their_joint_norm(limit, expected):
    parameters = [torch.zeros(1), torch.zeros(1)]
    parameters[0].grad, parameters[1].grad = torch.tensor([3.0]), torch.tensor([4.0])
    combine_gradients(parameters, limit)
    assert [parameter.grad.item() for parameter in parameters] == pytest.approx(expected)
