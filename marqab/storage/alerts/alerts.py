"""Alerts, what each has found, and the posts behind it."""

from collections.abc import Iterable
from dataclasses import dataclass, field, fields
from datetime import datetime
from typing import Any, Literal

import msgspec
from sqlalchemy import (
    JSON,
    Boolean,
    Column,
    ColumnElement,
    Connection,
    ForeignKey,
    Row,
    Table,
    literal,
    select,
)

from marqab.errors import NotFoundError
from marqab.storage.query.posts import StoredPost, read_posts
from marqab.storage.sql import among, has_name, insert
from marqab.storage.store import Store, set_state
from marqab.storage.tables import (
    CleanText,
    Id,
    Key,
    Names,
    UtcTime,
    metadata,
    post_reference,
    posts,
)

Kind = Literal["surge", "threat", "pile_on", "watchlist", "silence"]

alerts = Table(
    "alerts",
    metadata,
    Column("id", Id, primary_key=True),
    # Unique across installations, for feed entries and message ids.
    Column("uid", Key, nullable=False),
    Column("opened_at", UtcTime, nullable=False, index=True),
    Column("updated_at", UtcTime, nullable=False, index=True),
    Column("resolved_at", UtcTime, index=True),
    Column("acknowledged_by", CleanText),
    Column("muted", Boolean, nullable=False),
    Column("watches", Names, nullable=False),
    Column("findings", JSON, nullable=False),
    # How many posts the last message spoke of.
    Column("announced", Id, nullable=False),
    sqlite_autoincrement=True,
)

alert_posts = Table(
    "alert_posts",
    metadata,
    post_reference(primary_key=True),
    Column("alert", ForeignKey("alerts.id", ondelete="CASCADE"), primary_key=True, index=True),
    Column("key", Key, primary_key=True),
)


@dataclass(frozen=True, kw_only=True)
class Scope:
    """A post is in scope if it passes each part that is set."""

    watch: str | None = None
    tag: str | None = None
    subject: str | None = None


@dataclass(frozen=True, kw_only=True)
class Finding:
    """One thing that one rule saw. Later sightings of the same thing have the same key."""

    key: str
    rule: str
    kind: Kind
    # surge, threat, thread, copies, terms, blocked, quiet or behind.
    reason: str
    scope: Scope = Scope()
    watches: tuple[str, ...] = ()
    # The threads that it is mostly about, each as `platform/id`.
    threads: tuple[str, ...] = ()
    # When it began. The figures are for `start` to `last`, at most about a day.
    onset: datetime
    start: datetime
    last: datetime
    count: int = 0
    total: int | None = None
    figures: dict[str, float] = field(default_factory=dict)
    # Which rate the figures are for: `all`, a dialect or a category.
    series: str = "all"
    # The dialects and categories in a surge, the terms that matched, or the blocked platform.
    parts: tuple[str, ...] = ()
    model: str | None = None


@dataclass(kw_only=True)
class Alert:
    id: int = 0
    uid: str
    opened_at: datetime
    updated_at: datetime
    resolved_at: datetime | None = None
    acknowledged_by: str | None = None
    muted: bool = False
    findings: list[Finding]
    announced: int = 0

    @property
    def watches(self) -> list[str]:
        return sorted({watch for finding in self.findings for watch in finding.watches})

    @property
    def kinds(self) -> list[str]:
        return list(dict.fromkeys(finding.kind for finding in self.findings))

    @property
    def state(self) -> str:
        if self.resolved_at:
            return "resolved"
        return "muted" if self.muted else "acknowledged" if self.acknowledged_by else "open"


def open_alerts(store: Store, watch: str | None = None, limit: int = 20) -> list[Alert]:
    """Those not yet resolved, newest first."""
    return list_alerts(store, resolved=False, watch=watch, limit=limit)


def list_alerts(
    store: Store,
    resolved: bool | None = None,
    watch: str | None = None,
    before: int | None = None,
    since: datetime | None = None,
    limit: int = 50,
) -> list[Alert]:
    query = select(alerts).order_by(alerts.c.id.desc()).limit(limit)
    if resolved is not None:
        query = query.where(~_UNRESOLVED if resolved else _UNRESOLVED)
    if watch:
        query = query.where(has_name(alerts.c.watches, watch))
    if before:
        query = query.where(alerts.c.id < before)
    if since:
        query = query.where(alerts.c.opened_at >= since)
    with store.read() as connection:
        return [_alert(row) for row in connection.execute(query)]


def get_alert(store: Store, id: int) -> Alert:
    with store.read() as connection:
        row = connection.execute(select(alerts).where(alerts.c.id == id)).first()
    if row is None:
        raise NotFoundError(f"There is no alert {id}; `marqab alerts list` shows them.")
    return _alert(row)


def mark_alert(store: Store, id: int, **marks: Any) -> Alert:
    """Set `acknowledged_by` or `muted`."""
    with store.write() as connection:
        lock_alerts(connection)
        connection.execute(alerts.update().where(alerts.c.id == id).values(marks))
    return get_alert(store, id)


def lock_alerts(connection: Connection) -> None:
    """Make other transactions that change alerts wait for this one."""
    set_state(connection, "alerts_lock", True)


def recent_alerts(connection: Connection, since: datetime) -> list[Alert]:
    """Those that are unresolved, or were at `since`; oldest first."""
    query = select(alerts).where(_UNRESOLVED | (alerts.c.resolved_at >= since))
    return [_alert(row) for row in connection.execute(query.order_by(alerts.c.id))]


def save_alert(connection: Connection, alert: Alert) -> None:
    """A new alert gets its id."""
    values = {name: getattr(alert, name) for name in alerts.c.keys()[1:]}
    values["findings"] = msgspec.to_builtins(alert.findings)
    if alert.id:
        connection.execute(alerts.update().where(alerts.c.id == alert.id).values(values))
    else:
        alert.id = connection.execute(alerts.insert().returning(alerts.c.id), values).scalar_one()


def attach_posts(connection: Connection, alert: int, key: str, pks: Iterable[int]) -> None:
    still_stored = select(literal(alert), literal(key), posts.c.pk).where(among(posts.c.pk, pks))
    statement = insert(connection, alert_posts).from_select(["alert", "key", "post"], still_stored)
    connection.execute(statement.on_conflict_do_nothing())


def attachments(connection: Connection, pks: Iterable[int]) -> set[tuple[str, int]]:
    """Which findings, by key, already rest on which of these posts."""
    query = select(alert_posts.c.key, alert_posts.c.post).where(among(alert_posts.c.post, pks))
    return {(key, post) for key, post in connection.execute(query)}


def attached_posts(store: Store, alert: int, limit: int) -> list[StoredPost]:
    """The newest posts behind an alert."""
    query = select(alert_posts.c.post).where(alert_posts.c.alert == alert).distinct()
    with store.read() as connection:
        pks = connection.scalars(query.order_by(alert_posts.c.post.desc()).limit(limit))
        return read_posts(connection, pks.all())


_UNRESOLVED: ColumnElement[bool] = alerts.c.resolved_at.is_(None)


def _alert(row: Row[Any]) -> Alert:
    values = {column.name: getattr(row, column.name) for column in fields(Alert)}
    return Alert(**{**values, "findings": msgspec.convert(row.findings, list[Finding])})
