"""How much wider a rate's interval must be, because posts in a thread, and copies, are alike.

A design effect of 3 means that 300 posts tell as much as 100 independent ones. For threads it is
`1 + correlation * mates`, where `mates` is how many others of the row share a post's thread. One
row seldom has threads enough to measure the correlation, so the rows of a table share theirs.
Copies add the variance that they are seen to add.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from marqab.intervals import Z

Ints = NDArray[np.int64]
Floats = NDArray[np.float64]

# What is assumed of the correlation until posts show otherwise, and the variance of that guess.
USUAL_CORRELATION, _GUESS_VARIANCE = 0.1, 0.01
# The weight of the whole table's `mates`, in sampled pairs, against those of one row.
_SHARED_PAIRS = 10
# With fewer pairs of flagged posts than this, a row's own correlation is mostly noise.
_FEWEST_OWN_PAIRS = 10


class Members(NamedTuple):
    """The sampled posts of each row, as parallel arrays. A post may be in several rows."""

    row: Ints
    # How many posts each stands for.
    weight: Floats
    # Small numbers: equal in one thread, among copies, and among copies in one thread.
    thread: Ints
    text: Ints
    text_in_thread: Ints

    def take(self, places: Ints) -> "Members":
        return Members._make(values[places] for values in self)


@dataclass(frozen=True)
class Pairs:
    """For each member, how many other posts of its row are in its thread, or are its copies."""

    members: Members

    @cached_property
    def in_thread(self) -> Floats:
        """Copies are left out here, or they would count twice."""
        return self._others(self.members.thread) - self._others(self.members.text_in_thread)

    @cached_property
    def copies(self) -> Floats:
        return self._others(self.members.text)

    @cached_property
    def sampled_in_thread(self) -> Floats:
        return self._others(self.members.thread, np.ones_like(self.members.weight))

    def _others(self, cluster: Ints, weight: Floats | None = None) -> Floats:
        weight = self.members.weight if weight is None else weight
        _, places = np.unique(self.members.row << 32 | cluster, return_inverse=True)
        return np.bincount(places, weight)[places] - weight


class RowEffect(NamedTuple):
    """One row of `Effects`."""

    design: float
    of_threads: float
    posts_once: float
    part_once: float


class Effects(NamedTuple):
    by_row: Floats
    correlation: float
    # What is left with each cluster of copies counted as one post: of the design effect, of the
    # row's posts, and of those that are flagged.
    of_threads: Floats
    posts_once: Floats
    part_once: Floats

    def of_rows(self, places: Ints) -> list[RowEffect]:
        columns = self.by_row, self.of_threads, self.posts_once, self.part_once
        return list(map(RowEffect, *(column[places].tolist() for column in columns)))


def design_effects(
    everyone: Pairs,
    flagged: Ints,
    flagged_row: Ints,
    home: Ints,
    posts: Floats,
    part: Floats,
    guess: float = USUAL_CORRELATION,
) -> Effects:
    """For rows with so many `posts` of which a `part` are flagged.

    A row's posts are those of the row `home` of `everyone`; rows for several groups share one.
    `flagged` are places among those members, each flagged in the row that `flagged_row` gives.
    """
    members = everyone.members
    own = Pairs(members.take(flagged)._replace(row=flagged_row))
    posts = np.maximum(posts, 1)
    rate = part / posts
    variance = np.maximum(part * (1 - rate), 1e-9)

    def over_all(values: Floats) -> Floats:
        return np.bincount(members.row, values, home.max() + 1)[home].astype(float)

    def over_flagged(values: Floats) -> Floats:
        return np.bincount(flagged_row, values, len(home)).astype(float)

    def covariance(among_all: Floats, among_flagged: Floats) -> Floats:
        """The sum of `(flagged - rate) * (flagged - rate)` over pairs, as a share of `variance`."""
        both = over_flagged(own.members.weight * among_flagged)
        first = over_flagged(own.members.weight * among_all[flagged])
        found = both - 2 * rate * first + rate**2 * over_all(members.weight * among_all)
        return np.where((rate > 0) & (rate < 1), found / variance, 0)

    # As a share of the sample's own pairs, or a row of one thread could seem to have several.
    all_pairs = over_all(members.weight) ** 2 - over_all(members.weight**2)
    mates = (posts - 1) * over_all(members.weight * everyone.in_thread) / np.maximum(all_pairs, 1)
    # A row's rate is fitted to its own threads, so the fewer they are, the less they can differ.
    free = np.maximum(1 - (mates + 1) / posts, 1e-9)
    seen = (1 + covariance(everyone.in_thread, own.in_thread)) / free
    # How many times noisier the sample is than all the posts would be.
    squares = (1 - 2 * rate) * over_flagged(own.members.weight**2)
    thinning = np.maximum((squares + rate**2 * over_all(members.weight**2)) / variance, 1)
    correlation = _correlation(seen, mates, mates * posts * free, rate, thinning, guess)
    if is_sample := members.weight.max(initial=1) > 1:
        sampled = over_all(everyone.sampled_in_thread) / 2
        typical = (mates * posts).sum() / posts.sum()
        mates = (sampled * mates + _SHARED_PAIRS * typical) / (sampled + _SHARED_PAIRS)
    # One thread that turns on someone makes its own row less sure than the others.
    surely = seen / (1 + thinning * np.sqrt(2 * (1 - free) / free))
    surely[(over_flagged(own.sampled_in_thread) / 2 < _FEWEST_OWN_PAIRS) | (free < 1 / posts)] = 1
    threads = np.maximum(1 + correlation * mates, np.minimum(surely, 1 + mates))
    cluster = everyone.copies + members.weight
    surplus = np.where(everyone.copies > 0, members.weight * (1 - 1 / cluster), 0)
    # A sum of fractions depends on their order, and an interval must not.
    posts_once = np.maximum(posts - over_all(surplus).round(6), 1)
    part_once = np.clip(part - over_flagged(surplus[flagged]).round(6), 0, posts_once)
    once = np.minimum(threads, posts_once)
    copies = np.maximum(covariance(everyone.copies, own.copies), 0)
    if is_sample:
        # A sample misses small clusters, so a row is taken to have those that most rows show.
        copies = np.maximum(copies, np.quantile(copies, 0.5, method="lower"))
    # Harmless copies thin a rate out, and the next ones may be hateful. So the interval reaches as
    # high as it would with each text counted once.
    reaching = posts / _size_to_reach(rate, part_once / posts_once, posts_once / once)
    effect = np.maximum(threads + copies, np.where(posts_once < posts, reaching, 1))
    return Effects(np.minimum(effect, posts), correlation, once, posts_once, part_once)


def _size_to_reach(rate: Floats, other: Floats, size: Floats) -> Floats:
    """The most posts for which the interval of `rate` is as high as that of `other` in `size`."""
    margin = Z * np.sqrt(other * (1 - other) * size + Z**2 / 4)
    high = (other * size + Z**2 / 2 + margin) / (size + Z**2)
    reaching = Z**2 * high * (1 - high) / np.maximum(high - rate, 1e-12) ** 2
    # Nor can posts tell more than their different texts do.
    return np.clip(reaching, 1, size)


def _correlation(
    seen: Floats, mates: Floats, pairs: Floats, rate: Floats, thinning: Floats, guess: float
) -> float:
    """The rows' own correlations and the guess, each weighed by the inverse of its variance."""
    own = np.clip((seen - 1) / np.maximum(mates, 1e-9), -1, 1)
    spread = rate * (1 - rate)
    noise = (thinning + mates * guess) ** 2 * spread + guess * thinning**2
    weights = pairs * spread / (2 * np.maximum(noise, 1e-9))
    found = (weights @ own + guess / _GUESS_VARIANCE) / (weights.sum() + 1 / _GUESS_VARIANCE)
    return float(np.clip(found, 0, 1))
