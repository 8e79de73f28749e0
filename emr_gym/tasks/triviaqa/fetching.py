"""Downloading TriviaQA's parquet files from the Hugging Face hub."""

import shutil
from pathlib import Path

from emr_gym.errors import DataError, EmrGymError, HubError, check_choice
from emr_gym.remote.hub import hub_errors
from emr_gym.tasks.triviaqa import parquet
from emr_gym.tasks.triviaqa.corpus import DOMAINS

REPOSITORY = "mandarjoshi/trivia_qa"
REVISION = "0f7faf33a3908546c6fd5b73a660e0f8ff173c2f"


def download(folder: Path, domain: str = "wikipedia") -> Path:
    """Fetches a domain's training and dev files into `folder`, unless they are there.

    They gather in a hidden folder, where a later call goes on, and take their place only once all
    of them have been read. So a broken download never passes for a whole one.
    """
    from filelock import FileLock
    from huggingface_hub import snapshot_download

    check_choice("domain", domain, DOMAINS)
    name = f"rc.{domain}"
    staging = folder / f".{name}.partial"
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / f".{name}.lock"):
        if (folder / name).exists():
            if not _is_whole(folder, domain):
                raise DataError(f"{folder / name} lacks a split. Move it away, and download again.")
            return folder
        patterns = [f"{name}/{part}-*.parquet" for part in parquet.PARTS.values()]
        with hub_errors(f"the data set {REPOSITORY}"):
            snapshot_download(
                REPOSITORY, repo_type="dataset", revision=REVISION, allow_patterns=patterns, local_dir=staging
            )
        try:
            if not _is_whole(staging, domain):
                raise HubError("a split is missing.")
        except EmrGymError as error:
            if isinstance(error, DataError):
                shutil.rmtree(staging)
            raise HubError(f"The download is not whole, so check the connection and try again: {error}") from None
        (staging / name).rename(folder / name)
        shutil.rmtree(staging)
    return folder


def _is_whole(folder: Path, domain: str) -> bool:
    return all(parquet.read(folder, domain, part) for part in parquet.PARTS)
