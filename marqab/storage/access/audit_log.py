"""Who changed or exported what, and when. Entries hold no post text."""

import json
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from marqab.post import now
from marqab.storage.store import Store
from marqab.storage.tables import CleanText, UtcTime, metadata

COMMAND_LINE = "(command line)"

audit_log = sa.Table(
    "audit_log",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("at", UtcTime, nullable=False, default=now),
    sa.Column("actor", CleanText, nullable=False),
    sa.Column("address", CleanText),
    sa.Column("action", CleanText, nullable=False),
    sa.Column("target", CleanText, nullable=False),
    sa.Column("details", sa.JSON, nullable=False),
)


@dataclass(frozen=True, slots=True)
class Entry:
    id: int
    at: datetime
    actor: str
    address: str | None
    action: str
    target: str
    details: dict[str, Any]


def record(
    store: Store,
    actor: str,
    action: str,
    target: object = "",
    details: dict[str, Any] | None = None,
    address: str | None = None,
) -> None:
    plain = json.loads(json.dumps(details or {}, default=str), parse_constant=str)
    entry = {"actor": actor, "address": address, "action": action, "target": str(target)}
    with store.write() as connection:
        connection.execute(audit_log.insert().values(**entry, details=plain))


def list_entries(
    store: Store, actor: str = "", action: str = "", before: int | None = None, limit: int = 100
) -> list[Entry]:
    """The newest entries first. `action` matches by its beginning, so `token` finds all of them."""
    query = audit_log.select().order_by(audit_log.c.id.desc()).limit(limit)
    if actor:
        query = query.where(audit_log.c.actor == actor)
    if action:
        query = query.where(audit_log.c.action.startswith(action, autoescape=True))
    if before:
        query = query.where(audit_log.c.id < before)
    with store.read() as connection:
        return [Entry(*row) for row in connection.execute(query)]
