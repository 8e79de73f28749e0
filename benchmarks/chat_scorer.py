"""Fits the shipped chat scorer: a logistic regression for whether a sentence states a fact, as a salience checkpoint.

Each data set weighs the same and has its own intercept. With --transfer it only prints how a scorer that is fitted to
two of the sets does on the third's training split, by which the penalties were chosen.
"""

import argparse
import time
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from scipy.optimize import minimize
from scipy.sparse import csr_matrix
from scipy.special import expit

from emr_agents.networks import Architecture, EMRNetwork
from emr_agents.policies.checkpoints import Checkpoint
from emr_gym import load_encoder, load_task
from emr_gym.encoders.static import WIDTH
from emr_gym.envs.settings import describe
from emr_gym.features.reading import features_of
from emr_gym.features.sets import CHAT, POSITION_FEATURES
from emr_gym.tasks.chats.sources import SOURCES
from emr_gym.text.sentences import count_words

TASK = "emr_gym.tasks.chats:load_budget"
STREAMS = 80  # Of each data set. Every second is typed in lower case.
PENALTY, CLASS_PENALTY = 1e-3, 1e-2
USED = np.array([name not in (*POSITION_FEATURES, "foreign", "cost") for name in CHAT.columns])
IS_CLASS = np.array([name.startswith("class_") for name in CHAT.columns])


class Sentences(NamedTuple):
    features: csr_matrix
    facts: np.ndarray
    costs: np.ndarray

    def scores(self, weights: np.ndarray) -> np.ndarray:
        return self.features @ weights - np.log1p(self.costs)


def read(part: str) -> Sentences:
    styles = [load_task(TASK, parts=part, typed=typed).streams for typed in (False, True)]
    chosen = np.linspace(0, len(styles[0]) - 1, STREAMS).astype(int).tolist()
    streams = [styles[number % 2][index] for number, index in enumerate(chosen)]
    return Sentences(
        csr_matrix(np.concatenate([features_of(CHAT, each.items) for each in streams]) * USED),
        np.concatenate([np.isin(range(len(each.items)), each.keep) for each in streams]),
        np.array([count_words(item) for each in streams for item in each.items]),
    )


def fit(sets: list[Sentences], penalty: float = PENALTY, class_penalty: float = CLASS_PENALTY) -> np.ndarray:
    penalties = np.where(IS_CLASS, class_penalty, penalty)

    def loss(values: np.ndarray) -> tuple[float, np.ndarray]:
        weights, intercepts = np.split(values, [len(USED)])
        total, slopes, own = penalties @ weights**2 / 2, penalties * weights, []
        for (features, facts, _), intercept in zip(sets, intercepts, strict=True):
            logits, share = features @ weights + intercept, 1 / (facts.sum() * len(sets))
            total += share * (np.logaddexp(0, logits) - facts * logits).sum()
            errors = share * (expit(logits) - facts)
            slopes += features.T @ errors
            own.append(errors.sum())
        return total, np.append(slopes, own)

    return minimize(loss, np.zeros(len(USED) + len(sets)), jac=True, method="L-BFGS-B").x[: len(USED)]


def facts_kept(sentences: Sentences, weights: np.ndarray, share: float = 0.12) -> float:
    order = np.argsort(-sentences.scores(weights))
    kept = order[sentences.costs[order].cumsum() <= share * sentences.costs.sum()]
    return 100 * sentences.facts[kept].sum() / sentences.facts.sum()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("runs/weights/salience-chat.safetensors"))
    parser.add_argument("--transfer", action="store_true")
    options, start, sets = parser.parse_args(), time.process_time(), list(map(read, SOURCES))
    if options.transfer:
        for penalties in product((1e-3, 1e-2), (1e-3, 1e-2, 10)):
            kept = [facts_kept(left, fit([each for each in sets if each is not left], *penalties)) for left in sets]
            print(penalties, dict(zip(SOURCES, np.round(kept, 1).tolist(), strict=True)))
        return
    weights = fit(sets)
    training = {"env": TASK, "algo": "logistic regression", "network": "salience", "seed": 0, "init": None}
    training |= {"labels": "trained on labelled facts", "encoder": describe(load_encoder("static-whole"))}
    training["source"] = "files"
    training |= {"steps": sum(len(each.facts) for each in sets), "seconds": round(time.process_time() - start, 1)}
    training["usual_score"] = float(np.median(np.concatenate([each.scores(weights)[each.facts] for each in sets])))
    shape = Architecture(WIDTH, len(USED), network="salience", layers=1, feature_set=CHAT.name)
    torch.manual_seed(0)  # For the critic, which only further training uses.
    checkpoint = Checkpoint.of(EMRNetwork(shape), training)
    checkpoint.weights["memory.features.weight"][0], checkpoint.weights["memory.features.bias"][0] = weights, 0
    checkpoint.save(options.out)


if __name__ == "__main__":
    main()
