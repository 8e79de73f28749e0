"""The value network: Deep Sets over the slots, a GRU across steps, and an MLP."""

import torch
from torch import Tensor, nn


class Critic(nn.Module):
    """The value of the memory as a whole. Without `recurrent` it has no GRU, and carries no state."""

    def __init__(self, width: int, recurrent: bool) -> None:
        super().__init__()
        self.rho = nn.Sequential(nn.Linear(width, width), nn.ReLU(), nn.Linear(width, width))
        self.gru = nn.GRUCell(width, width) if recurrent else None
        last = nn.Linear(width, 1)
        nn.init.normal_(last.weight, std=0.01)
        nn.init.zeros_(last.bias)
        self.head = nn.Sequential(nn.Linear(width, width), nn.ReLU(), last)

    def forward(self, pooled: Tensor) -> Tensor:
        return self.head(self.rho(pooled))[..., 0]

    def unroll(self, pooled: Tensor, hidden: Tensor, starts: Tensor) -> tuple[Tensor, Tensor]:
        """Values and GRU states over (steps, batch). The state is cleared wherever an episode `starts`."""
        if self.gru is None:
            raise TypeError("This critic is feed-forward. Build the network with recurrent=True.")
        states = []
        for summary, goes_on in zip(self.rho(pooled), 1.0 - starts.float()[..., None], strict=True):
            hidden = self.gru(summary, hidden * goes_on)
            states.append(hidden)
        stacked = torch.stack(states)
        return self.head(stacked)[..., 0], stacked
