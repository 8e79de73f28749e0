import numpy as np
import pytest
from commandline import emr
from PIL import Image
from toys import stream_of, task_of

from emr_agents import watch
from emr_agents.replay import terminal
from emr_gym import Question, Stream

TASK = task_of(stream_of(6, (1, 6), (2, 4)))


def test_the_step_at_which_evidence_was_lost():
    fifo, lifo = watch(TASK, ["fifo", "lifo"], progress=False).tracks
    assert [fifo.lost_at(result) for result in fifo.results] == [1, None]
    assert [lifo.lost_at(result) for result in lifo.results] == [None, 0]


def test_a_rule_that_is_named_by_its_module_is_described_by_its_docstring(tmp_path, monkeypatch):
    rule = 'def first(candidates):\n    "Evicts the first."\n    return numpy.zeros(candidates.shape)\n'
    (tmp_path / "described.py").write_text(f"import numpy\n{rule}")
    monkeypatch.syspath_prepend(tmp_path)
    [track] = watch(TASK, ["described:first"], progress=False).tracks
    assert track.about == "Evicts the first."


def test_probabilities_are_the_policys_and_recording_them_changes_no_draw():
    fifo, uniform = watch(TASK, ["fifo", "uniform"], seed=3, progress=False).tracks
    assert np.array(fifo.probabilities).tolist() == [[1, 0, 0]] * 4
    assert np.array(uniform.probabilities) == pytest.approx(np.full((4, 3), 1 / 3))
    [reservoir] = watch(TASK, ["reservoir"], progress=False).tracks
    assert reservoir.probabilities[2] == pytest.approx([1 / 5, 1 / 5, 3 / 5])
    assert uniform.actions == np.random.default_rng(3).random((4, 3)).argmin(1).tolist()
    [network] = watch("StreamingQA-bAbI-v0", ["pretrained"], progress=False).tracks
    assert np.argmax(network.probabilities, 1).tolist() == network.actions
    assert np.sum(network.probabilities, 1) == pytest.approx(1, abs=1e-5)


def test_the_terminal_obeys_no_escape_of_the_users(capsys):
    replay = watch(
        task_of(Stream("\x1b[2J", ["\x1b[2J"] * 3, [Question("q", "\x1b[2J", ["\x1b[2J"])])), ["fifo"], progress=False
    )
    terminal.animate(replay, 0)
    shown = capsys.readouterr().out + terminal.summary(replay)
    assert "fifo, item 2 of 3" in shown
    assert "x  100%      0  \\x1b[2J" in shown
    assert "\x1b[2J" not in shown


def test_the_picture_of_a_video_shows_its_frames(tmp_path, capsys):
    options = "--split", "sample", "--policy", "hindsight", "--timeline", tmp_path / "kept.png"
    status, out, _ = emr(capsys, "watch", "StreamingQA-TVQA-v0", *options)
    assert (status, out.count("evidence kept")) == (0, 6)
    assert len(Image.open(tmp_path / "kept.png").getcolors(10**6)) > 1000


def test_recording_calls_a_rule_once_for_each_decision():
    calls = []
    watch(TASK, [lambda candidates: calls.append(1) or candidates.rng.random(candidates.shape)], progress=False)
    assert len(calls) == 4


def test_a_sample_of_the_questions_is_called_one():
    assert "A sample of 1 of its 2 questions" in terminal.summary(watch(TASK, ["fifo"], limit=1, progress=False))
