"""The three looks that the evaluator takes: at new posts, at the last day, and at collection."""

from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta

from marqab.alerts.detection.baseline import Baseline
from marqab.alerts.detection.counts import DAY, bin_of, time_of
from marqab.alerts.detection.learning import Baselines, note_progress
from marqab.alerts.detection.surges import LEARN, window_start
from marqab.alerts.detection.window import Stream, Window, read_window
from marqab.alerts.lifecycle.ledger import Sign
from marqab.alerts.lifecycle.recording import record, resolve
from marqab.alerts.matches import least_violence, matches
from marqab.alerts.rules import Rule, active_rules
from marqab.alerts.silence import silences
from marqab.alerts.sweep import Sweep
from marqab.storage.alerts import posts as alert_posts
from marqab.storage.alerts.alerts import Finding, recent_alerts
from marqab.storage.alerts.posts import LIVE_FOR, Membership, read_memberships
from marqab.storage.store import Store

_CURSOR = "alert_cursor"
_BATCHES = 20
# Reading a post again is harmless, so the cursor need not cost a write for every batch.
_SAVE_EVERY = timedelta(seconds=10)
# After a laptop has slept, every watch looks quiet until the collectors have been round.
_SETTLING = {"quiet": timedelta(minutes=30), "behind": timedelta(minutes=2)}
_ASLEEP = timedelta(minutes=15)


class Evaluator:
    """`follow` may run in one thread while another runs `sweep` and `listen`."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._baselines = Baselines(store)
        self._cursor: int | None = None
        self._saved: tuple[int, datetime] | None = None
        self._listened_at: datetime | None = None
        self._first_heard: dict[str, datetime] = {}

    def follow(self, now: datetime) -> bool:
        """Check some new posts for threats and terms. False means that there were none."""
        cursor = self._start(now) if self._cursor is None else self._cursor
        with self._store.read() as connection:
            moved = alert_posts.last_arrival(connection) > cursor
        self._cursor = self._match(cursor, now) if moved else cursor
        self._save_cursor(self._cursor, now)
        return moved

    def sweep(self, now: datetime) -> None:
        """Look for surges and pile-ons in the last day."""
        if not (rules := active_rules(self._store, "surge", "pile_on")):
            return
        bin = bin_of(now)
        window = read_window(self._store, window_start(bin), bin + 1, live=True)
        with self._store.read() as connection:
            memberships = read_memberships(connection)
            alerts = recent_alerts(connection, time_of(bin - LEARN - DAY))
        known = [finding for alert in alerts for finding in alert.findings]
        baselines = fit_streams(self._baselines, rules, window, memberships, bin, known)
        record(self._store, list(Sweep(window, memberships, baselines).signs(rules)), now)
        note_progress(self._store, baselines)

    def listen(self, now: datetime) -> None:
        """Look for silences, and resolve every alert that is over."""
        if self._listened_at is None or now - self._listened_at > _ASLEEP:
            self._first_heard = {}
        self._listened_at = now
        heard = {f.key: f for f in silences(self._store, active_rules(self._store, "silence"), now)}
        self._first_heard = {key: self._first_heard.get(key, now) for key in heard}
        lasting = [
            Sign(finding)
            for key, finding in heard.items()
            if now - self._first_heard[key] >= _SETTLING.get(finding.reason, timedelta())
        ]
        record(self._store, lasting, now)
        resolve(self._store, now, set(heard))

    def _match(self, cursor: int, now: datetime) -> int:
        rules = active_rules(self._store, "threat", "watchlist")
        with self._store.read() as connection:
            least = least_violence(rules)
            posts, cursor = alert_posts.live_arrivals(connection, cursor, _BATCHES, least)
            memberships = read_memberships(connection) if posts else {}
        signs = [sign for rule in rules for sign in matches(rule, posts, memberships, now)]
        record(self._store, signs, now)
        return cursor

    def _start(self, now: datetime) -> int:
        if (saved := self._store.get_state(_CURSOR)) is not None:
            return saved
        with self._store.read() as connection:
            return alert_posts.last_arrival(connection, before=now - LIVE_FOR)

    def _save_cursor(self, cursor: int, now: datetime) -> None:
        if not self._saved or (cursor != self._saved[0] and now - self._saved[1] >= _SAVE_EVERY):
            self._store.set_state(_CURSOR, cursor)
            self._saved = cursor, now


def fit_streams(
    baselines: Baselines,
    rules: Sequence[Rule],
    window: Window,
    memberships: Mapping[int, Membership],
    now: int,
    known: Sequence[Finding],
) -> dict[Stream, Baseline]:
    """A baseline for each stream that the rules follow and that has posts in the window."""
    scopes = {scope: ids for rule in rules for scope, ids in rule.streams(memberships).items()}
    streams = [stream for stream, _ in window.groups.streams(scopes)]
    baselines.load({stream.scope: scopes[stream.scope] for stream in streams}, now)
    return {stream: baselines.fit(stream, now, known) for stream in streams}
