"""The step under a budget: worked by hand, and its promises on any stream."""

from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from toys import task_of

from emr_agents import benchmark, make_policy
from emr_agents.policies.heap import ScoredMemory
from emr_gym import EmrGymError, Question, Stream, StreamingQAEnv, StreamingQAVectorEnv

COSTS = st.lists(st.integers(0, 9), min_size=1, max_size=14)
SIZES = {"budget": st.integers(1, 16), "slots": st.integers(1, 6)}


def price(item):
    return int(item.split("$")[1])


def stream_costing(costs, *proofs, after=None):
    questions = [Question(f"q{n}", "?", ["a"], [frozenset(proof)], after) for n, proof in enumerate(proofs or [[0]])]
    return Stream("s", [f"i{at}${cost}" for at, cost in enumerate(costs)], questions)


def env_costing(costs, budget, slots, *proofs, **arguments):
    task = task_of(stream_costing(costs, *proofs))
    return StreamingQAEnv(task, budget=budget, memory_size=slots, cost=price, score="evidence", **arguments)


def final_memory(env, choose):
    observation, _ = env.reset(seed=0)
    ended = False
    while not ended:
        observation, _, ended, _, _ = env.step(choose(observation))
    return list(env.transcript()[-1].kept)


class Given:
    def __init__(self, scores):
        self.scores = np.array(scores, float)

    def score(self, items):
        return self.scores[items.positions]


def test_a_worked_episode():
    env = env_costing([2, 3, 1, 5, 1, 9, 2], 7, 4, [3, 4])
    observation, _ = env.reset()
    assert env.candidate_positions().tolist() == [0, 1, 2, -1, 3]  # 2 + 3 + 1 fit, and 5 more do not.
    assert observation["filled"].tolist() == [1, 1, 1, 0, 1]
    assert env.action_masks().tolist() == [True, True, True, False, True]
    assert 10 ** observation["features"][:, -1] - 1 == pytest.approx([2, 3, 1, 0, 5], abs=1e-4)
    env.step(0)
    assert env.candidate_positions().tolist() == [1, 2, -1, -1, 3]  # Still over, so it is offered again.
    env.step(0)
    assert env.candidate_positions().tolist() == [2, 3, 4, -1, 5]  # Item 4 came in with no decision.
    assert env.action_masks().tolist() == [False, False, False, False, True]  # Nothing can make room for 9.
    env.step(0)
    assert env.candidate_positions().tolist() == [2, 3, 4, -1, 6]
    assert env.step(3)[1:3] == (1.0, True)  # An unused slot drops the incoming item.
    assert env.transcript()[0].kept == [2, 3, 4]


@given(costs=COSTS, seed=st.integers(0, 99), reward=st.sampled_from(["sparse", "delta"]), **SIZES)
def test_the_budget_is_never_exceeded(costs, budget, slots, seed, reward):
    env, rng = env_costing(costs, budget, slots, reward=reward), np.random.default_rng(seed)

    def any_action(observation):
        assert observation in env.observation_space
        assert sum(price(item) for item in env.candidates()[:-1] if item) <= budget
        return rng.integers(slots + 1)

    kept = final_memory(env, any_action)
    assert sum(costs[at] for at in kept) <= budget
    assert len(kept) <= slots


@given(costs=COSTS, later=COSTS, seed=st.integers(0, 99), **SIZES)
def test_no_observation_tells_of_the_questions_or_of_later_items(costs, later, budget, slots, seed):
    streams = stream_costing(costs), stream_costing(costs + later, [0], [len(costs) - 1], after=len(costs))
    envs = [StreamingQAEnv(task_of(s), budget=budget, memory_size=slots, cost=price, reward="delta") for s in streams]
    seen, rng, ended = [env.reset()[0] for env in envs], np.random.default_rng(seed), False
    while seen[0]["filled"][-1] and not ended:
        np.testing.assert_equal(*seen)
        assert envs[0].candidates() == envs[1].candidates()
        assert (envs[0].action_masks() == envs[1].action_masks()).all()
        action = rng.integers(slots + 1)
        seen, _, (ended, _), *_ = zip(*(env.step(action) for env in envs), strict=True)


@given(costs=COSTS, data=st.data(), **SIZES)
def test_the_heap_keeps_what_stepping_keeps(costs, budget, slots, data):
    scores = data.draw(st.lists(st.integers(0, 4), min_size=len(costs), max_size=len(costs)))
    env, heap = env_costing(costs, budget, slots), ScoredMemory(slots, budget)
    policy = make_policy(Given(scores), env)
    for at, cost in enumerate(costs):
        heap.offer(scores[at], at, cost)
    assert final_memory(env, lambda observation: policy.predict(observation)[0]) == heap.positions()


@given(length=st.integers(1, 12), slots=st.integers(1, 5), seed=st.integers(0, 99))
def test_a_cost_of_one_is_the_first_familys_rule(length, slots, seed):
    task = task_of(stream_costing([1] * length, [0], [length - 1]))
    common = {"memory_size": slots, "score": "evidence", "reward": "delta"}
    envs = StreamingQAEnv(task, **common), StreamingQAEnv(task, budget=slots, cost=price, **common)
    for env in envs:
        env.reset()
    for action in np.random.default_rng(seed).integers(slots + 1, size=max(length - slots, 1)):
        assert envs[0].step(action)[1:] == envs[1].step(action)[1:]
        assert envs[0].candidates() == envs[1].candidates()


@given(costs=st.lists(st.integers(1, 6), min_size=2, max_size=9), data=st.data(), **SIZES)
def test_no_memory_keeps_more_evidence_than_hindsight(costs, budget, slots, data):
    proof = st.sets(st.integers(0, len(costs) - 1), min_size=1, max_size=3)
    proofs = data.draw(st.lists(proof, min_size=1, max_size=6))
    env = env_costing(costs, budget, slots, *proofs)
    kept = set(final_memory(env, lambda _: env.hindsight().argmin()))
    memories = (set(each) for size in range(slots + 1) for each in combinations(range(len(costs)), size))
    best = max(sum(map(memory.issuperset, proofs)) for memory in memories if sum(costs[at] for at in memory) <= budget)
    assert sum(map(kept.issuperset, proofs)) == best


def test_hindsight_in_slots_spends_none_on_a_proof_that_cannot_fit():
    task = task_of(stream_costing([1] * 6, [0, 1, 2], [0, 1, 2], [3], [4]))
    [row] = benchmark(task, ["hindsight"], [2], score="evidence", progress=False)["results"]
    assert row["metrics"]["evidence"] == 50


@given(streams=st.lists(COSTS, min_size=1, max_size=3), seed=st.integers(0, 99), **SIZES)
def test_a_batch_plays_as_its_environments_would_alone(streams, budget, slots, seed):
    task = task_of(*(stream_costing(costs, [len(costs) // 2]) for costs in streams))
    arguments = {"budget": budget, "memory_size": slots, "cost": price, "score": "evidence", "reward": "delta"}
    batch = StreamingQAVectorEnv(task, 3, autoreset_mode="SameStep", **arguments)
    alone = [StreamingQAEnv(task, **arguments) for _ in range(3)]
    batch.reset(seed=seed)
    for lane, env in enumerate(alone):
        env.reset(seed=seed + lane)
    for actions in np.random.default_rng(seed).integers(slots + 1, size=(25, 3)):
        observations, rewards, ended, *_ = batch.step(actions)
        for lane, env in enumerate(alone):
            observation, *outcome = env.step(actions[lane])
            assert outcome[:2] == [rewards[lane], ended[lane]]
            observation = env.reset()[0] if ended[lane] else observation
            np.testing.assert_equal({name: array[lane] for name, array in observations.items()}, observation)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        *(({"budget": bad}, "budget must be a whole number") for bad in (0, -5, "many", float("nan"), 2.5, True)),
        ({"budget": 5, "cost": "./letters"}, "Unknown cost './letters'"),
        ({"budget": 5, "cost": 3}, "Unknown cost 3"),
        ({"budget": 5, "cost": lambda item: -1}, "cost of 'i0.1' is -1"),
        ({"budget": 5, "cost": lambda item: float("nan")}, "is nan. It must be a finite number"),
        ({"cost": "words"}, "Use a BudgetQA id"),
    ],
)
def test_a_bad_budget_or_cost_is_named(arguments, message):
    with pytest.raises(EmrGymError, match=message):
        StreamingQAEnv(task_of(stream_costing([1, 1])), **arguments).reset()


@pytest.mark.parametrize(
    ("score", "message"),
    [
        (lambda items: np.full(len(items), np.nan), "and 3 NaN"),
        (lambda items: np.zeros((len(items), 1)), r"have the shape \(3, 1\)"),
        (lambda items: items.text, "must return numbers"),
    ],
)
def test_a_bad_scorer_is_named(score, message):
    scorer = type("Bad", (), {"score": staticmethod(score)})
    with pytest.raises(EmrGymError, match=message):
        benchmark(task_of(stream_costing([1, 1, 1])), [scorer], budgets=[2], progress=False)
