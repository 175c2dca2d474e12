"""What the convolution and the second reader learn from. Each answers only the `VOTED` heads."""

from collections.abc import Callable, Mapping
from random import Random

import numpy as np
import torch
from torch import Tensor

from marqab.classifiers.card import Head
from marqab.classifiers.network import DeviceTokens, WordReader
from marqab.classifiers.tokens import MAX_TOKENS, Integers
from marqab.training.corpora.glosses import bundled_glosses, dictionary_for
from marqab.training.fitting.distil import batch_logits
from marqab.training.fitting.harms import VOTED, completed_labels, marked, turns
from marqab.training.fitting.linear import LinearModel
from marqab.training.fitting.loop import shuffled_batches
from marqab.training.fitting.losses import Losses, named_columns, named_heads
from marqab.training.heads import Example
from marqab.training.made.rows import MADE
from marqab.training.made.variants import respelt
from marqab.training.recipe import Recipe


class Syllabus:
    def __init__(
        self, rows: list[Example], heads: list[Head], linear: LinearModel, recipe: Recipe
    ) -> None:
        random, self.device = Random(recipe.seed), linear.weights.device.type
        self._rows = rows = [row for row in rows if row.get("language") != "other"]
        self._tokens = marked(
            [respelt(r["text"], random, False) if r["corpus"] == MADE else r["text"] for r in rows]
        )[0]
        voted = named_columns(heads, VOTED)
        gold = completed_labels(rows, heads, recipe.balance, linear.logits(self._tokens))
        self._gold, self.outputs = gold.only(voted), len(voted)
        self._losses = Losses(named_heads(heads, VOTED), self.device)
        self.glosses = bundled_glosses()
        self.dictionary = dictionary_for(self.glosses, (row["text"] for row in rows))

    def batches(
        self, by_kind: Mapping[str, float], epochs: int, budget: int, seed: int
    ) -> list[Integers]:
        counts, chance, batches = self._tokens.counts, np.random.default_rng(seed), []
        shares = np.array([turns(row, by_kind) for row in self._rows]) * (counts > 0)
        for epoch in range(epochs):
            drawn = np.arange(len(shares)).repeat((shares + chance.random(len(shares))).astype(int))
            batches += shuffled_batches(drawn, counts.clip(max=MAX_TOKENS), budget, 1, epoch)
        return batches

    def loss_of(self, model: WordReader) -> Callable[[Integers], Tensor]:
        moved = DeviceTokens(self._tokens, model)

        def loss(batch: Integers) -> Tensor:
            own = torch.from_numpy(batch).to(self.device)
            return self._losses.gold(batch_logits(model, moved, batch), self._gold, own)

        return loss
