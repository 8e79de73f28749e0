"""REINFORCE (Williams 1992): a policy gradient with no critic."""

import torch
from torch import Tensor

from emr_agents.training.actor import Actor, Step, stack
from emr_agents.training.learner import Learner
from emr_agents.training.objectives import discounted, policy_gradient


class Reinforce(Learner):
    """Credits an action with the rest of its episode's rewards or, if `immediate`, with its own step's.

    The immediate form is the paper's for video, and the default under the "delta" reward.
    """

    name = "reinforce"

    def play(self, actor: Actor) -> tuple[Tensor, int, dict[str, float]]:
        if self.settings.immediate:
            rollout = stack([actor.step() for _ in range(self.settings.rollout)])
            credit, counted = rollout.rewards, torch.ones_like(rollout.ends)
        else:
            rollout, counted = _one_episode_each(actor)
            credit = discounted(rollout.rewards, self.settings.gamma * ~rollout.ends)
        logits, _ = actor.network({name: tensor[counted] for name, tensor in rollout.observation.items()})
        policy_loss, entropy = policy_gradient(logits, rollout.actions[counted], credit[counted])
        figures = {"policy_loss": policy_loss.item(), "entropy": entropy.item()}
        return policy_loss - self.settings.entropy * entropy, len(logits), figures


def _one_episode_each(actor: Actor) -> tuple[Step, Tensor]:
    """Plays until every environment has ended once. Also returns which steps belong to those first episodes."""
    actor.reset()
    steps, running = [], [actor.starts]
    while running[-1].any():
        steps.append(actor.step())
        running.append(running[-1] & ~steps[-1].ends)
    return stack(steps), torch.stack(running[:-1])
