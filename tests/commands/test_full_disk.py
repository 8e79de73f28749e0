"""A full disk costs no result, and the message names the file."""

import errno
from pathlib import Path
from unittest import mock

import pytest
from commandline import emr

from emr_agents.training.log import Log
from emr_gym.files.storage import write_or_warn

FULL = OSError(errno.ENOSPC, "No space left on device")


def test_a_benchmark_prints_its_table_though_its_file_cannot_be_written(tmp_path, capsys):
    with mock.patch("os.fsync", side_effect=FULL):
        status, out, err = emr(capsys, "benchmark", "toys:needles", "--json", tmp_path / "out.json")
    assert (status, "fifo" in out, "out.json: No space left" in err) == (1, True, True)


def test_trainings_log_fails_in_the_callers_thread_and_names_its_file(tmp_path):
    log = Log(tmp_path, "run", 0, 10, bar=False)
    with mock.patch.object(Path, "open", side_effect=FULL), pytest.raises(OSError, match=r"tfevents.*No space left"):
        log.record({"return": 1}, 1)


def test_a_file_of_the_cache_is_written_or_warned_of(tmp_path):
    write_or_warn(tmp_path / "a", b"first")
    with mock.patch.object(Path, "replace", side_effect=FULL), pytest.warns(UserWarning, match="No space left"):
        write_or_warn(tmp_path / "a", b"second")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"first"]
