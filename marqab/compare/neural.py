"""Training and running any system that is a torch module from token ids and a mask to logits."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from tokenizers import Tokenizer
from torch import Tensor, nn

from marqab.compare.lessons import Lesson
from marqab.compare.recipes import Recipe
from marqab.compare.tokens import encode
from marqab.review.design import Floats, Integers
from marqab.training.measuring.metrics import macro_f1
from marqab.training.saving.encoder_graph import export_module

_TEXTS_AT_ONCE = 64
# Texts of like length share a batch, within random pools of this many batches.
_POOL = 20


@dataclass
class Neural:
    tokenizer: Tokenizer
    module: Any
    padding: int = 0

    def probabilities(self, texts: Sequence[str]) -> Floats:
        tokens = encode(self.tokenizer, texts)
        order = np.argsort([len(row) for row in tokens])
        self.module.eval()
        with torch.no_grad():
            parts = [self._logits(tokens, rows) for rows in _pieces(order, _TEXTS_AT_ONCE)]
        return torch.cat(parts).double().softmax(1).cpu().numpy()[np.argsort(order)]

    def export(self, graph: Path) -> None:
        export_module(self.module, graph)

    def learn(self, lesson: Lesson, recipe: Recipe, optimisers: Sequence[Any]) -> None:
        if lesson.device != "cpu" and torch.cuda.is_available():
            self.module.cuda()
        tokens, random = encode(self.tokenizer, lesson.texts), np.random.default_rng(lesson.seed)
        count = lesson.epochs or recipe.epochs
        epochs = [_batches(tokens, recipe.batch, random) for _ in range(count)]
        total, done, best_score, best = sum(map(len, epochs)), 0, -1.0, None
        for batches in epochs:
            self.module.train()
            for rows in batches:
                rate = recipe.learning_rate * _pace(done, total)
                _step(self._logits(tokens, rows), lesson.truth[rows], optimisers, rate)
                lesson.on_step(done := done + 1, total)
            if lesson.dev_texts and (score := self._dev_score(lesson)) > best_score:
                best_score, best = score, deepcopy(self.module.state_dict())
        if best:
            self.module.load_state_dict(best)

    def _logits(self, tokens: Sequence[list[int]], rows: Integers) -> Tensor:
        device = next(self.module.parameters()).device
        texts = [torch.tensor(tokens[row]) for row in rows]
        ids = nn.utils.rnn.pad_sequence(texts, batch_first=True, padding_value=self.padding)
        mask = torch.arange(ids.shape[1]) < torch.tensor([len(text) for text in texts])[:, None]
        return self.module(ids.to(device), mask.long().to(device))

    def _dev_score(self, lesson: Lesson) -> float:
        return macro_f1(lesson.dev_truth, self.probabilities(lesson.dev_texts).argmax(1))


def _step(logits: Tensor, truth: Integers, optimisers: Sequence[Any], rate: float) -> None:
    target = torch.as_tensor(truth, device=logits.device)
    # Summed, so that plain SGD takes fastText's step for each text.
    nn.functional.cross_entropy(logits, target, reduction="sum").backward()
    for optimiser in optimisers:
        optimiser.param_groups[0]["lr"] = rate
        optimiser.step()
        optimiser.zero_grad()


def _pace(step: int, total: int) -> float:
    """Up over the first twentieth of the steps, and down to nothing over them all."""
    return min(1.0, 20 * (step + 1) / total) * (1 - step / total)


def _batches(tokens: list[list[int]], size: int, random: np.random.Generator) -> list[Integers]:
    lengths = np.array([len(row) for row in tokens])
    pools = _pieces(random.permutation(len(tokens)), size * _POOL)
    batches = [rows for pool in pools for rows in _pieces(pool[np.argsort(lengths[pool])], size)]
    return [batches[index] for index in random.permutation(len(batches))]


def _pieces(rows: Integers, size: int) -> list[Integers]:
    return np.split(rows, range(size, len(rows), size))
