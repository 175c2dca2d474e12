"""The parts of the network. `training/saving/graph.py` has the int8 form of each.

Every linear layer clips its input to a fixed range: the int8 form then needs no calibration, and no
scale that depends on the batch.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

CLIP = 6.0
HEAD_WIDTH = 64
# How many words to each side the convolution's layers look.
REACHES = (1, 2, 4)


class Clipped(nn.Linear):
    """With `low` at 0, the clipping is also the activation function."""

    def __init__(self, inputs: int, outputs: int, low: float = -CLIP) -> None:
        super().__init__(inputs, outputs)
        self.low = low

    def forward(self, x: Tensor) -> Tensor:
        return super().forward(functional.hardtanh(x, self.low, CLIP))


class Layer(nn.Module):
    def __init__(self, width: int, hidden: int) -> None:
        super().__init__()
        self.query, self.key, self.value, self.mix = (Clipped(width, width) for _ in range(4))
        self.expand, self.reduce = Clipped(width, hidden), Clipped(hidden, width, low=0)

    def forward(self, x: Tensor, mask: Tensor, last: bool) -> Tensor:
        normed = norm(x)
        # Only the summary token is read after the last layer.
        x, asking = (x[:, :1], normed[:, :1]) if last else (x, normed)
        query, key, value = (
            part.unflatten(-1, (-1, HEAD_WIDTH)).transpose(1, 2)
            for part in (self.query(asking), self.key(normed), self.value(normed))
        )
        attended = functional.scaled_dot_product_attention(query, key, value, mask)
        x = x + self.mix(attended.transpose(1, 2).flatten(2))
        return x + self.reduce(self.expand(norm(x)))


class Convolution(nn.Module):
    """Reads each word with its neighbours, and with the strongest features of the whole text."""

    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.widen, self.pool = Clipped(inputs, width), Clipped(width, width)
        self.near = nn.ModuleList(Clipped(3 * width, width) for _ in REACHES)
        self.whole = nn.ModuleList(Clipped(width, width) for _ in REACHES)

    def forward(self, words: Tensor, counts: Tensor) -> Tensor:
        x, length = self.widen(words), words.shape[1]
        real = torch.arange(length, device=x.device)[:, None] < counts[:, None, None]
        for reach, near, whole in zip(REACHES, self.near, self.whole, strict=True):
            normed = norm(x) * real
            wide = functional.pad(normed, (0, 0, reach, reach))
            sides = torch.cat([wide[:, :length], normed, wide[:, 2 * reach :]], dim=2)
            x = x + (near(sides) + whole(_strongest(normed))).relu()
        return self.pool(_strongest(norm(x) * real))[:, 0].relu()


def norm(x: Tensor) -> Tensor:
    return functional.layer_norm(x, x.shape[-1:])


def _strongest(x: Tensor) -> Tensor:
    """Never below 0, so that padding with zeros changes nothing."""
    return x.max(1, keepdim=True).values.relu()
