"""Teaches the transformer from labelled and made-up rows, while it keeps its other labels."""

from pathlib import Path
from random import Random

import numpy as np
import torch
from torch import Tensor

from marqab.classifiers.attacked import NAMING_EVIDENCE
from marqab.classifiers.card import Head, columns
from marqab.classifiers.network import DeviceTokens, Network
from marqab.classifiers.tokens import Integers, tokenise
from marqab.training.fitting.distil import batch_logits, parameter_groups
from marqab.training.fitting.harms import VOTED, completed_labels, marked, turns
from marqab.training.fitting.linear import LinearModel
from marqab.training.fitting.loop import console, optimise, shuffled_batches
from marqab.training.fitting.losses import Losses
from marqab.training.heads import Example
from marqab.training.made.rows import MADE
from marqab.training.made.variants import respelt
from marqab.training.recipe import Recipe

_BATCH_TOKENS, _TABLE_RATE, _RATE = 3072, 4.5e-3, 1.5e-4
# Few rows have the other labels, so on this share of rows the earlier answer stands in for them.
_HELD_SHARE = 0.12
_TAUGHT_ANEW = (*VOTED, "groups", "language", "dialect")


def refine(
    network: Network,
    rows: list[Example],
    heads: list[Head],
    linear: LinearModel,
    recipe: Recipe,
    checkpoint: Path,
) -> None:
    random, device = Random(recipe.seed), network.table.device
    lesson = [
        row
        for row in rows
        for _ in range(int(turns(row, recipe.turns) * recipe.refining_epochs + random.random()))
    ]
    tokens, forms = marked([respelt(row["text"], random, in_arabizi=False) for row in lesson])
    gold = completed_labels(lesson, heads, recipe.balance, linear.logits(tokens))
    named = torch.from_numpy(NAMING_EVIDENCE[forms])
    gold.bias[:, columns(heads)["groups"]][:, : forms.shape[1]] = named
    moved, losses = DeviceTokens(tokens, network), Losses(heads, device.type)
    remembered, held = _earlier_answers(network, lesson, heads, random)

    def loss(batch: Integers) -> Tensor:
        said, own = batch_logits(network, moved, batch), torch.from_numpy(batch).to(device)
        return losses.gold(said, gold, own) + losses.imitation(said, remembered[own], held[own])

    batches = shuffled_batches(tokens.fitting, tokens.counts, _BATCH_TOKENS, 1, recipe.seed)
    console.print(f"Refining on {len(lesson):,} rows.")
    groups = parameter_groups(network, _TABLE_RATE, _RATE)
    optimise("Refining", network, groups, batches, loss, checkpoint)


def _earlier_answers(
    network: Network, lesson: list[Example], heads: list[Head], random: Random
) -> tuple[Tensor, Tensor]:
    """What the network says now of some Arabic rows, and which logits are to be held to it."""
    chosen = [
        index
        for index, row in enumerate(lesson)
        if row["corpus"] != MADE and "language" not in row and random.random() < _HELD_SHARE
    ]
    tokens = tokenise([lesson[index]["text"] for index in chosen])
    moved = DeviceTokens(tokens, network)
    answers, held = network.table.new_zeros(2, len(lesson), network.head.out_features)
    with torch.no_grad():
        for batch in shuffled_batches(tokens.fitting, tokens.counts, _BATCH_TOKENS, 1, 0):
            rows = np.take(chosen, batch)
            answers[rows], held[rows] = batch_logits(network, moved, batch), 2.0
    for name in _TAUGHT_ANEW:
        held[:, columns(heads)[name]] = 0
    return answers, held
