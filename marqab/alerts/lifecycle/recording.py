"""Every change to an alert is saved, and its messages join the outbox, in one transaction.

Recording the same sign twice changes nothing, so a crash or a second evaluator raises no alert
twice.
"""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import Connection

from marqab.alerts.kinds.finding import Sign
from marqab.alerts.lifecycle.alert import Alert
from marqab.alerts.lifecycle.ledger import Ledger
from marqab.alerts.lifecycle.news import announce
from marqab.alerts.lifecycle.reading import open_alerts, recent_alerts
from marqab.alerts.sending.channels import channels_in
from marqab.storage.alerts import alerts as stored
from marqab.storage.store import Store

# Longer than any window, so that an event which is still in one is recognised.
_MEMORY = timedelta(days=2)


def record(store: Store, signs: Sequence[Sign], now: datetime) -> None:
    if not signs:
        return
    pks = {pk for sign in signs for pk in sign.posts}
    with store.write() as connection:
        stored.lock_alerts(connection)
        ledger = Ledger(
            recent_alerts(connection, now - _MEMORY), stored.attachments(connection, pks)
        )
        # A sign of a post that was erased since it was read could put the post's id back.
        erased = pks - stored.still_stored(connection, pks)
        for sign in signs:
            if erased.isdisjoint(sign.posts):
                ledger.add(sign, now)
        _save(connection, ledger.changed.values(), now)
        for (uid, key), posts in ledger.posts.items():
            if (uid, key) in ledger.recounted:
                stored.detach_posts(connection, ledger.changed[uid].id, key, but=posts)
            stored.attach_posts(connection, ledger.changed[uid].id, key, posts)


def resolve(store: Store, now: datetime, ongoing: Collection[str] = ()) -> None:
    """`ongoing` has the key of everything that a `StatusRule` still finds."""
    if open_alerts(store, limit=1):
        with store.write() as connection:
            stored.lock_alerts(connection)
            ledger = Ledger(recent_alerts(connection, now))
            ledger.resolve(now, ongoing)
            _save(connection, ledger.changed.values(), now)


def mark_alert(store: Store, id: int, now: datetime, **marks: Any) -> Alert:
    """Set `acknowledged_by` or `muted`. After a mute, channels are told what they have missed."""
    with store.write() as connection:
        stored.lock_alerts(connection)
        before = Alert.parse(stored.one_alert(connection, id))
        alert = replace(before, **marks)
        stored.save_alert(connection, alert.stored())
        if before.muted:
            announce(connection, alert, channels_in(connection), now)
    return alert


def _save(connection: Connection, alerts: Iterable[Alert], now: datetime) -> None:
    channels = channels_in(connection)
    for alert in alerts:
        alert.id = stored.save_alert(connection, alert.stored())
        announce(connection, alert, channels, now)
