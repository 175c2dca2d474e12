"""One alert for each event: which findings belong together, and when that is worth a message."""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import NamedTuple
from uuid import uuid4

from marqab.alerts.detection.counts import BIN_SECONDS
from marqab.alerts.detection.surges import QUIET
from marqab.storage.alerts.alerts import Alert, Finding

_CALM = timedelta(seconds=QUIET * BIN_SECONDS)
# How long after its last sign a finding is over. Silence ends when its cause does.
HOLD = {
    "surge": _CALM,
    "pile_on": _CALM,
    "threat": timedelta(hours=6),
    "watchlist": timedelta(hours=6),
    "silence": timedelta.max,
}
# Late comments can reveal a surge that is already over. People must still get to see it open.
SHORTEST = timedelta(minutes=30)
# These report each post once, as it comes. The other kinds report the whole of what they see.
CUMULATIVE = ("threat", "watchlist")
_URGENCY = ("threat", "surge", "pile_on", "watchlist", "silence")
_MOST_THREADS = 5


class Sign(NamedTuple):
    """A finding, with some of the posts behind it."""

    finding: Finding
    posts: tuple[int, ...] = ()


@dataclass
class Ledger:
    """Recent alerts, oldest first, and what has changed in them. It touches no store."""

    alerts: list[Alert]

    def __post_init__(self) -> None:
        self.changed: dict[str, Alert] = {}
        # For each alert that deserves a message: opened, updated or resolved.
        self.news: dict[str, str] = {}

    def add(self, finding: Finding, now: datetime) -> Alert | None:
        """The alert that the finding has changed, if it has."""
        if sighted := self._sighted(finding):
            alert, index = sighted
            merged = _merged(alert.findings[index], finding)
            if merged == alert.findings[index]:
                return None
            findings = [*alert.findings[:index], merged, *alert.findings[index + 1 :]]
        elif finding.kind in CUMULATIVE and not finding.count:
            return None
        elif related := self._related(finding):
            alert, findings = related, [*related.findings, finding]
        else:
            alert = Alert(uid=uuid4().hex, opened_at=now, updated_at=now, findings=[finding])
            self.alerts.append(alert)
            return self._note(alert, now, "opened")
        return self._update(alert, findings, now)

    def resolve(self, now: datetime, ongoing: set[str]) -> None:
        """`ongoing` has the key of each silence that still holds."""
        for alert in self.alerts:
            if not alert.resolved_at and all(_over(f, alert, now, ongoing) for f in alert.findings):
                alert.resolved_at = now
                self._note(alert, now, "resolved")

    def _sighted(self, new: Finding) -> tuple[Alert, int] | None:
        recomputed = new.kind in ("surge", "pile_on")
        for alert in reversed(self.alerts):
            if recomputed or not alert.resolved_at:
                for index, old in enumerate(alert.findings):
                    if old.key == new.key and _concurrent(old, new):
                        return alert, index
        return None

    def _related(self, new: Finding) -> Alert | None:
        for alert in self.alerts:
            # Muting silences what the team has seen. A threat is never filed under it.
            closed = alert.resolved_at or (alert.muted and new.kind == "threat")
            if not closed and any(_one_event(old, new) for old in alert.findings):
                return alert
        return None

    def _update(self, alert: Alert, findings: list[Finding], now: datetime) -> Alert:
        before = _facets(alert)
        alert.findings = sorted(findings, key=lambda finding: _URGENCY.index(finding.kind))
        if alert.resolved_at:
            if all(now - finding.last >= HOLD[finding.kind] for finding in findings):
                return self._note(alert, now, None)
            alert.resolved_at, before = None, set()
        if new := _facets(alert) - before:
            if any(facet in _URGENCY or facet.startswith("threat:") for facet in new):
                alert.acknowledged_by = None
            return self._note(alert, now, "updated")
        doubled = _size(alert) >= 2 * alert.announced > 0 and not alert.acknowledged_by
        return self._note(alert, now, "updated" if doubled else None)

    def _note(self, alert: Alert, now: datetime, news: str | None) -> Alert:
        alert.updated_at = now
        self.changed[alert.uid] = alert
        if news and not alert.muted:
            self.news.setdefault(alert.uid, news)
        if alert.uid in self.news:
            alert.announced = _size(alert)
        return alert


def _merged(old: Finding, new: Finding) -> Finding:
    watches, parts = _union(old.watches, new.watches), _union(old.parts, new.parts)
    shared = replace(old, onset=min(old.onset, new.onset), watches=watches, parts=parts)
    if new.kind in CUMULATIVE and not new.count:
        # A post that was counted before, and may now be in another watch.
        return shared
    if new.kind in CUMULATIVE:
        return replace(
            shared,
            threads=_union(old.threads, new.threads)[:_MOST_THREADS],
            start=min(old.start, new.start),
            last=max(old.last, new.last),
            count=old.count + new.count,
            figures={name: max(x, old.figures.get(name, x)) for name, x in new.figures.items()},
        )
    if new.kind == "silence":
        return replace(shared, count=new.count, figures=new.figures)
    # As the window moves on it sees less of an old event, which is no reason to revise it.
    if new.last > old.last or new.count > old.count:
        return replace(new, onset=shared.onset, watches=watches, parts=parts)
    return replace(old, watches=watches, parts=parts)


def _one_event(one: Finding, other: Finding) -> bool:
    kinds = {one.kind, other.kind}
    if "silence" in kinds:
        # One login wall blocks every watch on its platform, and each then falls quiet.
        same_cause = one.reason == other.reason and one.parts == other.parts != ()
        return len(kinds) == 1 and (same_cause or _share(one.watches, other.watches))
    if not _concurrent(one, other):
        return False
    in_surge = "surge" in kinds and _share(one.watches or ("",), other.watches or ("",))
    return (in_surge and "threat" not in kinds) or _share(_about(one), _about(other))


def _about(finding: Finding) -> tuple[str, ...]:
    # A term that turns up all over the place ties no threads together.
    return () if finding.kind == "watchlist" and len(finding.threads) > 1 else finding.threads


def _concurrent(one: Finding, other: Finding) -> bool:
    return one.onset - other.last <= HOLD[other.kind] and other.onset - one.last <= HOLD[one.kind]


def _over(finding: Finding, alert: Alert, now: datetime, ongoing: set[str]) -> bool:
    if finding.kind == "silence":
        return finding.key not in ongoing
    return now - finding.last >= HOLD[finding.kind] and now - alert.opened_at >= SHORTEST


def _facets(alert: Alert) -> set[str]:
    """What a reader would want to be told of, the first time that it is true."""
    facets = {*alert.kinds, *(f"watch:{name}" for name in alert.watches)}
    for finding in alert.findings:
        if finding.kind == "threat":
            facets.add(f"threat:{finding.threads[0]}")
        elif finding.kind == "watchlist":
            facets.update(f"term:{term}" for term in finding.parts)
        elif finding.reason == "blocked":
            facets.add("blocked")
    return facets


def _size(alert: Alert) -> int:
    return max((f.count for f in alert.findings if f.kind != "silence"), default=0)


def _union(old: tuple[str, ...], new: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(old + new))


def _share(one: tuple[str, ...], other: tuple[str, ...]) -> bool:
    return not set(one).isdisjoint(other)
