"""A system's figures on test rows, with bootstrap intervals."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from marqab.review.design import Floats, Integers

RESAMPLES = 2000
_ROC_POINTS = 150


def figures(
    truth: Integers, probabilities: Floats, classes: Sequence[str], seed: int
) -> dict[str, Any]:
    matrix = _confusion(truth, probabilities.argmax(1), len(classes))
    # Resampling rows changes only the matrix's counts, so those are drawn directly.
    shares = matrix.ravel() / len(truth)
    drawn = np.random.default_rng(seed).multinomial(len(truth), shares, RESAMPLES)
    matrices = np.concatenate([matrix[None], drawn.reshape(-1, *matrix.shape)])
    scores = _by_class(matrices)
    return {
        "test_rows": len(truth),
        "accuracy": _interval(matrices.trace(axis1=1, axis2=2) / len(truth)),
        "macro_f1": _interval(_macro_f1(matrices)),
        "weighted_f1": _interval((scores["f1"] * matrices.sum(2)).sum(1) / len(truth)),
        "confusion": matrix.tolist(),
        "classes": [
            {
                "class": name,
                "rows": int(matrix[index].sum()),
                **{figure: _interval(values[:, index]) for figure, values in scores.items()},
                **_roc(truth == index, probabilities[:, index]),
            }
            for index, name in enumerate(classes)
        ],
    }


def _confusion(truth: Integers, guesses: Integers, classes: int) -> Integers:
    """Counts with a row for each true class and a column for each guess."""
    return np.bincount(truth * classes + guesses, minlength=classes**2).reshape(classes, classes)


def _macro_f1(matrix: Integers) -> Floats:
    """The mean over the classes that occur, among the truth or the guesses."""
    occurring = (matrix.sum(-1) + matrix.sum(-2) > 0).sum(-1)
    return _by_class(matrix)["f1"].sum(-1) / occurring


def _by_class(matrix: Integers) -> dict[str, Floats]:
    right = matrix.diagonal(axis1=-2, axis2=-1)
    true, guessed = matrix.sum(-1), matrix.sum(-2)
    return {
        "precision": right / np.maximum(guessed, 1),
        "recall": right / np.maximum(true, 1),
        "f1": 2 * right / np.maximum(true + guessed, 1),
    }


def _interval(values: Floats) -> dict[str, float]:
    """The first value is the test set's own, and the rest are resampled."""
    low, high = np.quantile(values[1:], [0.025, 0.975]).round(4).tolist()
    return {"value": round(float(values[0]), 4), "low": low, "high": high}


def _roc(positive: Any, scores: Floats) -> dict[str, Any]:
    from sklearn.metrics import auc, roc_curve

    if positive.all() or not positive.any():
        return {"auc": None, "roc": []}
    false, true, _ = roc_curve(positive, scores)
    kept = np.unique(np.linspace(0, len(false) - 1, _ROC_POINTS).astype(int))
    points = np.column_stack([false, true])[kept].round(4).tolist()
    return {"auc": round(float(auc(false, true)), 4), "roc": points}
