"""Findings become alerts, and their messages join the outbox, in one transaction.

Recording the same sign twice changes nothing, so a crash or a second evaluator raises no alert
twice.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime, timedelta
from uuid import uuid4

import msgspec
from sqlalchemy import Connection

from marqab.alerts.lifecycle.ledger import CUMULATIVE, Ledger, Sign
from marqab.alerts.sending.channels import channels_in
from marqab.storage.alerts import alerts as stored
from marqab.storage.alerts.alerts import Alert
from marqab.storage.alerts.outbox import enqueue
from marqab.storage.store import Store

# Longer than any window, so that an event which is still in one is recognised.
_MEMORY = timedelta(days=2)


def record(store: Store, signs: Sequence[Sign], now: datetime) -> None:
    if not signs:
        return
    with _ledger(store, now) as (connection, ledger):
        pks = {pk for sign in signs for pk in sign.posts}
        seen = stored.attachments(connection, pks)
        attached: dict[tuple[str, str], set[int]] = {}
        for finding, posts in (recognised(sign, seen) for sign in signs):
            if finding.kind in CUMULATIVE and (finding.key, posts[0]) in seen:
                finding = replace(finding, count=0)
            seen.update((finding.key, pk) for pk in posts)
            if alert := ledger.add(finding, now):
                attached.setdefault((alert.uid, finding.key), set()).update(posts)
        _save(connection, ledger, now)
        for (uid, key), own in attached.items():
            stored.attach_posts(connection, ledger.changed[uid].id, key, own)


def resolve(store: Store, now: datetime, ongoing: set[str]) -> None:
    if stored.open_alerts(store, limit=1):
        with _ledger(store, now) as (connection, ledger):
            ledger.resolve(now, ongoing)
            _save(connection, ledger, now)


def recognised(sign: Sign, seen: set[tuple[str, int]]) -> Sign:
    """A campaign has no name but its first post, which the window may have left behind."""
    if sign.finding.reason != "copies":
        return sign
    own, prefix = set(sign.posts), f"copies/{sign.finding.rule}/"
    keys = (key for key, pk in seen if pk in own and key.startswith(prefix))
    return sign._replace(finding=replace(sign.finding, key=min(keys, default=sign.finding.key)))


@contextmanager
def _ledger(store: Store, now: datetime) -> Iterator[tuple[Connection, Ledger]]:
    with store.write() as connection:
        stored.lock_alerts(connection)
        yield connection, Ledger(stored.recent_alerts(connection, now - _MEMORY))


def _save(connection: Connection, ledger: Ledger, now: datetime) -> None:
    for uid, alert in ledger.changed.items():
        stored.save_alert(connection, alert)
        if uid in ledger.news:
            _announce(connection, alert, ledger.news[uid], now)


def _announce(connection: Connection, alert: Alert, news: str, now: datetime) -> None:
    payload = {"id": f"msg_{uuid4().hex}", "type": f"alert.{news}", "timestamp": now, "data": alert}
    for channel in channels_in(connection):
        if channel.wants(alert):
            enqueue(connection, channel.name, msgspec.to_builtins(payload), alert.id)
