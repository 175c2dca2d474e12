"""The surge detector: a beta-binomial CUSUM on per-thread counts.

Each thread's posts so far give a log likelihood ratio between "the rate has risen" and "the rate
is usual". What that ratio gains in each bin is summed over threads, discounted for the watch's own
drift from hour to hour, and accumulated. No score depends on a later bin.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from marqab.alerts.detection.baseline import Baseline, History, fit_baseline
from marqab.alerts.detection.counts import DAY, HOUR, SERIES, Counts, Floats, Ints, run_starts

LEARN = 14 * DAY
# The baseline and the start of the window move this often.
STEP = 12 * HOUR
# The newest hours may hold a surge that has not been caught yet.
GUARD = 2 * HOUR
# Alarms closer together than this are one event.
QUIET = 2 * HOUR

# The rise that the score is best at finding. Larger ones are found sooner.
LIFT = 2.5
THRESHOLDS = {"low": 10.0, "normal": 7.5, "high": 5.5}
# Twelve dialects and categories are twelve more chances to be wrong.
PART_PENALTY = 3.0
# At one threshold, a high usual rate raises more false alerts than a low one. This evens them out.
HIGH_RATE, HIGH_RATE_PENALTY = (0.03, 0.1), (0.0, 0.4)
# The most that one thread can say either way. One bad thread is a pile-on, not a surge.
THREAD_LIMIT = 3.0
# How many times the usual rate a calm thread's own may be taken to be.
MOST_LEAN = 2
# Evidence fades, and cannot pile up so high that the alarm outlasts the surge.
LEAK = 0.01
HEADROOM = 2.0
# Drift is estimated from two weeks, and an underestimate is what raises false alerts.
DRIFT_MARGIN = 1.1
# Where one hour holds enough information to show a surge, a little more risk of a false alert
# buys one within the hour. The weight of evidence goes from the first value to the second.
RICH_HOUR, RICH_WEIGHT = (8.0, 11.0), (1.0, 1.1)
# A bin that is still filling is looked at many times, and each look is a chance to be wrong.
FILLING_PENALTY = 1.0


@dataclass(frozen=True)
class Surge:
    """Bins: where the rise began, where the alarm was first raised, and where last."""

    start: int
    raised: int
    last: int
    # The series in alarm, in the order of `SERIES`.
    series: tuple[str, ...]

    def touches(self, start: int, last: int) -> bool:
        return self.start <= last + QUIET and start <= self.last + QUIET


def window_start(now: int) -> int:
    """The first bin that is recomputed: comments can arrive a day after they were written."""
    return now // STEP * STEP - DAY


def baseline_period(now: int) -> tuple[int, int]:
    end = now // STEP * STEP - GUARD
    return end - LEARN, end


def detect(
    window: Counts,
    baseline: Baseline,
    sensitivity: str = "normal",
    only: str | None = None,
    filling: int | None = None,
) -> list[Surge]:
    """The surges in the window, in all series or `only` in one. `filling` is an unfinished bin."""
    if not len(window.bin):
        return []
    origin = int(window.bin[0])
    thresholds = _thresholds(baseline, sensitivity, only)
    evidence = _evidence(window, baseline)
    if window.bin[-1] == filling:
        evidence[-1] -= FILLING_PENALTY
    total = np.cumsum(evidence, axis=0)
    highest = (total - np.minimum.accumulate(np.minimum(total, 0))).max(axis=0)
    return _merged(
        Surge(origin + start, origin + bin, origin + bin, (SERIES[series],))
        for series in np.flatnonzero(highest >= thresholds)
        for start, bin in _alarms(evidence[:, series], thresholds[series])
    )


def replay(
    read: Callable[[int, int], Counts],
    history: History,
    looks: Iterable[int],
    sensitivity: str = "normal",
    only: str | None = None,
) -> list[Surge]:
    """The alerts raised by looking at the end of each bin in `looks`; `read` gives the window.

    Looking at `step_ends` gives the same alerts as looking at every bin, far sooner.
    """
    alerts: list[Surge] = []
    step = None
    for now in looks:
        if step != (step := now // STEP * STEP):
            alarms = [(alert.start, alert.last) for alert in alerts]
            baseline = fit_baseline(history.between(*baseline_period(now), without=alarms))
        for found in detect(read(window_start(now), now + 1), baseline, sensitivity, only):
            noticed = Surge(found.start, max(found.raised, step), found.last, found.series)
            alerts = _merged([*alerts, noticed])
    return alerts


def step_ends(start: int, end: int) -> list[int]:
    return [*range(start // STEP * STEP + STEP - 1, end - 1, STEP), end - 1]


def _thresholds(baseline: Baseline, sensitivity: str, only: str | None) -> Floats:
    names = np.array(SERIES)
    penalty = np.where(names == (only or "all"), 0, np.inf if only else PART_PENALTY)
    penalty += np.interp(baseline.rate, HIGH_RATE, HIGH_RATE_PENALTY)
    return np.where(baseline.ready, THRESHOLDS[sensitivity] + penalty, np.inf)


def _evidence(window: Counts, baseline: Baseline) -> Floats:
    """What each bin adds to each series' score."""
    usual = np.minimum(baseline.rate * np.exp(np.minimum(baseline.error, 1)), 0.95)
    risen = np.minimum(usual * LIFT, (1 + usual) / 2)
    size = 1 / baseline.correlation - 1
    order = np.argsort(window.thread, kind="stable")
    thread, bin = window.thread[order], window.bin[order] - window.bin[0]
    new_posts, first = window.posts.take(order, axis=0), run_starts(thread)
    posts, hate = (
        _running(new_posts.copy(), first),
        _running(window.hate.take(order, axis=0), first),
    )
    for_hate = _log_rising_ratio(risen * size, usual * size, hate.max())
    for_rest = _log_rising_ratio((1 - risen) * size, (1 - usual) * size, posts.max() * MOST_LEAN)

    def ratio(posts: Ints, hate: Ints) -> Floats:
        total = _look_up(for_hate, hate) + _look_up(for_rest, posts - hate)
        return np.clip(total, -THREAD_LIMIT, THREAD_LIMIT)

    age = (bin - np.repeat(bin[first], np.diff(first, append=len(bin)))) // HOUR
    afresh = posts == new_posts
    if age.any():
        totals = np.stack([posts, hate])
        past = _calm_past(totals, thread, age, ratio)
        posts, hate = totals - past
        afresh = posts == new_posts
        # A thread with a past is judged against it: half the usual rate is like half the posts.
        lean = np.minimum((size + past[1] / usual) / (size + past[0]), MOST_LEAN)
        posts = np.maximum(np.rint(posts * lean).astype(np.int64), hate)
    gain = _by_bin(_steps(ratio(posts, hate), afresh), bin)
    known = _last_hour(_by_bin(_steps(_information(posts, usual, size), afresh), bin))
    # The more posts an hour has, the more of its surprise is drift and the less is chance.
    discount = 1 / (1 + known * baseline.drift * DRIFT_MARGIN)
    return gain * discount * np.interp(known * discount, RICH_HOUR, RICH_WEIGHT) - LEAK


def _calm_past(totals: Ints, thread: Ints, age: Ints, ratio: Callable[..., Floats]) -> Ints:
    """For each row, its thread's posts and hate up to the last hour of `age` that it ended calm.

    Counting them would hide a rise. A heated thread runs on, and so stays capped.
    """
    starts = run_starts(thread, age)
    forgotten = np.zeros_like(totals[:, starts])
    for hour in np.unique(age[starts])[1:]:
        these = np.flatnonzero(age[starts] == hour)
        so_far, before = totals[:, starts[these] - 1], forgotten[:, these - 1]
        forgotten[:, these] = np.where(ratio(*(so_far - before)) <= 0, so_far, before)
    return np.repeat(forgotten, np.diff(starts, append=len(age)), axis=1)


def _log_rising_ratio(top: Floats, bottom: Floats, most: int) -> Floats:
    """Row n is the sum of log((top + i) / (bottom + i)) for i below n: the beta-binomial kernel."""
    i = np.arange(most)[:, None]
    table = np.zeros((len(i) + 1, len(top)))
    np.cumsum(np.log((top + i) / (bottom + i)), axis=0, out=table[1:])
    return table


def _information(posts: Ints, rate: Floats, size: Floats) -> Floats:
    """About the Fisher information on the rate's logarithm in a thread with so many posts."""
    shape, length = rate * size, np.arange(posts.max() + 1)[:, None] / size
    table = shape * (1 + shape) * np.log1p(length / (1 + shape + length * shape))
    return _look_up(table, posts)


def _look_up(table: Floats, rows: Ints) -> Floats:
    """`table[rows[i, j], j]`, by the quickest way."""
    return table.take(rows * table.shape[1] + np.arange(table.shape[1]))


def _running(values: Ints, first: Ints) -> Ints:
    """Turn `values` into running totals that begin again at each of `first`."""
    values[first[1:]] -= np.add.reduceat(values, first)[:-1]
    return np.cumsum(values, axis=0, out=values)


def _steps(running: Floats, afresh: np.ndarray) -> Floats:
    steps = running.copy()
    steps[1:] -= running[:-1] * ~afresh[1:]
    return steps


def _by_bin(values: Floats, bin: Ints) -> Floats:
    width = values.shape[1]
    cells = bin[:, None] * width + np.arange(width)
    return np.bincount(cells.ravel(), values.ravel()).reshape(-1, width).astype(float, copy=False)


def _last_hour(values: Floats) -> Floats:
    total = np.cumsum(values, axis=0)
    total[HOUR:] -= total[:-HOUR].copy()
    return total


def _alarms(evidence: Floats, threshold: float) -> Iterator[tuple[int, int]]:
    """Each bin that pushes the score to the threshold or further, with where the rise began."""
    score, start, over = 0.0, 0, None
    for bin, gain in enumerate(evidence.tolist()):
        if bin == over:
            # With no posts to lower it, an old score would greet the next post with an alarm.
            score, start = 0.0, bin
        score = min(max(score + gain, 0), threshold + HEADROOM)
        if score == 0:
            start, over = bin + 1, None
        elif score >= threshold and gain > 0:
            over = bin + QUIET
            yield start, bin


def _merged(surges: Iterable[Surge]) -> list[Surge]:
    events: list[Surge] = []
    for surge in sorted(surges, key=lambda surge: surge.start):
        if events and surge.touches(events[-1].start, events[-1].last):
            event = events.pop()
            series = tuple(name for name in SERIES if name in event.series + surge.series)
            raised, last = min(event.raised, surge.raised), max(event.last, surge.last)
            surge = Surge(event.start, raised, last, series)
        events.append(surge)
    return events
