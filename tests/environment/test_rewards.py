"""Hand-worked episodes. The memory has two slots unless a test says otherwise."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from toys import Lookup, env_of, play, stream_of

from emr_gym import Question, Stream

# Item 0 is asked for after 4 items, and items 3 and 4 at the end.
STREAM = stream_of(6, (0, 4), (3, None), (4, None))
# The memory after each step:  {0, 2}  {0, 3}  {3, 4}  {4, 5}
ACTIONS = [1, 1, 0, 0]


@pytest.mark.parametrize("score", ["solver", "evidence"])
@pytest.mark.parametrize(
    ("reward", "expected"),
    [("sparse", [0, 1 / 3, 0, 1 / 3]), ("delta", [1 / 3, 1 / 3, 1 / 3, -1 / 3]), ("dense", [1, 1, 1, 1 / 2])],
)
def test_each_reward_on_a_worked_episode(score, reward, expected):
    assert play(env_of(STREAM, score=score, reward=reward), ACTIONS) == pytest.approx(expected)


def test_dense_goes_on_paying_for_a_memory_that_stands_still():
    stream = stream_of(6, (5, None), (0, None), (2, 3))
    assert play(env_of(stream, reward="dense"), [2, 2, 2, 2]) == [0.0, 0.5, 0.5, 0.5]


@pytest.mark.parametrize(("reward", "expected"), [("sparse", [1 / 2, 0]), ("delta", [1, -1 / 2]), ("dense", [1, 0])])
def test_a_question_before_the_first_decision_is_paid_at_the_first_step(reward, expected):
    env = env_of(stream_of(4, (0, 1), (1, None)), reward=reward)
    assert play(env, [0, 0]) == expected
    assert [list(asked.kept) for asked in env.transcript()] == [[0], [2, 3]]


@pytest.mark.parametrize("length", [1, 2])
@pytest.mark.parametrize("action", [0, 1, 2])
def test_a_stream_that_fits_takes_one_step_and_loses_nothing(length, action):
    env = env_of(stream_of(length, (0, None)))
    first, _ = env.reset()
    last, reward, terminated, truncated, info = env.step(action)
    assert (reward, terminated, truncated, info) == (1.0, True, False, {"score": 1.0})
    assert first["filled"].tolist() == last["filled"].tolist() == [1] * length + [0] * (3 - length)
    assert env.candidates() == ["i0", "i1"][:length] + [""] * (3 - length)


def test_an_empty_stream_is_one_step_with_an_empty_memory():
    assert play(env_of(stream_of(0, (0, None))), [0]) == [0.0]


@pytest.mark.parametrize("reward", ["dense", "delta"])
def test_the_solver_is_not_run_again_on_an_unchanged_memory(reward):
    solver = Lookup()
    play(env_of(stream_of(7, (0, None)), reward=reward, solver=solver), [2, 2, 1, 2, 2])
    assert solver.calls == [[("i0", ["i0", "i1"])], [("i0", ["i0", "i4"])]]


def test_the_solver_sees_the_kept_items_and_nothing_else():
    solver = Lookup()
    play(env_of(STREAM, solver=solver), ACTIONS)
    assert solver.calls == [[("i0", ["i0", "i3"])], [("i3", ["i4", "i5"]), ("i4", ["i4", "i5"])]]


def test_evidence_loads_no_solver():
    assert play(env_of(STREAM, score="evidence", solver="no.such:solver"), ACTIONS)[1] == 1 / 3


@pytest.mark.parametrize(("actions", "expected"), [([2, 2], 1.0), ([0, 0], 1.0), ([1, 1], 0.0), ([0, 2], 0.0)])
def test_evidence_needs_one_proof_whole(actions, expected):
    question = Question("q", "?", ["x"], proofs=[frozenset({0, 1}), frozenset({2, 3})])
    assert play(env_of(Stream("s", list("wxyz"), [question]), score="evidence"), actions)[-1] == expected


@pytest.mark.parametrize(("actions", "expected"), [([0, 2], 1.0), ([2, 2], 0.0), ([0, 0], 0.0), ([1, 1], 0.0)])
def test_unlabelled_evidence_is_a_whole_word_occurrence_even_across_two_items(actions, expected):
    items = ["New Yorker", "born in the NEW", "York, they say", "of New Yorkshire"]
    stream = Stream("s", items, [Question("q", "?", ["The New York"])])
    assert play(env_of(stream, score="evidence"), actions)[-1] == expected


def test_max_questions_asks_a_seeded_sample():
    env = env_of(stream_of(3, *[(item % 3, None) for item in range(9)]), max_questions=2)

    def asked(seed):
        env.reset(seed=seed)
        reward = env.step(0)[1]
        assert reward == sum(each.score for each in env.transcript()) / 2
        return tuple(each.question.id for each in env.transcript())

    samples = [asked(seed) for seed in range(8)]
    assert samples == [asked(seed) for seed in range(8)]
    assert {len(sample) for sample in samples} == {2}
    assert len(set(samples)) > 1


@given(st.data(), st.integers(1, 12), st.integers(1, 5))
def test_sparse_and_delta_both_return_the_mean_score_of_a_plain_list_memory(data, length, size):
    asks = data.draw(st.lists(st.tuples(st.integers(0, length - 1), st.integers(0, length)), min_size=1, max_size=5))
    actions = [data.draw(st.integers(0, size)) for _ in range(max(length - size, 1))]
    memory, held = [], {0: []}
    for position in range(length):
        memory = [*memory, position]
        if len(memory) > size:
            del memory[actions[position - size]]
        held[position + 1] = memory
    expected = sum(item in held[after] for item, after in asks) / len(asks)
    for reward in ("sparse", "delta"):
        for score in ("solver", "evidence"):
            env = env_of(stream_of(length, *asks), memory_size=size, reward=reward, score=score)
            assert sum(play(env, actions)) == pytest.approx(expected)
