"""Where a chart's marks go, as percentages of its box, so that text keeps its size."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import accumulate, groupby, pairwise
from math import ceil, floor, log10

from marqab.storage.collection.coverage import Gap
from marqab.storage.query.rate import Rate, share_of

KINDS = ("identity", "political")
# A share of fewer posts than this may run off the chart, so that it cannot flatten the rest.
ENOUGH_POSTS = 20
_MOST_LABELS = 8
_LABEL_MINUTES = (1, 5, 15, 30, 60, 120, 180, 360, 720, 1440)


@dataclass(frozen=True)
class Scale:
    top: float
    ticks: list[float]

    def __call__(self, value: float) -> float:
        return round(100 * value / self.top, 2)


def scale(largest: float, smallest_step: float, intervals: int = 4) -> Scale:
    """From zero to a round number, in steps of 1, 2 or 5."""
    wanted = max(largest / intervals, smallest_step)
    unit = 10.0 ** floor(log10(wanted))
    step = next(unit * times for times in (1, 2, 5, 10) if unit * times >= wanted * (1 - 1e-9))
    count = max(1, ceil(largest / step - 1e-9))
    return Scale(step * count, [step * tick for tick in range(count + 1)])


def share_scale(rows: Sequence[Rate], kinds: Sequence[str] = KINDS) -> Scale:
    """Holds these shares with their intervals."""
    assessed = [row for row in rows if row["posts"]]
    solid = [row for row in assessed if row["posts"] >= ENOUGH_POSTS]
    highs = (share_of(row, kind).high for row in solid or assessed for kind in kinds)
    return scale(max(highs, default=0.1), 0.01, 5)


class Trend:
    """A timeline's rows as lines, bands and bars. A step with no posts breaks the lines."""

    def __init__(
        self,
        rows: Sequence[Rate],
        step: str,
        gaps: Sequence[Gap] = (),
        kinds: Sequence[str] = KINDS,
    ) -> None:
        self.rows, self.step, self.gaps, self.kinds = rows, step, gaps, kinds
        self.within_days = step in ("minute", "quarter", "hour")
        self.width = 100 / len(rows)
        self.shares = share_scale(rows, kinds)
        self.volume = scale(max(row["posts"] + row["unassessed"] for row in rows), 1, 2)
        runs = groupby(enumerate(rows), lambda entry: entry[1]["posts"] > 0)
        self._runs = [list(run) for has_posts, run in runs if has_posts]

    def x(self, place: float) -> float:
        return round(place * self.width, 3)

    def missed(self, row: Rate) -> list[str]:
        """The watches that were not being collected for some of this step."""
        during = (gap for gap in self.gaps if gap.start < row["end"] and gap.end > row["start"])
        return sorted({gap.watch for gap in during})

    def hatching(self, watches: int) -> list[tuple[float, float, bool]]:
        """Each gap's place and width, and whether all the watches were missed, or only some."""
        changes: Counter[float] = Counter()
        for gap in self.gaps:
            changes[self.x_at(gap.start)] += 1
            changes[self.x_at(gap.end)] -= 1
        edges = sorted(changes)
        missing = accumulate(changes[edge] for edge in edges)
        spans = zip(pairwise(edges), missing, strict=False)
        return [(a, round(b - a, 1), n >= watches) for (a, b), n in spans if n]

    def line(self, kind: str) -> str:
        return "".join("M" + " ".join(self._points(run, kind, "rate")) for run in self._runs)

    def band(self, kind: str) -> str:
        outlines = (
            self._points(run, kind, "high") + self._points(run, kind, "low")[::-1]
            for run in self._runs
        )
        return "".join(f"M{' '.join(outline)}Z" for outline in outlines)

    def latest(self, kind: str) -> tuple[float, float] | None:
        """Where the line ends, unless that is off the chart."""
        if not self._runs:
            return None
        place, row = self._runs[-1][-1]
        height = self.shares(share_of(row, kind).rate)
        return (self.x(place + 0.5), round(100 - height, 2)) if height <= 100 else None

    def holds(self, moment: datetime) -> bool:
        return bool(self.rows[0]["start"] <= moment < self.rows[-1]["end"])

    def labels(self) -> list[tuple[float, datetime]]:
        """A few round times along the axis."""
        # An hour is named where it starts, and a day under its middle.
        offset = 0 if self.within_days else 0.5
        starts = [(self.x(place + offset), row["start"]) for place, row in enumerate(self.rows)]
        if self.within_days:
            for minutes in _LABEL_MINUTES:
                whole = [(x, at) for x, at in starts if not (at.hour * 60 + at.minute) % minutes]
                if len(whole) <= _MOST_LABELS:
                    break
            starts = whole or starts
        return [(x, at) for x, at in starts[:: ceil(len(starts) / _MOST_LABELS)] if x < 96]

    def x_at(self, moment: datetime) -> float:
        start, end = self.rows[0]["start"].timestamp(), self.rows[-1]["end"].timestamp()
        return round(100 * min(max((moment.timestamp() - start) / (end - start), 0), 1), 1)

    def _points(self, run: list[tuple[int, Rate]], kind: str, figure: str) -> list[str]:
        # A step on its own is drawn across its width, or it would not be seen.
        offsets = (0.15, 0.85) if len(run) == 1 else (0.5,)
        return [
            f"{self.x(place + offset)},{100 - self.shares(getattr(own, figure)):.2f}"
            for place, own in ((place, share_of(row, kind)) for place, row in run)
            for offset in offsets
        ]
