"""How strongly each five-minute bin suggests that the hate rate has risen.

Each thread gives a log likelihood ratio (LLR) of a risen rate q against the usual p, from its k
hateful posts in n. A new thread's rate is beta distributed, with precision s = 1/correlation - 1:

    LLR = sum(log((q s + i) / (p s + i)) for i in range(k))
        + sum(log(((1 - q) s + i) / ((1 - p) s + i)) for i in range(n - k))

An older thread is judged against its own past. That gives its odds of hate a gamma distribution
with mean m and shape a, and a rise multiplies them by L, the odds ratio of q to p:

    LLR = k log(L) - (a + k) log((a + L m (n - k)) / (a + m (n - k)))

The evidence of a bin is what its posts add to their threads' LLRs, divided by 1 + I d, less
`LEAK`. I is the Fisher information on log p in the last hour's posts, and d is the variance of
log p from hour to hour. So an hour with very many posts still counts as only one hour.
"""

import numpy as np

from marqab.alerts.detection.baseline import Baseline
from marqab.alerts.detection.counts import HOUR, SERIES, Counts, Floats, Ints, by_bin, run_starts

# q / p: the rise that the score is best at finding. Larger ones are found sooner.
LIFT = 2.5
# The least q - p for a group. Most are so seldom attacked that 2.5 times is still almost nothing.
LEAST_GROUP_RISE = 0.01
# The most that one thread's LLR can be, either way. One bad thread is a pile-on, not a surge.
THREAD_LIMIT = 3.0
# The same for a thread whose own past says what to expect of it.
KNOWN_THREAD_LIMIT = 4.0
# After this many heated hours, a thread's new rate is taken to be its own.
HEATED_HOURS = 2
# Taken from every bin, so that old evidence fades even when no posts come.
LEAK = 0.01
# Drift is estimated from two weeks, and an underestimate is what raises false alerts.
DRIFT_MARGIN = 1.1
# Where one hour holds enough information to show a surge, a little more risk of a false alert
# buys one within the hour. The weight of evidence goes from the first value to the second.
RICH_HOUR, RICH_WEIGHT = (8.0, 11.0), (1.0, 1.1)


class ThreadModel:
    """LLRs and information for arrays that have a column for each series.

    A `past` stacks the posts, the hate and the number of hours that a thread is judged against.
    """

    def __init__(self, series: tuple[str, ...], baseline: Baseline, most_posts: int) -> None:
        usual, risen, self._lift = _rates(series, baseline)
        precision, i = 1 / baseline.correlation - 1, np.arange(most_posts + 1)[:, None]
        self._hate_terms = _log_ratio_sums(risen * precision, usual * precision, most_posts)
        self._other_terms = _log_ratio_sums(
            (1 - risen) * precision, (1 - usual) * precision, most_posts
        )
        shape, length = usual * precision, i / precision
        self._information = shape * (1 + shape) * np.log1p(length / (1 + shape + length * shape))
        self._usual = usual
        # The relative variance of threads' rates: the part that lasts, and the part of each hour.
        self._lasting = baseline.persistence / shape
        self._passing = (1 - baseline.persistence) / shape

    def judge(self, posts: Ints, hate: Ints, past: Ints) -> tuple[Floats, Floats]:
        """The LLR, and about the Fisher information on the rate's logarithm."""
        llr = _look_up(self._hate_terms, hate) + _look_up(self._other_terms, posts - hate)
        llr = np.clip(llr, -THREAD_LIMIT, THREAD_LIMIT)
        information = _look_up(self._information, posts)
        old = np.flatnonzero(past[0].any(axis=1))
        own = self._against_past(posts[old], hate[old], past[:, old])
        has_past = past[0, old] > 0
        llr[old] = np.where(has_past, own[0], llr[old])
        information[old] = np.where(has_past, own[1], information[old])
        return llr, information

    def _against_past(self, posts: Ints, hate: Ints, past: Ints) -> tuple[Floats, Floats]:
        past_posts, past_hate, hours = past
        expected = np.maximum(past_posts, 1) * self._usual
        # Bühlmann's credibility: the weight of the thread's own rate against the usual one.
        noise = self._passing / np.maximum(hours, 1) + 1 / expected
        weight = self._lasting / (self._lasting + noise)
        ratio = 1 + weight * (past_hate / expected - 1)
        variance = (self._passing * np.maximum(ratio, 1) + self._lasting * (1 - weight)) * ratio
        rate = np.minimum(self._usual * ratio, 0.95)
        shape, mean = ratio**2 / variance, rate / (1 - rate) * (posts - hate)
        spread = np.log((shape + self._lift * mean) / (shape + mean))
        llr = hate * np.log(self._lift) - (shape + hate) * spread
        return np.clip(llr, -KNOWN_THREAD_LIMIT, KNOWN_THREAD_LIMIT), shape * mean / (shape + mean)


def evidence_by_bin(window: Counts, baseline: Baseline) -> Floats:
    """A row for each bin from the window's first to its last, and a column for each series."""
    order = np.argsort(window.thread, kind="stable")
    thread, bin = window.thread[order], window.bin[order] - window.bin[0]
    new_posts, first = window.posts.take(order, axis=0), run_starts(thread)
    totals = np.stack([_running_totals(x, first) for x in (new_posts.copy(), window.hate[order])])
    model = ThreadModel(window.series, baseline, totals[0].max())
    age = (bin - np.repeat(bin[first], np.diff(first, append=len(bin)))) // HOUR
    settled, past = _pasts(totals, thread, age, model)
    posts, hate = totals - settled
    llr, information = model.judge(posts, hate, past)
    restarts = posts == new_posts
    information = _last_hour(by_bin(_increments(information, restarts), bin))
    discount = 1 / (1 + information * baseline.drift * DRIFT_MARGIN)
    weight = discount * np.interp(information * discount, RICH_HOUR, RICH_WEIGHT)
    return by_bin(_increments(llr, restarts), bin) * weight - LEAK


def most_evidence(window: Counts, baseline: Baseline) -> Floats:
    """No score of a series can pass this: a hateful post adds log(L) at most, and no other adds."""
    return window.hate.sum(axis=0) * np.log(_rates(window.series, baseline)[2]) * max(RICH_WEIGHT)


def _rates(series: tuple[str, ...], baseline: Baseline) -> tuple[Floats, Floats, Floats]:
    """p, q and L."""
    # One standard error above the estimate, so that a short history raises no false alerts.
    usual = np.minimum(baseline.rate * np.exp(np.minimum(baseline.error, 1)), 0.95)
    least_rise = np.array([0 if name in SERIES else LEAST_GROUP_RISE for name in series])
    risen = np.minimum(np.maximum(usual * LIFT, usual + least_rise), (1 + usual) / 2)
    return usual, risen, risen / (1 - risen) * (1 - usual) / usual


def _pasts(totals: Ints, thread: Ints, age: Ints, model: ThreadModel) -> tuple[Ints, Ints]:
    """For each row: its thread's posts and hate that are no longer in the LLR, and its past.

    After each hour of `age` that leaves the LLR at 0 or less, the posts move to the past and the
    LLR begins again. A heated thread runs on for `HEATED_HOURS`, within one limit.
    """
    starts = run_starts(thread, age)
    settled = np.zeros_like(totals[:, starts])
    past, running = np.zeros((3, *settled.shape[1:]), np.int64), np.zeros_like(settled[0])
    for hour in np.unique(age[starts])[1:]:
        these = np.flatnonzero(age[starts] == hour)
        so_far, before = totals[:, starts[these] - 1], past[:, these - 1]
        hours = running[these - 1] + 1
        posts, hate = so_far - settled[:, these - 1]
        calm = model.judge(posts, hate, before)[0] <= 0
        moves = calm | (hours >= HEATED_HOURS)
        # Heated hours replace the past. Added to it, they would look like a rise again and again.
        after = np.stack([posts, hate, hours]) + before * calm
        past[:, these] = np.where(moves, after, before)
        settled[:, these] = np.where(moves, so_far, settled[:, these - 1])
        running[these] = np.where(moves, 0, hours)
    lengths = np.diff(starts, append=len(age))
    return np.repeat(settled, lengths, axis=1), np.repeat(past, lengths, axis=1)


def _log_ratio_sums(top: Floats, bottom: Floats, most: int) -> Floats:
    """Row n is the sum of log((top + i) / (bottom + i)) for i below n."""
    i = np.arange(most)[:, None]
    table = np.zeros((len(i) + 1, len(top)))
    np.cumsum(np.log((top + i) / (bottom + i)), axis=0, out=table[1:])
    return table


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
