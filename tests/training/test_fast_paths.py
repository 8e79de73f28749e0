"""Each short cut of training gives what the plain way gives."""

from dataclasses import replace
from unittest import mock

import gymnasium as gym
import numpy as np
import pytest
import torch
from fake_cuda import fake_cuda
from hypothesis import given
from hypothesis import strategies as st
from sb3_contrib import MaskablePPO
from stable_baselines3 import PPO
from stable_baselines3.common.buffers import DictRolloutBuffer
from tasks.triviaqa_files import PAGES, write_official
from toys import task_of

import emr_agents
from emr_agents.networks import NETWORKS, Architecture, EMRNetwork, as_tensors, memory
from emr_agents.sb3 import EMRPolicy, ItemBuffer, MaskableEMRPolicy, MaskableItemBuffer, StreamingQAVecEnv
from emr_agents.training.a3c import Actor
from emr_gym import EmrGymError, Question, Stream, StreamingQAEnv, StreamingQAVectorEnv, make_setup, make_vector

SGD, SMALL = "BudgetQA-SGD-v0", {"split": "sample", "score": "evidence", "budget": 60, "customers": 2}


@pytest.mark.parametrize("name", [name for name in NETWORKS if name != "linked"])  # That one is given no blank.
def test_unused_slots_change_no_logit_and_no_value(name):
    """The plain way is one memory with no unused slot, and so with nothing to mask or to leave out."""
    envs, rng = make_vector(SGD, 4, memory_size=30, **SMALL), np.random.default_rng(0)
    network = EMRNetwork(Architecture.of(envs.single_observation_space, network=name, heads=2))
    plain = EMRNetwork(replace(network.architecture, skips_unused=False))
    for weights in network.parameters():
        torch.nn.init.normal_(weights, std=0.3)
    plain.load_state_dict(network.state_dict())
    envs.reset(seed=0)
    batch = as_tensors(envs.step(rng.integers(3, size=4))[0] | {"usage": rng.random((4, 30), np.float32)}, "cpu")
    assert len(set(batch["filled"].sum(1).tolist())) > 1
    logits, pooled = network(batch)
    for lane, filled in enumerate(batch["filled"] > 0):
        rows = {"memory": filled[:-1], "usage": filled[:-1], "incoming": slice(None)}
        alone = plain({key: each[lane][rows.get(key, filled)][None] for key, each in batch.items()})
        torch.testing.assert_close(
            (logits[lane][filled], pooled[lane]), (alone[0][0], alone[1][0]), atol=1e-4, rtol=1e-4
        )
        assert (logits[lane][~filled] == memory.NEVER).all()


@st.composite
def streams(draw):
    length = draw(st.integers(1, 10))
    after = draw(st.sampled_from([None, None, (length + 1) // 2]))
    proofs = st.lists(st.frozensets(st.integers(0, (after or length) - 1), min_size=1, max_size=3), max_size=3)
    questions = [Question(f"q{n}", "?", ["a"], draw(proofs), after) for n in range(draw(st.integers(1, 3)))]
    return Stream("s", ["a " * draw(st.integers(1, 4)) for _ in range(length)], questions)


@given(st.lists(streams(), min_size=1, max_size=4), st.sampled_from([None, 5]), st.sampled_from(["delta", "loss"]))
def test_a_batch_pays_what_single_environments_do(supply, budget, reward):
    task, arguments = task_of(*supply), {"score": "evidence", "reward": reward, "budget": budget}
    batch = StreamingQAVectorEnv(task, 5, **arguments)
    singles = gym.vector.SyncVectorEnv([lambda: StreamingQAEnv(task, **arguments)] * 5)
    for envs in (batch, singles):
        envs.reset(seed=0)
    for actions in np.random.default_rng(0).integers(batch.memory_size + 1, size=(20, 5)):
        np.testing.assert_array_equal(batch.step(actions)[1:3], singles.step(actions)[1:3])


def test_the_loss_reward_by_hand():
    proofs = [[0], [1], [5]], [[2, 4]]
    questions = [Question(f"q{n}", "?", ["a"], list(map(frozenset, each))) for n, each in enumerate(proofs)]
    task = task_of(Stream("s", ["a a", "a a", "a a a a", "a a a a", "a", "a"], questions))
    env = StreamingQAEnv(task, score="evidence", reward="loss", budget=9, memory_size=2)
    env.reset()
    # A spare copy; the last copy so far, for 2 words; half a proof, for 4; and the half that is then of no use.
    steps = [env.step(action) for action in (0, 0, 0, 1)]
    assert ([step[1] for step in steps], steps[-1][4]) == ([0, -0.5 / 2, -0.5 / 4, 0], {"score": 0.5})


@pytest.mark.parametrize(
    ("observation", "algo", "policy", "buffers"),
    [
        ("encodings", PPO, EMRPolicy, (ItemBuffer, DictRolloutBuffer)),
        ("tokens", PPO, EMRPolicy, (ItemBuffer, DictRolloutBuffer)),
        ("encodings", MaskablePPO, MaskableEMRPolicy, (MaskableItemBuffer, None)),
    ],
)
def test_the_item_buffer_gives_back_the_observations(observation, algo, policy, buffers):
    samples = []
    for buffer in buffers:
        envs = StreamingQAVecEnv(SGD, 3, observation=observation, **SMALL)
        model = algo(policy, envs, 0.0, 40, 120, 1, rollout_buffer_class=buffer, seed=0, policy_kwargs={"width": 4})
        model.learn(240).set_random_seed(0)
        assert model.rollout_buffer.episode_starts.sum() > 3
        samples.append({name: each.float() for name, each in next(model.rollout_buffer.get()).observations.items()})
    torch.testing.assert_close(*samples, atol=0, rtol=0)


def test_a_share_of_the_decisions_estimates_their_mean():
    envs = make_vector(SGD, 1, **SMALL)
    actor, credit = Actor(EMRNetwork(Architecture.of(envs.single_observation_space)), envs, 0), torch.randn(4, 16) ** 3
    draws = [actor.choose(credit, 0.25) for _ in range(2000)]
    assert np.mean([float(weights @ credit[chosen]) for chosen, weights in draws]) == pytest.approx(
        float(credit.mean()), abs=0.02
    )
    assert np.mean([float(weights.sum()) for _, weights in draws]) == pytest.approx(1, abs=0.05)
    assert np.mean([int(chosen.sum()) for chosen, _ in draws]) <= 16.5


def test_a_stream_is_split_and_searched_once_until_its_page_changes(tmp_path, monkeypatch):
    def episodes():
        setup = make_setup("BudgetQA-TriviaQA-v0", data_dir=tmp_path, split="dev", score="evidence")
        return [
            (
                [(q.id, q.text, list(q.answers), q.proofs) for q in each.questions],
                each.costs.tolist(),
                each.arrays()["features"].tolist(),
            )
            for each in map(setup.episodes.__getitem__, setup.shard)
        ]

    write_official(tmp_path)
    first = episodes()
    with monkeypatch.context() as patch:
        patch.delattr("emr_gym.tasks.triviaqa.into_sentences")
        assert episodes() == first
    write_official(tmp_path, pages=PAGES | {"Hill.txt": "Nothing of note but water."})
    assert episodes() != first


@pytest.mark.parametrize("algo", ["a3c", "ppo"])
def test_a_rollout_that_cannot_fit_is_refused_with_its_remedy(algo, tmp_path):
    with pytest.raises(EmrGymError, match=r"100,000 slots needs over .* GB.*Lower the budget"):
        emr_agents.train(SGD, tmp_path, algo=algo, hyperparameters={"envs": 40_000}, memory_size=10**5, **SMALL)


@pytest.mark.slow
@pytest.mark.parametrize(
    "id", ["StreamingQA-bAbI-v0", "StreamingQA-ChainsEasy-v0", "StreamingQA-TVQA-v0", "BudgetQA-FairytaleQA-v0", SGD]
)
@pytest.mark.filterwarnings("ignore:No .* data was found")
def test_the_sb3_policy_has_the_network_of_emr_train(id, tmp_path):
    size = {"budget": 100} if "Fairytale" in id else {}  # The sample's tales fit whole in the id's own budget.
    record = emr_agents.train(
        id, tmp_path, algo="ppo", steps=1, hyperparameters={"envs": 2, "rollout": 2}, progress=False, **size
    )
    shape = PPO(EMRPolicy, gym.make(id, score="evidence")).policy.network.architecture
    assert [shape.network, shape.layers, shape.heads] == [
        record["network"],
        *map(record["hyperparameters"].get, ["layers", "heads"]),
    ]


def test_the_sb3_policy_says_what_it_ignores():
    with pytest.warns(UserWarning, match="ignores net_arch and activation_fn"):
        PPO(EMRPolicy, gym.make(SGD, **SMALL), policy_kwargs={"net_arch": [64], "activation_fn": torch.nn.ReLU})


@pytest.mark.filterwarnings("error:An EMR network ignores")
def test_a_saved_sb3_policy_loads_with_no_warning(tmp_path):
    PPO(EMRPolicy, gym.make(SGD, **SMALL)).policy.save(tmp_path / "policy")
    assert EMRPolicy.load(tmp_path / "policy").network.architecture.heads == 2


@pytest.mark.parametrize(("algo", "network"), [("a3c", "transformer"), ("a3c", "bigru"), ("ppo", "independent")])
def test_the_short_cuts_keep_their_tensors_on_the_device(algo, network, tmp_path):
    settings = {"width": 8, "envs": 4, "rollout": 4, "workers": 1}
    try:
        with fake_cuda() as device:
            emr_agents.train(
                SGD,
                tmp_path,
                algo=algo,
                network=network,
                steps=32,
                hyperparameters=settings,
                device="cuda",
                progress=False,
                **SMALL,
            )
    finally:
        memory._sinusoids.cache_clear()
        memory._directions.cache_clear()
    assert device.operations > 100


@given(streams(), st.sampled_from([None, 5]), st.integers(0, 9))
def test_hindsight_in_arrays_is_hindsight_item_by_item(stream, budget, seed):
    def worths(few):
        env, ended, seen = StreamingQAEnv(task_of(stream), score="evidence", budget=budget, memory_size=3), False, []
        env.reset()
        with mock.patch("emr_gym.core.schedule._FEW", few):
            while not ended:
                seen.append(env.hindsight())
                ended = env.step((seed + len(seen) ** 2) % 4)[2]
        return seen

    np.testing.assert_allclose(worths(0), worths(99))


def test_a_tiny_rollout_always_has_a_decision_to_learn_from():
    assert emr_agents.A3C("transformer", SGD, SMALL, workers=1, envs=1, rollout=1).learn(30).num_timesteps == 30
