"""Subtitles: a folder with an `.srt` file for each clip, or one JSON Lines file."""

import json
from pathlib import Path
from typing import NamedTuple

from emr_gym.errors import ArgumentError, DataError
from emr_gym.plugins import video_extra
from emr_gym.storage import fields_of, numbered_lines, once_per_file


class Cue(NamedTuple):
    start: float
    end: float
    text: str


class Subtitles:
    """A clip that has none gets no cues."""

    def __init__(self, path: Path | None, encoding: str | None) -> None:
        self._lines = _read_lines(path) if path and path.is_file() else {}
        self._files = {file.stem: file for file in (path.glob("*") if path else ()) if file.suffix.lower() == ".srt"}
        self._encoding = encoding or ("iso-8859-1" if path and path.name == "tvqa_subtitles" else "utf-8-sig")

    def of(self, clip: str) -> list[Cue]:
        return _read_srt(self._files[clip], self._encoding) if clip in self._files else self._lines.get(clip, [])


def _read_srt(path: Path, encoding: str) -> list[Cue]:
    try:
        text = path.read_text(encoding)
    except UnicodeError:
        raise DataError(f"{path} is not {encoding} text. Pass subtitle_encoding, such as 'iso-8859-1'.") from None
    except LookupError:
        raise ArgumentError(f"Unknown subtitle_encoding {encoding!r}. Use one such as 'utf-8'.") from None
    events = video_extra("pysubs2").SSAFile.from_string(text, "srt")
    if text.strip() and not events:
        raise DataError(f"{path} holds text but no cues. Save it in the SubRip format, as {encoding}.")
    return [Cue(event.start / 1000, event.end / 1000, event.plaintext) for event in events]


@once_per_file
def _read_lines(path: Path) -> dict[str, list[Cue]]:
    cues = {}
    for where, line in numbered_lines(path):
        with fields_of(where, "TVQA"):
            row = json.loads(line)
            cues[row["vid_name"]] = [Cue(float(cue["start"]), float(cue["end"]), cue["text"]) for cue in row["sub"]]
    return cues
