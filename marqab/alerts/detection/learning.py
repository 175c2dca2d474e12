"""Baselines from the store, and how far each watch has got with learning its own."""

import time
from collections.abc import Collection, Iterable, Mapping
from dataclasses import asdict, dataclass

from marqab.alerts.detection.baseline import MIN_HOURS, MIN_POSTS, Baseline, History, fit_baseline
from marqab.alerts.detection.counts import HOUR, bin_of
from marqab.alerts.detection.surges import GUARD, baseline_period
from marqab.alerts.detection.window import Stream, read_histories
from marqab.storage.alerts.alerts import Finding, Scope
from marqab.storage.alerts.posts import known_names
from marqab.storage.store import Store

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


class Baselines:
    """For a replay, `until` is its last bin, and history is read once up to there."""

    def __init__(self, store: Store, until: int | None = None) -> None:
        self._store, self._until = store, until
        self._histories: dict[Stream, History] = {}
        self._read: set[Scope] = set()
        self._period: tuple[int, int] | None = None
        self._stale_at = 0.0

    def load(self, scopes: Mapping[Scope, Collection[int]], now: int) -> None:
        period, began = baseline_period(now), time.monotonic()
        if whole := not self._until and (period != self._period or began >= self._stale_at):
            self._histories, self._read, self._period = {}, set(), period
        if unread := {scope: ids for scope, ids in scopes.items() if scope not in self._read}:
            end = (self._until or now - GUARD) // HOUR * HOUR
            self._histories |= read_histories(self._store, unread, period[0], end)
            self._read |= unread.keys()
        if whole:
            self._stale_at = began + (time.monotonic() - began) / _DUTY

    def fit(self, stream: Stream, now: int, findings: Iterable[Finding]) -> Baseline:
        """Without the periods in which any of `findings` saw a surge in the stream's scope."""
        own = (f for f in findings if f.kind == "surge" and f.scope == stream.scope)
        alarms = [(bin_of(finding.onset), bin_of(finding.last) - 1) for finding in own]
        history = self._histories.get(stream, History.empty())
        start, end = baseline_period(now)
        baseline = fit_baseline(history.between(start, end, alarms))
        if baseline.ready[0] or self._until:
            return baseline
        # A new watch need not wait for the next step to use what it has.
        return fit_baseline(history.between(start, now, alarms))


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
