"""Page's CUSUM on the evidence in `evidence.py`: when a surge is raised, and its period.

    score[t] = max(0, score[t - 1] + evidence[t])

An alarm is raised when the score reaches the threshold, and lasts while the score keeps setting
new highs. No score depends on a later bin.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from marqab.alerts.detection.baseline import Baseline
from marqab.alerts.detection.counts import CALM, HOUR, QUIET, SERIES, Counts, Floats, Ints, by_bin
from marqab.alerts.detection.evidence import LIFT, evidence_by_bin, most_evidence

THRESHOLDS = {"low": 10.0, "normal": 7.5, "high": 5.5}
# Each dialect, category and group is one more chance to be wrong, so each needs a higher score.
PART_PENALTY = 3.0
# At one threshold, a high usual rate raises more false alerts than a low one. This evens them out.
HIGH_RATE, HIGH_RATE_PENALTY = (0.03, 0.1), (0.0, 0.4)
# A bin that is still filling is looked at many times, and each look is a chance to be wrong.
FILLING_PENALTY = 1.0
# A period 1% longer must fit this many percent better, or one stray post could add an hour.
LENGTH_PENALTY = 0.05
# The log likelihood ratio, of the usual rate to a surge's, that makes a stretch calm.
CLEARLY_CALM, LIKELY_CALM = 15.0, 3.0


@dataclass(frozen=True)
class Surge:
    """Bins: the first of the rise, the one that raised the alarm, and the last of the rise."""

    start: int
    raised: int
    last: int
    # The series in alarm. The period is that of the first.
    series: tuple[str, ...]

    def touches(self, other: "Surge", gap: int = QUIET) -> bool:
        return self.start <= other.last + gap and other.start <= self.last + gap


def detect(
    window: Counts,
    baseline: Baseline,
    sensitivity: str = "normal",
    only: str | None = None,
    filling: int | None = None,
) -> list[Surge]:
    """The surges in the window, in all series or `only` in one. `filling` is an unfinished bin.

    Dialects and categories that rise together are one surge. Each group has a surge of its own.
    """
    thresholds = _thresholds(window.series, baseline, sensitivity, only)
    # Most watches, on most days, have too little hate for the evidence to be worth working out.
    if (most_evidence(window, baseline) < thresholds).all():
        return []
    origin, evidence = int(window.bin[0]), evidence_by_bin(window, baseline)
    if window.bin[-1] == filling:
        evidence[-1] -= FILLING_PENALTY
    total = np.cumsum(evidence, axis=0)
    highest = (total - np.minimum.accumulate(np.minimum(total, 0))).max(axis=0)
    general: list[Surge] = []
    groups: list[Surge] = []
    for column in np.flatnonzero(highest >= thresholds):
        counts = np.column_stack([window.posts[:, column], window.hate[:, column]])
        rows = np.column_stack([evidence[:, column], by_bin(counts, window.bin - origin)])
        name, usual, threshold = window.series[column], baseline.rate[column], thresholds[column]
        rises = joined(
            Surge(start, raised, _prolonged(rows, start, last, usual), (name,))
            for start, raised, last in _rises(rows, 0, threshold, usual)
        )
        own = []
        for rise in rises:
            # A series with few posts need not prove a calm that the whole has shown.
            spans = sum(event.touches(rise, 0) for event in general) > 1
            parts = _parted(rise, rows, threshold, usual, LIKELY_CALM if spans else CLEARLY_CALM)
            own += parts if parts or spans else [rise]
        if name in SERIES:
            general = _with_parts(general, own, rows[:, 0], threshold)
        else:
            groups += own
    return [
        Surge(origin + surge.start, origin + surge.raised, origin + surge.last, surge.series)
        for surge in sorted(general, key=lambda surge: surge.start) + groups
    ]


def joined(surges: Iterable[Surge]) -> list[Surge]:
    """Surges that touch become one, which spans them."""
    events: list[Surge] = []
    for surge in sorted(surges, key=lambda surge: surge.start):
        if events and surge.touches(events[-1]):
            event = events.pop()
            series = tuple(dict.fromkeys(event.series + surge.series))
            raised, last = min(event.raised, surge.raised), max(event.last, surge.last)
            surge = Surge(event.start, raised, last, series)
        events.append(surge)
    return events


def _parted(
    surge: Surge, rows: Floats, threshold: float, usual: float, least_calm: float
) -> list[Surge]:
    """The surges on either side of each calm in it, if they raise an alarm by themselves."""
    own = rows[surge.start : surge.last + 1]
    first, end, (_, posts, hate) = _slices(own, shortest=CALM)
    _, all_posts, all_hate = own.sum(axis=0)
    calm = -_binomial_llr(posts, hate, (all_hate - hate) / np.maximum(all_posts - posts, 1), usual)
    # A stretch that is only less bad than the rest is no calm.
    calm[_binomial_llr(posts, hate, LIFT * usual, usual) > 0] = 0
    if not len(calm) or calm.max() < least_calm:
        return [surge]
    gap_start, gap_end = (surge.start + int(x[calm.argmax()]) for x in (first, end))
    parts = []
    for start, stop in ((surge.start, gap_start), (gap_end, surge.last + 1)):
        if alarm := next(_alarms(rows[start:stop, 0].tolist(), threshold), None):
            side = Surge(start, start + alarm[1], stop - 1, surge.series)
            parts += _parted(side, rows, threshold, usual, CLEARLY_CALM)
    return parts


def _with_parts(
    events: list[Surge], parts: list[Surge], evidence: Floats, threshold: float
) -> list[Surge]:
    """The events, with one more series listed in each that its surges touch.

    A surge that would raise an alarm even without the events' hours is an event of its own.
    """
    events, apart, own = list(events), evidence.copy(), []
    for event in events:
        apart[max(event.start - HOUR, 0) : event.last + HOUR + 1] = 0
    for part in parts:
        touched = [place for place, event in enumerate(events) if event.touches(part, CALM)]
        if not touched or any(_alarms(apart[part.start : part.last + 1].tolist(), threshold)):
            own.append(part)
            continue
        for place in touched:
            event = events[place]
            raised = min(event.raised, max(part.raised, event.start))
            series = tuple(dict.fromkeys(event.series + part.series))
            events[place] = Surge(event.start, raised, event.last, series)
    return events + own


def _thresholds(
    series: tuple[str, ...], baseline: Baseline, sensitivity: str, only: str | None
) -> Floats:
    penalty = np.where(np.array(series) == (only or "all"), 0, np.inf if only else PART_PENALTY)
    penalty += np.interp(baseline.rate, HIGH_RATE, HIGH_RATE_PENALTY)
    return np.where(baseline.ready, THRESHOLDS[sensitivity] + penalty, np.inf)


def _rises(
    rows: Floats, origin: int, threshold: float, usual: float
) -> Iterator[tuple[int, int, int]]:
    """The start, alarm and last bin of each rise. A row is a bin's evidence, posts and hate.

    Chance carries an alarm into the calm hours on either side of a rise. So each alarm is cut
    down to its likeliest period, and what was cut off is searched again.
    """
    for start, raised, peak in _alarms(rows[:, 0].tolist(), threshold):
        first, end = (start + i for i in _likeliest(rows[start : peak + 1], threshold, usual))
        yield from _rises(rows[start:first], origin + start, threshold, usual)
        yield origin + first, origin + raised, origin + end - 1
        yield from _rises(rows[end : peak + 1], origin + end, threshold, usual)


def _alarms(evidence: list[float], threshold: float) -> Iterator[tuple[int, int, int]]:
    """Where the score left 0, reached the threshold, and peaked. After a peak it begins again."""
    start = 0
    while start < len(evidence):
        score, top, raised, peak = 0.0, threshold, None, 0
        for bin in range(start, len(evidence)):
            score = max(score + evidence[bin], 0)
            if score >= top:
                top, peak, raised = score, bin, bin if raised is None else raised
            elif raised is None and score == 0:
                start = bin + 1
            elif raised is not None and bin - peak >= QUIET:
                break
        if raised is None:
            return
        yield start, raised, peak
        start = peak + 1


def _likeliest(rows: Floats, threshold: float, usual: float) -> tuple[int, int]:
    """The slice of `rows` with the greatest likelihood ratio of its own rate to the usual one.

    Only a slice that could raise the alarm by itself is considered.
    """
    first, end, (evidence, posts, hate) = _slices(rows)
    ratio = _binomial_llr(posts, hate, hate / np.maximum(posts, 1), usual)
    ratio /= (end - first) ** LENGTH_PENALTY
    best = np.where(evidence >= min(threshold, evidence.max()), ratio, -np.inf).argmax()
    return int(first[best]), int(end[best])


def _slices(rows: Floats, shortest: int = 1) -> tuple[Ints, Ints, Floats]:
    """The bounds of every slice of `rows`, and for each column the slices' sums."""
    totals = np.vstack([np.zeros(3), np.cumsum(rows, axis=0)])
    first, end = np.triu_indices(len(totals), shortest)
    return first, end, (totals[end] - totals[first]).T


def _prolonged(rows: Floats, start: int, last: int, usual: float) -> int:
    """The last bin until which the rise's rate holds.

    Threads that stay hateful soon give no more evidence, though the surge is not over.
    """
    _, posts, hate = rows[start : last + 1].sum(axis=0)
    later = _binomial_llr(rows[last + 1 :, 1], rows[last + 1 :, 2], hate / posts, usual)
    later -= LENGTH_PENALTY * _binomial_llr(posts, hate, hate / posts, usual) / (last + 1 - start)
    top = 0.0
    for bin, total in enumerate(np.cumsum(later).tolist(), last + 1):
        if bin - last > QUIET:
            break
        if total > top:
            top, last = total, bin
    return last


def _binomial_llr(posts: Floats, hate: Floats, rate: Floats | float, usual: float) -> Floats:
    rate = np.clip(rate, usual, 1 - 1e-9)
    return hate * np.log(rate / usual) + (posts - hate) * np.log((1 - rate) / (1 - usual))
