"""The figures that an audit gives for some posts, whichever way it drew its sample."""

from dataclasses import dataclass, replace
from math import ceil
from typing import Any, Self

import numpy as np

from marqab.counted import hate_kind
from marqab.review.estimates import Estimate, Tally, estimate, fit_slope, share_found

FEWEST_LABELS = 30
# Precision needs this many labels on flagged posts, and recall this many on hate.
FEWEST_FOR_A_SHARE = 5
# Posts that no label speaks for may have anything from none to this many times the rate.
MOST_DRIFT = 3
# The verdicts that each rate counts.
RATES = {
    "hate": ("identity", "political"),
    "identity_hate": ("identity",),
    "political": ("political",),
    "offensive": ("identity", "political", "abusive"),
}


@dataclass(frozen=True, slots=True)
class Interval:
    value: float
    low: float
    high: float

    @classmethod
    def of(cls, figures: Any) -> Self:
        return cls(*(round(float(figure), 6) for figure in figures))


@dataclass(frozen=True, slots=True)
class Corrected:
    """With too few labels, the intervals are all `None`."""

    posts: int
    # The share that the model flags as hate.
    flagged: float
    labels: int
    skipped: int
    enough: bool
    # Further labels that would halve the interval, or give a first figure: for a one-off audit on
    # all its posts, and for the standing audit on these.
    more_labels: int
    hate: Interval | None = None
    identity_hate: Interval | None = None
    political: Interval | None = None
    offensive: Interval | None = None
    precision: Interval | None = None
    recall: Interval | None = None
    # The share of the posts that had no chance to be labelled.
    unsampled: float = 0.0

    def allowing_for(self, unsampled: float) -> Self:
        """With each rate's interval widened for such a share of the posts."""
        wider: dict[str, Any] = {}
        for name in RATES:
            if rate := getattr(self, name):
                high = rate.high + unsampled * (min(1, MOST_DRIFT * rate.high) - rate.high)
                wider[name] = Interval.of((rate.value, rate.low * (1 - unsampled), high))
        return replace(self, unsampled=round(unsampled, 4), **wider)


def verdict_of(decision: dict[str, Any]) -> str:
    """`normal`, `abusive`, `identity` or `political`."""
    return hate_kind(decision["label"], decision.get("categories", [])) or decision["label"]


def to_halve(labels: int, posts: int) -> int:
    """How many more labels would halve an interval."""
    return ceil(4 * labels / (1 + 3 * labels / posts) - labels)


def quality(hate: Tally, flagged: Any, unflagged: Any) -> dict[str, Interval]:
    """The precision and recall of the hate flag, where there are labels enough."""
    slope, figures = fit_slope(hate), {}

    def hateful_posts(strata: Any) -> Estimate:
        if not strata.any():
            return Estimate(*np.zeros(3))
        return Estimate(*np.multiply(estimate(hate.only(strata), slope), hate.sizes[strata].sum()))

    if hate.answered[flagged].sum() >= FEWEST_FOR_A_SHARE:
        figures["precision"] = Interval.of(estimate(hate.only(flagged), slope))
    if hate.positive[flagged | unflagged].sum() >= FEWEST_FOR_A_SHARE:
        found = share_found(hateful_posts(flagged), hateful_posts(unflagged))
        figures["recall"] = Interval.of(found)
    return figures
