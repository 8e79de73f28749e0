"""What a sentence is worth: by a scorer and, where the shipped one has learned nothing, by rules."""

import copy
import math
import re
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from emr_agents.memory import saving
from emr_agents.memory.chat import frame
from emr_agents.memory.chat.fields import is_code, tokens_in
from emr_agents.policies.catalog import fit_policy
from emr_agents.policies.salience import EnglishScorer
from emr_agents.policies.scorers import CheckedScorer, Items, check_streams
from emr_gym import load_encoder
from emr_gym.encoders import Vectorizer
from emr_gym.envs.rolling import RollingMemory
from emr_gym.errors import ArgumentError
from emr_gym.features.chat import ChatSketch
from emr_gym.features.lexicon import words_of
from emr_gym.features.reading import Reading
from emr_gym.features.sets import CHAT
from emr_gym.files.storage import Arrays
from emr_gym.text.sentences import Turn

_INSTRUCTION = re.compile(
    r"""(?:^|[,;:]\ |\b(?:please|pls|and|but|also|you\ (?:must|should))\ )
    (?:never(?!\ (?:mind|heard|been|thought|knew|seen|had))|always|do\ not|don'?t(?!\ (?:know|worry|think|you))
    |must\ not|avoid|make\ sure|remember\ (?:to|that)|only\ (?:use|ever))\ (?!\w+[^\Wsu]s\b|\w{3,}ing\W*$)\w
    |\bfrom\ now\ on\b|\bunder\ no\ circumstances\b|\b(?:must|may)\ (?:never|always|not)\b""",
    re.VERBOSE | re.IGNORECASE,
)
_CONCLUSION = re.compile(
    r"""\b(?:root\ cause|(?:this|that|it)(?:\ is|\ was|'s)\ caused\ by|in\ conclusion
    |(?:we|i)\ (?:decided|agreed|concluded?|found\ (?:it|the))
    |the\ (?:\w+\ )?(?:cause|bug|culprit|fix|problem|error|failure|crash|leak|total|answer|decision|verdict)
    \ (?:is|was|comes|came|happens|lies)
    |i(?:\ have|'ve)?\ (?:fixed|changed|renamed|moved|deleted|created|booked|cancell?ed|refunded|corrected)
    |(?:fails|failed|crashes|breaks)\ because)\b|^\W*(?:conclusion|decision|diagnosis)\W*:""",
    re.VERBOSE | re.IGNORECASE,
)
# Each is set against the score of a usual fact.
_OF_INSTRUCTION, _OF_CODE_WORD, _OF_CONCLUSION, _OF_BLOCK, _OF_MACHINE = 5.0, 1.0, 0.5, -0.5, -3.0


def _vectorizer(observation: str = "encodings") -> Vectorizer:
    return Vectorizer(load_encoder("static-whole"), observation)


class Scoring:
    """A scorer, with what has been said so far. A shallow copy is a draft."""

    def __init__(self, policy: Any) -> None:
        @cache
        def memory(observation: str, features: Any = CHAT.name) -> RollingMemory:
            return RollingMemory(lambda: _vectorizer(observation), 1, 1, features, "chat")

        fitted, chosen = fit_policy(policy, memory, "encodings", 0, "cpu")
        if fitted.scorer is None:
            raise ArgumentError(
                f"Notes are chosen by a scorer, and {policy!r} is none. Use pretrained, user-only, fifo, "
                "an object with `score`, or a run of --network salience with --env-arg items=sentences. "
                "For any other policy, use OnlineMemory."
            )
        check_streams(fitted.scorer)
        self._scorer, self._feature_set = CheckedScorer(fitted.scorer), chosen.feature_set
        self._usual = fitted.training["usual_score"] if isinstance(fitted.scorer, EnglishScorer) else None
        self.start_anew()

    @property
    def notable(self) -> float:
        """The score of a usual fact. Of a user's own scorer that is not known."""
        return -math.inf if self._usual is None else self._usual

    def start_anew(self) -> None:
        self._reading = Reading(self._feature_set)

    def scores(self, turns: Sequence[Turn], costs: Sequence[int]) -> list[float]:
        self._reading = copy.deepcopy(self._reading)
        positions = self._reading.count + np.arange(len(turns))
        features = self._reading.describe(turns, np.array(costs))
        parts = lambda: turns, lambda: features, lambda: _vectorizer().vectors(turns)
        items = Items(positions, np.array(costs), *parts, self._feature_set)
        scores: list[float] = self._scorer(items).tolist()
        if self._usual is None:
            return scores
        are_foreign, rarities = items.feature("foreign") > 0, 10 ** items.feature("rarity") - 1
        for at, turn in enumerate(turns):
            if are_foreign[at]:
                scores[at] = self._usual + _specifics(turn, float(rarities[at]), costs[at])
            scores[at] = max(scores[at], self._usual + _least(turn))
        return scores

    def forget(self, text: str) -> None:
        self._reading = copy.deepcopy(self._reading)
        if isinstance(sketch := self._reading.sketch, ChatSketch):
            sketch.forget(text)

    def export(self) -> tuple[Arrays, dict[str, Any]]:
        arrays, reading = self._reading.export()
        return arrays, {"reading": reading, "features": self._feature_set.identity}

    def restore(self, arrays: Arrays, header: dict[str, Any]) -> None:
        if header["reading"] is not None:
            saving.check_features(header["features"], self._feature_set)
            self._reading.restore(arrays, header["reading"])


def is_conclusion(text: str) -> bool:
    return bool(_CONCLUSION.search(text))


def _specifics(turn: Turn, rarity: float, cost: int) -> float:
    """For any language: its names, its numbers and the words that the chat has seldom had, for what it costs."""
    words = words_of(turn)
    names = sum(word[0].isupper() for word in words[1:])
    numbers = sum(word[0].isdigit() for word in words)
    freshness = rarity / max(len(words), 1)
    score = math.log((0.1 + rarity + 3 * (names + 2 * numbers) * freshness) / (cost + 4))
    if turn.role != "user":
        score += _OF_MACHINE
    return score - 1 if turn.rstrip()[-1:] in "?\uff1f\u061f" else score


def _least(turn: Turn) -> float:
    """The scorer learned from small talk, which has no instructions, conclusions or code."""
    text = turn.replace("\u2019", "'")
    if text.startswith(frame.FENCES):
        return _OF_BLOCK
    if text.rstrip().endswith("?"):
        return -math.inf
    if turn.role == "user" and _INSTRUCTION.search(text):
        return _OF_INSTRUCTION
    if turn.role == "agent":
        return _OF_CONCLUSION if is_conclusion(text) else -math.inf
    return _OF_CODE_WORD if any(map(is_code, tokens_in(text))) else -math.inf
