"""Fits calibration and thresholds on dev rows, and marks the labels too weak to show."""

from collections.abc import Callable

import numpy as np
from scipy.optimize import minimize
from sklearn.metrics import cohen_kappa_score

from marqab.classifiers.card import Head, columns
from marqab.classifiers.scores import Matrix, probabilities
from marqab.classifiers.tokens import Integers
from marqab.training.corpora.roles import ORDINARY, by_corpus
from marqab.training.heads import Row, answers
from marqab.training.measuring.metrics import f1, macro_f1

_LEAST_EXAMPLES = 10
# Agreement with the labels beyond chance; a constant or random answer has 0.
_LEAST_KAPPA = 0.3
_CANDIDATES = np.arange(0.1, 0.96, 0.01).round(2)
# A dialect with few ordinary posts is drawn towards the others by this many posts' worth.
_PRIOR_POSTS = 100
_SAMPLED_WEIGHT = 0.05


def calibrate(heads: list[Head], logits: Matrix, rows: list[Row], limits: dict[str, float]) -> None:
    """Changes `heads`. A head, or a value, with too few dev examples keeps what it has."""
    for head in heads:
        labelled, truth = _truth(head, rows)
        usable = (truth.sum(0) >= _LEAST_EXAMPLES) & ((~truth).sum(0) >= _LEAST_EXAMPLES)
        if not usable.any():
            continue
        span = columns(heads)[head.name]

        def own(logits: Matrix = logits[labelled], span: slice = span) -> Matrix:
            return probabilities(logits, heads)[:, span]

        _fit(head, own, truth, usable, _weights(head, [rows[index] for index in labelled], truth))
        scores = own()
        if head.name in limits:
            every = probabilities(logits, heads)[:, span.start]
            head.thresholds = [_fair_threshold(head.name, every, rows, limits[head.name])]
        elif head.kind != "choice":
            for value in np.flatnonzero(usable):
                quality = [f1(truth[:, value], scores[:, value] >= at) for at in _CANDIDATES]
                head.thresholds[value] = _best(quality)
        head.experimental = _kappa(head, scores, truth, usable) < _LEAST_KAPPA


def _truth(head: Head, rows: list[Row]) -> tuple[Integers, np.ndarray]:
    labelled = [index for index, row in enumerate(rows) if head.name in row]
    true = [answers(rows[index], head) for index in labelled]
    matrix = np.array([[value in own for value in head.values] for own in true], bool)
    return np.array(labelled, np.int64), matrix.reshape(len(labelled), len(head.values))


def _weights(head: Head, rows: list[Row], truth: np.ndarray) -> np.ndarray:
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
        head.shifts = (parameters[1:] * usable).round(5).tolist()
        scores = own().astype(float).clip(1e-6, 1 - 1e-6)
        logs = truth * np.log(scores) + (head.kind != "choice") * ~truth * np.log1p(-scores)
        return float(-np.average(logs.sum(1), weights=weights) + 1e-4 * (parameters[1:] ** 2).sum())

    start = np.array([1.0] + [0.0] * len(head.values))
    bounds = [(0.2, 4.0)] + [(-5.0, 5.0)] * len(head.values)
    cost(minimize(cost, start, bounds=bounds, options={"eps": 2e-3, "maxiter": 40}).x)


def _fair_threshold(flag: str, scores: Matrix, rows: list[Row], limit: float) -> float:
    """The best mean macro-F1 over corpora that flags no dialect's ordinary posts too often."""
    corpora = [[i for i in own if flag in rows[i]] for own in by_corpus(rows).values()]
    truths = [(own, np.array([rows[i][flag] for i in own], bool)) for own in corpora if own]
    quality = [
        np.mean([macro_f1(truth, scores[own] >= at) for own, truth in truths])
        - 10 * max(0, _worst_rate(scores >= at, rows) - limit)
        for at in _CANDIDATES
    ]
    return _best(quality)


def _worst_rate(flagged: np.ndarray, rows: list[Row]) -> float:
    ordinary = [index for index, row in enumerate(rows) if row["corpus"] == ORDINARY]
    if not ordinary:
        return 0.0
    _, dialects = np.unique([rows[index]["dialect"] for index in ordinary], return_inverse=True)
    counts = np.bincount(dialects, flagged[ordinary]) + _PRIOR_POSTS * flagged[ordinary].mean()
    return float((counts / (np.bincount(dialects) + _PRIOR_POSTS)).max())


def _best(quality: list[float]) -> float:
    """Neighbouring thresholds are averaged, so that a lucky one does not win."""
    smooth = np.convolve(np.pad(quality, 2, "edge"), np.ones(5), "valid")
    return float(_CANDIDATES[smooth.argmax()])


def _kappa(head: Head, scores: Matrix, truth: np.ndarray, usable: np.ndarray) -> float:
    if head.kind == "choice":
        return float(cohen_kappa_score(truth.argmax(1), scores.argmax(1)))
    said = scores >= head.thresholds
    return float(
        np.mean([cohen_kappa_score(truth[:, v], said[:, v]) for v in np.flatnonzero(usable)])
    )
