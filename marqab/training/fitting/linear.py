"""A linear model over character n-grams, weighted as in naive Bayes.

It errs in other places than an encoder does, so the two together teach better than either.
"""

import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.numpy import save_file
from scipy.sparse import csr_array
from torch import Tensor

from marqab.classifiers.card import Head, columns
from marqab.classifiers.linear import LINEAR_FILE, length_scale
from marqab.classifiers.tokens import Tokens
from marqab.training.fitting.losses import Gold, Losses

_BITS = 20
_SMOOTHING, _FLOOR = 1.0, 0.3
_PENALTY, _ITERATIONS, _BIAS_STEP = 0.6, 70, 0.1


class Counts:
    """Texts by n-grams, kept as texts by words times words by n-grams, which is far smaller."""

    def __init__(self, tokens: Tokens, device: Any, transposed: bool = False) -> None:
        rows, sizes = tokens.ngrams(_BITS)
        factors = [_ragged(rows, sizes, 2**_BITS), _ragged(tokens.words, tokens.counts, len(sizes))]
        if transposed:
            factors = [factor.T.tocsr() for factor in reversed(factors)]
        self._first, self._second = (_sparse(factor, device) for factor in factors)

    def __matmul__(self, dense: Tensor) -> Tensor:
        return self._second @ (self._first @ dense)


class LinearModel:
    """Answers only the heads in `names`."""

    def __init__(self, tokens: Tokens, gold: Gold, heads: list[Head], names: Sequence[str]) -> None:
        self._device, self._outputs, spans = gold.truth.device, gold.truth.shape[1], columns(heads)
        self.columns = [i for name in names for i in range(spans[name].start, spans[name].stop)]
        self._bias = torch.zeros(len(self.columns), device=self._device, requires_grad=True)
        own = Gold(*(part[:, self.columns] for part in (gold.truth, gold.weight, gold.bias)))
        asked = [head for name in names for head in heads if head.name == name]
        self.answered = {head.name: len(head.values) for head in asked}
        self._weights = self._fit(tokens, own, Losses(asked, str(self._device)))

    def logits(self, tokens: Tokens) -> Tensor:
        """Zero outside `columns`."""
        logits = torch.zeros(len(tokens.counts), self._outputs, device=self._device)
        sums = Counts(tokens, self._device) @ self._weights
        logits[:, self.columns] = self._logits(sums, tokens).detach()
        return logits

    def save(self, folder: Path, share: float) -> None:
        """In int8, and multiplied by its `share` of the answer."""
        weights, bias = (part.detach().cpu().numpy() for part in (self._weights, self._bias))
        steps = np.maximum(np.abs(weights).max(0), 1e-8) / 127
        table = np.round(weights / steps).astype(np.int8)
        stored = {"table": table, "scales": steps * share, "bias": bias * _BIAS_STEP * share}
        save_file(stored, folder / LINEAR_FILE)

    def _fit(self, tokens: Tokens, gold: Gold, losses: Losses) -> Tensor:
        counts, transposed = (Counts(tokens, self._device, flip) for flip in (False, True))
        evidence = self._evidence(transposed, gold)
        free = torch.zeros_like(evidence, requires_grad=True)
        rows = torch.arange(len(gold.truth), device=self._device)
        optimiser = torch.optim.LBFGS(
            [free, self._bias], max_iter=_ITERATIONS, history_size=8, line_search_fn="strong_wolfe"
        )

        def objective() -> Tensor:
            optimiser.zero_grad()
            # Autograd would transpose the sparse matrices again at every step.
            sums = (counts @ (free.detach() * evidence)).requires_grad_()
            fit = losses.gold(self._logits(sums, tokens), gold, rows) * len(rows)
            fit.backward()
            free.grad = (transposed @ sums.grad) * evidence + _PENALTY * free.detach()
            return fit.detach() + _PENALTY * free.detach().square().sum() / 2

        optimiser.step(objective)
        return free.detach() * evidence

    def _evidence(self, transposed: Counts, gold: Gold) -> Tensor:
        """How much likelier each n-gram is on one side of a label than on the other."""
        sides = [transposed @ (side * gold.weight) for side in (gold.truth, 1 - gold.truth)]
        pooled = sides[0] + sides[1] + 1e-3
        yes, no = (
            (side + _SMOOTHING) / (pooled * (side.sum(0) + 1) / pooled.sum(0) + _SMOOTHING)
            for side in sides
        )
        return (yes / no).log().abs() + _FLOOR

    def _logits(self, sums: Tensor, tokens: Tokens) -> Tensor:
        scale = torch.from_numpy(length_scale(tokens.counts)).to(self._device)
        return sums * scale + self._bias * _BIAS_STEP


def _ragged(places: np.ndarray, sizes: np.ndarray, width: int) -> csr_array:
    starts = np.append(0, sizes.cumsum())
    ones = np.ones(len(places), np.float32)
    matrix = csr_array((ones, places.copy(), starts), (len(sizes), width))
    matrix.sum_duplicates()
    return matrix


def _sparse(matrix: csr_array, device: Any) -> Tensor:
    with warnings.catch_warnings(action="ignore"):
        parts = (torch.from_numpy(part) for part in (matrix.indptr, matrix.indices, matrix.data))
        return torch.sparse_csr_tensor(*parts, matrix.shape).to(device)
