"""Builds a model from corpora by a recipe. Each stage is kept in `work`, so a run resumes."""

from dataclasses import replace
from pathlib import Path
from random import Random

import torch

from marqab.classifiers.card import CARD_FILE, Head, ModelCard, load_card, locate
from marqab.classifiers.encoder_cpu import encoder_input
from marqab.classifiers.network import Network
from marqab.classifiers.passages import HARMS
from marqab.classifiers.tokens import tokenise
from marqab.training.corpora.data import Data
from marqab.training.corpora.model_labels import with_model_labels
from marqab.training.corpora.weak_labels import add_weak_labels
from marqab.training.fitting import distil
from marqab.training.fitting.convolution import fit_convolution
from marqab.training.fitting.correcting import correct
from marqab.training.fitting.encoder import Encoder, adapt
from marqab.training.fitting.harms import fit_linear
from marqab.training.fitting.lessons import sheets
from marqab.training.fitting.linear import LinearModel
from marqab.training.fitting.loop import console
from marqab.training.fitting.losses import Losses, gold_labels
from marqab.training.fitting.refine import refine
from marqab.training.fitting.second import fit_second
from marqab.training.fitting.syllabus import Syllabus
from marqab.training.fitting.vocabulary import prune
from marqab.training.fitting.voting import joined, transformer_of
from marqab.training.fitting.widening import widen
from marqab.training.heads import Example
from marqab.training.made.examples import made_rows
from marqab.training.recipe import Recipe
from marqab.training.saving import finish
from marqab.training.saving.graph import save_graphs
from marqab.training.saving.tables import save_tables

_MADE_PER_LINEAR_ROW = 8


def build(
    recipe: Recipe, data: Data, heads: list[Head], name: str, work: Path, device: str
) -> ModelCard:
    torch.manual_seed(recipe.seed)
    rows, start = prepared(data), _small_model(recipe.base)
    card = ModelCard(name, "encoder", heads, folder=work / "model")
    if start:
        network, sizes = transformer_of(start)
        widen(network.head, start.heads, heads)
        card = _refined(replace(card, network=sizes), network.to(device), rows, recipe, work)
    elif recipe.lessons:
        network = _distilled(rows, heads, recipe, work, device)
        card = _refined(replace(card, network=recipe.network), network, rows, recipe, work)
    else:
        _fine_tuned(rows + _made(rows, recipe), heads, recipe, work, device).save(card.folder)
    finish.save_words(card, (row["text"] for row in rows))
    finish.save_seen(card, data.train, start.seen if start else ())
    finish.tune(card, data.held_back, recipe)
    finish.seal(card, name)
    return card


def prepared(data: Data) -> list[Example]:
    """The real rows folded, with every label that can be had, less copies of held-back ones."""
    real = with_model_labels(data.train) + data.unlabelled
    folded = encoder_input([row["text"] for row in real])
    barred = {"", *encoder_input([row["text"] for row in data.held_back])}
    rows = [r | {"text": text} for r, text in zip(real, folded, strict=True) if text not in barred]
    add_weak_labels(rows)
    return rows


def _small_model(base: str) -> ModelCard | None:
    card = load_card(base) if (Path(base) / CARD_FILE).exists() else None
    return card if card and card.kind == "ngram" else None


def _made(rows: list[Example], recipe: Recipe) -> list[Example]:
    return made_rows(rows, round(len(rows) * recipe.made_share), Random(recipe.seed))


def _fine_tuned(
    rows: list[Example], heads: list[Head], recipe: Recipe, work: Path, device: str
) -> Encoder:
    texts, gold = [row["text"] for row in rows], gold_labels(rows, heads, recipe.balance, device)
    encoder = Encoder(adapted_base(recipe, texts, work, device), gold.truth.shape[1], device)
    encoder.fit(encoder.read(texts), gold, Losses(heads, device), recipe, work / "encoder.pt")
    return encoder


def _distilled(
    real: list[Example], heads: list[Head], recipe: Recipe, work: Path, device: str
) -> Network:
    rows = real + _made(real, recipe)
    texts = [row["text"] for row in rows]
    harmful = [row["text"] for row in rows if row.get("hate") or row.get("violence")]
    unlabelled = sheets(texts, harmful, recipe.lessons, recipe.seed)
    encoder = _fine_tuned(rows, heads, recipe, work, device)
    gold = gold_labels(rows, heads, recipe.balance, device)
    linear = LinearModel(tokenise(texts), gold, heads, (*HARMS, "dialect"))
    console.print(f"Labelling {recipe.lessons:,} texts for the small model.")
    lessons = distil.taught(distil.Teachers(encoder, linear, recipe.linear_share), unlabelled)
    return distil.distil(lessons, Losses(heads, device), recipe, work / "student.pt")


def _refined(
    card: ModelCard, network: Network, rows: list[Example], recipe: Recipe, work: Path
) -> ModelCard:
    heads, made = card.heads, _made(rows, recipe)
    # The linear model cannot tell a frame from its twin, so it is shown few of them.
    linear = fit_linear(rows + made[::_MADE_PER_LINEAR_ROW], heads, network.table.device.type)
    syllabus = Syllabus(rows + made, heads, linear, recipe)
    reader = fit_convolution(syllabus, network.bits, recipe, work / "glosses.pt")
    refine(network, rows + made, heads, linear, recipe, work / "refined.pt")
    second = fit_second(syllabus, network.table.detach(), recipe, work / "second.pt")
    network, sizes = joined(network, card.network, reader, second, heads)
    save_tables(network, card.folder)
    save_graphs(network, card.folder)
    card = replace(card, kind="ngram", network=sizes, reads_marks=True)
    if recipe.correcting_rows > 0:
        correct(card, rows + made, recipe, work / "corrected.pt", syllabus.device)
    return card


def adapted_base(recipe: Recipe, texts: list[str], work: Path, device: str) -> Path:
    if recipe.prune_vocabulary:
        base = work / "pruned"
        if not (base / "model.safetensors").exists():
            prune(str(locate(recipe.base)), texts, base)
    else:
        base = locate(recipe.base)
    if not recipe.masked_epochs:
        return base
    if not (work / "adapted" / "model.safetensors").exists():
        adapt(base, texts, recipe, work / "adapted", device)
    return work / "adapted"
