"""One episode under several policies, decision by decision."""

from bisect import bisect_left
from collections.abc import Sequence
from typing import Any

import numpy as np

from emr_agents.evaluation.benchmark import DEFAULT_POLICIES
from emr_agents.evaluation.evaluator import Evaluator
from emr_agents.evaluation.marking import Result
from emr_agents.evaluation.methods import methods_of
from emr_agents.policies.catalog import ALL
from emr_agents.policies.player import Eviction, Player
from emr_agents.replay.descriptions import about_policy, about_task, reason_of
from emr_agents.replay.page import as_frame
from emr_agents.replay.tracks import Recording, Track
from emr_gym import Task, make_setup
from emr_gym.errors import ArgumentError, check_count
from emr_gym.files.answer_store import HeldAnswers
from emr_gym.files.short_paths import short
from emr_gym.remote.chat_api import replies_in
from emr_gym.text.sentences import words_in
from emr_gym.text.words import split_words

MAX_CELLS = 5_000_000  # Steps times slots.


class Replay(Recording):
    """A recording that shows as its page in a notebook."""

    def _repr_html_(self) -> str:
        return as_frame(self)


def _track(name: str, given: Any, player: Player, evictions: list[Eviction], results: list[Result]) -> Track:
    policy = player.policy
    track = Track(name, policy.labels, player.envs.memory_size, [], [], results, item_scores=player.item_scores)
    track.draws, track.about, track.reason = policy.random, about_policy(given, policy), reason_of(given, policy)
    kept: list[int] = []
    placed = 0
    for incoming, gone, chances, scores in evictions:
        kept += range(placed, placed := incoming + 1)
        track.arrivals.append(incoming)
        track.actions.append(action := bisect_left(kept, gone))
        track.probabilities.append(np.arange(len(kept)) == action if chances is None else chances)
        track.has_chances = chances is not None
        track.scores += [] if scores is None else [scores]
        del kept[action]
    if policy.observation == "words":
        track.key_words = _key_words(player, track)
    return track


def _key_words(player: Player, track: Track) -> dict[int, list[str]]:
    from emr_agents.networks.linked import Linked
    from emr_agents.replay.key_words import key_words

    if not isinstance(linked := getattr(getattr(player.policy, "network", None), "memory", None), Linked):
        return {}
    episode, split = player.envs.setup.episodes[0], words_in if player.envs.budget else split_words
    found, items = key_words(linked, episode.arrays(), list(track.candidates())), episode.items()
    return {item: [split(items[item])[at] for at in numbers] for item, numbers in found.items() if numbers}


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
    players = []
    for method in methods_of(policies or DEFAULT_POLICIES):
        for number, given in enumerate(members := method.at(memory_size=size, budget=setup.budget), 1):
            if given == ALL:
                raise ArgumentError("The row all evicts nothing, so there is nothing to replay. Leave it out.")
            name = method.name if len(members) == 1 else f"{method.name}, run {number}"
            players.append((name, given, Player(*evaluator.prepare(given, size), explain=True)))
    tracks = []
    with replies_in(HeldAnswers()):  # Two policies that keep the same get the same answer.
        for name, given, player in players:
            [(_, evictions)] = player.play(1, seed, index)
            results = evaluator.mark(evaluator.snapshots([evictions], player.envs), name)
            tracks.append(_track(name, given, player, evictions, results))
    task = setup.task
    source = f" ({task.source})" if task.source in ("generated", "synthetic") else ""
    data = "Built-in sample" if task.source == "sample" else f"{short(task.name)}, split {task.split}{source}"
    return Replay(
        f"{data}: {short(str(episode.id))}",
        "evidence" if setup.solver is None else task.metric,
        list(episode.items()),
        tracks,
        setup.budget,
        [1] * episode.length if episode.costs is None else episode.costs.tolist(),
        len(episode.questions),
        about_task(env, setup, episode.items()),
    )
