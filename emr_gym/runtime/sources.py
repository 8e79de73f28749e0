"""Telling whether a user's code has changed."""

import hashlib
import inspect
from pathlib import Path
from typing import Any

from emr_gym.runtime import plugins

_SEEN: dict[int, tuple[Any, str | None]] = {}  # What runs is the code that was imported, whatever becomes of its file.


def source_digest(name: str) -> str | None:
    """A hash of the file behind `module:object`, and of those beside it that it uses. None for a name of ours."""
    if not plugins.is_reference(name):
        return None
    if id(given := plugins.resolve(name)) not in _SEEN:
        _SEEN[id(given)] = given, _digest(given)
    return _SEEN[id(given)][1]


def _digest(given: Any) -> str | None:
    if (first := _file(given)) is None:  # As for what was typed into a console.
        return None
    contents, waiting = {}, [given]
    while waiting:
        file = _file(value := waiting.pop())
        if file and file.parent == first.parent and file not in contents:
            contents[file] = file.read_bytes()
            waiting += vars(inspect.getmodule(value)).values()
    return hashlib.sha256(b"\0".join(sorted(contents.values()))).hexdigest()[:16]


def _file(value: Any) -> Path | None:
    name = getattr(inspect.getmodule(value), "__file__", None)
    return Path(name) if name and Path(name).is_file() else None
