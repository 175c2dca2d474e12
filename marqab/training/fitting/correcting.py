"""Teaches a saved model's second reader to put right what the three networks get wrong together.

Each network has learnt alone, and from frames in which "I will" or "they must" mostly begins a
threat. Here the second reader sees everyday sentences too, and is judged on the sum of the votes.
"""

from pathlib import Path
from random import Random

import numpy as np
import torch
from torch import Tensor

from marqab.classifiers.card import ModelCard
from marqab.classifiers.layers import SecondReader
from marqab.classifiers.network import DeviceTokens, Network, load_network
from marqab.classifiers.suspects import suspects
from marqab.classifiers.tokens import Integers
from marqab.training.fitting.harms import HARMS, VOTED, lifted_labels, marked, turns
from marqab.training.fitting.loop import optimise, shuffled_batches
from marqab.training.fitting.losses import Losses, named_columns, named_heads
from marqab.training.heads import Example
from marqab.training.made.everyday import everyday_rows
from marqab.training.made.rows import MADE
from marqab.training.recipe import Recipe
from marqab.training.saving.graph import save_graphs

_BATCH_TOKENS, _RATE = 1024, 1e-4
# Rows added to the usual ones, as shares of them. Most everyday sentences are short, or in English
# or French. Without as many such harmful rows, that alone would become a sign of no harm.
_EVERYDAY_SHARE, _SHORT_HARM_SHARE, _FOREIGN_HARM_SHARE = 0.55, 0.15, 0.25
_SHORT_WORDS = 8
# Most harmless sentences pass already, so each is asked to pass by this much more, in logits.
_EVERYDAY_MARGIN = 1.0
# How firmly a row is held to its earlier answer.
_HOLD = 8.0


def correct(
    card: ModelCard, rows: list[Example], recipe: Recipe, checkpoint: Path, device: str
) -> None:
    """Replaces the graphs in the card's folder. It reads the tables as rounded, as users will."""
    random, network = Random(recipe.seed), load_network(card).to(device)
    everyday = everyday_rows(round(recipe.correcting_rows * _EVERYDAY_SHARE), random)
    lesson = everyday + _drawn(rows, recipe, random)
    tokens, second = marked([row["text"] for row in lesson])[0], network.second
    assert second is not None
    moved = DeviceTokens(tokens, network)
    with torch.no_grad():
        vectors = network.embed(moved.rows, moved.sizes, moved.glosses)

    def logits(reader: Network | SecondReader, batch: Integers) -> Tensor:
        texts = torch.from_numpy(batch).to(device)
        return moved.logits(reader, vectors, texts, int(tokens.counts[batch].max()))

    def batches(chosen: Integers) -> list[Integers]:
        return shuffled_batches(chosen, tokens.counts, _BATCH_TOKENS, 1, recipe.seed)

    @torch.no_grad()
    def answers(reader: Network | SecondReader, chosen: Integers) -> Tensor:
        every = vectors.new_zeros(len(lesson), network.head.out_features)
        for batch in batches(chosen):
            every[batch] = logits(reader, batch)
        return every

    first = answers(network, tokens.fitting)
    reread = suspects(first.cpu().numpy(), tokens.fitting, card.heads)
    made = np.array([row["corpus"] == MADE for row in lesson])
    harmful = np.array([bool(row.get("offensive")) for row in lesson])
    new = np.arange(len(lesson)) < len(everyday)
    held = (~made | harmful) & ~new
    voted = named_columns(card.heads, VOTED)
    earlier = (first + answers(second, reread[held[reread]]))[:, voted]
    gold = lifted_labels(lesson, card.heads, 0, device).only(voted)
    # Learning the real rows' labels yet again would overfit them.
    gold.weight[~made] = 0
    gold.bias[new & ~harmful, : len(HARMS)] = _EVERYDAY_MARGIN
    hold = first.new_tensor(_HOLD * held[:, None])
    losses = Losses(named_heads(card.heads, VOTED), device)

    def loss(batch: Integers) -> Tensor:
        said, own = (first[batch] + logits(second, batch))[:, voted], torch.from_numpy(batch)
        return losses.gold(said, gold, own) + losses.imitation(said, earlier[own], hold[own])

    groups = [{"params": second.parameters(), "lr": _RATE}]
    optimise("Correcting", second, groups, batches(reread), loss, checkpoint)
    save_graphs(network, card.folder)


def _drawn(rows: list[Example], recipe: Recipe, random: Random) -> list[Example]:
    def draw(chances: list[float], share: float) -> list[Example]:
        count = round(recipe.correcting_rows * share)
        return random.choices(rows, chances, k=count) if any(chances) else []

    # The number of words in each harmful row, and 0 for the others.
    sizes = [len(row["text"].split()) if row.get("offensive") else 0 for row in rows]
    foreign = [row.get("language") in ("en", "fr") for row in rows]
    return [
        *draw([turns(row, recipe.second_turns) for row in rows], 1),
        *draw([1 / n if 0 < n <= _SHORT_WORDS else 0 for n in sizes], _SHORT_HARM_SHARE),
        *draw([n and own / n for n, own in zip(sizes, foreign, strict=True)], _FOREIGN_HARM_SHARE),
    ]
