"""Fits calibration and thresholds on dev rows, and marks the labels too weak to show."""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.optimize import minimize
from sklearn.metrics import cohen_kappa_score

from marqab.classifiers.card import Head, columns
from marqab.classifiers.scores import Matrix, probabilities
from marqab.classifiers.tokens import Integers
from marqab.labels import CHOICES
from marqab.training.corpora.roles import ORDINARY, TUNING
from marqab.training.heads import Example, answers
from marqab.training.measuring.metrics import f1

_LEAST_EXAMPLES = 10
# Agreement with the labels beyond chance; a constant or random answer has 0.
_LEAST_KAPPA = 0.3
_CANDIDATES = np.arange(0.1, 0.96, 0.01).round(2)
# A dialect with few harmless posts is drawn towards the others by this many posts' worth.
_PRIOR_POSTS = 100
_SAMPLED_WEIGHT = 0.05
# The logits of the first are not all the evidence, and those of the second are only compared.
_LEFT_AS_TRAINED = ("groups", "language")


def calibrate(
    heads: list[Head], logits: Matrix, rows: list[Example], limits: dict[str, float]
) -> None:
    """Changes `heads`. A head, or a value, with too few dev examples keeps what it has."""
    spans = columns(heads)
    dialects = np.array(CHOICES["dialect"])[logits[:, spans["dialect"]].argmax(1)]
    for head in (head for head in heads if head.name not in _LEFT_AS_TRAINED):
        labelled, truth = _truth(head, rows)
        usable = (truth.sum(0) >= _LEAST_EXAMPLES) & ((~truth).sum(0) >= _LEAST_EXAMPLES)
        # The corpora give a dialect to rows wholly in French, so they cannot place this line.
        usable &= np.array(head.values) != "not_arabic"
        if not usable.any():
            continue
        needed = [other for other in heads if other.name in (head.given, head.name)]
        needed = needed if head.kind == "flag" else [head]
        own = partial(_scores, np.hstack([logits[labelled, spans[h.name]] for h in needed]), needed)
        chosen = [rows[index] for index in labelled]
        _fit(head, own, truth, usable, _weights(head, chosen, truth))
        scores = own()
        if head.kind != "choice":
            for value in np.flatnonzero(usable):
                flagged = scores[:, value, None] >= _CANDIDATES
                if head.name in limits:
                    # A rate is right when as many posts are flagged as are truly harmful.
                    quality = -abs(flagged.sum(0) / truth[:, value].sum() - 1)
                    harmless = np.array([row.get("offensive") == 0 for row in chosen])
                    harmless &= dialects[labelled] != "not_arabic"
                    worst = _worst_rates(flagged[harmless], dialects[labelled][harmless])
                    quality -= 30 * np.maximum(0, worst - limits[head.name])
                else:
                    quality = np.array([f1(truth[:, value], said) for said in flagged.T])
                head.thresholds[value] = _best(quality)
        if head.offends_from is not None:
            head.offends_from = head.thresholds[0]
        # Kappa is rough on few rows, and chance alone should not hide a label that users read.
        doubt = 0.5 / len(truth) ** 0.5
        head.experimental = _kappa(head, scores, truth, usable) + doubt < _LEAST_KAPPA


def _scores(logits: Matrix, heads: list[Head]) -> Matrix:
    """Those of the last head."""
    return probabilities(logits, heads)[:, -len(heads[-1].values) :]


def _truth(head: Head, rows: list[Example]) -> tuple[Integers, np.ndarray]:
    labelled = [index for index, row in enumerate(rows) if head.name in row]
    # A random sample of real comments says best where a line belongs.
    labelled = [index for index in labelled if rows[index]["corpus"] == TUNING] or labelled
    true = [answers(rows[index], head) for index in labelled]
    matrix = np.array([[value in own for value in head.values] for own in true], bool)
    return np.array(labelled, np.int64), matrix.reshape(len(labelled), len(head.values))


def _weights(head: Head, rows: list[Example], truth: np.ndarray) -> np.ndarray:
    """Rare dialects count for more, and corpora that were sampled on keywords for little."""
    if head.name != "dialect":
        return np.ones(len(rows))
    ordinary = np.array([row["corpus"] == ORDINARY for row in rows])
    cells = truth.argmax(1) * 2 + ordinary
    return np.where(ordinary, 1, _SAMPLED_WEIGHT) / np.sqrt(np.bincount(cells)[cells])


def _fit(
    head: Head,
    own: Callable[[], Matrix],
    truth: np.ndarray,
    usable: np.ndarray,
    weights: np.ndarray,
) -> None:
    """One scale for the head and a shift for each value, by maximum likelihood."""

    def cost(parameters: np.ndarray) -> float:
        head.scales = [round(float(parameters[0]), 5)] * len(head.values)
        # Raising all of a choice's usable values would only bury those that have no dev rows.
        centre = parameters[1:][usable].mean() * (head.kind == "choice")
        head.shifts = ((parameters[1:] - centre) * usable).round(5).tolist()
        scores = own().astype(float).clip(1e-6, 1 - 1e-6)
        logs = truth * np.log(scores) + (head.kind != "choice") * ~truth * np.log1p(-scores)
        return float(-np.average(logs.sum(1), weights=weights) + 1e-4 * (parameters[1:] ** 2).sum())

    start = np.array([1.0] + [0.0] * len(head.values))
    bounds = [(0.2, 4.0)] + [(-5.0, 5.0)] * len(head.values)
    cost(minimize(cost, start, bounds=bounds, options={"eps": 2e-3, "maxiter": 40}).x)


def _worst_rates(flagged: np.ndarray, dialects: np.ndarray) -> np.ndarray:
    """For each threshold, the largest share of one dialect's harmless rows that it flags."""
    if not len(flagged):
        return np.zeros(flagged.shape[1])
    prior = _PRIOR_POSTS * flagged.mean(0)
    by_dialect = (flagged[dialects == dialect] for dialect in np.unique(dialects))
    return np.max([(own.sum(0) + prior) / (len(own) + _PRIOR_POSTS) for own in by_dialect], 0)


def _best(quality: np.ndarray) -> float:
    """Neighbouring thresholds are averaged, so that a lucky one does not win."""
    smooth = np.convolve(np.pad(quality, 5, "edge"), np.ones(11), "valid")
    # Where several do equally well, the middle one leaves most room on both sides.
    best = _CANDIDATES[smooth >= smooth.max() - 1e-9]
    return float(best[len(best) // 2])


def _kappa(head: Head, scores: Matrix, truth: np.ndarray, usable: np.ndarray) -> float:
    if head.kind == "choice":
        return float(cohen_kappa_score(truth.argmax(1), scores.argmax(1)))
    said = scores >= head.thresholds
    return float(
        np.mean([cohen_kappa_score(truth[:, v], said[:, v]) for v in np.flatnonzero(usable)])
    )
