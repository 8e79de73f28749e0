"""A frozen extractive reader: any `AutoModelForQuestionAnswering`."""

import json
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import torch
from cachetools import LRUCache
from tokenizers import Encoding
from torch.nn.utils.rnn import pad_sequence

from emr_gym.errors import ArgumentError
from emr_gym.hub import Pretrained
from emr_gym.solvers import Answer
from emr_gym.storage import digest

WINDOW_TOKENS = 384
OVERLAP_TOKENS = 64
QUESTION_TOKENS = 96
ANSWER_TOKENS = 15
NO_ANSWER = Answer("", -1e9)


class Window(NamedTuple):
    """A question and a stretch of its memory, as the model reads them."""

    key: str
    context: str
    encoding: Encoding
    first: int  # Where the memory's tokens begin in the encoding.
    offsets: list[tuple[int, int]]  # Where each of them lies in `context`.


class Reader:
    """Answers with the best span of the memory, read in overlapping windows so that nothing is cut off.

    Args:
        batch_size: Windows in one call of the model, grouped by length. On a CPU it is 1: a full window
            already keeps the cores busy, and a score then cannot depend on its batch even in rounding.
        cache_size: How many answers are remembered, each for one question and memory.
    """

    def __init__(
        self,
        spec: str,
        device: str = "cpu",
        precision: str = "float32",
        batch_size: int | None = None,
        cache_size: int = 100_000,
    ) -> None:
        model = Pretrained.find(spec)
        self.name = str(model)
        self.cache_key = f"{model}/{precision}"
        self._tokenizer = model.tokenizer()
        self._model, missing = model.model("AutoModelForQuestionAnswering", device, precision)
        if missing:
            raise ArgumentError(
                f"{model.name!r} is not trained for extractive question answering: it lacks {min(missing)}. "
                "Use a model that is, such as deepset/roberta-base-squad2."
            )
        config = self._model.config
        self._window = min(WINDOW_TOKENS, getattr(config, "max_position_embeddings", 512) - 2)
        self._uses_types = getattr(config, "type_vocab_size", 0) > 1
        self._batch_size = batch_size or (1 if device == "cpu" else 32)
        self._cache: LRUCache[str, Answer] = LRUCache(cache_size)

    def answer(self, questions: Sequence[str], memories: Sequence[Sequence[str]]) -> list[Answer]:
        asked = [(question, " ".join(memory)) for question, memory in zip(questions, memories, strict=True)]
        keys = [digest(json.dumps(pair)) for pair in asked]
        best = {key: self._cache.get(key, NO_ANSWER) for key in keys}
        fresh = {key: pair for key, pair in zip(keys, asked, strict=True) if key not in self._cache}
        windows = [window for key, pair in fresh.items() for window in self._windows(key, *pair)]
        windows.sort(key=lambda window: len(window.encoding))
        for start in range(0, len(windows), self._batch_size):
            batch = windows[start : start + self._batch_size]
            for window, answer in zip(batch, self._read(batch), strict=True):
                best[window.key] = max(best[window.key], answer, key=lambda found: found.confidence)
        if self._cache.maxsize:
            self._cache.update({key: best[key] for key in fresh})
        return [best[key] for key in keys]

    def _windows(self, key: str, question: str, context: str) -> Iterator[Window]:
        asked = self._tokenizer.encode(question, add_special_tokens=False)
        if len(asked) > (limit := min(QUESTION_TOKENS, self._window // 4)):
            asked = self._tokenizer.encode(question[: asked.offsets[limit - 1][1]], add_special_tokens=False)
        memory = self._tokenizer.encode(context, add_special_tokens=False)
        if len(memory) == 0:
            return
        room = self._window - len(asked) - self._tokenizer.num_special_tokens_to_add(True)
        memory.truncate(room, stride=min(OVERLAP_TOKENS, room // 2))
        for stretch in [memory, *memory.overflowing]:
            encoding = self._tokenizer.post_process(asked, stretch)
            yield Window(key, context, encoding, encoding.sequence_ids.index(1), stretch.offsets)

    @torch.inference_mode()
    def _read(self, windows: Sequence[Window]) -> list[Answer]:
        def padded(field: str) -> torch.Tensor:
            rows = [torch.tensor(getattr(window.encoding, field)) for window in windows]
            return pad_sequence(rows, batch_first=True).to(self._model.device)

        types = {"token_type_ids": padded("type_ids")} if self._uses_types else {}
        output = self._model(input_ids=padded("ids"), attention_mask=padded("attention_mask"), **types)
        starts, ends = output.start_logits.float().cpu(), output.end_logits.float().cpu()
        return [best_span(*parts) for parts in zip(windows, starts, ends, strict=True)]


def best_span(window: Window, starts: torch.Tensor, ends: torch.Tensor) -> Answer:
    """The span of the memory whose start and end logits have the highest sum."""
    inside = slice(window.first, window.first + len(window.offsets))
    ends = torch.nn.functional.pad(ends[inside], (0, ANSWER_TOKENS - 1), value=-torch.inf)
    scores = starts[inside, None] + ends.unfold(0, ANSWER_TOKENS, 1)
    start, extra = divmod(int(scores.argmax()), ANSWER_TOKENS)
    text = window.context[window.offsets[start][0] : window.offsets[start + extra][1]]
    return Answer(text.strip(), float(scores[start, extra]))
