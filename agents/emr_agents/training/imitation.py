"""Imitation of hindsight. It learns from evidence labels, not from the reward, and reports say so."""

from weakref import WeakKeyDictionary

import torch
from torch import Tensor

from emr_agents.networks import as_tensors
from emr_agents.networks.memory import NEVER
from emr_agents.networks.salience import Salience
from emr_agents.training.a3c import Actor, Learner, stack
from emr_agents.training.distributed import check_finite
from emr_agents.training.expected_evidence import Needs, draw_budget, expected_evidence
from emr_gym import Episode

_NEEDS: WeakKeyDictionary[Episode, Needs] = WeakKeyDictionary()


class Imitation(Learner):
    """A trainer that predicts which candidates a later question needs, on the memories that its choices lead to.

    A scorer's values do not depend on the memory. So under a budget it raises the `expected_evidence` of whole
    streams, `envs` of them in an update, with no stepping, and each of their items counts as a step.
    """

    name = "imitation"
    learns_from = "trained on hindsight labels"

    def play(self, actor: Actor) -> tuple[Tensor, int, dict[str, float]]:
        if isinstance(actor.network.memory, Salience) and actor.envs.budget is not None:
            return self._from_streams(actor, actor.network.memory)
        steps, worth = [], []
        for _ in range(self.settings.rollout):
            worth.append(torch.as_tensor(actor.envs.hindsight()))
            steps.append(actor.step(greedy=True))
        logits = stack(steps).logits.flatten(0, 1)
        needed = torch.cat(worth).clamp(max=1.0).to(logits)
        evictable = logits > NEVER
        loss = torch.nn.functional.binary_cross_entropy_with_logits(-logits[evictable], needed[evictable])
        return loss, len(logits), {"label_loss": loss.item()}

    def _from_streams(self, actor: Actor, salience: Salience) -> tuple[Tensor, int, dict[str, float]]:
        kept, count = [], 0
        for _ in range(self.settings.envs):
            episode, _ = actor.envs.setup.deal(actor.rng, None)
            if episode not in _NEEDS:
                _NEEDS[episode] = Needs.of(episode)
            items = as_tensors(arrays := episode.arrays(), actor.network.device)
            scores = salience.value(items["features"], items["vectors"]) - items["costs"].log1p()
            check_finite(scores.sum())
            budget = draw_budget(arrays["costs"], actor.rng)
            kept.append(expected_evidence(scores, arrays["costs"], budget, _NEEDS[episode]))
            count += episode.length
        evidence = torch.stack(kept).mean()
        return -evidence, count, {"expected_evidence": evidence.item()}
