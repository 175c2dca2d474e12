"""The figures by which models are judged."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike


def f1(truth: ArrayLike, predicted: ArrayLike) -> float:
    """F1 of the positive class."""
    true, said = np.asarray(truth, bool), np.asarray(predicted, bool)
    return float(2 * (true & said).sum() / max(1, true.sum() + said.sum()))


def macro_f1(truth: ArrayLike, predicted: ArrayLike, classes: Sequence[Any] | None = None) -> float:
    """The mean F1 over `classes`; by default over those that occur on either side."""
    true, said = np.asarray(truth), np.asarray(predicted)
    names = np.union1d(true, said) if classes is None else classes
    return float(np.mean([f1(true == name, said == name) for name in names]))


def calibration_error(truth: ArrayLike, scores: ArrayLike, bins: int = 10) -> float:
    """The mean gap between a score and how often it comes true, over bins of equal width."""
    true, said = np.asarray(truth, float), np.asarray(scores, float)
    gaps = np.bincount(np.minimum((said * bins).astype(int), bins - 1), weights=true - said)
    return float(np.abs(gaps).sum() / len(said))
