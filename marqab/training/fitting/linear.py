"""A linear model over character n-grams, weighted as in naive Bayes.

It errs in other places than a network does, so the two together are better than either.
"""

import warnings
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.numpy import save_file
from scipy.sparse import csr_array
from torch import Tensor

from marqab.classifiers.card import Head, columns
from marqab.classifiers.linear import LINEAR_FILE, Linear, length_scale
from marqab.classifiers.tokens import Integers, Tokens
from marqab.training.fitting.losses import Gold, Losses, named_columns, named_heads

_BITS = 20
_SMOOTHING, _FLOOR = 1.0, 0.3
_PENALTY, _ITERATIONS = 0.6, 70
# How far the bias, and the weight of a network's feature, move for a given penalty or step.
_BIAS_STEP, _FEATURE_STEP = 0.1, 0.03

# Told the steps done and planned, for a caller that has no terminal. It may raise, to stop.
on_step: ContextVar[Callable[[int, int], None]] = ContextVar("on_step", default=lambda *_: None)


class Counts:
    """Texts by n-grams, kept as texts by words times words by n-grams, which is far smaller."""

    def __init__(
        self, tokens: Tokens, used: Integers, device: Any, transposed: bool = False
    ) -> None:
        rows, sizes = tokens.ngrams(_BITS)
        by_word = _ragged(rows, sizes, 2**_BITS)[:, used]
        factors = [by_word, _ragged(tokens.words, tokens.counts, len(sizes))]
        if transposed:
            factors = [factor.T.tocsr() for factor in reversed(factors)]
        self._first, self._second = (_sparse(factor, device) for factor in factors)

    def __matmul__(self, dense: Tensor) -> Tensor:
        return self._second @ (self._first @ dense)


class LinearModel:
    """Answers only the heads in `names`. Given a network's `features`, it weighs those too."""

    def __init__(
        self,
        tokens: Tokens,
        gold: Gold,
        heads: list[Head],
        names: Sequence[str],
        features: Tensor | None = None,
        penalty: float = _PENALTY,
    ) -> None:
        self._device, self._outputs = gold.truth.device, gold.truth.shape[1]
        self._penalty = penalty
        self.columns = named_columns(heads, names)
        # The n-grams that these texts have. No other would ever get a weight.
        self.used = np.flatnonzero(np.bincount(tokens.ngrams(_BITS)[0]))
        own = gold.only(self.columns)
        self.weights, self.feature_weights, self.bias = self._fit(
            tokens,
            own.truth[:, :0] if features is None else features,
            own,
            Losses(named_heads(heads, names), str(self._device)),
        )

    def logits(self, tokens: Tokens) -> Tensor:
        """From the n-grams alone, and zero outside `columns`."""
        logits = torch.zeros(len(tokens.counts), self._outputs, device=self._device)
        sums = Counts(tokens, self.used, self._device) @ self.weights
        logits[:, self.columns] = sums * self._scale(tokens) + self.bias
        return logits

    def multiply(self, factors: Tensor | float) -> None:
        """By one factor, or by one for each of the network's outputs."""
        own = factors[self.columns] if isinstance(factors, Tensor) else factors
        for part in (self.weights, self.feature_weights, self.bias):
            part *= own

    def _fit(
        self, tokens: Tokens, features: Tensor, gold: Gold, losses: Losses
    ) -> tuple[Tensor, Tensor, Tensor]:
        counts, transposed = (
            Counts(tokens, self.used, self._device, flip) for flip in (False, True)
        )
        evidence, scale = self._evidence(transposed, gold), self._scale(tokens)
        free, dense, bias = (
            evidence.new_zeros(size, len(self.columns), requires_grad=True)
            for size in (len(evidence), features.shape[1], 1)
        )
        rows = torch.arange(len(gold.truth), device=self._device)
        optimiser = torch.optim.LBFGS(
            [free, dense, bias], max_iter=_ITERATIONS, history_size=8, line_search_fn="strong_wolfe"
        )
        steps = count()

        def objective() -> Tensor:
            on_step.get()(min(next(steps), _ITERATIONS), _ITERATIONS)
            optimiser.zero_grad()
            # Autograd would transpose the sparse matrices again at every step.
            sums = (counts @ (free.detach() * evidence)).requires_grad_()
            logits = sums * scale + features @ dense * _FEATURE_STEP + bias * _BIAS_STEP
            fit = (
                losses.gold(logits, gold, rows) * len(rows)
                + self._penalty * dense.square().sum() / 2
            )
            fit.backward()
            free.grad = (transposed @ sums.grad) * evidence + self._penalty * free.detach()
            return fit.detach() + self._penalty * free.detach().square().sum() / 2

        optimiser.step(objective)
        return (
            free.detach() * evidence,
            dense.detach() * _FEATURE_STEP,
            bias.detach()[0] * _BIAS_STEP,
        )

    def _evidence(self, transposed: Counts, gold: Gold) -> Tensor:
        """How much likelier each n-gram is on one side of a label than on the other."""
        sides = [transposed @ (side * gold.weight) for side in (gold.truth, 1 - gold.truth)]
        pooled = sides[0] + sides[1] + 1e-3
        yes, no = (
            (side + _SMOOTHING) / (pooled * (side.sum(0) + 1) / pooled.sum(0) + _SMOOTHING)
            for side in sides
        )
        return (yes / no).log().abs() + _FLOOR

    def _scale(self, tokens: Tokens) -> Tensor:
        return torch.from_numpy(length_scale(tokens.counts)).to(self._device)


def save_linear(
    model: LinearModel, heads: list[Head], folder: Path, earlier: Linear | None = None
) -> dict[str, int]:
    """Saves it in int8, added to an `earlier` one. Returns what the card's `linear` must be."""
    spans, answered = (
        columns(heads),
        sorted({*model.columns, *(earlier.columns if earlier else ())}),
    )
    weights, bias = (
        np.zeros((2**_BITS, len(answered)), np.float32),
        np.zeros(len(answered), np.float32),
    )
    own = np.searchsorted(answered, model.columns)
    weights[model.used[:, None], own], bias[own] = model.weights.cpu(), model.bias.cpu()
    if earlier:
        own = np.searchsorted(answered, earlier.columns)
        weights[:, own] += earlier.table * earlier.scales
        bias[own] += earlier.bias
    steps = np.maximum(np.abs(weights).max(0), 1e-8) / 127
    table = np.round(weights / steps).astype(np.int8)
    save_file({"table": table, "scales": steps, "bias": bias}, folder / LINEAR_FILE)
    sizes = {
        name: sum(span.start <= c < span.stop for c in answered) for name, span in spans.items()
    }
    return {name: size for name, size in sizes.items() if size}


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
