"""One timed piece of training, in a process of its own. It uses only what 0.2.0 had, so that it runs under both."""

import json
import os
import sys
import tempfile
import time
from functools import cache
from pathlib import Path
from typing import Any

import emr_agents
from emr_gym import Question, Stream, Task, Turn


@cache
def _stored(split: str) -> Task:
    streams = [
        Stream(
            id,
            [Turn(*turn) for turn in turns],
            [Question(*q, list(map(frozenset, proofs))) for *q, proofs in asked],
            pages,
        )
        for id, turns, asked, pages in json.loads(Path(os.environ["BOOKINGS"], split).read_bytes())
    ]
    return Task(streams, "SGD", split, "files", 100, budget=200, encoder="static-whole")


def bookings(request: Any) -> Task:
    """The streams of `BudgetQA-SGD-v0` as a `Task`, for a release that lacks the id."""
    return _stored(request.split or "train")


def a3c_rate(env: str, steps: int, **settings: Any) -> float:
    """Decisions a second of the Transformer on one worker, with the preparing of its streams."""
    model = emr_agents.A3C("transformer", env, {"score": "evidence"}, workers=1, **settings)
    began = time.perf_counter()
    return model.learn(steps).num_timesteps / (time.perf_counter() - began)


def ppo_rate(env: str, steps: int, **arguments: Any) -> float:
    """Decisions a second of `emr train`, with its one validation."""
    with tempfile.TemporaryDirectory() as out:
        record = emr_agents.train(env, out, steps=steps, progress=False, **arguments)
    return record["steps"] / record["seconds"]


def ppo_update(budget: int) -> None:
    """One rollout and one update, as `emr train` makes them."""
    from emr_agents.training.sb3 import PPOTrainer

    arguments = {"score": "evidence", "reward": "delta", "budget": budget}
    PPOTrainer("salience", "BudgetQA-TriviaQA-v0", arguments, seed=0, device="cpu").learn(1, lambda _: None, True)


def learned(env: str, algo: str, network: str, steps: int, score: str, **settings: Any) -> list[float]:
    """The score on `val` at the end of `emr train`, for seeds 0, 1 and 2."""
    from emr_agents.evaluation.evaluator import Evaluator
    from emr_gym import make_setup

    val, scores = Evaluator(make_setup(env, split="val", score=score), limit=2000), []
    options = {"algo": algo, "network": network, "score": score, "hyperparameters": {"workers": 1, **settings}}
    for seed in range(3):
        with tempfile.TemporaryDirectory() as out:
            emr_agents.train(env, out, steps=steps, seed=seed, validations=1, progress=False, **options)
            scores.append(100 * val.score(out))
    return scores


def curve(model: Any, env: str, every: int, goal: float, seconds: float, **arguments: Any) -> list[tuple[float, float]]:
    """Seconds of training against the score on `val`, until the goal or the time is reached."""
    from emr_agents.evaluation.evaluator import Evaluator
    from emr_gym import make_setup

    val, points = Evaluator(make_setup(env, split="val", **arguments), limit=2000), [(0.0, 0.0)]
    began = time.perf_counter()

    def goes_on(*_: Any) -> bool:
        nonlocal began
        if model.num_timesteps >= every * len(points):
            spent = time.perf_counter() - began
            points.append((spent, 100 * val.score(model)))
            began = time.perf_counter() - spent
        return points[-1][0] < seconds and points[-1][1] < goal

    model.learn(10**6, goes_on)
    return points[1:]


def a3c_curve(
    env: str, every: int, goal: float, seconds: float, score: str, **settings: Any
) -> list[tuple[float, float]]:
    return curve(
        emr_agents.A3C("transformer", env, {"score": score}, workers=1, **settings),
        env,
        every,
        goal,
        seconds,
        score=score,
    )


def stock_curve(
    env: str, every: int, seconds: float, score: str, reward: str, gamma: float
) -> list[tuple[float, float]]:
    """SB3's PPO with its own policy, on our batched environments, with the reward and discount that suit the task."""
    from stable_baselines3 import PPO

    from emr_agents.sb3 import StreamingQAVecEnv

    envs = StreamingQAVecEnv(env, 64, score=score, reward=reward)
    model = PPO("MultiInputPolicy", envs, 1e-3, n_steps=64, batch_size=512, n_epochs=4, gamma=gamma, seed=0)
    return curve(model, env, every, 100, seconds, score=score)


if __name__ == "__main__":
    name, arguments, options = json.loads(sys.argv[1])
    print(json.dumps(globals()[name](*arguments, **options)))
