"""What the transformer and the convolution share when they learn from rows."""

from collections.abc import Mapping
from functools import cache

import numpy as np
import torch
from torch import Tensor

from marqab.classifiers.card import Head, columns
from marqab.classifiers.mentions import GroupList
from marqab.classifiers.tokens import Tokens, tokenise
from marqab.training.corpora.weak_labels import RARE_DIALECTS
from marqab.training.fitting.linear import LinearModel
from marqab.training.fitting.losses import Gold, gold_labels
from marqab.training.heads import Example
from marqab.training.made.groups import invented_names
from marqab.training.made.rows import MADE

HARMS = ("offensive", "hate", "violence")
# The heads on which the transformer has only a vote.
VOTED = (*HARMS, "categories")
# These labels count for little in the usual loss.
_MINOR_WEIGHT = {"categories": 3, "dialect": 1.5}
_GUESS_WEIGHT = 0.5
# Real Arabic rows were picked for looking harmful, so calibration lowers every score afterwards.
# Other rows were not, and their logit of offence is learnt this much higher to make up for it.
_MADE_LIFT, _FRENCH_LIFT = 0.5, 0.9


def turns(row: Example, by_kind: Mapping[str, float]) -> float:
    """How many times a row is read in one epoch, on average."""
    rare = row.get("dialect", row.get("region")) in RARE_DIALECTS
    if row["corpus"] == MADE:
        kind = "rare_dialect" if rare else MADE
    elif row.get("language") in ("en", "fr") and "region" not in row:
        kind = row["language"]
    elif row.get("violence") or row.get("hate"):
        kind = "violence" if row.get("violence") else "hate"
    elif rare:
        kind = "rare_dialect"
    elif "soft" in row:
        kind = "under_guide"
    elif "offensive" in row:
        kind = "offensive" if row["offensive"] else "harmless"
    else:
        kind = "other_labels" if row.keys() & {"dialect", "sentiment", "hate"} else "unlabelled"
    return by_kind.get(kind, 1.0)


def marked(texts: list[str]) -> tuple[Tokens, np.ndarray]:
    """The tokens with their marks, and the form in which each text names each group."""
    tokens, groups = tokenise(texts), _groups()
    mentions = groups.find(tokens)
    return groups.marked(tokens, mentions), groups.strongest_forms(mentions, len(texts))


def fit_linear(rows: list[Example], heads: list[Head], device: str) -> LinearModel:
    labelled = [row for row in rows if row.keys() & HARMS]
    tokens = marked([row["text"] for row in labelled])[0]
    return LinearModel(tokens, gold_labels(labelled, heads, 0, device), heads, HARMS)


def lifted_labels(rows: list[Example], heads: list[Head], balance: float, device: str) -> Gold:
    gold, spans = gold_labels(rows, heads, balance, device), columns(heads)
    lifts = [
        _MADE_LIFT * (row.get("corpus") == MADE) + _FRENCH_LIFT * (row.get("language") == "fr")
        for row in rows
    ]
    gold.bias[:, spans["offensive"].start] -= gold.bias.new_tensor(lifts)
    for name, weight in _MINOR_WEIGHT.items():
        gold.weight[:, spans[name]] *= weight
    return gold


def completed_labels(
    rows: list[Example], heads: list[Head], balance: float, linear_logits: Tensor
) -> Gold:
    """Rows were labelled for looking harmful, so the linear model's guess fills in the rest."""
    gold, spans = lifted_labels(rows, heads, balance, linear_logits.device.type), columns(heads)
    guesses = linear_logits.sigmoid()
    guesses[:, spans["hate"]] *= guesses[:, spans["offensive"]]
    assessed = torch.tensor([row.get("language") != "other" for row in rows], device=guesses.device)
    for column in (spans[name].start for name in HARMS):
        missing = (gold.weight[:, column] == 0) & assessed
        gold.truth[missing, column] = guesses[missing, column]
        gold.weight[missing, column] = _GUESS_WEIGHT
    return gold


@cache
def _groups() -> GroupList:
    return GroupList(invented_names())
