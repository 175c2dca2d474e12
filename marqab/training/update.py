"""Continues a trained model with new labels, without forgetting what it knew.

Users do not have the corpora that the model came from. So it rehearses on strings of its own
common words, and is held to the answers that it gave them before.
"""

import shutil
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from marqab.classifiers.card import Head, ModelCard, columns
from marqab.classifiers.classifier import Classifier
from marqab.classifiers.dotless import WORDS_FILE
from marqab.classifiers.encoder_cpu import encoder_input
from marqab.classifiers.network import DeviceTokens, load_network
from marqab.classifiers.tokens import MAX_TOKENS, Integers, tokenise
from marqab.training.fitting import distil
from marqab.training.fitting.loop import optimise, shuffled_batches
from marqab.training.fitting.losses import Losses, gold_labels
from marqab.training.heads import Row
from marqab.training.saving import finish
from marqab.training.saving.graph import save_network

_EPOCHS, _FEWEST_STEPS, _BATCH_TOKENS = 4, 60, 512
_TABLE_RATE, _RATE, _ENCODER_RATE, _HEAD_RATE = 6e-3, 3e-5, 2e-5, 1e-3
_REHEARSED, _REHEARSAL_WEIGHT = 6000, 1.0


@dataclass
class _Learner:
    """What differs between the n-gram transformer and an encoder."""

    model: nn.Module
    logits: Callable[[Integers], Tensor]
    groups: list[dict[str, object]]
    save: Callable[[Path], None]


def update(
    current: Classifier, rows: list[Row], heads: list[Head], name: str, folder: Path, work: Path
) -> ModelCard:
    """Thresholds are kept: a few hundred labels would choose worse ones."""
    old, device = current.card, current.device
    rehearsed = _rehearsal(old)
    texts = encoder_input([row["text"] for row in rows]) + rehearsed
    lengths = tokenise(texts).counts.clip(1, MAX_TOKENS)
    remembered = torch.from_numpy(current.backend.logits(rehearsed, tokenise(rehearsed))).to(device)
    learner = (_ngram if old.kind == "ngram" else _encoder)(old, heads, texts, device)
    gold = gold_labels([row | {"any_language": True} for row in rows], heads, 0, device)
    new_losses, old_losses = Losses(heads, device), Losses(old.heads, device)
    scales = torch.tensor([scale for head in heads for scale in head.scales], device=device)
    shifts = torch.tensor([shift for head in heads for shift in head.shifts], device=device)
    kept = _kept_columns(old.heads, heads)

    def loss(batch: Integers) -> Tensor:
        new, known = batch[batch < len(rows)], batch[batch >= len(rows)]
        learning = new_losses.gold(
            learner.logits(new) * scales + shifts, gold, torch.from_numpy(new)
        )
        keeping = old_losses.imitation(
            learner.logits(known)[:, kept], remembered[known - len(rows)]
        )
        return learning + _REHEARSAL_WEIGHT * keeping

    optimise(
        "Learning",
        learner.model,
        learner.groups,
        _batches(len(rows), lengths),
        loss,
        work / "update.pt",
    )
    learner.save(folder)
    shutil.copyfile(old.folder / WORDS_FILE, folder / WORDS_FILE)
    card = replace(old, heads=heads, folder=folder)
    finish.save_seen(card, rows, old.seen)
    finish.seal(card, name)
    return card


def _rehearsal(card: ModelCard) -> list[str]:
    words = np.array((card.folder / WORDS_FILE).read_text(encoding="utf-8").split())
    random, chances = np.random.default_rng(0), 1 / (np.arange(len(words)) + 10.0)
    sizes = random.integers(2, 20, _REHEARSED)
    drawn = random.choice(words, sizes.sum(), p=chances / chances.sum())
    return [" ".join(text) for text in np.split(drawn, sizes.cumsum()[:-1])]


def _batches(labelled: int, lengths: Integers) -> list[Integers]:
    """Each holds labelled rows and rehearsed ones, whose numbers follow theirs."""
    per_epoch = max(1, lengths[:labelled].sum() / _BATCH_TOKENS)
    epochs = max(_EPOCHS, min(20, round(_FEWEST_STEPS / per_epoch)))
    new = shuffled_batches(np.arange(labelled), lengths, _BATCH_TOKENS, epochs, 0)
    known = shuffled_batches(np.arange(labelled, len(lengths)), lengths, _BATCH_TOKENS, 1, 0)
    return [np.append(batch, known[step % len(known)]) for step, batch in enumerate(new)]


def _kept_columns(old: list[Head], new: list[Head]) -> list[int]:
    """Where the old logits lie among the new: heads only gain values, and at their end."""
    spans = columns(new)
    return [spans[head.name].start + value for head in old for value in range(len(head.values))]


def _widen(layer: nn.Linear, old: list[Head], new: list[Head]) -> list[nn.Parameter]:
    layer.out_features, kept = sum(len(head.values) for head in new), _kept_columns(old, new)
    for name, fresh in (("weight", 0.0), ("bias", -1.0)):
        before = getattr(layer, name).data
        after = before.new_full((layer.out_features, *before.shape[1:]), fresh)
        after[kept] = before
        setattr(layer, name, nn.Parameter(after))
    return [layer.weight, layer.bias]


def _ngram(card: ModelCard, heads: list[Head], texts: list[str], device: str) -> _Learner:
    network, tokens = load_network(card).to(device), tokenise(texts)
    head = _widen(network.head, card.heads, heads)
    moved = DeviceTokens(tokens, network.bits, network.table.device)

    logits = partial(distil.batch_logits, network, moved)
    groups = [
        {"params": [network.table], "lr": _TABLE_RATE, "weight_decay": 0},
        {"params": network.layers.parameters(), "lr": _RATE},
        {"params": head, "lr": _HEAD_RATE},
    ]
    return _Learner(network, logits, groups, lambda folder: save_network(network, folder))


def _encoder(card: ModelCard, heads: list[Head], texts: list[str], device: str) -> _Learner:
    from marqab.training.fitting.encoder import Encoder

    encoder = Encoder(card.folder, sum(len(head.values) for head in card.heads), device)
    model, subwords = encoder.model, encoder.read(texts)
    last = [module for module in model.modules() if isinstance(module, nn.Linear)][-1]
    head = _widen(last, card.heads, heads)
    model.config.num_labels = model.num_labels = last.out_features
    groups = [
        {"params": model.base_model.parameters(), "lr": _ENCODER_RATE},
        {"params": head, "lr": _HEAD_RATE},
    ]
    return _Learner(
        model, lambda batch: model(**subwords.batch(batch)).logits, groups, encoder.save
    )
