"""Alerts and the posts behind them. `marqab.alerts.kinds` says what a finding holds."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import (
    JSON,
    Boolean,
    Column,
    ColumnElement,
    Connection,
    ForeignKey,
    Select,
    Table,
    false,
    func,
    literal,
    or_,
    select,
)

from marqab.errors import NotFoundError
from marqab.storage.alerts.outbox import outbox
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
    sqlite_autoincrement=True,
)

alert_posts = Table(
    "alert_posts",
    metadata,
    post_reference(primary_key=True),
    Column("alert", ForeignKey("alerts.id", ondelete="CASCADE"), primary_key=True, index=True),
    Column("key", Key, primary_key=True),
)


_UNRESOLVED: ColumnElement[bool] = alerts.c.resolved_at.is_(None)
AlertRow = Mapping[Any, Any]


class Attachment(NamedTuple):
    """A post behind the finding that has this key."""

    key: str
    pk: int
    watches: tuple[str, ...]


def newest_alerts(
    connection: Connection,
    resolved: bool | None,
    watch: str | None,
    before: int | None,
    since: datetime | None,
    limit: int,
) -> Sequence[AlertRow]:
    query = select(alerts).order_by(alerts.c.id.desc()).limit(limit)
    if resolved is not None:
        query = query.where(~_UNRESOLVED if resolved else _UNRESOLVED)
    if watch:
        query = query.where(has_name(alerts.c.watches, watch))
    if before:
        query = query.where(alerts.c.id < before)
    if since:
        query = query.where(alerts.c.opened_at >= since)
    return connection.execute(query).mappings().all()


def recent_alerts(connection: Connection, since: datetime) -> Sequence[AlertRow]:
    query = select(alerts).where(_UNRESOLVED | (alerts.c.resolved_at >= since))
    return connection.execute(query.order_by(alerts.c.id)).mappings().all()


def every_alert(connection: Connection) -> Sequence[AlertRow]:
    return connection.execute(select(alerts)).mappings().all()


def one_alert(connection: Connection, id: int) -> AlertRow:
    row = connection.execute(select(alerts).where(alerts.c.id == id)).mappings().first()
    if row is None:
        raise NotFoundError(
            "There is no alert {id}.", id=id, cli="`marqab alerts list` shows them."
        )
    return row


def lock_alerts(connection: Connection) -> None:
    """Make other transactions that change alerts wait for this one."""
    set_state(connection, "alerts_lock", True)


def save_alert(connection: Connection, alert: AlertRow) -> int:
    """Returns its id. An alert whose id is 0 is new."""
    values = {name: alert[name] for name in alerts.c.keys()[1:]}
    if not alert["id"]:
        return connection.execute(alerts.insert().returning(alerts.c.id), values).scalar_one()
    connection.execute(alerts.update().where(alerts.c.id == alert["id"]).values(values))
    return alert["id"]


def delete_alert(connection: Connection, id: int) -> None:
    connection.execute(alerts.delete().where(alerts.c.id == id))


def drop_delivered(store: Store, before: datetime) -> None:
    """An open alert's messages stay, since they are the record of what each channel knows."""
    about_open = outbox.c.alert.in_(select(alerts.c.id).where(_UNRESOLVED))
    done = outbox.c.delivered_at < before, ~func.coalesce(about_open, false())
    with store.write() as connection:
        connection.execute(outbox.delete().where(*done))


def still_stored(connection: Connection, pks: Iterable[int]) -> set[int]:
    return set(connection.scalars(select(posts.c.pk).where(among(posts.c.pk, pks))))


def attach_posts(connection: Connection, alert: int, key: str, pks: Iterable[int]) -> None:
    stored = select(literal(alert), literal(key), posts.c.pk).where(among(posts.c.pk, pks))
    statement = insert(connection, alert_posts).from_select(["alert", "key", "post"], stored)
    connection.execute(statement.on_conflict_do_nothing())


def detach_posts(connection: Connection, alert: int, key: str, but: Iterable[int]) -> None:
    own = alert_posts.c.alert == alert, alert_posts.c.key == key
    connection.execute(alert_posts.delete().where(*own, ~among(alert_posts.c.post, but)))


def attachments(connection: Connection, pks: Iterable[int]) -> set[tuple[str, int]]:
    """Which findings, by key, already rest on which of these posts."""
    query = select(alert_posts.c.key, alert_posts.c.post).where(among(alert_posts.c.post, pks))
    return {(key, post) for key, post in connection.execute(query)}


def alerts_resting_on(connection: Connection, pks: Iterable[int]) -> set[int]:
    query = select(alert_posts.c.alert).where(among(alert_posts.c.post, pks))
    return set(connection.scalars(query))


def attachments_of(connection: Connection, alert: int) -> list[Attachment]:
    query = select(alert_posts.c.key, *posts.c["pk", "watches"]).join_from(alert_posts, posts)
    return [
        Attachment(*row) for row in connection.execute(query.where(alert_posts.c.alert == alert))
    ]


def attached_posts(
    store: Store, alert: int, limit: int, before: int = 0, watches: Collection[str] = ()
) -> list[StoredPost]:
    """The last stored posts behind an alert: those before a `pk` and in some watches, if given."""
    query = _attached(alert).order_by(posts.c.pk.desc()).limit(limit)
    if before:
        query = query.where(posts.c.pk < before)
    if watches:
        query = query.where(or_(*(has_name(posts.c.watches, watch) for watch in watches)))
    with store.read() as connection:
        found = read_posts(connection, connection.scalars(query).all())
    return sorted(found, key=lambda post: post["pk"], reverse=True)


def count_attached(store: Store, alert: int) -> int:
    with store.read() as connection:
        query = select(func.count()).select_from(_attached(alert).subquery())
        return connection.execute(query).scalar_one()


def _attached(alert: int) -> Select:
    behind = select(alert_posts.c.post).where(alert_posts.c.alert == alert)
    return select(posts.c.pk).where(posts.c.pk.in_(behind))
