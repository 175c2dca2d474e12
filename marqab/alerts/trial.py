"""Trying a rule on stored history, as if every post had been live. Nothing is saved or sent."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import islice
from typing import Any

from marqab.alerts import silence
from marqab.alerts.detection.counts import bin_of, time_of
from marqab.alerts.detection.learning import Baselines
from marqab.alerts.detection.surges import step_ends, window_start
from marqab.alerts.detection.window import read_window
from marqab.alerts.evaluator import fit_streams
from marqab.alerts.lifecycle.ledger import Ledger, Sign
from marqab.alerts.lifecycle.recording import recognised
from marqab.alerts.matches import least_violence, matches
from marqab.alerts.rules import Rule, check_scope
from marqab.alerts.sweep import Sweep
from marqab.alerts.wording import Wording, as_json
from marqab.errors import MarqabError
from marqab.storage.alerts.alerts import Alert, Finding
from marqab.storage.alerts.posts import read_memberships, stored_posts
from marqab.storage.collection.watches import watch_addresses
from marqab.storage.store import Store

MOST_DAYS = 90
MOST_POSTS = 200_000
MOST_SHOWN = 100
_CHUNK = 5000


@dataclass
class Trial:
    since: datetime
    until: datetime
    alerts: list[Alert]
    # False if only the last `MOST_POSTS` posts were read.
    complete: bool = True
    # A surge rule never had enough history to judge by.
    learning: bool = False

    def as_json(self, wording: Wording) -> dict[str, Any]:
        shown = [as_json(alert, wording) for alert in self.alerts[:MOST_SHOWN]]
        return vars(self) | {"count": len(self.alerts), "alerts": shown}


def try_rule(store: Store, rule: Rule, days: int, until: datetime) -> Trial:
    if not 1 <= days <= MOST_DAYS:
        raise MarqabError(f"A rule can be tried on 1 to {MOST_DAYS} days.")
    check_scope(store, rule)
    trial = Trial(until - timedelta(days=days), until, [])
    if rule.kind in ("surge", "pile_on"):
        _sweep(store, rule, trial)
    elif rule.kind == "silence":
        trial.alerts = [_alone(finding) for finding in _pauses(store, rule, trial)]
    else:
        _match(store, rule, trial)
    trial.alerts.sort(key=lambda alert: alert.opened_at, reverse=True)
    return trial


def _sweep(store: Store, rule: Rule, trial: Trial) -> None:
    ledger, seen, ready = Ledger(trial.alerts), set[tuple[str, int]](), False
    start, end = bin_of(trial.since), bin_of(trial.until) + 1
    baselines = Baselines(store, until=end)
    for now in step_ends(start, end):
        window = read_window(store, max(window_start(now), start), now + 1, live=False)
        with store.read() as connection:
            memberships = read_memberships(connection)
        known = [finding for alert in ledger.alerts for finding in alert.findings]
        fitted = fit_streams(baselines, [rule], window, memberships, now, known)
        ready |= any(baseline.ready[0] for baseline in fitted.values())
        for sign in Sweep(window, memberships, fitted).signs([rule]):
            finding, posts = recognised(sign, seen)
            seen.update((finding.key, pk) for pk in posts)
            ledger.add(finding, finding.start)
        ledger.resolve(time_of(now), set())
    trial.learning = rule.kind == "surge" and not ready


def _match(store: Store, rule: Rule, trial: Trial) -> None:
    signs: list[Sign] = []
    with store.read() as connection:
        memberships, read = read_memberships(connection), 0
        within = [id for id, membership in memberships.items() if rule.covers(membership)]
        period, least = (trial.since, trial.until), least_violence([rule])
        posts = stored_posts(connection, *period, within, least, MOST_POSTS)
        while chunk := list(islice(posts, _CHUNK)):
            signs += matches(rule, chunk, memberships)
            read += len(chunk)
    trial.complete = read < MOST_POSTS
    ledger = Ledger([])
    for finding in sorted((sign.finding for sign in signs), key=lambda finding: finding.start):
        ledger.resolve(finding.start, set())
        trial.alerts += [alert for alert in ledger.alerts if alert.resolved_at]
        ledger.alerts = [alert for alert in ledger.alerts if not alert.resolved_at]
        ledger.add(finding, finding.start)
    trial.alerts += ledger.alerts


def _pauses(store: Store, rule: Rule, trial: Trial) -> Iterator[Finding]:
    """Only quiet watches: blocks and backlogs leave no trace in the posts."""
    by_watch = silence.hours_by_watch(store, trial.since - silence.MEMORY)
    for watch in silence.followed(store, rule, watch_addresses(store)):
        ends = [datetime.fromtimestamp(hour * 3600, UTC) for hour in by_watch[watch]]
        for end in [*(end for end in ends if trial.since < end < trial.until), trial.until]:
            pairs = zip(by_watch[watch], ends, strict=True)
            before = [hour for hour, time in pairs if end - silence.MEMORY <= time < end]
            if finding := silence.quiet(rule, watch, before, end):
                yield finding


def _alone(finding: Finding) -> Alert:
    return Alert(
        uid=finding.key, opened_at=finding.start, updated_at=finding.last, findings=[finding]
    )
