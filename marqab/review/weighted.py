"""Figures from labels that were drawn with unequal chances.

The posts are divided by what the model says of them now, since those counts are known exactly.
Within each part, the weighted labels are worth a simple sample of Kish's effective size.
"""

from collections.abc import Sequence
from functools import lru_cache
from math import ceil, sqrt
from typing import Any, NamedTuple, Self

import numpy as np

from marqab.review.estimates import Tally, estimate, fit_slope
from marqab.review.figures import FEWEST_LABELS, RATES, Corrected, Interval, quality, to_halve

PLAIN, OFFENSIVE, FLAGGED = range(3)
# The parts' usual hate scores, along which `estimates` fits its curve.
_SCORES = np.array([0.01, 0.1, 0.7])
# Many labels on a few of the posts say little of the rest.
FEWEST_EFFECTIVE = 12
MOST_UNSAMPLED = 1 / 3
# By how many standard errors the weights may fall short of the posts.
_ERRORS = 3


class LabelSum(NamedTuple):
    """Labels with one verdict, in one part. A label's weight is how many posts it stands for."""

    stratum: int
    # `None` for those served and not decided.
    verdict: str | None
    labels: int
    weight: float
    squares: float

    @classmethod
    def of(cls, stratum: int, verdict: str | None, weights: Sequence[float]) -> Self:
        return cls(stratum, verdict, len(weights), sum(weights), sum(w * w for w in weights))


@lru_cache(maxsize=256)
def correct(sizes: tuple[int, int, int], sums: tuple[LabelSum, ...], unsampled: float) -> Corrected:
    """`sizes` are the posts in each part, of which `unsampled` had no chance to be labelled."""
    unsampled = max(unsampled, _shortfall(sum(sizes), sums))
    posts, share = sum(sizes), min(1.0, unsampled / sum(sizes))
    decided = [each for each in sums if each.verdict]
    labels, weight = sum(each.labels for each in decided), sum(each.weight for each in decided)
    effective = weight**2 / sum(each.squares for each in decided) if labels else 0
    lacking = max(
        min(FEWEST_LABELS, posts) - labels,
        ceil(min(FEWEST_EFFECTIVE, posts) - effective - 1e-9),
        min(FEWEST_EFFECTIVE, ceil(unsampled)) if share > MOST_UNSAMPLED else 0,
    )
    figures: dict[str, Any] = {}
    if lacking <= 0:
        tally = _tally(sizes, sums)
        rates = zip(*estimate(tally, fit_slope(tally)), strict=True)
        figures |= zip(RATES, map(Interval.of, rates), strict=True)
        hate = Tally(
            tally.sizes, tally.scores, tally.answered[0], tally.positive[0], tally.skipped[0]
        )
        flagged = tally.scores == _SCORES[FLAGGED]
        figures |= quality(hate, flagged, ~flagged)
    return Corrected(
        posts=posts,
        flagged=sizes[FLAGGED] / posts,
        labels=labels,
        skipped=sum(each.labels for each in sums) - labels,
        enough=lacking <= 0,
        more_labels=lacking if lacking > 0 else max(0, to_halve(labels, posts)),
        **figures,
    ).allowing_for(share)


def _shortfall(posts: int, sums: Sequence[LabelSum]) -> float:
    """The posts that the labels do not stand for, if those are more than their chances explain.

    That happens when all of a thinly sampled draw's labels have fallen outside the view.
    """
    weight = sum(each.weight for each in sums)
    error = sqrt(max(0, sum(each.squares for each in sums) - weight))
    return posts - weight if posts - weight > _ERRORS * error else 0


def _tally(sizes: Sequence[int], sums: Sequence[LabelSum]) -> Tally:
    """Its counts have a row for each of `RATES`."""
    strata, verdicts, _, weights, squares = zip(*sums, strict=True)

    def total(values: Any) -> Any:
        return np.bincount(strata, values, len(sizes))

    scale = total(weights) / np.maximum(total(squares), 1e-12)

    def effective(*counted: str | None) -> Any:
        return scale * total(np.multiply(weights, [each in counted for each in verdicts]))

    positive = np.array([effective(*counted) for counted in RATES.values()])
    answered, skipped = effective("normal", *RATES["offensive"]), effective(None)
    # Posts may have been erased between counting them and reading their labels.
    posts = np.maximum(sizes, answered + skipped)
    tally = Tally(posts, _SCORES, answered + 0 * positive, positive, skipped + 0 * positive)
    return tally.only(posts > 0)
