"""Which split a user asked for, and where its data should be."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from emr_gym.errors import check_choice
from emr_gym.storage import cache_dir


@dataclass(frozen=True)
class Request:
    """The `split`, `data_dir` and `download` arguments, as given."""

    split: str | None = None
    data_dir: str | Path | None = None
    download: bool = False

    def choose_split(self, splits: Sequence[str], reporting: str) -> str:
        """No split means "train", and "report" the one on which results are reported."""
        split = "train" if self.split is None else reporting if self.split == "report" else self.split
        check_choice("split", split, splits)
        return split

    def folder(self, name: str) -> Path:
        if self.data_dir is not None:
            return Path(self.data_dir).expanduser()
        return Path(os.environ.get("EMR_GYM_DATA") or cache_dir() / "data").expanduser() / name

    @property
    def is_bare(self) -> bool:
        """Whether nothing says that real data is expected, so that a built-in sample may stand in."""
        return self.split in (None, "report") and self.data_dir is None and not os.environ.get("EMR_GYM_DATA")
