"""How little a language model expects each item, read on its own."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import torch
from cachetools import LRUCache
from torch.nn.utils.rnn import pad_sequence

from emr_gym.remote.hub import Pretrained

_BATCH_TOKENS = 512


def mean_surprisals(spec: str, texts: Sequence[str]) -> list[float]:
    """In nats a token. They are rounded, so that the batch leaves no trace."""
    tokenizer, model, known = _load(spec)
    found = {text: known[text] for text in texts if text in known}
    start, room = model.config.bos_token_id, model.config.max_position_embeddings - 1
    ids = {
        text: [start, *tokenizer.encode(text, add_special_tokens=False).ids[:room]] for text in set(texts) - set(found)
    }
    waiting = sorted(ids, key=lambda text: (-len(ids[text]), text))
    while waiting:
        count = max(_BATCH_TOKENS // len(ids[waiting[0]]), 1)
        batch, waiting = waiting[:count], waiting[count:]
        found |= zip(batch, _means(model, [ids[text] for text in batch]), strict=True)
    known.update(found)
    return [found[text] for text in texts]


@torch.inference_mode()
def _means(model: Any, rows: list[list[int]]) -> list[float]:
    targets = pad_sequence([torch.tensor(row) for row in rows], batch_first=True, padding_value=-100)
    logits = model(targets.clamp(min=0), attention_mask=targets >= 0, use_cache=False).logits[:, :-1]
    losses = torch.nn.functional.cross_entropy(logits.flatten(0, 1), targets[:, 1:].flatten(), reduction="none")
    means = losses.view(len(rows), -1).sum(1) / (targets[:, 1:] >= 0).sum(1).clamp(min=1)
    return [round(mean, 3) for mean in means.tolist()]


@lru_cache(maxsize=1)
def _load(spec: str) -> tuple[Any, Any, LRUCache[str, float]]:
    model = Pretrained.find(spec)
    return model.tokenizer(), model.model("AutoModelForCausalLM", "cpu", "float32")[0], LRUCache(100_000)
