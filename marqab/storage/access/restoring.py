"""A restore takes posts back in time, but must not let anyone back in."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime

from sqlalchemy import Connection, func, select

from marqab.storage.access.accounts import accounts
from marqab.storage.access.audit_log import audit_log
from marqab.storage.access.credentials import credentials
from marqab.storage.alerts.outbox import channels, read_channels
from marqab.storage.columns import EPOCH
from marqab.storage.sql import upsert
from marqab.storage.state_keys import STORE_ID
from marqab.storage.store import get_state

_TABLES = (accounts, credentials, audit_log)


@contextmanager
def access_kept(connection: Connection) -> Iterator[None]:
    """Around the loading of a backup.

    If it is from this store's past, today's accounts, credentials, audit log and alert channels
    replace its own. Otherwise nothing says what was revoked since, so its sessions and links end.
    """
    marks, last_change = _marks(connection), _last_change(connection)
    today = {t: [dict(row) for row in connection.execute(t.select()).mappings()] for t in _TABLES}
    told = {each["name"]: each for each in read_channels(connection)}
    yield
    # A spare machine is given ever newer backups, which know of more revocations than it does.
    if marks.isdisjoint(_marks(connection)) or _last_change(connection) > last_change:
        connection.execute(credentials.delete().where(credentials.c.kind != "token"))
        return
    for table in reversed(_TABLES):
        connection.execute(table.delete())
    for table, rows in today.items():
        if rows:
            connection.execute(table.insert(), rows)
    # Not emptied first, which would drop the messages that are waiting.
    connection.execute(channels.delete().where(channels.c.name.not_in(told)))
    upsert(connection, channels, [{"name": n, "definition": each} for n, each in told.items()])


def _marks(connection: Connection) -> set[object]:
    """What a store shares with its backups. Those of the first release have no store id."""
    # Names change, and every store has an account 1.
    team = map(tuple, connection.execute(select(*accounts.c["id", "created_at"])))
    return {*team, get_state(connection, STORE_ID)} - {None}


def _last_change(connection: Connection) -> datetime:
    return connection.scalar(select(func.max(audit_log.c.at))) or EPOCH
