"""Defaults that a signature shows, and that can still be told from the same value given by a caller."""

from typing import Any


class UsualInt(int):
    """A default number that gives way where another suits better."""


class UsualStr(str):
    """A default name that gives way where another suits better."""


def unless_given(value: Any, other: Any) -> Any:
    return other if isinstance(value, UsualInt | UsualStr) else value
