"""Continues a trained model with new labels, without forgetting what it knew.

Users do not have the corpora that the model came from. So it rehearses on strings of its own
common words, and is held to the answers that it gave them before.
"""

import shutil
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from marqab.classifiers.card import Head, ModelCard
from marqab.classifiers.classifier import Classifier
from marqab.classifiers.dotless import WORDS_FILE
from marqab.classifiers.encoder_cpu import encoder_input
from marqab.classifiers.linear import LINEAR_FILE, Linear
from marqab.classifiers.mentions import tokenise_marked
from marqab.classifiers.network import DeviceTokens, load_network
from marqab.classifiers.tokens import MAX_TOKENS, Integers, Tokens, tokenise
from marqab.training.fitting import distil
from marqab.training.fitting.loop import optimise, shuffled_batches
from marqab.training.fitting.losses import Losses, gold_labels
from marqab.training.fitting.widening import kept_columns, widen
from marqab.training.heads import Example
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
    current: Classifier, rows: list[Example], heads: list[Head], name: str, folder: Path, work: Path
) -> ModelCard:
    """Thresholds are kept: a few hundred labels would choose worse ones."""
    old, device = current.card, current.device
    rehearsed = _rehearsal(old)
    texts = encoder_input([row["text"] for row in rows]) + rehearsed
    tokens = tokenise_marked(texts) if old.reads_marks else tokenise(texts)
    lengths = tokens.counts.clip(1, MAX_TOKENS)
    remembered = torch.from_numpy(current.logits(rehearsed)).to(device)
    learner = (
        _ngram(current, heads, tokens)
        if old.kind == "ngram"
        else _encoder(old, heads, texts, device)
    )
    gold = gold_labels([row | {"any_language": True} for row in rows], heads, 0, device)
    new_losses, old_losses = Losses(heads, device), Losses(old.heads, device)
    scales = torch.tensor([scale for head in heads for scale in head.scales], device=device)
    shifts = torch.tensor([shift for head in heads for shift in head.shifts], device=device)
    kept = kept_columns(old.heads, heads)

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
    for file in (WORDS_FILE, *[LINEAR_FILE] * bool(old.linear)):
        shutil.copyfile(old.folder / file, folder / file)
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


def _ngram(current: Classifier, heads: list[Head], tokens: Tokens) -> _Learner:
    card, network = current.card, load_network(current.card).to(current.device)
    head = widen(network.head, card.heads, heads)
    moved = DeviceTokens(tokens, network.bits, network.table.device)
    # The linear model stays as it is, so the network learns what to add to it.
    fixed = np.zeros((len(tokens.counts), network.head.out_features), np.float32)
    if card.linear:
        Linear(replace(card, heads=heads)).add_to(fixed, tokens)
    offsets = torch.from_numpy(fixed).to(current.device)

    def logits(batch: Integers) -> Tensor:
        return distil.batch_logits(network, moved, batch) + offsets[batch]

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
    head = widen(last, card.heads, heads)
    model.config.num_labels = model.num_labels = last.out_features
    groups = [
        {"params": model.base_model.parameters(), "lr": _ENCODER_RATE},
        {"params": head, "lr": _HEAD_RATE},
    ]
    return _Learner(
        model, lambda batch: model(**subwords.batch(batch)).logits, groups, encoder.save
    )
