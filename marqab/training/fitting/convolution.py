"""Trains the convolution that reads glosses. It learns alone, so that its errors are its own."""

from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional

from marqab.classifiers.dictionary import UNKNOWN, Dictionary
from marqab.classifiers.layers import Clipped, Convolution
from marqab.classifiers.network import WordReader
from marqab.training.fitting.loop import optimise
from marqab.training.fitting.meanings import describe
from marqab.training.fitting.syllabus import Syllabus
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
        shown = self.kept(glosses, _HIDDEN_SPELLINGS) | (glosses == UNKNOWN)
        distinct, places = glosses.unique(return_inverse=True)
        meant = functional.embedding(places, self.meanings(distinct))
        return torch.cat([spelt * shown[:, None], meant], dim=1)

    def summarise(self, words: Tensor, counts: Tensor) -> Tensor:
        words = words * self.kept(words[..., :1], _HIDDEN_WORDS)
        columns = functional.dropout(torch.ones_like(words[:, :1]), _DROPOUT, self.training)
        return self.convolution(words * columns, counts)


def fit_convolution(syllabus: Syllabus, bits: int, recipe: Recipe, checkpoint: Path) -> GlossReader:
    torch.manual_seed(recipe.seed)
    described = describe(syllabus.glosses, recipe.gloss_encoder, syllabus.device)
    model = GlossReader(
        syllabus.dictionary, described, syllabus.outputs, bits, recipe.convolution_width
    ).to(syllabus.device)
    batches = syllabus.batches(
        recipe.convolution_turns, recipe.convolution_epochs, _BATCH_TOKENS, recipe.seed
    )
    dense = (model.shared_meanings, model.convolution, model.head)
    groups = [{"params": nn.ModuleList(dense).parameters(), "lr": _RATE, "weight_decay": _DECAY}]
    tables = {"params": [model.table, model.own_meanings.weight], "lr": _TABLE_RATE}
    optimise("Reading glosses", model, groups, batches, syllabus.loss_of(model), checkpoint, tables)
    return model
