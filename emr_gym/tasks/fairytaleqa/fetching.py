"""Downloading FairytaleQA from its authors' repository. The copies on the Hugging Face hub are in lower case."""

import io
import zipfile
from http.client import HTTPException
from pathlib import Path
from urllib.request import urlopen

from filelock import FileLock

from emr_gym.errors import HubError
from emr_gym.files.storage import new_folder

ARCHIVE = "https://github.com/uci-soe/FairytaleQAData/archive/a24ddc1.zip"
LAYOUT = "data-by-train-split"
_PARTS = {(kind, split) for kind in ("section-stories", "questions") for split in ("train", "val", "test")}


def download(folder: Path, url: str = ARCHIVE) -> Path:
    """Fetches the stories and questions into `folder`, unless they are there. They take their place only when whole."""
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / ".lock"):
        if (folder / LAYOUT).exists():
            return folder
        try:
            with urlopen(url, timeout=60) as response:
                archive = zipfile.ZipFile(io.BytesIO(response.read()))
            files = {Path(name).parts[2:]: name for name in archive.namelist() if Path(name).parts[1:2] == (LAYOUT,)}
            wanted = {parts: name for parts, name in files.items() if parts[:-1] in _PARTS and name.endswith(".csv")}
            if {parts[:-1] for parts in wanted} != _PARTS:
                raise zipfile.BadZipFile("a split is missing")
            with new_folder(folder / LAYOUT) as staging:
                for parts, name in wanted.items():
                    staging.joinpath(*parts[:-1]).mkdir(parents=True, exist_ok=True)
                    staging.joinpath(*parts).write_bytes(archive.read(name))
        except (OSError, ValueError, HTTPException, zipfile.BadZipFile) as error:
            raise HubError(
                f"Could not get FairytaleQA from {url}: {error}. Check the connection, and try again."
            ) from None
    return folder
