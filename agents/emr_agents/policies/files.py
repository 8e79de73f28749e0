"""Finding and reading a checkpoint's file, which needs no torch."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from emr_agents import migrations
from emr_gym.errors import ArgumentError, MissingDataError
from emr_gym.files.storage import Arrays, load_arrays
from emr_gym.remote.hub import is_same_model

BEST, LATEST = "best.safetensors", "latest.safetensors"


def read_checkpoint(path: str | Path) -> tuple[Arrays, dict[str, Any]]:
    """From a file, or from a run's folder: its best checkpoint, else its latest."""
    path = Path(path).expanduser()
    if path.is_dir():
        found = [path / name for name in (BEST, LATEST) if (path / name).exists()]
        if not found:
            inner = min(path.glob(f"*/*/{LATEST}"), default=None)  # As in a suite's folder.
            remedy = f"one of the runs in it, such as {inner.parent}" if inner else "the --out folder of a training run"
            raise MissingDataError(f"{path} holds no checkpoint. Give {remedy}.")
        path = found[0]
    arrays, header = load_arrays(path, {"checkpoint": migrations.CHECKPOINT_VERSION})
    return arrays, migrations.checkpoint(header)


def check_encoder(training: Mapping[str, Any], encoder: str) -> None:
    if not is_same_model(training["encoder"], encoder):
        raise ArgumentError(
            f"The checkpoint was trained on {training.get('env') or 'a task'} with the encoder "
            f"{training['encoder']}, but this environment has {encoder}. Use its encoder and task."
        )
