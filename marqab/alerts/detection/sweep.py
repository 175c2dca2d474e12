"""One look at the last day: its posts, and each stream's counts and baseline."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from marqab.alerts.detection.baseline import Baseline
from marqab.alerts.detection.counts import Counts, Ints, bin_of, group_of, group_series
from marqab.alerts.detection.learning import Baselines, Period
from marqab.alerts.detection.window import Stream, Window
from marqab.storage.alerts.posts import Membership, Scope, Sighting

# A group with fewer hateful posts than this in the window cannot be in a surge.
LEAST_AGAINST_A_GROUP = 4


@dataclass(frozen=True)
class FittedStream:
    stream: Stream
    # Its rows in the window's cells.
    rows: Ints
    counts: Counts
    baseline: Baseline


@dataclass(frozen=True)
class Extract:
    """A scope's posts in one series, from one bin to another."""

    scope: Scope
    start: int
    last: int
    # Rows of cells: all that the series counts, and those that it counts as hate.
    rows: Ints
    hateful: Ints
    # The hateful posts themselves, as far as the window holds them.
    posts: Sequence[Sighting]


class Sweep:
    """`scopes` are the streams to follow, and `alarms` the periods to keep out of a baseline."""

    def __init__(
        self,
        window: Window,
        memberships: Mapping[int, Membership],
        scopes: Mapping[Scope, Collection[int]],
        baselines: Baselines,
        alarms: Collection[Period],
    ) -> None:
        self.window, self.cells, self.memberships = window, window.cells, memberships
        self._baselines, self._alarms = baselines, alarms
        streams = list(self.cells.streams(scopes))
        baselines.load({stream.scope: scopes[stream.scope] for stream, _ in streams}, window.last)
        self.streams = []
        for stream, rows in streams:
            attacked = self.cells.attacked(rows).items()
            groups = sorted(name for name, posts in attacked if posts >= LEAST_AGAINST_A_GROUP)
            counts = self.cells.counts(rows)
            counts = counts.with_groups(groups, *self.cells.group_counts(rows, counts, groups))
            baseline = baselines.fit(stream, groups, window.last, alarms)
            self.streams.append(FittedStream(stream, rows, counts, baseline))

    def streams_in(self, scopes: Collection[Scope]) -> Iterator[FittedStream]:
        return (fitted for fitted in self.streams if fitted.stream.scope in scopes)

    def baseline_in(self, pool: FittedStream, scope: Scope) -> Baseline:
        """That of one watch's part of a pooled stream, with the pool's series."""
        ids = [id for id, each in self.memberships.items() if each.within(scope)]
        self._baselines.add({scope: ids}, self.window.last)
        groups = list(filter(None, map(group_of, pool.counts.series)))
        alarms = [x._replace(scope=scope) for x in self._alarms if x.scope == pool.stream.scope]
        return self._baselines.fit(
            Stream(scope, pool.stream.model), groups, self.window.last, alarms
        )

    def extract(self, scope: Scope, rows: Ints, start: int, last: int, series: str) -> Extract:
        rows, hateful = self.cells.in_series(self.cells.during(rows, start, last), series)
        threads = {self.cells.threads[thread] for thread in self.cells.thread[hateful].tolist()}
        posts = [
            post
            for post in self.window.hateful
            if post.thread in threads
            and start <= bin_of(post.time) <= last
            and self.memberships[post.scope].within(scope)
            and series in ("all", post.dialect, *post.categories, *map(group_series, post.groups))
        ]
        return Extract(scope, start, last, rows, hateful, posts)

    def by_watch(self, whole: Extract, watches: Sequence[str]) -> Iterator[Extract]:
        """Each watch's part of an extract, or nothing if its scope is one watch."""
        for watch in () if whole.scope.watch else watches:
            ids = [id for id, each in self.memberships.items() if watch in each.watches]
            yield replace(
                whole,
                scope=replace(whole.scope, watch=watch),
                rows=whole.rows[np.isin(self.cells.scope[whole.rows], ids)],
                hateful=whole.hateful[np.isin(self.cells.scope[whole.hateful], ids)],
                posts=[p for p in whole.posts if watch in self.memberships[p.scope].watches],
            )

    def members(self, rows: Ints) -> list[Membership]:
        return [self.memberships[id] for id in np.unique(self.cells.scope[rows]).tolist()]
