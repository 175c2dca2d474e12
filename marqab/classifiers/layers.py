"""The parts of the network. `training/saving/graph.py` has the int8 form of each.

Every linear layer clips its input to a fixed range: the int8 form then needs no calibration, and no
scale that depends on the batch.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from marqab.classifiers.tokens import MAX_TOKENS

CLIP = 6.0
HEAD_WIDTH = 64
# How many words to each side the convolution's layers look.
REACHES = (1, 2, 4)
# A whole number of int8 steps below 0, and below anything that GELU gives.
_LEAST_GELU = -CLIP * 7 / 248


class Clipped(nn.Linear):
    """With `low` at 0, the clipping is also the activation function."""

    def __init__(self, inputs: int, outputs: int, low: float = -CLIP) -> None:
        super().__init__(inputs, outputs)
        self.low = low

    def forward(self, x: Tensor) -> Tensor:
        return super().forward(functional.hardtanh(x, self.low, CLIP))


class Layer(nn.Module):
    def __init__(self, width: int, hidden: int, head_width: int = HEAD_WIDTH) -> None:
        super().__init__()
        self.heads = width // head_width
        self.query, self.key, self.value, self.mix = (Clipped(width, width) for _ in range(4))
        self.expand, self.reduce = Clipped(width, hidden), Clipped(hidden, width, low=0)

    def forward(self, x: Tensor, mask: Tensor, last: bool) -> Tensor:
        x = self._with_attention(x, norm(x), mask, last)
        return x + self.reduce(self.expand(norm(x)))

    def _with_attention(self, x: Tensor, read: Tensor, mask: Tensor, last: bool) -> Tensor:
        # Only the summary token is read after the last layer.
        x, asking = (x[:, :1], read[:, :1]) if last else (x, read)
        query, key, value = (
            part.unflatten(-1, (self.heads, -1)).transpose(1, 2)
            for part in (self.query(asking), self.key(read), self.value(read))
        )
        attended = functional.scaled_dot_product_attention(query, key, value, mask)
        return x + self.mix(attended.transpose(1, 2).flatten(2))


class BertLayer(Layer):
    """Laid out as in BERT, so that it can start from a pretrained encoder's weights."""

    def __init__(self, width: int, hidden: int, head_width: int) -> None:
        super().__init__(width, hidden, head_width)
        self.reduce.low = _LEAST_GELU
        self.middle, self.end = nn.LayerNorm(width), nn.LayerNorm(width)

    def forward(self, x: Tensor, mask: Tensor, last: bool) -> Tensor:
        x = self.middle(self._with_attention(x, x, mask, last))
        return self.end(x + self.reduce(functional.gelu(self.expand(x))))


class SecondReader(nn.Module):
    """An English encoder that reads a text through its glosses, and so knows some grammar.

    Of a word's vector, it takes the transformer's numbers at the start and its own at the end.
    """

    def __init__(
        self, outputs: int, word_width: int, width: int, hidden: int, layers: int, heads: int
    ) -> None:
        super().__init__()
        self.widen, self.start = Clipped(word_width, width), nn.LayerNorm(width)
        self.summary = nn.Parameter(torch.zeros(1, 1, width))
        self.positions = nn.Parameter(torch.zeros(MAX_TOKENS, width))
        self.layers = nn.ModuleList(BertLayer(width, hidden, width // heads) for _ in range(layers))
        self.head = Clipped(width, outputs)

    def summarise(self, words: Tensor, counts: Tensor) -> Tensor:
        spelt = self.widen(words[..., : self.widen.in_features])
        x = spelt + words[..., -self.widen.out_features :] + self.positions[: words.shape[1]]
        x = self.start(torch.cat([self.summary.expand(len(x), -1, -1), x], dim=1))
        # In training, staying in the linear layers' half precision saves a quarter of the time.
        return summary_after(self.layers, x.to(spelt.dtype), counts)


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


def summary_after(layers: nn.ModuleList, x: Tensor, counts: Tensor) -> Tensor:
    """Each text in `x` is its summary token, its `counts` words, and padding."""
    mask = torch.arange(x.shape[1], device=x.device) <= counts[:, None, None, None]
    for layer in layers:
        x = layer(x, mask, last=layer is layers[-1])
    return x[:, 0]


def norm(x: Tensor) -> Tensor:
    return functional.layer_norm(x, x.shape[-1:])


def _strongest(x: Tensor) -> Tensor:
    """Never below 0, so that padding with zeros changes nothing."""
    return x.max(1, keepdim=True).values.relu()
