"""The standing audit's chances: the order in which a draw serves posts, and what each stands for.

Each post gets a random key, divided by the weight of its label, and the smallest keys go first
(Ohlsson's sequential Poisson sampling). Wherever the team stops, its labels have known chances.
"""

from collections.abc import Mapping

import numpy as np

# Flagged posts tell the most. An unassessed one has a chance too, since a later model may read it.
WEIGHTS = {"hate": 6.0, "abusive": 3.0, "normal": 1.0, "unassessed": 0.25}


def serving_order(strata: Mapping[str, int], count: int, random: np.random.Generator) -> list[str]:
    """The stratum of each of the first `count` posts, given how many posts each has."""
    keys = []
    for name, size in strata.items():
        # The smallest of `size` uniform numbers, in order, without making the rest.
        left = size - np.arange(min(size, count))
        uniform = -np.expm1(-np.cumsum(random.exponential(size=len(left)) / left))
        keys += [(key, name) for key in (uniform / WEIGHTS[name]).tolist()]
    return [name for _, name in sorted(keys)[:count]]


def chances(strata: Mapping[str, int], taken: int) -> dict[str, float]:
    """The chance that a post of each stratum is among the first `taken`."""
    found: dict[str, float] = {}
    weight = sum(WEIGHTS[name] * size for name, size in strata.items())
    for name in sorted(strata, key=WEIGHTS.__getitem__, reverse=True):
        found[name] = min(1.0, taken * WEIGHTS[name] / weight)
        if found[name] == 1:
            taken, weight = taken - strata[name], weight - WEIGHTS[name] * strata[name]
    return found
