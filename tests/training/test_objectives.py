import math

import pytest
import torch

from emr_agents.hyperparameters import Hyperparameters
from emr_agents.networks import Architecture, EMRNetwork
from emr_agents.training.a3c import Actor, advantages, discounted, policy_gradient, within_groups
from emr_agents.training.distributed import combine_gradients
from emr_gym import make_vector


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


def test_credit_is_counted_against_those_who_play_the_same_stream():
    credit = torch.tensor([[1.0, 3.0, 10.0, 10.0]])
    assert within_groups(credit, 2).tolist() == [[-1, 1, 0, 0]]
    assert within_groups(credit, 1).tolist() == credit.tolist()


def test_a_group_stays_on_the_same_streams_whatever_its_members_do():
    envs = make_vector("StreamingQA-bAbI-v0", 4, autoreset_mode="SameStep")
    actor = Actor(EMRNetwork(Architecture.of(envs.single_observation_space)), envs, seed=0, group=2)
    incoming = []
    for _ in range(100):
        actor.step()
        incoming.append([candidates[-1] for candidates in envs.candidates()])
    a, b, c, d = zip(*incoming, strict=True)
    assert a == b != c == d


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


def test_the_entropy_bonus_moves_to_its_final_value():
    assert Hyperparameters(entropy=0.4, final_entropy=0).entropy_at(0.75) == pytest.approx(0.1)
    assert Hyperparameters(entropy=0.4).entropy_at(0.75) == 0.4
