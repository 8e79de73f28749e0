"""The memory encoders: from the candidates' vectors to a logit for evicting each."""

from functools import lru_cache

import torch
from torch import Tensor, nn

HEADS = 4
NEVER = -1e8  # The logit of an action that a network cannot take.


class Relational(nn.Module):
    """A `body` through which the candidates see each other, and the three-layer MLP that then scores each."""

    def __init__(self, body: nn.Module, width: int) -> None:
        super().__init__()
        self.body = body
        last = nn.Linear(width, 1)
        nn.init.normal_(last.weight, std=0.01)  # Begin as the Uniform rule.
        self.head = nn.Sequential(nn.Linear(width, width), nn.ReLU(), nn.Linear(width, width), nn.ReLU(), last)

    def forward(self, items: Tensor, usage: Tensor | None) -> tuple[Tensor, Tensor]:
        slots = self.body(items)
        return self.head(slots)[..., 0], slots


class BiGRU(nn.Sequential):
    """EMR-biGRU: reads the candidates from oldest to newest and back."""

    def __init__(self, width: int, layers: int) -> None:
        super().__init__(*(GRUBlock(width) for _ in range(layers)))


class GRUBlock(nn.Module):
    """A layer that multiplies each candidate by the GRU's summary of the older ones, and by that of the newer ones.

    A summary begins as a running mean of the items, so the product tells at once whether one is repeated.
    """

    def __init__(self, width: int) -> None:
        super().__init__()
        self.gru = nn.GRU(width, width, batch_first=True, bidirectional=True)
        self.mix = nn.Linear(2 * width, width)
        for direction in ("l0", "l0_reverse"):  # The rows are those of the reset gate, the update gate and the input.
            nn.init.ones_(self.gru.get_parameter(f"bias_ih_{direction}").data[width : 2 * width])
            nn.init.eye_(self.gru.get_parameter(f"weight_ih_{direction}").data[2 * width :])

    def forward(self, items: Tensor) -> Tensor:
        ahead, back = self.gru(items)[0].chunk(2, -1)
        older, newer = nn.functional.pad(ahead, (0, 0, 1, -1)), nn.functional.pad(back, (0, 0, -1, 1))
        return items + self.mix(torch.cat([items * older, items * newer], -1))


class Transformer(nn.Module):
    """EMR-Transformer: self-attention over the candidates. Positions count back from the incoming item."""

    def __init__(self, width: int, layers: int) -> None:
        super().__init__()
        self.blocks = nn.Sequential(*(AttentionBlock(width) for _ in range(layers)), nn.LayerNorm(width))

    def forward(self, items: Tensor) -> Tensor:
        return self.blocks(items + _sinusoids(*items.shape[1:], items.device))


class AttentionBlock(nn.Module):
    """A pre-norm Transformer layer. Half its heads look at older candidates, and half at newer ones.

    Whether a fact has been superseded depends on order alone, which the split gives for any N.
    Keys begin equal to queries, so that a head starts out looking for items like its own. From a random
    start, a reward takes millions of steps to teach that. Attention that an item pays to itself adds nothing.
    """

    def __init__(self, width: int) -> None:
        super().__init__()
        self.qkv = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 3 * width))
        with torch.no_grad():
            queries, keys, _ = self.qkv[1].get_parameter("weight").chunk(3)
            keys.copy_(nn.init.orthogonal_(queries))
        self.mix = nn.Linear(width, width)
        self.mlp = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 2 * width), nn.ReLU(inplace=True), nn.Linear(2 * width, width)
        )

    def forward(self, slots: Tensor) -> Tensor:
        query, key, value = self.qkv(slots).unflatten(-1, (3, HEADS, -1)).permute(2, 0, 3, 1, 4).contiguous()
        # Written out, because torch's fused attention is slower on so few slots.
        matches = torch.add(_directions(slots.shape[1], slots.device), query @ key.mT, alpha=key.shape[-1] ** -0.5)
        attention = matches.softmax(-1) * (1 - torch.eye(slots.shape[1], device=slots.device))
        slots = slots + self.mix((attention @ value).transpose(1, 2).flatten(2))
        return slots + self.mlp(slots)


class Independent(nn.Module):
    """EMR-Independent: compares each kept item with the incoming one alone, and always admits it.

    `usage` is the paper's moving average v of each slot's attention, from the step before.
    """

    def __init__(self, width: int) -> None:
        super().__init__()
        self.gate = nn.Linear(width, 1)

    def forward(self, items: Tensor, usage: Tensor) -> tuple[Tensor, Tensor]:
        logits = self.attention(items) - self.gate(items[:, :-1])[..., 0].sigmoid() * usage
        return nn.functional.pad(logits, (0, 1), value=NEVER), items

    @staticmethod
    def attention(items: Tensor) -> Tensor:
        # Scaled, because the items are normalised and the softmax would otherwise begin saturated.
        return ((items[:, :-1] * items[:, -1:]).sum(-1) / items.shape[-1] ** 0.5).softmax(-1)

    def carry(self, items: Tensor, usage: Tensor, actions: Tensor) -> Tensor:
        """The average after this step. It moves up with its slot, and is 0 for the newcomer."""
        averaged = nn.functional.pad(0.1 * usage + 0.9 * self.attention(items), (0, 1))
        slots = torch.arange(usage.shape[1], device=usage.device)
        return averaged.gather(1, slots + (slots >= actions[:, None]))


@lru_cache(maxsize=8)
@torch.inference_mode(False)
def _sinusoids(count: int, width: int, device: torch.device) -> Tensor:
    angles = torch.arange(count - 1, -1, -1)[:, None] * 10_000 ** (-torch.arange(0, width, 2) / width)
    return torch.stack([angles.sin(), angles.cos()], -1).flatten(1).to(device)


@lru_cache(maxsize=8)
@torch.inference_mode(False)
def _directions(count: int, device: torch.device) -> Tensor:
    older = torch.full((count, count), -torch.inf, device=device).triu(1)
    return torch.stack([older, older.T] * (HEADS // 2))[None]
