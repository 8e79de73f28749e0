"""The data encoder: from an observation to one vector for each candidate."""

import torch
from torch import Tensor, nn


class TokenGRU(nn.Module):
    """The paper's learned encoder: a bidirectional GRU over an item's tokens, max-pooled."""

    def __init__(self, vocab_size: int, width: int) -> None:
        super().__init__()
        self.embedding = nn.Embedding(vocab_size, width, padding_idx=0)
        self.gru = nn.GRU(width, width // 2, batch_first=True, bidirectional=True)

    def forward(self, tokens: Tensor) -> Tensor:
        # An item stays in memory for many steps, so a batch holds it many times.
        items, copies = tokens.long().flatten(0, -2).unique(dim=0, return_inverse=True)
        lengths = (items != 0).sum(1).clamp(min=1).cpu()
        packed = nn.utils.rnn.pack_padded_sequence(self.embedding(items), lengths, True, enforce_sorted=False)
        states, _ = nn.utils.rnn.pad_packed_sequence(self.gru(packed)[0], True, padding_value=-1.0)
        return states.amax(1).index_select(0, copies).unflatten(0, tokens.shape[:-1])


class DataEncoder(nn.Module):
    """A projection of an item's encoding, or of its learned summary of the tokens, together with its features."""

    def __init__(self, item_width: int, vocab_size: int, features: int, width: int) -> None:
        super().__init__()
        self.items = TokenGRU(vocab_size, width) if vocab_size else nn.Identity()
        self.project = nn.Linear((width if vocab_size else item_width) + features, width)
        self.norm = nn.LayerNorm(width)

    def forward(self, observation: dict[str, Tensor]) -> Tensor:
        parts, features = [observation["memory"], observation["incoming"][:, None]], observation["features"]
        if isinstance(self.items, TokenGRU):
            parts = [self.items(torch.cat(parts, 1))]
        # Each part is projected where it lies. Joining them first would copy all of the observation.
        of_items, of_features = self.project.weight.tensor_split([-features.shape[-1]], 1)
        items = torch.cat([linear_on_slice(part, of_items) for part in parts], 1)
        return self.norm(items + nn.functional.linear(features, of_features, self.project.bias))


def linear_on_slice(items: Tensor, weight: Tensor) -> Tensor:
    """Unlike torch's, it copies no slice of a larger array."""
    return items @ weight.T.expand(*items.shape[:-2], -1, -1)
