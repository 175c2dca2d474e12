"""From logits to calibrated probabilities."""

import numpy as np
from numpy.typing import NDArray

from marqab.classifiers.card import Head, columns
from marqab.labels import CATEGORIES, IDENTITY_CATEGORIES

Matrix = NDArray[np.floating]


def calibration(heads: list[Head]) -> tuple[Matrix, Matrix]:
    """The scale and the shift of each logit."""
    return (
        np.array([scale for head in heads for scale in head.scales], np.float32),
        np.array([shift for head in heads for shift in head.shifts], np.float32),
    )


def probabilities(logits: Matrix, heads: list[Head]) -> Matrix:
    """A flag that depends on another is the product of the two, so hate never tops offensive."""
    scales, shifts = calibration(heads)
    odds = np.exp(np.clip(logits * scales + shifts, -30, 30))
    scores, spans = odds / (1 + odds), columns(heads)
    for head in heads:
        span = spans[head.name]
        if head.kind == "choice":
            scores[:, span] = odds[:, span] / odds[:, span].sum(1, keepdims=True)
        elif head.kind == "flag" and head.given:
            scores[:, span] *= scores[:, spans[head.given]]
    return scores


def logit(scores: Matrix) -> Matrix:
    clipped = np.clip(scores, 1e-6, 1 - 1e-6)
    return np.log(clipped / (1 - clipped))


def identity_hate(scores: Matrix, heads: list[Head]) -> Matrix:
    """The chance of hate that is more than political hostility."""
    spans = columns(heads)
    categories = scores[:, spans["categories"]]
    grounds = [CATEGORIES.index(name) for name in IDENTITY_CATEGORIES]
    political = categories[:, CATEGORIES.index("ideology")] * (1 - categories[:, grounds]).prod(1)
    return scores[:, spans["hate"].start] * (1 - political)


def flags(scores: Matrix, heads: list[Head]) -> dict[str, NDArray[np.bool_]]:
    spans, own = columns(heads), [head for head in heads if head.kind == "flag"]
    raised = {head.name: scores[:, spans[head.name].start] >= head.thresholds[0] for head in own}
    # Hate is often put politely, so it does not wait for the offensive score, but implies it.
    raised["offensive"] |= raised["hate"]
    for head in own:
        if head.offends_from is not None:
            raised["offensive"] |= scores[:, spans[head.name].start] >= head.offends_from
    for head in own:
        if head.given:
            raised[head.name] &= raised[head.given]
    return raised
