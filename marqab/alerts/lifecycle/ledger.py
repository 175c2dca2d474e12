"""Which alert a finding belongs to, and when an alert is over. Nothing here touches the store."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from datetime import datetime
from uuid import uuid4

from msgspec.structs import replace

from marqab.alerts.kinds.finding import Finding, Sign
from marqab.alerts.lifecycle.alert import Alert


class Ledger:
    """`alerts` are the recent ones, oldest first. `attached` pairs finding keys with posts."""

    def __init__(self, alerts: list[Alert], attached: Iterable[tuple[str, int]] = ()) -> None:
        self.alerts = alerts
        # By `uid`.
        self.changed: dict[str, Alert] = {}
        # The posts that each changed finding rests on, by its alert's `uid` and its key.
        self.posts: dict[tuple[str, str], set[int]] = defaultdict(set)
        # Those of them whose posts take the place of the ones that they had.
        self.recounted: set[tuple[str, str]] = set()
        self._keys: dict[int, set[str]] = defaultdict(set)
        for key, pk in attached:
            self._keys[pk].add(key)

    def add(self, sign: Sign, now: datetime) -> None:
        known = {key for pk in sign.posts for key in self._keys[pk]}
        if (finding := sign.finding.given(known)) is None:
            return
        if sighted := self._sighted(finding):
            alert, old = sighted
            if (finding := old.merged(finding)) == old:
                return
            _revise(alert, old, finding, now)
            if finding.recounts(old):
                self.recounted.add((alert.uid, old.key))
        elif event := self._event_of(finding):
            alert, event.acknowledged_by = event, None
            alert.findings.append(finding)
        else:
            alert = Alert(uid=uuid4().hex, opened_at=now, updated_at=now, findings=[finding])
            self.alerts.append(alert)
        self._note(alert, now)
        self.posts[alert.uid, finding.key].update(sign.posts)
        for pk in sign.posts:
            self._keys[pk].add(finding.key)

    def resolve(self, now: datetime, ongoing: Collection[str] = ()) -> None:
        """End each finding that is over, and resolve each alert that has no other."""
        for alert in self.alerts:
            for place, finding in enumerate(alert.findings):
                if not finding.ended and finding.is_over(now, alert.opened_at, ongoing):
                    alert.findings[place] = replace(finding, ended=True)
                    self._note(alert, now)
            if not alert.resolved_at and all(finding.ended for finding in alert.findings):
                alert.resolved_at = now
                self._note(alert, now)

    def _sighted(self, new: Finding) -> tuple[Alert, Finding] | None:
        pairs = ((alert, old) for alert in reversed(self.alerts) for old in alert.findings)
        return next(((alert, old) for alert, old in pairs if new.continues(old)), None)

    def _event_of(self, new: Finding) -> Alert | None:
        """A muted alert takes no new finding: a mute silences only what the team has seen."""
        for alert in self.alerts:
            if alert.resolved_at or alert.muted or alert.kinds != [new.kind]:
                continue
            current = (old for old in alert.findings if not old.ended and new.overlaps(old))
            if any(map(new.joins, current)) and all(old.key != new.key for old in alert.findings):
                return alert
        return None

    def _note(self, alert: Alert, now: datetime) -> None:
        alert.updated_at = now
        self.changed[alert.uid] = alert


def _revise(alert: Alert, old: Finding, new: Finding, now: datetime) -> None:
    """Late posts can correct an ended finding. It starts again only if it is no longer over."""
    ended = old.ended and now - new.last >= new.hold
    alert.findings[alert.findings.index(old)] = replace(new, ended=ended)
    if old.ended and not ended:
        alert.resolved_at = alert.acknowledged_by = None
