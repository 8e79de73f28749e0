"""Asynchronous advantage actor-critic (Mnih et al. 2016), with the paper's recurrent critic."""

import torch
from torch import Tensor

from emr_agents.training.actor import Actor, stack
from emr_agents.training.learner import Learner
from emr_agents.training.objectives import advantages, policy_gradient, within_groups


class A3C(Learner):
    """Worker processes, each with a batch of environments, update one shared model and optimiser.

    None waits for another. With `workers=1` it runs in this process, and a seed repeats exactly.
    With more, start it under `if __name__ == "__main__":`. `Learner` lists the arguments.
    """

    name = "a3c"
    recurrent = True

    def play(self, actor: Actor) -> tuple[Tensor, int, dict[str, float]]:
        settings, network = self.settings, actor.network

        # Play n steps in every environment.
        rollout = stack([actor.step() for _ in range(settings.rollout)])

        # Value each state, and the one that they led to. The critic's memory goes on into the next rollout.
        with torch.no_grad():
            _, reached = network(actor.observation)
        pooled, starts = torch.cat([rollout.pooled, reached[None]]), torch.cat([rollout.starts, actor.starts[None]])
        values, hidden = network.critic.unroll(pooled, actor.hidden, starts)
        actor.hidden = hidden[-2].detach()

        # Credit each action with how much better things went than the critic expected.
        credit = advantages(rollout.rewards, values.detach(), rollout.ends, settings.gamma, settings.gae_lambda)
        policy_loss, entropy = policy_gradient(rollout.logits, rollout.actions, within_groups(credit, settings.group))
        value_loss = torch.nn.functional.mse_loss(values[:-1], values[:-1].detach() + credit)

        loss = policy_loss + settings.value_weight * value_loss - settings.entropy * entropy
        figures = {"policy_loss": policy_loss.item(), "value_loss": value_loss.item(), "entropy": entropy.item()}
        return loss, rollout.actions.numel(), figures
