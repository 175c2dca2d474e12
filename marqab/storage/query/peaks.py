"""The stretches of a period in which hate stood well above its usual level."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from itertools import groupby
from statistics import median
from typing import NamedTuple

from marqab.storage.query.terms import LEAST_EVIDENCE, evidence

MOST_PEAKS = 5
_FEWEST_STEPS, _FEWEST_POSTS = 4, 5
_LEAST_RISE, _LEAST_RISE_IN_NUMBER = 1.5, 2.5
# The night is always quiet, so within a day only the share can be judged, and not the number.
_WHOLE_DAY = timedelta(hours=23)


class Step(NamedTuple):
    start: datetime
    end: datetime
    posts: int
    hate: int


def find_peaks(steps: Sequence[Step]) -> list[Step]:
    """Neighbouring steps make one peak. The largest are given, in order of time."""
    busy = [step for step in steps if step.posts]
    if len(busy) < _FEWEST_STEPS:
        return []
    posts, hate = sum(step.posts for step in busy), sum(step.hate for step in busy)
    usual_number = max(median(step.hate for step in busy), _FEWEST_POSTS)

    def is_high(step: Step) -> bool:
        if step.hate < _FEWEST_POSTS:
            return False
        is_day = step.end - step.start >= _WHOLE_DAY
        if is_day and step.hate >= _LEAST_RISE_IN_NUMBER * usual_number:
            return True
        counts, sizes = (step.hate, hate - step.hate), (step.posts, posts - step.posts)
        has_risen = counts[0] * sizes[1] >= _LEAST_RISE * counts[1] * sizes[0]
        return has_risen and evidence(counts, sizes) >= LEAST_EVIDENCE

    runs = (list(run) for high, run in groupby(steps, is_high) if high)
    peaks = [
        Step(run[0].start, run[-1].end, sum(s.posts for s in run), sum(s.hate for s in run))
        for run in runs
    ]
    return sorted(sorted(peaks, key=lambda peak: -peak.hate)[:MOST_PEAKS])
