"""A language model behind any OpenAI-compatible server. No reply is paid for twice."""

import json
import os
import threading
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from emr_gym.errors import ArgumentError, ServerError, check_count
from emr_gym.files.answer_store import AnswerStore
from emr_gym.files.storage import cache_dir, digest
from emr_gym.runtime.plugins import OPENAI, extra

VERSION = 1
MAX_PARALLEL = 256


class Reply(NamedTuple):
    """A server's reply. `fault` is "refused", "empty", "cut off" or None."""

    text: str
    fault: str | None
    prompt_tokens: int
    reply_tokens: int


class ChatModel:
    """A model on a server. Every reply is stored as it arrives, under its server and its whole request.

    Args:
        model: Its name on the server, with or without `openai:` before it and `@URL` after it.
        base_url: By default `$OPENAI_BASE_URL`, else OpenAI's own.
        key_variable: The environment variable that holds the key. It is read for each request and never kept.
        timeout, max_retries: The client's, for each request.
        request: Other fields of each request. One that is None is left out.
    """

    def __init__(
        self,
        model: str,
        base_url: str | None = None,
        key_variable: str = "OPENAI_API_KEY",
        parallel: int = 8,
        timeout: float = 120,
        max_retries: int = 5,
        request: Mapping[str, Any] | None = None,
    ) -> None:
        extra("openai", "openai", "A model on a server")
        check_count("parallel", parallel, high=MAX_PARALLEL)
        check_count("max_retries", max_retries, low=0)
        self._model, at, address = model.removeprefix(OPENAI).partition("@http")
        self._url = base_url or (f"http{address}" if at else os.environ.get("OPENAI_BASE_URL") or None)
        parts = urlsplit(self._url or "https://default")
        if parts.scheme not in ("http", "https") or not parts.netloc or "@" in parts.netloc or parts.query:
            raise ArgumentError(f"A base_url is like http://localhost:8000/v1. Put any key in ${key_variable}.")
        if not self._model:
            raise ArgumentError("Name the model, as in openai:MODEL.")
        if not (self._url or os.environ.get(key_variable)):
            raise ArgumentError(f"{OPENAI}{self._model} needs a key in ${key_variable}, or the base_url of a server.")
        if not (isinstance(timeout, int | float) and timeout > 0 and isinstance(request or {}, Mapping)):
            raise ArgumentError('timeout must be a number of seconds, and request a dict such as {"seed": 0}.')
        self.name, self.parallel = OPENAI + self._model, parallel
        self._key_variable, self._patience, self._request = key_variable, (timeout, max_retries), dict(request or {})

    def reply(self, prompts: Sequence[str], max_tokens: int) -> list[Reply]:
        fields = {"temperature": 0, "max_tokens": max_tokens} | self._request
        fields = {name: value for name, value in fields.items() if value is not None}
        identity = json.dumps([self._url and self._url.rstrip("/"), self._model, fields], sort_keys=True)
        store = AnswerStore(cache_dir() / f"replies-v{VERSION}" / f"{digest(identity)}.sqlite")
        keys = [digest(json.dumps(prompt)) for prompt in prompts]
        replies, failed = store.get(keys), threading.Event()

        def fetch(key: str, prompt: str) -> None:
            try:
                if not failed.is_set():
                    replies[key] = self._ask(prompt, fields)
                    store.put({key: replies[key]})
            except BaseException:
                failed.set()
                raise

        if missing := {key: prompt for key, prompt in zip(keys, prompts, strict=True) if key not in replies}:
            # Leaving this waits for the requests under way, so that their replies are stored too.
            with ThreadPoolExecutor(self.parallel) as pool:
                list(pool.map(fetch, missing, missing.values()))
        return [Reply(*replies[key]) for key in keys]

    def _ask(self, prompt: str, fields: Mapping[str, Any]) -> Reply:
        import openai

        key = os.environ.get(self._key_variable, "").strip()
        try:
            done = _client(self._url, key or "none", *self._patience, os.getpid()).chat.completions.create(
                model=self._model, messages=[{"role": "user", "content": prompt}], extra_body=fields
            )
            choice, usage = done.choices[0], done.usage
            text = (choice.message.content or "").strip()
        except openai.APIError as error:
            if error.code == "content_filter":
                return Reply("", "refused", 0, 0)
            raise self._failure(str(error).replace(key, "***") if key else str(error)) from None
        except (AttributeError, IndexError, TypeError, ValueError):
            raise self._failure("its reply is no chat completion") from None
        faults = {
            "refused": choice.message.refusal or choice.finish_reason == "content_filter",
            "cut off": choice.finish_reason == "length",
            "empty": not text,
        }
        tokens = (getattr(usage, name, None) or 0 for name in ("prompt_tokens", "completion_tokens"))
        return Reply(text, next((fault for fault, found in faults.items() if found), None), *tokens)

    def _failure(self, cause: str) -> ServerError:
        return ServerError(
            f"{self.name} at {self._url or 'OpenAI'} failed: {cause[:300].rstrip('.')}. Check the server, the model "
            "and the key. The replies so far are stored, and the same command goes on from them."
        )


@lru_cache(maxsize=4)
def _client(url: str | None, key: str, timeout: float, max_retries: int, process: int) -> Any:
    """A forked `process` must not share its parent's connections."""
    import openai

    return openai.OpenAI(base_url=url, api_key=key, timeout=timeout, max_retries=max_retries)
