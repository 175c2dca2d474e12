"""Baselines from the store, and how far each watch has got with learning its own."""

import time
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from datetime import datetime
from typing import NamedTuple

from marqab.alerts.detection.baseline import (
    MIN_HOURS,
    MIN_POSTS,
    Baseline,
    GroupHistory,
    History,
    fit_baseline,
)
from marqab.alerts.detection.counts import BIN_SECONDS, DAY, HOUR, Counts, bin_of, time_of
from marqab.alerts.detection.window import STEP, Cells, Stream
from marqab.storage.alerts.posts import Scope, count_cells, known_names
from marqab.storage.store import Store

LEARN = 14 * DAY
# The newest hours are left out, since they may hold a surge that has not been caught yet.
GUARD = 2 * HOUR
_STATE = "alert_baselines"
# History is read again when that would take no more than this share of the time.
_DUTY = 0.01


@dataclass(frozen=True)
class Progress:
    """`hours` and `posts` are what the baseline rests on, out of what it needs."""

    scope: Scope
    learning: bool = True
    hours: int = 0
    posts: int = 0
    usual_rate: float | None = None
    model: str | None = None
    hours_needed: int = MIN_HOURS
    posts_needed: int = MIN_POSTS


class Period(NamedTuple):
    scope: Scope
    start: datetime
    end: datetime


class Baselines:
    """Keeps each stream's history in memory. A trial gives its last bin as `until`."""

    def __init__(self, store: Store, until: int | None = None) -> None:
        self._store, self._until = store, until
        self._period: tuple[int, int] | None = None
        self._stale_at = 0.0
        self._forget()

    def load(self, scopes: Mapping[Scope, Collection[int]], now: int) -> None:
        """As `add`, after forgetting what is stale."""
        period, began = baseline_period(now), time.monotonic()
        if stale := not self._until and (period != self._period or began >= self._stale_at):
            self._period = period
            self._forget()
        self.add(scopes, now)
        if stale:
            self._stale_at = began + (time.monotonic() - began) / _DUTY

    def add(self, scopes: Mapping[Scope, Collection[int]], now: int) -> None:
        """Read the history of any that are not in memory."""
        if unread := {scope: ids for scope, ids in scopes.items() if scope not in self._scopes}:
            self._read(unread, baseline_period(now)[0], (self._until or now - GUARD) // HOUR * HOUR)

    def fit(
        self, stream: Stream, groups: Sequence[str], now: int, alarms: Iterable[Period]
    ) -> Baseline:
        """With a series for each of `groups`, and without the alarms in the stream's scope."""
        own = [(bin_of(a.start), bin_of(a.end) - 1) for a in alarms if a.scope == stream.scope]
        history = History.joined(self._days.get(stream) or [History.empty()])
        history = history.with_groups(groups, self._group_days.get(stream, ()))
        start, end = baseline_period(now)
        baseline = fit_baseline(history.between(start, end, own))
        if baseline.ready[0] or self._until:
            return baseline
        # A new watch need not wait for the next step to use what it has.
        return fit_baseline(history.between(start, now, own))

    def _forget(self) -> None:
        self._scopes: set[Scope] = set()
        self._days: dict[Stream, list[History]] = {}
        self._group_days: dict[Stream, list[GroupHistory]] = {}

    def _read(self, scopes: Mapping[Scope, Collection[int]], start: int, end: int) -> None:
        """From every dated post, live or not: a first pass or an import shortens the learning."""
        within = {id for ids in scopes.values() for id in ids}
        days, group_days = defaultdict(list), defaultdict(list)
        for day in range(start, end, DAY):
            period = time_of(day), time_of(min(day + DAY, end))
            with self._store.read() as connection:
                counted = count_cells(connection, *period, HOUR * BIN_SECONDS, False, within)
            cells = Cells(counted, HOUR)
            for stream, rows in cells.streams(scopes):
                counts = cells.counts(rows)
                days[stream].append(History.of(counts))
                if groups := tuple(cells.attacked(rows)):
                    own, hate = cells.group_counts(rows, counts, groups)
                    posts = counts.posts[own, :1].repeat(len(groups), axis=1)
                    attacks = Counts(counts.bin[own], counts.thread[own], posts, hate, groups)
                    group_days[stream].append((groups, History.of(attacks)))
        self._days |= days
        self._group_days |= group_days
        self._scopes |= scopes.keys()


def baseline_period(now: int) -> tuple[int, int]:
    end = now // STEP * STEP - GUARD
    return end - LEARN, end


def note_progress(store: Store, baselines: Mapping[Stream, Baseline]) -> None:
    before = _stored(store)
    after = before | {stream.scope: _progress(stream, fit) for stream, fit in baselines.items()}
    if after != before:
        store.set_state(_STATE, [asdict(progress) for progress in after.values()])


def read_progress(store: Store) -> list[Progress]:
    """As of the evaluator's last look. A watch that has had no live post is still learning."""
    scopes = [Scope(watch=name) for name in known_names(store)["watch"]]
    return list(({scope: Progress(scope) for scope in scopes} | _stored(store)).values())


def _progress(stream: Stream, baseline: Baseline) -> Progress:
    ready = bool(baseline.ready[0])
    rate = round(float(baseline.rate[0]), 4) if ready else None
    hours, posts = int(baseline.hours[0]), int(baseline.posts[0])
    return Progress(stream.scope, not ready, hours, posts, rate, stream.model)


def _stored(store: Store) -> dict[Scope, Progress]:
    kept = (Progress(**{**p, "scope": Scope(**p["scope"])}) for p in store.get_state(_STATE, []))
    return {progress.scope: progress for progress in kept}
