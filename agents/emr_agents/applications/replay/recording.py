"""One episode under several policies, decision by decision."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from types import SimpleNamespace
from typing import Any

import numpy as np

from emr_agents.evaluation.benchmark import DEFAULT_POLICIES
from emr_agents.evaluation.entrants import entrants_of
from emr_agents.evaluation.evaluator import Evaluator
from emr_agents.evaluation.marking import Result
from emr_agents.evaluation.playing import items_of
from emr_agents.policies.base import Policy
from emr_agents.policies.catalog import ALL
from emr_agents.policies.scorers import ScorerPolicy, scores_of
from emr_gym import Question, StreamingQAVectorEnv, Task, make_setup
from emr_gym.errors import ArgumentError, check_count
from emr_gym.files.storage import Arrays

MAX_CELLS = 5_000_000  # Steps times slots.


@dataclass
class Track:
    """One policy's way through the episode. Step 0 is the first decision, and unused slots are left out.

    Attributes:
        arrivals: The incoming item of each decision.
        item_scores: A scorer's, for each item of the stream.
        scores: A rule's, for each decision's candidates.
        has_chances: Whether `probabilities` are the policy's own. If not, they only mark its choice.
    """

    name: str
    labels: str | None
    size: int
    actions: list[int]
    probabilities: list[np.ndarray]
    results: list[Result]
    arrivals: list[int] = field(default_factory=list)
    item_scores: np.ndarray | None = None
    scores: list[np.ndarray] = field(default_factory=list)
    has_chances: bool = False

    def candidates(self) -> Iterator[list[int]]:
        """The positions before each decision, with the incoming item last."""
        kept: list[int] = []
        placed = 0
        for incoming, action in zip(self.arrivals, self.actions, strict=True):
            kept += range(placed, incoming + 1)
            placed = incoming + 1
            yield list(kept)
            del kept[action]

    def evictions(self) -> dict[int, int]:
        """The step at which each item went."""
        return dict(self._gone)

    @cached_property
    def _gone(self) -> dict[int, int]:
        decisions = enumerate(zip(self.candidates(), self.actions, strict=True))
        return {row[action]: step for step, (row, action) in decisions}

    def lost_at(self, result: Result) -> int | None:
        """The step that broke the question's last proof, if it had any and none was kept."""
        if result.metrics["evidence"] or not result.question.proofs:
            return None
        return int(max(min(self._gone.get(item, math.inf) for item in proof) for proof in result.question.proofs))

    def verdict(self, result: Result) -> str:
        if (step := self.lost_at(result)) is not None:
            return f"evidence lost at step {step}"
        return "evidence kept" if result.metrics["evidence"] else "no evidence in the stream"


@dataclass
class Replay:
    """In a notebook it shows as its page. `question_count` includes those that a `limit` left out."""

    title: str
    metric: str
    items: Sequence[str]
    tracks: list[Track]
    budget: int | None = None
    costs: Sequence[int] = ()
    question_count: int = 0

    def _repr_html_(self) -> str:
        from emr_agents.applications.replay.page import as_frame

        return as_frame(self)

    @property
    def questions(self) -> list[Question]:
        return [result.question for result in self.tracks[0].results]


class _Recorder:
    """Plays as the policy does, and fills a track. A scorer scores the whole stream at once, as in a benchmark."""

    def __init__(self, name: str, policy: Any, envs: StreamingQAVectorEnv) -> None:
        self.track = Track(name, getattr(policy, "labels", None), envs.memory_size, [], [], [])
        if getattr(policy, "scorer", None) is not None:
            scores = self.track.item_scores = scores_of(policy.scorer, items_of(envs.setup.episodes[0]))
            policy = ScorerPolicy(SimpleNamespace(score=lambda items: scores[items.positions]), envs)
        self._policy, self.envs = policy, envs

    def reseed(self, seed: Sequence[int]) -> None:
        if hasattr(self._policy, "reseed"):
            self._policy.reseed(seed)

    def predict(self, observation: Arrays, state: Any, **options: Any) -> tuple[np.ndarray, Any]:
        policy, track = self._policy, self.track
        chances = policy.probabilities(observation, state) if isinstance(policy, Policy) else None
        actions, state = policy.predict(observation, state=state, **options)
        if (filled := observation["filled"][0] > 0)[-1]:
            incoming = int(filled.sum()) - 1
            track.actions.append(action := min(int(actions[0]), incoming))  # An unused slot drops the incoming item.
            track.arrivals.append(int(self.envs.candidate_positions()[0, -1]))
            track.probabilities.append(np.arange(incoming + 1) == action if chances is None else chances[0][filled])
            track.has_chances = chances is not None
            if track.item_scores is None and getattr(policy, "last_scores", None) is not None:
                track.scores.append(policy.last_scores[0][filled])
        return actions, state


def watch(
    env: str | Task,
    policies: Sequence[Any] = DEFAULT_POLICIES,
    *,
    index: int = 0,
    limit: int | None = 10,
    seed: int = 0,
    progress: bool = True,
    **arguments: Any,
) -> Replay:
    """Plays the stream at `index` under each policy, and asks a seeded sample of `limit` of its questions."""
    check_count("seed", seed, low=0)
    setup = make_setup(env, **{"split": "report"} | arguments)
    episode, _ = setup.deal(np.random.default_rng(seed), index)
    size, steps = setup.memory_size, max(episode.length - setup.memory_size, 0)
    if steps * size > MAX_CELLS:
        raise ArgumentError(f"A replay holds {MAX_CELLS:,} steps times slots. Use a shorter stream or fewer slots.")
    evaluator = Evaluator(setup, limit, seed, progress, index=index)
    recorders = []
    for entrant in entrants_of(policies or DEFAULT_POLICIES):
        for number, given in enumerate(members := entrant.at(memory_size=size, budget=setup.budget), 1):
            if given == ALL:
                raise ArgumentError("The row all evicts nothing, so there is nothing to replay. Leave it out.")
            name = entrant.name if len(members) == 1 else f"{entrant.name}, run {number}"
            recorders.append(_Recorder(name, *evaluator.prepare(given, size)))
    for recorder in recorders:
        name = recorder.track.name
        recorder.track.results = evaluator.mark(evaluator.play(recorder, recorder.envs, name), name)
    task = setup.task
    source = f" ({task.source})" if task.source in ("generated", "synthetic") else ""
    data = "Built-in sample" if task.source == "sample" else f"{task.name}, split {task.split}{source}"
    return Replay(
        f"{data}: {episode.id}",
        "evidence" if setup.solver is None else task.metric,
        list(episode.items()),
        [recorder.track for recorder in recorders],
        setup.budget,
        items_of(episode).costs.tolist(),
        len(episode.questions),
    )
