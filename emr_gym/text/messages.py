"""Chat messages, in the form that OpenAI's API and most others take."""

import reprlib
from collections.abc import Mapping
from typing import Any

from emr_gym.errors import DataError

Message = dict[str, Any]
_OTHER_TEXTS = "refusal", "reasoning", "reasoning_content", "thinking"


def text_of(message: Mapping[str, Any]) -> str:
    """What a model reads as text: the content, and each tool that is called with its arguments. A picture has none."""
    content = message.get("content") or ""
    try:
        parts = content if isinstance(content, list) else [content]
        texts = [part if isinstance(part, str) else part.get("text") or text_of(part) for part in parts]
        calls = [call[call.get("type", "function")] for call in message.get("tool_calls") or ()]
        for call in filter(None, [*calls, message.get("function_call")]):
            texts += [" ".join(map(str, call.values()))]
        if isinstance(content, str | list):
            return "\n".join(filter(None, [*texts, *map(message.get, _OTHER_TEXTS)]))
    except (AttributeError, KeyError, TypeError, RecursionError):
        pass
    raise DataError(
        f"Cannot read the message {reprlib.repr(message)}. Its content must be text or a list of parts, "
        'and each of its tool_calls must have a "function".'
    )


def speaker_of(message: Mapping[str, Any]) -> str:
    return str(message.get("name") or message["role"])
