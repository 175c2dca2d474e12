"""Pile-ons: hours in which one thread holds far more hate than the watch's threads ever do."""

from collections.abc import Iterator
from functools import lru_cache

import numpy as np

from marqab.alerts.detection.baseline import Baseline
from marqab.alerts.detection.counts import HOUR, QUIET, Counts, Ints

# A busy watch has some ten thousand threads a month, each looked at many times.
CHANCE = 1e-6
# Whatever is usual for the watch, a thread under `LEAST_SHARE` of hate is no pile-on, and one
# with `A_FEW` hateful replies more than `ENOUGH_SHARE` always is.
LEAST_SHARE, ENOUGH_SHARE, A_FEW = 0.25, 0.7, 3
# What a watch is taken to be like until it has learnt.
PRESUMED_RATE, PRESUMED_CORRELATION = 0.05, 0.02


def hot_threads(
    window: Counts, baseline: Baseline, replies: int
) -> Iterator[tuple[int, int, int, float]]:
    """The thread, its first and last bin, and the share of hate that it had to reach."""
    usual, order = _usual(baseline), np.argsort(window.thread, kind="stable")
    thread, bin, hate = window.thread[order], window.bin[order], window.hate[order, 0]
    # Threads are laid end to end on one clock, each far from the next.
    clock = (thread << 32) + bin
    first = np.searchsorted(clock, clock - HOUR, side="right")
    n, k = _trailing(window.posts[order, 0], first), _trailing(hate, first)
    likely = np.flatnonzero((k >= replies) & (k >= LEAST_SHARE * n) & (hate > 0))
    hot = np.array([i for i in likely if k[i] / n[i] >= _limit(int(n[i]), *usual)], int)
    between = clock[first[hot[1:]]] - clock[hot[:-1]] - 1
    for run in np.split(hot, np.flatnonzero(between > QUIET) + 1):
        if len(run):
            limit = _limit(int(n[run[0]]), *usual)
            yield int(thread[run[0]]), int(bin[first[run[0]]]), int(bin[run[-1]]), limit


def _usual(baseline: Baseline) -> tuple[float, float]:
    if not baseline.ready[0]:
        return PRESUMED_RATE, PRESUMED_CORRELATION
    rate = float(baseline.rate[0])
    # To one thread, the hour's drift is just more spread.
    spread = baseline.correlation[0] + baseline.drift[0] * rate / (1 - rate)
    return rate, min(float(spread), 0.9)


@lru_cache(maxsize=4096)
def _limit(posts: int, rate: float, correlation: float) -> float:
    """The share of a usual thread of this size that is hate only by `CHANCE`."""
    size, i = 1 / correlation - 1, np.arange(posts)
    steps = (posts - i) / (i + 1) * (rate * size + i) / ((1 - rate) * size + posts - i - 1)
    log_mass = np.concatenate([[0], np.cumsum(np.log(steps))])
    mass = np.exp(log_mass - log_mass.max())
    tail = np.cumsum(mass[::-1])[::-1] / mass.sum()
    unusual = max(int((tail > CHANCE).sum()) / posts, LEAST_SHARE)
    return min(unusual, ENOUGH_SHARE + A_FEW / posts, 1.0)


def _trailing(values: Ints, first: Ints) -> Ints:
    total = np.cumsum(values)
    return total - total[first] + values[first]
