"""fastText's classifier and the convolutional and recurrent networks, over learnt word vectors."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn, optim

from marqab.compare.lessons import Lesson
from marqab.compare.neural import Neural
from marqab.compare.recipes import System
from marqab.compare.tokens import learn_tokenizer

MOST_WORDS = 50_000
_PAIR_BUCKETS = 100_000


@dataclass(frozen=True)
class Shape:
    """With neither filters nor units it is fastText: a mean of word and word-pair vectors."""

    dimensions: int = 100
    filters: int = 0
    widths: Sequence[int] = (3, 4, 5)
    units: int = 0
    both_ways: bool = False
    dropout: float = 0.5
    tokens: int = 100

    @property
    def is_bag(self) -> bool:
        return not self.filters and not self.units


class Bag(nn.Module):
    """Joulin et al. 2017, with word pairs hashed into buckets and a plain softmax."""

    def __init__(self, shape: Shape, words: int, classes: int) -> None:
        super().__init__()
        self.words = words
        self.vectors = nn.Embedding(words + _PAIR_BUCKETS, shape.dimensions, sparse=True)
        self.output = nn.Linear(shape.dimensions, classes, bias=False)
        nn.init.uniform_(self.vectors.weight, -1 / shape.dimensions, 1 / shape.dimensions)

    def forward(self, ids: Tensor, mask: Tensor) -> Tensor:
        pairs = self.words + (ids[:, :-1] * 1_000_003 + ids[:, 1:]) % _PAIR_BUCKETS
        present = torch.cat([mask, mask[:, 1:]], 1)[..., None]
        vectors = self.vectors(torch.cat([ids, pairs], 1)) * present
        return self.output(vectors.sum(1) / present.sum(1))


class Layers(nn.Module):
    """Word vectors, then convolutions, an LSTM or both, then the maximum over the text."""

    def __init__(self, shape: Shape, words: int, classes: int) -> None:
        super().__init__()
        self.vectors = nn.Embedding(words, shape.dimensions, padding_idx=0, sparse=True)
        nn.init.uniform_(self.vectors.weight[1:], -0.05, 0.05)
        self.convolutions = nn.ModuleList(
            nn.Conv1d(shape.dimensions, shape.filters, width, padding=width // 2)
            for width in (shape.widths if shape.filters else ())
        )
        width = shape.filters * len(shape.widths) or shape.dimensions
        self.lstms = nn.ModuleList(
            nn.LSTM(width, shape.units, batch_first=True)
            for _ in range(1 + shape.both_ways if shape.units else 0)
        )
        self.dropout = nn.Dropout(shape.dropout)
        self.output = nn.Linear(shape.units * len(self.lstms) or width, classes)

    def forward(self, ids: Tensor, mask: Tensor) -> Tensor:
        states = self.vectors(ids)
        if self.convolutions:
            maps = [
                layer(states.transpose(1, 2))[..., : ids.shape[1]] for layer in self.convolutions
            ]
            states = torch.cat(maps, 1).relu().transpose(1, 2)
        if self.lstms:
            inputs = zip(self.lstms, (states, _backwards(states, mask)), strict=False)
            states = torch.cat([lstm(sequence)[0] for lstm, sequence in inputs], 2)
        pooled = states.masked_fill(mask[..., None] == 0, -torch.inf).amax(1)
        return self.output(self.dropout(pooled))


def _backwards(states: Tensor, mask: Tensor) -> Tensor:
    """Each text reversed with its padding still last, so that the batch does not affect it."""
    places = mask.sum(1, keepdim=True) - 1 - torch.arange(mask.shape[1], device=mask.device)
    return states.gather(1, places.clamp(min=0)[..., None].expand_as(states))


def fit(system: System, lesson: Lesson) -> Neural:
    torch.manual_seed(lesson.seed)
    shape = Shape(**system.recipe.arguments)
    # Words seen once stay unknown, which is how a network learns what to make of a new word.
    fewest = 1 if shape.is_bag else 2
    tokenizer = learn_tokenizer(lesson.texts, "word", shape.tokens, fewest, MOST_WORDS)
    kind = Bag if shape.is_bag else Layers
    network = Neural(tokenizer, kind(shape, tokenizer.get_vocab_size(), len(lesson.classes)))
    vectors, *rest = network.module.parameters()
    if shape.is_bag:
        network.learn(lesson, system.recipe, [optim.SGD([vectors, *rest])])
    else:
        network.learn(lesson, system.recipe, [optim.SparseAdam([vectors]), optim.Adam(rest)])
    return network
