"""Who changed or exported what, and when. Entries hold no post text."""

import json
from collections import defaultdict
from collections.abc import Container
from dataclasses import dataclass
from datetime import datetime
from typing import Any
from urllib.parse import parse_qsl, urlencode

import sqlalchemy as sa

from marqab.post import now
from marqab.storage.access.accounts import canonical_name
from marqab.storage.store import Store
from marqab.storage.tables import CleanText, UtcTime, metadata

COMMAND_LINE = "(command line)"
# Its actor is the name before, and its target the name after.
_RENAMING = "account.password"
_ERASED = "…"
_LAST_ID = 2**31 - 1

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


def unname_threads(connection: sa.Connection, erased: Container[str]) -> None:
    """An export's filters are logged, and a thread goes by the id of the post that opens it."""
    exports = sa.select(*audit_log.c["id", "details"]).where(audit_log.c.action.like("export.%"))
    for id, details in connection.execute(exports).all():
        left, asked = dict(details), parse_qsl(details.get("query", ""))
        if details.get("thread_id") in erased:
            left["thread_id"] = _ERASED
        if any(name == "thread" and value in erased for name, value in asked):
            left["query"] = urlencode([(n, _ERASED if n == "thread" else v) for n, v in asked])
        if left != details:
            connection.execute(audit_log.update().where(audit_log.c.id == id).values(details=left))


def list_entries(
    store: Store, actor: str = "", action: str = "", before: int | None = None, limit: int = 100
) -> list[Entry]:
    """The newest entries first. `action` matches by its beginning, so `token` finds all of them.

    `actor` is a token's label, or a person by any name that they have had, with their tokens.
    """
    query = audit_log.select().order_by(audit_log.c.id.desc()).limit(limit)
    if action:
        query = query.where(audit_log.c.action.startswith(action, autoescape=True))
    if before:
        query = query.where(audit_log.c.id < before)
    with store.read() as connection:
        if wanted := canonical_name(actor):
            query = query.where(_done_by(connection, wanted))
        return [Entry(*row) for row in connection.execute(query)]


def _done_by(connection: sa.Connection, wanted: str) -> sa.ColumnElement[bool]:
    by_name: dict[str, list[str]] = defaultdict(list)
    tokens = []
    for actor in connection.scalars(sa.select(audit_log.c.actor).distinct()):
        # A token acts as `name (label)`, and a name has no bracket.
        name, _, label = actor.partition("(")
        by_name[name.strip()].append(actor)
        if wanted in map(canonical_name, (actor, label.removesuffix(")"))):
            tokens.append(actor)
    spells = (
        audit_log.c.actor.in_(by_name[name]) & audit_log.c.id.between(first, last)
        for name, first, last in _names_of(connection, wanted)
    )
    return sa.or_(audit_log.c.actor.in_(tokens), *spells)


def _names_of(connection: sa.Connection, wanted: str) -> list[tuple[str, int, int]]:
    """Each name of whoever has been called `wanted`, with the first and last entry it can cover."""
    renames = sa.select(*audit_log.c["id", "actor", "target"]).where(
        audit_log.c.action == _RENAMING, audit_log.c.actor != audit_log.c.target
    )
    # By each person's latest name. A name that was given up can go to someone else.
    earlier: dict[str, list[tuple[str, int, int]]] = defaultdict(list)
    since: dict[str, int] = defaultdict(int)
    for id, old, new in connection.execute(renames.order_by(audit_log.c.id)):
        earlier[new] = [*earlier.pop(old, []), (old, since[old], id)]
        since[old] = since[new] = id + 1
    people = ([*earlier[name], (name, since[name], _LAST_ID)] for name in {wanted, *earlier})
    return [spell for names in people if any(n == wanted for n, *_ in names) for spell in names]
