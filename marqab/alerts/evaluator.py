"""Runs the rules: on each new post, on the last day as a whole, and on the state of collection."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime, timedelta

from marqab.alerts.cursor import Cursor
from marqab.alerts.detection.counts import DAY, bin_of, time_of
from marqab.alerts.detection.learning import LEARN, Baselines, note_progress
from marqab.alerts.detection.sweep import Sweep
from marqab.alerts.detection.window import Window, read_window, window_start
from marqab.alerts.kinds.finding import Sign
from marqab.alerts.kinds.rule import PostRule, StatusRule, WindowRule
from marqab.alerts.lifecycle.alert import Alert
from marqab.alerts.lifecycle.reading import recent_alerts
from marqab.alerts.lifecycle.recording import record, resolve
from marqab.alerts.rules import active_rules
from marqab.storage.alerts.posts import Membership, last_arrival, live_arrivals, read_memberships
from marqab.storage.store import Store

_BATCHES = 20
# A longer gap between two checks means that the machine was asleep.
_ASLEEP = timedelta(minutes=15)


class Evaluator:
    """`check_posts` may run in one thread while another runs the other two checks."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._baselines = Baselines(store)
        self._cursor = Cursor(store)
        self._status_checked_at: datetime | None = None
        self._first_found: dict[str, datetime] = {}

    def check_posts(self, now: datetime) -> bool:
        """Run each `PostRule` on some new posts. False means that there were none."""
        with self._store.read() as connection:
            moved = last_arrival(connection).number > self._cursor.position(connection, now)
        if moved:
            rules = active_rules(self._store, PostRule)
            with self._store.read() as connection:
                after = self._cursor.position(connection, now)
                wanted = [rule.candidates() for rule in rules]
                posts, last = live_arrivals(connection, after, _BATCHES, wanted)
                memberships = read_memberships(connection) if posts else {}
            signs = [sign for rule in rules for sign in rule.signs(posts, memberships, now)]
            record(self._store, signs, now)
            self._cursor.move_to(last)
        self._cursor.save(now)
        return moved

    def check_window(self, now: datetime) -> None:
        """Run each `WindowRule` on the last day."""
        if not (rules := active_rules(self._store, WindowRule)):
            return
        bin = bin_of(now)
        window = read_window(self._store, window_start(bin), bin + 1, live=True)
        with self._store.read() as connection:
            memberships = read_memberships(connection)
            alerts = recent_alerts(connection, time_of(bin - LEARN - DAY))
        sweep = make_sweep(rules, window, memberships, self._baselines, alerts)
        record(self._store, [sign for rule in rules for sign in rule.signs(sweep)], now)
        note_progress(self._store, {fitted.stream: fitted.baseline for fitted in sweep.streams})

    def check_status(self, now: datetime) -> None:
        """Run each `StatusRule`, and resolve every alert that is over."""
        if self._status_checked_at is None or now - self._status_checked_at > _ASLEEP:
            self._first_found = {}
        self._status_checked_at = now
        with self._store.read() as connection:
            alerts = recent_alerts(connection, now)
        reported = [finding for alert in alerts for finding in alert.findings if not finding.ended]
        rules = active_rules(self._store, StatusRule)
        found = {f.key: f for rule in rules for f in rule.check(self._store, now, reported)}
        self._first_found = {key: self._first_found.get(key, now) for key in found}
        lasting = [
            Sign(f) for key, f in found.items() if now - self._first_found[key] >= f.settling
        ]
        record(self._store, lasting, now)
        resolve(self._store, now, found.keys())


def make_sweep(
    rules: Sequence[WindowRule],
    window: Window,
    memberships: Mapping[int, Membership],
    baselines: Baselines,
    alerts: Iterable[Alert],
) -> Sweep:
    """The streams that the rules follow, with baselines that leave out the alerts' periods."""
    scopes = {scope: ids for rule in rules for scope, ids in rule.streams(memberships).items()}
    periods = (finding.unusual_period() for alert in alerts for finding in alert.findings)
    return Sweep(window, memberships, scopes, baselines, list(filter(None, periods)))
