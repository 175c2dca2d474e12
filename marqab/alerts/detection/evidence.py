"""How strongly each five-minute bin suggests that the hate rate has risen.

A thread's rate is taken to be beta distributed, with mean p and precision s = 1 / correlation - 1.
For k hateful posts in n, the log likelihood ratio (LLR) of a risen mean q against the usual p is

    LLR = sum(log((q s + i) / (p s + i)) for i in range(k))
        + sum(log(((1 - q) s + i) / ((1 - p) s + i)) for i in range(n - k))

The evidence of a bin is what its posts add to their threads' LLRs, divided by 1 + I d, less
`LEAK`. I is the Fisher information on log p in the last hour's posts, and d is the variance of
log p from hour to hour. So an hour with very many posts still counts as only one hour.
"""

from collections.abc import Callable

import numpy as np

from marqab.alerts.detection.baseline import Baseline
from marqab.alerts.detection.counts import HOUR, SERIES, Counts, Floats, Ints, by_bin, run_starts

# q / p: the rise that the score is best at finding. Larger ones are found sooner.
LIFT = 2.5
# The least q - p for a group. Most are so seldom attacked that 2.5 times is still almost nothing.
LEAST_GROUP_RISE = 0.01
# The most that one thread's LLR can be, either way. One bad thread is a pile-on, not a surge.
THREAD_LIMIT = 3.0
# The highest multiple of the usual rate that a calm thread's own rate is taken to be.
MOST_THREAD_FACTOR = 2
# Taken from every bin, so that old evidence fades even when no posts come.
LEAK = 0.01
# Drift is estimated from two weeks, and an underestimate is what raises false alerts.
DRIFT_MARGIN = 1.1
# Where one hour holds enough information to show a surge, a little more risk of a false alert
# buys one within the hour. The weight of evidence goes from the first value to the second.
RICH_HOUR, RICH_WEIGHT = (8.0, 11.0), (1.0, 1.1)


def evidence_by_bin(window: Counts, baseline: Baseline) -> Floats:
    """A row for each bin from the window's first to its last, and a column for each series."""
    # One standard error above the estimate, so that a short history raises no false alerts.
    usual = np.minimum(baseline.rate * np.exp(np.minimum(baseline.error, 1)), 0.95)
    least_rise = np.where(np.isin(window.series, SERIES), 0, LEAST_GROUP_RISE)
    risen = np.minimum(np.maximum(usual * LIFT, usual + least_rise), (1 + usual) / 2)
    precision = 1 / baseline.correlation - 1
    order = np.argsort(window.thread, kind="stable")
    thread, bin = window.thread[order], window.bin[order] - window.bin[0]
    new_posts, first = window.posts.take(order, axis=0), run_starts(thread)
    posts = _running_totals(new_posts.copy(), first)
    hate = _running_totals(window.hate.take(order, axis=0), first)
    most_posts = posts.max() * MOST_THREAD_FACTOR
    hate_terms = _log_ratio_sums(risen * precision, usual * precision, hate.max())
    other_terms = _log_ratio_sums((1 - risen) * precision, (1 - usual) * precision, most_posts)

    def llr(posts: Ints, hate: Ints) -> Floats:
        total = _look_up(hate_terms, hate) + _look_up(other_terms, posts - hate)
        return np.clip(total, -THREAD_LIMIT, THREAD_LIMIT)

    age = (bin - np.repeat(bin[first], np.diff(first, append=len(bin)))) // HOUR
    restarts = posts == new_posts
    if age.any():
        totals = np.stack([posts, hate])
        past = _calm_past(totals, thread, age, llr)
        posts, hate = totals - past
        restarts = posts == new_posts
        # A thread with a past is judged against it: half the usual rate is like half the posts.
        factor = (precision + past[1] / usual) / (precision + past[0])
        posts = np.rint(posts * np.minimum(factor, MOST_THREAD_FACTOR)).astype(np.int64)
        posts = np.maximum(posts, hate)
    gain = by_bin(_increments(llr(posts, hate), restarts), bin)
    information = by_bin(_increments(_information(posts, usual, precision), restarts), bin)
    information = _last_hour(information)
    discount = 1 / (1 + information * baseline.drift * DRIFT_MARGIN)
    return gain * discount * np.interp(information * discount, RICH_HOUR, RICH_WEIGHT) - LEAK


def _calm_past(totals: Ints, thread: Ints, age: Ints, llr: Callable[..., Floats]) -> Ints:
    """For each row, its thread's posts and hate up to the last whole hour with an LLR under 0.

    They are left out of the thread's LLR, since a long calm past would hide a rise. A heated
    thread keeps its past, and so stays within `THREAD_LIMIT`.
    """
    starts = run_starts(thread, age)
    forgotten = np.zeros_like(totals[:, starts])
    for hour in np.unique(age[starts])[1:]:
        these = np.flatnonzero(age[starts] == hour)
        so_far, before = totals[:, starts[these] - 1], forgotten[:, these - 1]
        forgotten[:, these] = np.where(llr(*(so_far - before)) <= 0, so_far, before)
    return np.repeat(forgotten, np.diff(starts, append=len(age)), axis=1)


def _log_ratio_sums(top: Floats, bottom: Floats, most: int) -> Floats:
    """Row n is the sum of log((top + i) / (bottom + i)) for i below n."""
    i = np.arange(most)[:, None]
    table = np.zeros((len(i) + 1, len(top)))
    np.cumsum(np.log((top + i) / (bottom + i)), axis=0, out=table[1:])
    return table


def _information(posts: Ints, rate: Floats, precision: Floats) -> Floats:
    """About the Fisher information on the rate's logarithm in a thread with so many posts."""
    shape, length = rate * precision, np.arange(posts.max() + 1)[:, None] / precision
    table = shape * (1 + shape) * np.log1p(length / (1 + shape + length * shape))
    return _look_up(table, posts)


def _look_up(table: Floats, rows: Ints) -> Floats:
    """`table[rows[i, j], j]`, by the quickest way."""
    return table.take(rows * table.shape[1] + np.arange(table.shape[1]))


def _running_totals(values: Ints, first: Ints) -> Ints:
    """Turn `values` into running totals that begin again at each of `first`."""
    values[first[1:]] -= np.add.reduceat(values, first)[:-1]
    return np.cumsum(values, axis=0, out=values)


def _increments(running: Floats, restarts: np.ndarray) -> Floats:
    steps = running.copy()
    steps[1:] -= running[:-1] * ~restarts[1:]
    return steps


def _last_hour(values: Floats) -> Floats:
    total = np.cumsum(values, axis=0)
    total[HOUR:] -= total[:-HOUR].copy()
    return total
