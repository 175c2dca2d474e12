"""Unlearns the teachers' known faults, while holding the network to its answers on real posts."""

from pathlib import Path
from random import Random

import torch
from torch import Tensor

from marqab.classifiers.card import Head, columns
from marqab.classifiers.network import DeviceTokens, Network
from marqab.classifiers.tokens import Integers, tokenise
from marqab.training.fitting.distil import batch_logits, parameter_groups
from marqab.training.fitting.loop import optimise, shuffled_batches
from marqab.training.fitting.losses import Gold, Losses, gold_labels
from marqab.training.heads import Row
from marqab.training.made.arabizi import transliterate
from marqab.training.made.contrasts import contrast_rows
from marqab.training.made.examples import has_arabic
from marqab.training.made.variants import respelt
from marqab.training.made.written import written_rows
from marqab.training.recipe import Recipe

_ROUNDS, _BATCH_TOKENS, _TABLE_RATE, _RATE = 2, 4096, 9e-3, 2.5e-4
_CONTRAST_SHARE, _WRITTEN_SHARE, _REHEARSED_SHARE = 0.14, 0.19, 0.18
_ARABIZI_SHARE = 0.035
# These labels count for little in the usual loss.
_MINOR_WEIGHT = {"categories": 4, "dialect": 2}
# The teachers have smoothed the corpora's own labels, so their answer counts beside those.
_TRUST_IN_CORPORA = 0.5
# Going part of the way back to the earlier weights keeps the gains and sheds what was rote.
_WAY_BACK = 0.2


def correct(
    network: Network, rows: list[Row], heads: list[Head], recipe: Recipe, checkpoint: Path
) -> None:
    random, device = Random(recipe.seed), network.table.device
    lesson = [row for _ in range(_ROUNDS) for row in _lesson(rows, random)]
    tokens = tokenise([row.get("spelt") or respelt(row["text"], random) for row in lesson])
    gold = gold_labels(lesson, heads, recipe.balance, device.type)
    held = _held(lesson, heads, gold)
    gold.weight *= 1 - held
    for name, weight in _MINOR_WEIGHT.items():
        gold.weight[:, columns(heads)[name]] *= weight
    remembered, offensive = _answers(network, lesson), columns(heads)["offensive"].start
    lifts = torch.tensor([_lift(row, recipe.lifts) for row in lesson], device=device)
    gold.bias[:, offensive] -= lifts
    remembered[:, offensive] += lifts
    moved, losses = DeviceTokens(tokens, network.bits, device), Losses(heads, device.type)

    def loss(batch: Integers) -> Tensor:
        said, own = batch_logits(network, moved, batch), torch.from_numpy(batch).to(device)
        return losses.gold(said, gold, own) + losses.imitation(said, remembered[own], held[own])

    batches = shuffled_batches(tokens.fitting, tokens.counts, _BATCH_TOKENS, 1, recipe.seed)
    groups = parameter_groups(network, _TABLE_RATE, _RATE)
    earlier = [parameter.detach().clone() for parameter in network.parameters()]
    optimise("Correcting", network, groups, batches, loss, checkpoint)
    for parameter, before in zip(network.parameters(), earlier, strict=True):
        parameter.data.lerp_(before, _WAY_BACK)


def _lesson(rows: list[Row], random: Random) -> list[Row]:
    real = [row for row in rows if not row.get("made")]
    labelled = [row for row in real if row.get("model_labelled")]
    others = [row for row in real if not row.get("model_labelled")]
    # Hate is rare, and is what the corrections could wear away.
    others.sort(key=lambda row: random.random() / (3 if row.get("hate") else 1))
    return [
        *contrast_rows(real, round(len(real) * _CONTRAST_SHARE), random),
        *written_rows(real, round(len(real) * _WRITTEN_SHARE), random),
        *labelled,
        *others[: round(len(real) * _REHEARSED_SHARE)],
        *_in_arabizi(real, round(len(real) * _ARABIZI_SHARE), random),
    ]


def _in_arabizi(rows: list[Row], count: int, random: Random) -> list[Row]:
    """As many harmful rows as others, so that the script itself says nothing."""
    arabic = [r for r in rows if has_arabic(r["text"]) and r.get("dialect") != "not_arabic"]
    harmful = [row for row in arabic if row.get("hate") or row.get("violence")]
    drawn = [row for side in (harmful, arabic) if side for row in random.choices(side, k=count)]
    return [row | {"spelt": transliterate(row["text"], random)} for row in drawn]


def _held(lesson: list[Row], heads: list[Head], gold: Gold) -> Tensor:
    """For each logit of each row, how far the earlier answer is its target instead of the label."""
    held, spans = 1 - _TRUST_IN_CORPORA * (gold.weight > 0), columns(heads)
    held[:, spans["dialect"]] = 0
    for index, row in enumerate(lesson):
        if row["corpus"] == "made":
            held[index] = 0
        for name in row.get("model_labelled", ()):
            held[index, spans[name]] = 0
    return held


def _lift(row: Row, lifts: dict[str, float]) -> float:
    dialect = row.get("dialect") or row.get("region") or ""
    arabizi = dialect != "not_arabic" and not has_arabic(row["text"])
    return lifts.get(dialect, 0) + arabizi * lifts.get("arabizi", 0)


def _answers(network: Network, lesson: list[Row]) -> Tensor:
    """What the network says now. Made rows are not held to it, so they are not asked."""
    texts = ["" if row["corpus"] == "made" else row["text"] for row in lesson]
    places = {text: place for place, text in enumerate(dict.fromkeys(texts))}
    tokens = tokenise(list(places))
    moved = DeviceTokens(tokens, network.bits, network.table.device)
    answers = network.table.new_zeros(len(tokens.counts), network.head.out_features)
    with torch.no_grad():
        for batch in shuffled_batches(tokens.fitting, tokens.counts, _BATCH_TOKENS, 1, 0):
            answers[batch] = batch_logits(network, moved, batch)
    return answers[[places[text] for text in texts]]
