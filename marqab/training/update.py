"""Continues a trained model with new labels, without forgetting what it knew.

The body of the network stays as it is. Only a correction is learnt, to its last layer and to the
linear model over n-grams, and only for the labels that the new rows give. On rehearsed texts the
correction is held near zero. That is a small convex problem, so it is also quick.
"""

import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from random import Random

import numpy as np
import torch
from rich.progress import track
from torch import Tensor, nn

from marqab.classifiers.card import Head, ModelCard, columns
from marqab.classifiers.cpu import OnnxBackend
from marqab.classifiers.dotless import WORDS_FILE
from marqab.classifiers.encoder_cpu import encoder_input
from marqab.classifiers.linear import Linear
from marqab.classifiers.mentions import tokenise_marked
from marqab.classifiers.network import DeviceTokens, load_network
from marqab.classifiers.scores import calibration, probabilities
from marqab.classifiers.tables import TABLE_FILE
from marqab.classifiers.tokens import MAX_TOKENS, Integers, Tokens, tokenise
from marqab.training.fitting import distil
from marqab.training.fitting.linear import LinearModel, on_step, save_linear
from marqab.training.fitting.loop import console, shuffled_batches
from marqab.training.fitting.losses import Gold, gold_labels
from marqab.training.fitting.widening import kept_columns, widen
from marqab.training.heads import FIXED_HEADS, Example
from marqab.training.made.rehearsal import rehearsal_texts
from marqab.training.saving import finish
from marqab.training.saving.graph import save_graphs

_BATCH_TOKENS, _PENALTY = 2048, 1.5
# All the rehearsed texts together count for this many new rows, or this many times the new rows.
_LEAST_REHEARSAL, _REHEARSAL_RATIO = 6000, 2
# How much of the work, out of 100, is reading the texts.
_READING = 50


@dataclass
class _Body:
    """What differs between the n-gram transformer and an encoder."""

    last: nn.Linear
    run: Callable[[Integers], object]
    save: Callable[[Path], None]


def update(
    old: ModelCard, rows: list[Example], heads: list[Head], name: str, folder: Path, device: str
) -> ModelCard:
    """Thresholds are kept: a few hundred labels would choose worse ones."""
    words = (old.folder / WORDS_FILE).read_text(encoding="utf-8").split()
    texts = encoder_input([row["text"] for row in rows] + rehearsal_texts(words, Random(0)))
    tokens = tokenise_marked(texts) if old.reads_marks else tokenise(texts)
    is_small = old.kind == "ngram"
    body = _ngram(old, heads, tokens, device) if is_small else _encoder(old, texts, device)
    widen(body.last, old.heads, heads)
    card = replace(old, heads=heads, measured_model=old.measured_model or old.name)
    linear = Linear(card) if old.linear else None
    with _stage(0, _READING):
        features, logits = _read(body, tokens)
    if old.rereads:
        # The last layer's logits lack the second reader's vote.
        whole = OnnxBackend(old).logits(texts, tokens)[tokens.fitting]
        logits[tokens.fitting[:, None], kept_columns(old.heads, heads)] = whole
    if linear:
        linear.add_to(logits, tokens)
    given = {key for row in rows for key in row} - set(FIXED_HEADS)
    given |= {head.given for head in heads if head.name in given and head.given}
    names = [head.name for head in heads if head.name in given]
    scales = torch.tensor(calibration(heads)[0], device=device)
    gold = _targets(rows, logits, old.heads, heads, device)
    with _stage(_READING, 100):
        correction = LinearModel(tokens, gold, heads, names, features, _PENALTY)
    # The correction was learnt on calibrated logits, and is added before calibration.
    correction.multiply(1 / scales)
    body.last.weight.data[correction.columns] += correction.feature_weights.T
    body.save(folder)
    card = replace(card, linear=save_linear(correction, heads, folder, linear), folder=folder)
    shutil.copyfile(old.folder / WORDS_FILE, folder / WORDS_FILE)
    finish.save_seen(card, rows, old.seen)
    finish.seal(card, name)
    return card


@contextmanager
def _stage(start: int, end: int) -> Iterator[None]:
    """Steps inside are reported as that span of 100, so that a progress bar only advances."""
    report = on_step.get()
    token = on_step.set(lambda done, total: report(start + (end - start) * done // total, 100))
    try:
        yield
    finally:
        on_step.reset(token)


def _read(body: _Body, tokens: Tokens) -> tuple[Tensor, np.ndarray]:
    """What goes into the last layer for each text, and what comes out."""
    batches = shuffled_batches(
        np.arange(len(tokens.counts)), tokens.counts.clip(1, MAX_TOKENS), _BATCH_TOKENS, 1, 0
    )
    seen: list[Tensor] = []
    with body.last.register_forward_pre_hook(lambda _, x: seen.append(x[0])), torch.no_grad():
        for done, batch in enumerate(track(batches, "Reading", console=console, transient=True)):
            on_step.get()(done, len(batches))
            body.run(batch)
    features = torch.cat(seen).float()[np.argsort(np.concatenate(batches))]
    return features, body.last(features).detach().cpu().numpy()


def _targets(
    rows: list[Example], logits: np.ndarray, old: list[Head], heads: list[Head], device: str
) -> Gold:
    """The new rows' labels, followed by the model's own answers to the rehearsed texts."""
    new = gold_labels([row | {"any_language": True} for row in rows], heads, 0, device)
    answers = probabilities(logits[len(rows) :], heads)
    for head in (head for head in heads if head.kind == "choice"):
        own = answers[:, columns(heads)[head.name]]
        own[:] = own == own.max(1, keepdims=True)
    weights = np.zeros_like(answers)
    weights[:, kept_columns(old, heads)] = max(
        _LEAST_REHEARSAL, _REHEARSAL_RATIO * len(rows)
    ) / len(answers)
    scales, shifts = calibration(heads)
    tensor = partial(torch.tensor, device=device)
    return Gold(
        torch.cat([new.truth, tensor(answers)]),
        torch.cat([new.weight, tensor(weights)]),
        tensor(logits * scales + shifts),
    )


def _ngram(card: ModelCard, heads: list[Head], tokens: Tokens, device: str) -> _Body:
    network = load_network(card).to(device)
    moved = DeviceTokens(tokens, network)
    if network.second:
        widen(network.second.head, card.heads, heads, bias=0)

    def save(folder: Path) -> None:
        shutil.copyfile(card.folder / TABLE_FILE, folder / TABLE_FILE)
        save_graphs(network, folder)

    return _Body(network.head, partial(distil.batch_logits, network, moved), save)


def _encoder(card: ModelCard, texts: list[str], device: str) -> _Body:
    from marqab.training.fitting.encoder import Encoder

    encoder = Encoder(card.folder, sum(len(head.values) for head in card.heads), device)
    model, subwords = encoder.model.eval(), encoder.read(texts)
    last = [module for module in model.classifier.modules() if isinstance(module, nn.Linear)][-1]

    def save(folder: Path) -> None:
        model.config.num_labels = model.num_labels = last.out_features
        encoder.save(folder)

    return _Body(last, lambda batch: model(**subwords.batch(batch)), save)
