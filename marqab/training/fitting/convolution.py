"""Trains the convolution that reads glosses. It learns alone, so that its errors are its own."""

from pathlib import Path
from random import Random

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from marqab.classifiers.card import Head
from marqab.classifiers.dictionary import UNKNOWN, Dictionary
from marqab.classifiers.layers import Clipped, Convolution
from marqab.classifiers.network import DeviceTokens, WordReader
from marqab.classifiers.tokens import MAX_TOKENS, Integers
from marqab.training.corpora.glosses import bundled_glosses, dictionary_for
from marqab.training.fitting.distil import batch_logits
from marqab.training.fitting.harms import VOTED, completed_labels, marked, turns
from marqab.training.fitting.linear import LinearModel
from marqab.training.fitting.loop import optimise, shuffled_batches
from marqab.training.fitting.losses import Losses, named_columns, named_heads
from marqab.training.fitting.meanings import describe
from marqab.training.heads import Example
from marqab.training.made.rows import MADE
from marqab.training.made.variants import respelt
from marqab.training.recipe import Recipe

_BATCH_TOKENS, _TABLE_RATE, _RATE, _DECAY = 1800, 0.1, 2e-3, 0.05
_SPELLING_WIDTH, _MEANING_WIDTH, _HIDDEN = 24, 56, 160
# Hiding the spelling of a glossed word at times makes the model rely on what it means.
_HIDDEN_SPELLINGS, _HIDDEN_WORDS, _DROPOUT = 0.4, 0.06, 0.15
# Most texts are harmless, so the logits start low.
_FIRST_BIAS = -2.0


class GlossReader(WordReader):
    """A gloss's vector is worked out from its description while training, and stored afterwards."""

    def __init__(
        self, dictionary: Dictionary, described: Tensor, outputs: int, bits: int, width: int
    ) -> None:
        super().__init__()
        self.bits, self.dictionary, self._described = bits, dictionary, described
        self.table = nn.Parameter(torch.randn(2**bits, _SPELLING_WIDTH) * 0.01)
        self.own_meanings = nn.Embedding(len(described), _MEANING_WIDTH, sparse=True)
        self.shared_meanings = nn.Sequential(
            nn.Linear(described.shape[1], _HIDDEN), nn.GELU(), nn.Linear(_HIDDEN, _MEANING_WIDTH)
        )
        self.convolution = Convolution(_SPELLING_WIDTH + _MEANING_WIDTH, width)
        self.head = Clipped(width, outputs)
        nn.init.zeros_(self.own_meanings.weight)
        nn.init.constant_(self.head.bias, _FIRST_BIAS)

    def meanings(self, glosses: Tensor) -> Tensor:
        return self.own_meanings(glosses) * 0.3 + self.shared_meanings(self._described[glosses])

    def embed(self, rows: Tensor, sizes: Tensor, glosses: Tensor) -> Tensor:
        spelt = self.spell(rows, sizes, sparse=True)
        shown = self._kept(glosses, _HIDDEN_SPELLINGS) | (glosses == UNKNOWN)
        distinct, places = glosses.unique(return_inverse=True)
        meant = functional.embedding(places, self.meanings(distinct))
        return torch.cat([spelt * shown[:, None], meant], dim=1)

    def summarise(self, words: Tensor, counts: Tensor) -> Tensor:
        words = words * self._kept(words[..., :1], _HIDDEN_WORDS)
        columns = functional.dropout(torch.ones_like(words[:, :1]), _DROPOUT, self.training)
        return self.convolution(words * columns, counts)

    def _kept(self, like: Tensor, hidden_share: float) -> Tensor:
        return torch.rand(like.shape, device=like.device) >= hidden_share * self.training


def fit_convolution(
    rows: list[Example],
    heads: list[Head],
    linear: LinearModel,
    recipe: Recipe,
    bits: int,
    checkpoint: Path,
) -> GlossReader:
    """Its head answers the `VOTED` heads, in their order."""
    torch.manual_seed(recipe.seed)
    random, device = Random(recipe.seed), linear.weights.device.type
    rows = [row for row in rows if row.get("language") != "other"]
    texts = [respelt(r["text"], random, False) if r["corpus"] == MADE else r["text"] for r in rows]
    tokens, voted = marked(texts)[0], named_columns(heads, VOTED)
    gold = completed_labels(rows, heads, recipe.balance, linear.logits(tokens)).only(voted)
    losses = Losses(named_heads(heads, VOTED), device)
    glosses = bundled_glosses()
    described = describe(glosses, recipe.gloss_encoder, device)
    dictionary = dictionary_for(glosses, (row["text"] for row in rows))
    model = GlossReader(dictionary, described, len(voted), bits, recipe.convolution_width)
    moved = DeviceTokens(tokens, model.to(device))

    def loss(batch: Integers) -> Tensor:
        own = torch.from_numpy(batch).to(device)
        return losses.gold(batch_logits(model, moved, batch), gold, own)

    shares = np.array([turns(row, recipe.convolution_turns) for row in rows]) * (tokens.counts > 0)
    chance, batches = np.random.default_rng(recipe.seed), []
    for epoch in range(recipe.convolution_epochs):
        drawn = np.arange(len(rows)).repeat((shares + chance.random(len(rows))).astype(int))
        batches += shuffled_batches(
            drawn, tokens.counts.clip(max=MAX_TOKENS), _BATCH_TOKENS, 1, epoch
        )
    dense = (model.shared_meanings, model.convolution, model.head)
    groups = [{"params": nn.ModuleList(dense).parameters(), "lr": _RATE, "weight_decay": _DECAY}]
    tables = {"params": [model.table, model.own_meanings.weight], "lr": _TABLE_RATE}
    optimise("Reading glosses", model, groups, batches, loss, checkpoint, tables)
    return model
