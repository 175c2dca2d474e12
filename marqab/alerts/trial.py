"""Trying a rule on stored history, as if every post had been live. Nothing is saved or sent."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import islice
from typing import Any

from marqab.alerts.detection.counts import bin_of, time_of
from marqab.alerts.detection.learning import Baselines
from marqab.alerts.detection.window import read_window, step_ends, window_start
from marqab.alerts.evaluator import make_sweep
from marqab.alerts.kinds.finding import Sign
from marqab.alerts.kinds.rule import PostRule, Rule, StatusRule, WindowRule
from marqab.alerts.lifecycle.alert import Alert
from marqab.alerts.lifecycle.ledger import Ledger
from marqab.alerts.rules import check_scope
from marqab.alerts.wording import Wording, as_json
from marqab.errors import MarqabError
from marqab.storage.alerts.posts import read_memberships, stored_posts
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
    # The rule needs a baseline, and never had enough history for one.
    learning: bool = False

    def as_json(self, wording: Wording) -> dict[str, Any]:
        shown = [as_json(alert, wording) for alert in self.alerts[:MOST_SHOWN]]
        return vars(self) | {"count": len(self.alerts), "alerts": shown}


def try_rule(store: Store, rule: Rule, days: int, until: datetime) -> Trial:
    if not 1 <= days <= MOST_DAYS:
        raise MarqabError("A rule can be tried on 1 to {most} days.", most=MOST_DAYS)
    check_scope(store, rule)
    rule.check_names(store)
    trial = Trial(until - timedelta(days=days), until, [])
    match rule:
        case WindowRule():
            _try_windows(store, rule, trial)
        case PostRule():
            _try_posts(store, rule, trial)
        case StatusRule():
            trial.alerts = [
                Alert(uid=f.key, opened_at=f.start, updated_at=f.last, findings=[f])
                for f in rule.replay(store, trial.since, trial.until)
            ]
    trial.alerts.sort(key=lambda alert: alert.opened_at, reverse=True)
    return trial


def _try_windows(store: Store, rule: WindowRule, trial: Trial) -> None:
    ledger, ready = Ledger(trial.alerts), False
    start, end = bin_of(trial.since), bin_of(trial.until) + 1
    baselines = Baselines(store, until=end)
    for now in step_ends(start, end):
        window = read_window(store, max(window_start(now), start), now + 1, live=False)
        with store.read() as connection:
            memberships = read_memberships(connection)
        sweep = make_sweep([rule], window, memberships, baselines, ledger.alerts)
        ready |= any(fitted.baseline.ready[0] for fitted in sweep.streams)
        for sign in rule.signs(sweep):
            ledger.add(sign, sign.finding.start)
        ledger.resolve(time_of(now))
    trial.learning = rule.needs_baseline and not ready


def _try_posts(store: Store, rule: PostRule, trial: Trial) -> None:
    signs: list[Sign] = []
    with store.read() as connection:
        memberships, read = read_memberships(connection), 0
        within = [id for id, membership in memberships.items() if rule.covers(membership)]
        period = trial.since, trial.until
        posts = stored_posts(connection, *period, within, rule.candidates(), MOST_POSTS)
        while chunk := list(islice(posts, _CHUNK)):
            signs += rule.signs(chunk, memberships)
            read += len(chunk)
    trial.complete = read < MOST_POSTS
    ledger = Ledger([])
    for finding in sorted((sign.finding for sign in signs), key=lambda finding: finding.start):
        ledger.resolve(finding.start)
        trial.alerts += [alert for alert in ledger.alerts if alert.resolved_at]
        ledger.alerts = [alert for alert in ledger.alerts if not alert.resolved_at]
        ledger.add(Sign(finding), finding.start)
    trial.alerts += ledger.alerts
