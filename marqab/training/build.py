"""Builds a model from corpora by a recipe. Each stage is kept in `work`, so a run resumes."""

from pathlib import Path

import numpy as np
import torch

from marqab.classifiers.card import Head, ModelCard, locate
from marqab.classifiers.encoder_cpu import encoder_input
from marqab.classifiers.passages import HARMS
from marqab.classifiers.tokens import tokenise
from marqab.training.corpora.data import Data
from marqab.training.corpora.model_labels import with_model_labels
from marqab.training.fitting import distil
from marqab.training.fitting.encoder import Encoder, adapt
from marqab.training.fitting.lessons import sheets
from marqab.training.fitting.linear import LinearModel
from marqab.training.fitting.loop import console
from marqab.training.fitting.losses import Losses, gold_labels
from marqab.training.fitting.refine import correct
from marqab.training.fitting.vocabulary import prune
from marqab.training.heads import Row, standard_heads
from marqab.training.made.examples import doubt_foreign_rows, made_rows
from marqab.training.recipe import Recipe
from marqab.training.saving import finish
from marqab.training.saving.graph import save_network


def build(
    recipe: Recipe, data: Data, heads: list[Head], name: str, work: Path, device: str
) -> ModelCard:
    rows, folder = prepared(data.train, recipe, device), work / "model"
    texts = [row["text"] for row in rows]
    harmful = [row["text"] for row in rows if row.get("hate") or row.get("violence")]
    unlabelled = sheets(texts, harmful, recipe.lessons, recipe.seed)
    gold, losses = gold_labels(rows, heads, recipe.balance, device), Losses(heads, device)
    real = [row["text"] for row in rows if not row.get("made")]
    base = adapted_base(recipe, real, work, device)
    torch.manual_seed(recipe.seed)
    encoder = Encoder(base, gold.truth.shape[1], device)
    encoder.fit(encoder.read(texts), gold, losses, recipe, work / "encoder.pt")
    card = ModelCard(name, "ngram" if recipe.lessons else "encoder", heads, folder=folder)
    if recipe.lessons:
        linear = LinearModel(tokenise(texts), gold, heads, (*HARMS, "dialect"))
        console.print(f"Labelling {recipe.lessons:,} texts for the small model.")
        lessons = distil.taught(distil.Teachers(encoder, linear, recipe.linear_share), unlabelled)
        network = distil.distil(lessons, losses, recipe, work / "student.pt")
        correct(network, rows, heads, recipe, work / "corrected.pt")
        save_network(network, folder)
        card.network = recipe.network
    else:
        encoder.save(folder)
    finish.save_words(card, real)
    finish.save_seen(card, data.train)
    finish.tune(card, data.held_back, recipe)
    finish.seal(card, name)
    return card


def prepared(train: list[Row], recipe: Recipe, device: str) -> list[Row]:
    """The real rows folded, with weak labels on everyday text, and then the made rows."""
    train = with_model_labels(train)
    folded = encoder_input([row["text"] for row in train])
    rows = [row | {"text": text} for row, text in zip(train, folded, strict=True) if text]
    doubt_foreign_rows(rows)
    _add_weak_negatives(rows, recipe, device)
    return rows + made_rows(rows, round(len(rows) * recipe.made_share), recipe.seed)


def _add_weak_negatives(rows: list[Row], recipe: Recipe, device: str) -> None:
    """The labelled corpora were sampled to be offensive, so alone they teach that dialect is."""
    everyday = [row for row in rows if row["corpus"] in recipe.weak_negatives]
    labelled = [r for r in rows if "offensive" in r and r["corpus"] not in recipe.weak_negatives]
    if not everyday or not labelled:
        return
    heads = [head for head in standard_heads() if head.name in ("offensive", "dialect")]
    gold = gold_labels(labelled, heads, 1.0, device)
    linear = LinearModel(tokenise([row["text"] for row in labelled]), gold, heads, ["offensive"])
    scores = linear.logits(tokenise([row["text"] for row in everyday]))[:, 0].cpu().numpy()
    for index in np.flatnonzero(scores <= np.quantile(scores, 1 - recipe.doubtful_share)):
        if "offensive" not in (row := everyday[index]):
            row.update(dict.fromkeys(HARMS, 0), weights=dict.fromkeys(HARMS, recipe.weak_weight))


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
