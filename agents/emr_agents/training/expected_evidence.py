"""The evidence that a scorer would keep of a stream, made smooth so that it has a gradient."""

import math
from typing import NamedTuple

import numpy as np
import torch
from scipy.optimize import brentq
from scipy.special import expit
from torch import Tensor

from emr_gym import Episode
from emr_gym.data.proofs import some_proofs
from emr_gym.solvers.bm25 import terms_of

_SHARES = 0.05, 0.7  # Of a stream, that a budget holds. A scorer trained on all of them serves any budget.


class Needs(NamedTuple):
    """A stream's proofs, as arrays. A `keep` label counts as a question with one proof.

    Attributes:
        items, proofs: For each part of a proof, its item and its proof.
        questions: For each proof, its question.
        chances: For each proof, that it can be used. An answer often occurs by chance, and the fewer of the question's
            words stand beside it, the likelier that is.
    """

    items: np.ndarray
    proofs: np.ndarray
    questions: np.ndarray
    chances: np.ndarray

    @classmethod
    def of(cls, episode: Episode) -> "Needs":
        text = episode.items()
        asked = [(set(terms_of(question.text)), some_proofs(question)) for question in episode.questions]
        labelled = {proof for words, proofs in asked if not words for proof in proofs}
        asked += [(set(), [label]) for at in episode.keep if (label := frozenset([at])) not in labelled]
        parts: list[tuple[int, int]] = []
        questions: list[int] = []
        chances: list[float] = []
        for number, (words, proofs) in enumerate(asked):
            overlaps = [len(words & {term for at in proof for term in terms_of(text[at])}) for proof in proofs]
            for proof, overlap in zip(proofs, overlaps, strict=True):
                parts += [(item, len(chances)) for item in proof]
                questions.append(number)
                chances.append(math.exp(overlap - max(overlaps)))
        items, owners = np.array(parts, np.int64).reshape(-1, 2).T
        return cls(items, owners, np.array(questions, np.int64), np.array(chances, np.float32))


def draw_budget(costs: np.ndarray, rng: np.random.Generator) -> float:
    return float(costs.sum() * np.exp(rng.uniform(*np.log(_SHARES))))


def expected_evidence(scores: Tensor, costs: np.ndarray, budget: float, needs: Needs) -> Tensor:
    """The share of the questions that have a whole proof, if each item is kept with the chance σ(score - bar).

    The bar is where the expected cost is the budget. So a spare copy earns little, and part of a proof nothing.
    """  # noqa: RUF002
    if not len(needs.questions) or budget <= 0:
        return 0 * scores.sum()
    items, proofs, questions, chances = (torch.as_tensor(array, device=scores.device) for array in needs)
    kept = torch.nn.functional.logsigmoid(scores - _bar(scores, costs, budget))
    whole = torch.zeros_like(chances).index_add(0, proofs, kept[items]).exp()
    lost = scores.new_zeros(needs.questions[-1] + 1).index_add(0, questions, torch.log1p(-0.999 * chances * whole))
    return 1 - lost.exp().mean()


def _bar(scores: Tensor, costs: np.ndarray, budget: float) -> Tensor:
    """It rises with the scores of the items near it, and the gradient must know that."""
    fixed = scores.detach().cpu().numpy().astype(float)
    bar = brentq(lambda bar: costs @ expit(fixed - bar) - budget, fixed.min() - 30, fixed.max() + 30, xtol=1e-4)
    pull = costs * expit(fixed - bar) * expit(bar - fixed) + 1e-30
    weights = torch.as_tensor(pull / pull.sum(), dtype=scores.dtype, device=scores.device)
    return torch.as_tensor(bar + weights @ (scores - scores.detach()))
