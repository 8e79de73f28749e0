"""A set's columns never move, and a checkpoint knows which set it takes."""

import gymnasium as gym
import numpy as np
import pytest
from toys import stream_of, task_of

from emr_agents import A3C, OnlineMemory, benchmark
from emr_agents.policies.checkpoints import Checkpoint
from emr_gym import EmrGymError, StreamingQAEnv
from emr_gym.features import sets
from emr_gym.files.storage import digest

TALES, SMALL = "BudgetQA-FairytaleQA-v0", {"split": "sample", "budget": 60, "score": "evidence"}


def test_no_released_set_has_changed_its_columns():
    released = {name: digest(" ".join(each.columns))[:8] for name, each in sets.FEATURE_SETS.items()}
    assert released == {
        "position-v1": "46f5817c",
        "surface-v1": "6ad155c6",
        "prose-v1": "39bee1fa",
        "dialogue-v1": "3402fc85",
        "chat-v1": "097ce110",
    }


@pytest.fixture
def another_set(monkeypatch):
    """As wide as the released one, with two columns swapped."""
    first, second, *rest = sets.PROSE.columns[3:]
    other = sets.FeatureSet("mine-v1", (*sets.POSITION_FEATURES, second, first, *rest), sets.PROSE.sketch)
    monkeypatch.setitem(sets.FEATURE_SETS, other.name, other)
    return task_of(stream_of(9, (0, None)), budget=3, memory_size=2, features=other.name)


@pytest.mark.parametrize("network", ["salience", "transformer"])
def test_a_checkpoint_names_its_set_and_refuses_another_of_the_same_width(network, another_set, tmp_path):
    A3C(network, another_set, workers=1, envs=2).save(tmp_path / "mine")
    assert Checkpoint.load(tmp_path / "mine").architecture.feature_set == "mine-v1"
    assert benchmark(another_set, [tmp_path / "mine"], progress=False)["results"]
    with pytest.raises(EmrGymError, match=r"mine-v1.*prose-v1"):
        benchmark(task_of(stream_of(9, (0, None)), budget=3), [tmp_path / "mine"], progress=False)
    OnlineMemory(tmp_path / "mine", budget=3, encoder="toys:Letters").feed("The memory takes the policy's set. ")


def test_a_new_set_changes_nothing_that_is_stored(another_set):
    with pytest.raises(EmrGymError, match=r"prose-v1.*mine-v1"):
        benchmark(another_set, ["pretrained"], progress=False)
    assert benchmark(TALES, ["pretrained"], progress=False, **SMALL)["results"]
    ours, theirs = StreamingQAEnv(another_set), StreamingQAEnv(task_of(stream_of(9, (0, None)), budget=3))
    np.testing.assert_array_equal(ours.reset()[0]["features"][0, [4, 3]], theirs.reset()[0]["features"][0, [3, 4]])
    assert gym.make(TALES, **SMALL).unwrapped.feature_set.name == "prose-v1"


@pytest.mark.parametrize(("features", "message"), [("prose-v1", "is for a budget"), ("new", "Unknown feature set")])
def test_a_set_must_suit_its_task(features, message):
    with pytest.raises(EmrGymError, match=message):
        StreamingQAEnv(task_of(stream_of(3, (0, None)), features=features))
