"""Teaches the n-gram transformer to answer as an encoder and a linear model do together."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from marqab.classifiers.network import DeviceTokens, Network, WordReader
from marqab.classifiers.tokens import MAX_TOKENS, Integers, Tokens
from marqab.training.fitting.lessons import Sheet
from marqab.training.fitting.linear import LinearModel
from marqab.training.fitting.loop import half_precision, optimise, shuffled_batches
from marqab.training.fitting.losses import Losses
from marqab.training.recipe import Recipe

# Importing transformers takes seconds, which continuing a small model need not wait for.
if TYPE_CHECKING:
    from marqab.training.fitting.encoder import Encoder

_TABLE_RATE, _RATE = 6e-3, 1.2e-3
# Matching the encoder's hidden state tells the student far more about a text than its labels do.
_STATE_WEIGHT = 0.7


@dataclass
class Teachers:
    encoder: "Encoder"
    linear: LinearModel
    linear_share: float

    def answer(self, texts: list[str], tokens: Tokens) -> tuple[Tensor, Tensor]:
        logits, states = self.encoder.answer(self.encoder.read(texts))
        shared = self.linear.columns
        logits[:, shared] = logits.lerp(self.linear.logits(tokens), self.linear_share)[:, shared]
        return logits, states


@dataclass
class Lesson:
    tokens: Tokens
    logits: Tensor
    states: Tensor


def taught(teachers: Teachers, sheets: Iterable[Sheet]) -> list[Lesson]:
    return [Lesson(sheet.respelt, *teachers.answer(sheet.texts, sheet.tokens)) for sheet in sheets]


def summaries(network: WordReader, moved: DeviceTokens, texts: Tensor, length: int) -> Tensor:
    """Embeds only the words of these texts: all the others would cost as much to differentiate."""
    words, places = moved.padded(texts, length).unique(return_inverse=True)
    sizes = moved.sizes[words]
    shifts = (moved.offsets[words] - sizes.cumsum(0) + sizes).repeat_interleave(sizes)
    rows = moved.rows[shifts + torch.arange(len(shifts), device=texts.device)]
    vectors = functional.embedding(places, network.embed(rows, sizes, moved.glosses[words]))
    with half_precision(texts.device):
        return network.summarise(vectors, moved.counts[texts])


def batch_logits(network: WordReader, moved: DeviceTokens, batch: Integers) -> Tensor:
    texts = torch.from_numpy(batch).to(moved.counts.device)
    length = int(moved.counts[texts].max().clip(1, MAX_TOKENS))
    return network.head(summaries(network, moved, texts, length).float())


def parameter_groups(network: nn.Module, table_rate: float, rate: float) -> list[dict[str, object]]:
    named = dict(network.named_parameters())
    table = [named.pop(name) for name in list(named) if name.endswith("table")]
    return [{"params": table, "lr": table_rate}, {"params": named.values(), "lr": rate}]


def distil(lessons: list[Lesson], losses: Losses, recipe: Recipe, checkpoint: Path) -> Network:
    device, states = lessons[0].logits.device, lessons[0].states.float()
    network = Network(lessons[0].logits.shape[1], **recipe.network)
    projection = nn.Linear(network.head.in_features, states.shape[1])
    model = nn.ModuleList([network, projection]).to(device)
    centre, spread = states.mean(0), states.std(0) + 1e-3
    moved = [DeviceTokens(lesson.tokens, network) for lesson in lessons]

    def loss(batch: Integers) -> Tensor:
        lesson, rows = lessons[batch[0]], batch[1:]
        texts, length = torch.from_numpy(rows).to(device), int(lesson.tokens.counts[rows].max())
        summary = summaries(network, moved[batch[0]], texts, min(length, MAX_TOKENS)).float()
        state = functional.smooth_l1_loss(
            projection(summary), (lesson.states[texts] - centre) / spread
        )
        return losses.imitation(network.head(summary), lesson.logits[texts]) + _STATE_WEIGHT * state

    groups = parameter_groups(model, _TABLE_RATE, _RATE)
    optimise("Distilling", model, groups, _batches(lessons, recipe), loss, checkpoint)
    return network


def _batches(lessons: list[Lesson], recipe: Recipe) -> list[Integers]:
    """Each is the number of a lesson, followed by rows of that lesson."""
    placed = []
    for number, lesson in enumerate(lessons):
        tokens, budget = lesson.tokens, recipe.lesson_batch_tokens
        own = shuffled_batches(tokens.fitting, tokens.counts, budget, recipe.lesson_epochs, number)
        placed += [(i / len(own), np.append(number, rows)) for i, rows in enumerate(own)]
    return [batch for _, batch in sorted(placed, key=lambda pair: pair[0])]
