"""Teaches the small network from labelled and made-up rows, beside a linear model."""

from functools import partial
from pathlib import Path
from random import Random

import numpy as np
import torch
from torch import Tensor

from marqab.classifiers.attacked import NAMING_EVIDENCE
from marqab.classifiers.card import Head, columns
from marqab.classifiers.mentions import GroupList
from marqab.classifiers.network import DeviceTokens, Network
from marqab.classifiers.tokens import Integers, Tokens, tokenise
from marqab.training.corpora.weak_labels import RARE_DIALECTS
from marqab.training.fitting.distil import batch_logits, parameter_groups
from marqab.training.fitting.linear import LinearModel
from marqab.training.fitting.loop import console, optimise, shuffled_batches
from marqab.training.fitting.losses import Gold, Losses, gold_labels
from marqab.training.heads import Example
from marqab.training.made.examples import drilled_rows, made_rows
from marqab.training.made.groups import invented_names
from marqab.training.made.rows import MADE
from marqab.training.made.variants import respelt
from marqab.training.recipe import Recipe

_BATCH_TOKENS, _TABLE_RATE, _RATE = 3072, 9e-3, 3e-4
_DRILLING_PACE = 0.5
# Going part of the way back keeps most of what the drills teach, at no cost on real comments.
_WAY_BACK = 0.45
_HARMS = ("offensive", "hate", "violence")
_LINEAR_HEADS = (*_HARMS, "categories")
# These labels count for little in the usual loss.
_MINOR_WEIGHT = {"categories": 3, "dialect": 1.5}
# Few rows have the other labels, so on this share of rows the earlier answer stands in for them.
_HELD_SHARE = 0.12
_TAUGHT_ANEW = (*_LINEAR_HEADS, "groups", "language", "dialect")
_GUESS_WEIGHT = 0.5


def refine(
    network: Network, rows: list[Example], heads: list[Head], recipe: Recipe, work: Path
) -> LinearModel:
    """Changes `network`, and returns the linear model that is to answer beside it.

    A long pass reads the rows. A short, gentler one mixes some of them with drills, since a network
    this small has by then learnt the plain frames by heart.
    """
    random, device = Random(recipe.seed), network.table.device.type
    made = made_rows(rows, round(len(rows) * recipe.made_share), random)
    linear = _fit_linear(rows + made[::3], heads, device)
    lesson = [row for row in rows for _ in range(int(_turns(row, recipe) + random.random()))] + made
    teach = partial(_teach, network, heads, recipe, linear)
    teach(lesson, random, 1.0, work / "refined.pt")
    random = Random(recipe.seed + 1)
    drills = drilled_rows(rows, round(len(lesson) * recipe.drilled_share), random)
    again = [row for row in lesson if random.random() < recipe.reread_share]
    undrilled = [parameter.detach().clone() for parameter in network.parameters()]
    teach(drills + again, random, _DRILLING_PACE, work / "drilled.pt")
    for parameter, before in zip(network.parameters(), undrilled, strict=True):
        parameter.data.lerp_(before, _WAY_BACK)
    return _fit_linear(rows + made[::3] + drills[::2], heads, device)


def _teach(
    network: Network,
    heads: list[Head],
    recipe: Recipe,
    linear: LinearModel,
    lesson: list[Example],
    random: Random,
    pace: float,
    checkpoint: Path,
) -> None:
    device = network.table.device
    tokens, forms = _marked([respelt(row["text"], random, in_arabizi=False) for row in lesson])
    gold, spans = gold_labels(lesson, heads, recipe.balance, device.type), columns(heads)
    _guess_missing_harms(gold, linear.logits(tokens), lesson, heads)
    gold.bias[:, spans["groups"]][:, : forms.shape[1]] = torch.from_numpy(NAMING_EVIDENCE[forms])
    for name, weight in _MINOR_WEIGHT.items():
        gold.weight[:, spans[name]] *= weight
    moved, losses = DeviceTokens(tokens, network.bits, device), Losses(heads, device.type)
    remembered, held = _earlier_answers(network, lesson, heads, random)

    def loss(batch: Integers) -> Tensor:
        said, own = batch_logits(network, moved, batch), torch.from_numpy(batch).to(device)
        return losses.gold(said, gold, own) + losses.imitation(said, remembered[own], held[own])

    batches = shuffled_batches(
        tokens.fitting, tokens.counts, _BATCH_TOKENS, recipe.refining_epochs, recipe.seed
    )
    console.print(f"Refining on {len(lesson):,} rows.")
    groups = parameter_groups(network, _TABLE_RATE * pace, _RATE * pace)
    optimise("Refining", network, groups, batches, loss, checkpoint)


def _turns(row: Example, recipe: Recipe) -> float:
    """How many times a real row is read in one epoch, on average."""
    if row.get("language") in ("en", "fr") and "region" not in row:
        kind = row["language"]
    elif row.get("region") in RARE_DIALECTS:
        kind = "rare_dialect"
    elif row.get("hate") or row.get("violence"):
        kind = "hate"
    elif "offensive" in row:
        kind = "offensive" if row["offensive"] else "harmless"
    else:
        kind = "other_labels" if row.keys() & {"dialect", "sentiment", "hate"} else "unlabelled"
    return recipe.turns.get(kind, 1.0)


def _marked(texts: list[str]) -> tuple[Tokens, np.ndarray]:
    tokens, groups = tokenise(texts), GroupList(invented_names())
    mentions = groups.find(tokens)
    return groups.marked(tokens, mentions), groups.strongest_forms(mentions, len(texts))


def _fit_linear(rows: list[Example], heads: list[Head], device: str) -> LinearModel:
    labelled = [row for row in rows if row.keys() & _HARMS]
    tokens, gold = (
        _marked([row["text"] for row in labelled])[0],
        gold_labels(labelled, heads, 0, device),
    )
    return LinearModel(tokens, gold, heads, _LINEAR_HEADS)


def _guess_missing_harms(
    gold: Gold, logits: Tensor, lesson: list[Example], heads: list[Head]
) -> None:
    """Rows were labelled for looking harmful, so the linear model's guess fills in the rest."""
    spans, guesses = columns(heads), logits.sigmoid()
    guesses[:, spans["hate"]] *= guesses[:, spans["offensive"]]
    assessed = torch.tensor(
        [row.get("language") != "other" for row in lesson], device=logits.device
    )
    for column in (spans[name].start for name in _HARMS):
        missing = (gold.weight[:, column] == 0) & assessed
        gold.truth[missing, column] = guesses[missing, column]
        gold.weight[missing, column] = _GUESS_WEIGHT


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
    moved = DeviceTokens(tokens, network.bits, network.table.device)
    answers, held = network.table.new_zeros(2, len(lesson), network.head.out_features)
    with torch.no_grad():
        for batch in shuffled_batches(tokens.fitting, tokens.counts, _BATCH_TOKENS, 1, 0):
            rows = np.take(chosen, batch)
            answers[rows], held[rows] = batch_logits(network, moved, batch), 2.0
    for name in _TAUGHT_ANEW:
        held[:, columns(heads)[name]] = 0
    return answers, held
