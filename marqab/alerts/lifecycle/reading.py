"""Reading alerts from the store."""

from datetime import datetime

from sqlalchemy import Connection

from marqab.alerts.lifecycle.alert import Alert
from marqab.storage.alerts import alerts as stored
from marqab.storage.store import Store


def list_alerts(
    store: Store,
    resolved: bool | None = None,
    watch: str | None = None,
    before: int | None = None,
    since: datetime | None = None,
    limit: int = 50,
) -> list[Alert]:
    """Newest first. `before` is an id, and `since` the earliest time of opening."""
    with store.read() as connection:
        rows = stored.newest_alerts(connection, resolved, watch, before, since, limit)
    return [Alert.parse(row) for row in rows]


def open_alerts(store: Store, watch: str | None = None, limit: int = 20) -> list[Alert]:
    return list_alerts(store, resolved=False, watch=watch, limit=limit)


def get_alert(store: Store, id: int) -> Alert:
    with store.read() as connection:
        return Alert.parse(stored.one_alert(connection, id))


def recent_alerts(connection: Connection, since: datetime) -> list[Alert]:
    """Those that are unresolved, or were at `since`; oldest first."""
    return [Alert.parse(row) for row in stored.recent_alerts(connection, since)]
