"""Silence: a collector that is blocked, a watch that has gone quiet, a worker that is behind."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from itertools import pairwise
from typing import Any

from marqab.alerts.detection.baseline import MIN_HOURS
from marqab.alerts.rules import Rule
from marqab.storage.alerts.alerts import Finding, Scope, recent_alerts
from marqab.storage.alerts.posts import Membership, busy_hours, read_memberships
from marqab.storage.collection.heartbeats import pipeline_status
from marqab.storage.collection.pauses import read_pauses
from marqab.storage.collection.tags import tags_by_watch
from marqab.storage.collection.watches import Watch, read_watches
from marqab.storage.store import Store

MEMORY = timedelta(days=14)
# A pause counts when it is this many times the longest that the watch has had.
UNUSUAL = 1.5
# Collectors retry, and most failures pass.
FAILING_FOR = timedelta(hours=1)
# Kafka messages, each of one post or many.
MOST_WAITING = 2000


def silences(store: Store, rules: Sequence[Rule], now: datetime) -> Iterator[Finding]:
    pauses = read_pauses(store)
    by_hand = {pause.platform for pause in pauses if pause.outcome == "paused"}
    walled = {pause.platform for pause in pauses if pause.until is None and not pause.collector}
    watches = {watch.name: watch for watch in read_watches(store)}
    resting = {w.name for w in watches.values() if w.paused or w.platform in by_hand}
    pairs = [
        (r, name) for r in rules for name in followed(store, r, watches) if name not in resting
    ]
    hours = hours_by_watch(store, now - MEMORY) if pairs else {}
    behind = list(_behind(store, rules, now))
    yield from behind
    reported = _reported_quiet(store, now)
    for rule, name in pairs:
        watch = watches.get(name)
        if watch and (watch.platform in walled or _is_blocked(watch, now)):
            yield _finding(rule, "blocked", name, now, parts=(watch.platform,))
        elif old := _still_quiet(reported.get(name), hours[name], now):
            yield old
        elif not behind and (found := quiet(rule, name, hours[name], now)):
            yield found


def followed(store: Store, rule: Rule, collected: Iterable[str]) -> list[str]:
    """Nothing says that pushed posts should go on coming, unless a rule names their watch."""
    tags = tags_by_watch(store)
    return [
        name
        for name in ([rule.watch] if rule.watch else collected)
        if rule.covers(Membership((name,), frozenset(tags.get(name, ())), ()))
    ]


def hours_by_watch(store: Store, since: datetime) -> dict[str, list[int]]:
    """The hours in which each watch has posts, in order."""
    hours = defaultdict(set)
    with store.read() as connection:
        memberships = read_memberships(connection)
        for scope, hour in busy_hours(connection, since):
            for watch in memberships[scope].watches:
                hours[watch].add(hour)
    return defaultdict(list, {watch: sorted(own) for watch, own in hours.items()})


def quiet(rule: Rule, watch: str, hours: Sequence[int], now: datetime) -> Finding | None:
    current = _hour(now)
    hours = [hour for hour in hours if hour <= current]
    if len(hours) < MIN_HOURS:
        return None
    pause, longest = current - hours[-1] - 1, max(b - a - 1 for a, b in pairwise(hours))
    if pause < max(rule.hours, UNUSUAL * longest):
        return None
    since = datetime.fromtimestamp((hours[-1] + 1) * 3600, UTC)
    finding = _finding(rule, "quiet", watch, now, figures={"hours": pause, "longest": longest})
    return replace(finding, onset=since, start=since)


def _reported_quiet(store: Store, now: datetime) -> dict[str | None, Finding]:
    with store.read() as connection:
        unresolved = [alert for alert in recent_alerts(connection, now) if not alert.resolved_at]
    return {f.scope.watch: f for alert in unresolved for f in alert.findings if f.reason == "quiet"}


def _still_quiet(reported: Finding | None, hours: Sequence[int], now: datetime) -> Finding | None:
    """Only a post ends a pause, even one so long that the watch's usual pace is forgotten."""
    if reported is None:
        return None
    since, current = _hour(reported.start), _hour(now)
    if any(since <= hour <= current for hour in hours):
        return None
    return replace(reported, figures=reported.figures | {"hours": current - since})


def _hour(time: datetime) -> int:
    return int(time.timestamp()) // 3600


def _is_blocked(watch: Watch, now: datetime) -> bool:
    failing = now - (watch.last_ok_at or watch.created_at) >= FAILING_FOR
    return watch.status == "blocked" or (watch.status == "failed" and failing)


def _behind(store: Store, rules: Sequence[Rule], now: datetime) -> Iterator[Finding]:
    status = pipeline_status(store) if store.settings.kafka and rules else None
    if status and (not status.workers or status.stalled or status.lag > MOST_WAITING):
        figures = {"workers": status.workers}
        yield _finding(rules[0], "behind", None, now, count=status.lag, figures=figures)


def _finding(rule: Rule, reason: str, watch: str | None, now: datetime, **more: Any) -> Finding:
    return Finding(
        key=f"{reason}/{watch or ''}",
        rule=rule.name,
        kind="silence",
        reason=reason,
        scope=Scope(watch=watch),
        watches=(watch,) if watch else (),
        onset=now,
        start=now,
        last=now,
        **more,
    )
