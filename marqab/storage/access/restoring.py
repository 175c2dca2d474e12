"""A restore takes posts back in time, but must not let anyone back in."""

from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import Connection, select

from marqab.storage.access.accounts import accounts
from marqab.storage.access.audit_log import audit_log
from marqab.storage.access.credentials import credentials

_TABLES = (accounts, credentials, audit_log)


@contextmanager
def access_kept(connection: Connection) -> Iterator[None]:
    """Around the loading of a backup.

    If the backup has this store's team, today's accounts, credentials and audit log replace its
    own. Otherwise nothing says what has been revoked since, so its sessions and links are ended.
    """
    team = _team(connection)
    today = {t: [dict(row) for row in connection.execute(t.select()).mappings()] for t in _TABLES}
    yield
    if team.isdisjoint(_team(connection)):
        connection.execute(credentials.delete().where(credentials.c.kind != "token"))
        return
    for table in reversed(_TABLES):
        connection.execute(table.delete())
    for table, rows in today.items():
        if rows:
            connection.execute(table.insert(), rows)


def _team(connection: Connection) -> set[tuple[object, ...]]:
    # Names change, and every store has an account 1.
    return set(map(tuple, connection.execute(select(*accounts.c["id", "created_at"]))))
