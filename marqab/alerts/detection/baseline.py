"""What is usual for a watch: its hate rate, and how far threads and hours stray from it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from marqab.alerts.detection.counts import HOUR, SERIES, Counts, Floats, Ints, run_starts

MIN_HOURS = 24
MIN_POSTS = 200
# Thread weights use this correlation, and thin history is drawn towards it and towards this drift.
TYPICAL_CORRELATION = 0.03
TYPICAL_DRIFT = 0.25**2
TYPICAL_PERSISTENCE, MOST_PERSISTENCE = 0.5, 0.9
MIN_CORRELATION, MAX_CORRELATION = 0.002, 0.5
MIN_DRIFT = 0.1**2
# In standard deviations.
OUTLYING = 4.0
# Which of a `History`'s sums count only posts, and so are the same for every group.
_SUMS_OF_POSTS = [0, 1, 3, 6]


@dataclass(frozen=True)
class History:
    """For each hour with posts, sums from which a baseline can be fitted. Hours are independent,
    so weeks of history can be read a day at a time and kept in a few kilobytes."""

    bin: Ints
    sums: Floats  # hour, kind of sum, series

    @classmethod
    def of(cls, counts: Counts) -> "History":
        threads = counts.merged(HOUR)
        n, k = threads.posts.astype(float), threads.hate.astype(float)
        # A long thread says less than as many separate posts would.
        weight = 1 / (1 + np.maximum(n - 1, 0) * TYPICAL_CORRELATION)
        wn, wk, w2 = weight * n, weight * k, weight**2
        plain, across = (n, wn, wk), (wn * wn, wn * wk, wk * wk)
        within = (w2 * n * (n - 1), w2 * k * (n - 1), w2 * k * (k - 1))
        before = _hour_before(threads)
        wn_before, wk_before = (np.where(before[:, None] < 0, 0, x[before]) for x in (wn, wk))
        lasting = (wn * wn_before, (wn * wk_before + wk * wn_before) / 2, wk * wk_before)
        first = run_starts(threads.bin)
        sums = [np.add.reduceat(x, first) for x in (*plain, *across, *within, *lasting)]
        return cls(threads.bin[first], np.stack(sums, axis=1))

    @classmethod
    def empty(cls) -> "History":
        none = np.zeros((0, len(SERIES)), np.int64)
        return cls.of(Counts(none[:, 0], none[:, 0], none, none))

    @classmethod
    def joined(cls, parts: Iterable["History"]) -> "History":
        bins, sums = zip(*((part.bin, part.sums) for part in parts), strict=True)
        return cls(np.concatenate(bins), np.concatenate(sums))

    def between(self, start: int, end: int, without: Iterable[tuple[int, int]] = ()) -> "History":
        """The hours from `start` to `end` that touch none of the periods in `without`."""
        keep = (self.bin >= start) & (self.bin < end)
        for first, last in without:
            keep &= (self.bin + HOUR <= first) | (self.bin > last)
        return History(self.bin[keep], self.sums[keep])

    def with_groups(self, groups: Sequence[str], parts: Iterable["GroupHistory"]) -> "History":
        """With a series for each group, from the stretches of history in `parts`."""
        sums = np.zeros((*self.sums.shape[:2], len(groups)))
        for named, part in parts:
            hours = np.searchsorted(self.bin, part.bin)
            for column, group in enumerate(groups):
                if group in named:
                    sums[hours, :, column] = part.sums[:, :, named.index(group)]
        sums[:, _SUMS_OF_POSTS] = self.sums[:, _SUMS_OF_POSTS, :1]
        return History(self.bin, np.dstack([self.sums, sums]))


# Some groups, and a history with a series for each. It need hold only the threads that attack one.
GroupHistory = tuple[tuple[str, ...], History]


@dataclass(frozen=True)
class Baseline:
    """Each array has a value for each series of the history that it was fitted to."""

    hours: Ints
    posts: Ints
    rate: Floats
    # The standard error of the rate's logarithm.
    error: Floats
    # Between two posts of one thread.
    correlation: Floats
    # The relative variance of the rate from hour to hour, beyond what threads explain.
    drift: Floats
    # The share of the correlation that a thread keeps from one hour to the next.
    persistence: float

    @property
    def ready(self) -> np.ndarray:
        return (self.hours >= MIN_HOURS) & (self.posts >= MIN_POSTS)


def fit_baseline(history: History) -> Baseline:
    """By the method of moments: pairs of posts in one thread and hour give the correlation, those
    in one thread and two hours its persistence, and those in two threads and one hour the drift."""
    n, wn, wk, nn, nk, kk, *pairs = _ordinary(history.sums).transpose(1, 0, 2)
    hours = (n > 0).sum(axis=0)
    rate = (wk.sum(axis=0) + 0.5) / (wn.sum(axis=0) + 1)
    drift = _drift(rate, wn * wn - nn, wn * wk - nk, wk * wk - kk)
    correlation = _correlation(rate, drift, *pairs[:3])
    return Baseline(
        hours=hours,
        posts=n.sum(axis=0).astype(np.int64),
        rate=rate,
        error=np.sqrt(1 / (wk.sum(axis=0) + 0.5) + drift / np.maximum(hours, 1)),
        correlation=correlation,
        drift=drift,
        persistence=_persistence(rate[0], correlation[0], *(x[:, 0] for x in pairs[3:])),
    )


def _hour_before(threads: Counts) -> Ints:
    """For each row of hourly counts, its thread's row in the hour before, or -1."""
    keys = (threads.bin << 32) + threads.thread
    wanted = keys - (HOUR << 32)
    rows = np.searchsorted(keys, wanted)
    return np.where(keys[rows] == wanted, rows, -1)


def _ordinary(sums: Floats) -> Floats:
    """The sums without outlying hours, such as a great surge in an import, which raised no alarm.

    Such hours would be taken for drift, and make the detector miss surges for two weeks.
    """
    if len(sums) < MIN_HOURS:
        return sums
    posts, hate = sums[:, 1, 0], sums[:, 2, 0]
    expected = posts * hate.sum() / posts.sum()
    surprise = 2 * (np.sqrt(hate) - np.sqrt(expected)) / np.sqrt(1 + expected * TYPICAL_DRIFT)
    surprise -= np.median(surprise)
    # Half of a normal variable's values lie within 0.6745 standard deviations.
    return sums[surprise <= OUTLYING * max(np.median(np.abs(surprise)) / 0.6745, 1)]


def _drift(rate: Floats, pairs: Floats, mixed: Floats, both: Floats) -> Floats:
    # One enormous hour must not outvote all the others.
    weight = 1 / (1 + np.sqrt(np.maximum(pairs, 0)) * rate * TYPICAL_DRIFT) ** 2
    excess = (weight * _excess(rate, pairs, mixed, both)).sum(axis=0)
    evidence = (weight * pairs).sum(axis=0) * rate**2
    drift = _shrunk(excess, evidence, TYPICAL_DRIFT, strength=400)
    # What moves the whole moves each dialect and category too.
    return np.maximum(drift, max(drift[0], MIN_DRIFT))


def _correlation(rate: Floats, drift: Floats, pairs: Floats, mixed: Floats, both: Floats) -> Floats:
    excess = (_excess(rate, pairs, mixed, both) - pairs * drift * rate**2).sum(axis=0)
    evidence = pairs.sum(axis=0) * rate * (1 - rate)
    estimate = _shrunk(excess, evidence, TYPICAL_CORRELATION, strength=50)
    return np.clip(estimate, MIN_CORRELATION, MAX_CORRELATION)


def _persistence(
    rate: Floats, correlation: float, pairs: Floats, mixed: Floats, both: Floats
) -> float:
    excess = _excess(rate, pairs, mixed, both).sum() / correlation
    share = _shrunk(excess, pairs.sum() * rate * (1 - rate), TYPICAL_PERSISTENCE, strength=50)
    return float(np.clip(share, 0, MOST_PERSISTENCE))


def _excess(rate: Floats, pairs: Floats, mixed: Floats, both: Floats) -> Floats:
    """The sum over pairs of posts of (a - rate) * (b - rate), where a and b are 1 for hate."""
    return both - 2 * rate * mixed + rate**2 * pairs


def _shrunk(total: Floats, evidence: Floats, prior: float, strength: float) -> Floats:
    return (total + prior * strength) / (evidence + strength)
