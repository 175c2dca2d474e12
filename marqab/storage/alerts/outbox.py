"""Where alerts are sent, and the messages on their way there. No message holds a post's text."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import (
    JSON,
    Column,
    Connection,
    ForeignKey,
    Index,
    Integer,
    Table,
    UniqueConstraint,
    exists,
    func,
    select,
)
from sqlalchemy.exc import IntegrityError

from marqab.errors import MarqabError
from marqab.post import now
from marqab.storage.sql import upsert
from marqab.storage.store import Store
from marqab.storage.tables import CleanText, Id, Key, UtcTime, metadata

Definition = dict[str, Any]

channels = Table(
    "alert_channels",
    metadata,
    Column("name", CleanText, primary_key=True),
    Column("definition", JSON, nullable=False),
)

outbox = Table(
    "alert_outbox",
    metadata,
    Column("id", Id, primary_key=True),
    Column("channel", ForeignKey("alert_channels.name", ondelete="CASCADE"), nullable=False),
    Column("message_id", Key, nullable=False),
    # Messages about one alert go out in order.
    Column("alert", Id),
    Column("payload", JSON, nullable=False),
    Column("attempts", Integer, nullable=False),
    # Null once it has been delivered.
    Column("due_at", UtcTime, index=True),
    Column("delivered_at", UtcTime),
    Column("error", CleanText),
    UniqueConstraint("channel", "message_id"),
    Index("ix_alert_outbox_order", "alert", "channel", "id"),
)


@dataclass(frozen=True)
class Delivery:
    id: int
    payload: dict[str, Any]
    attempts: int


@dataclass(frozen=True)
class Health:
    waiting: int = 0
    delivered_at: datetime | None = None
    error: str | None = None


def read_channels(connection: Connection) -> list[Definition]:
    return list(connection.scalars(select(channels.c.definition).order_by("name")))


def insert_channel(store: Store, definition: Definition) -> None:
    name = definition["name"]
    try:
        with store.write() as connection:
            connection.execute(channels.insert().values(name=name, definition=definition))
    except IntegrityError:
        raise MarqabError(f"There is already a channel named {name!r}.") from None


def update_channel(store: Store, definition: Definition) -> None:
    """Whatever is waiting is tried again at once, since the change may be the cure."""
    name = definition["name"]
    failed = (outbox.c.channel == name) & outbox.c.error.is_not(None)
    with store.write() as connection:
        upsert(connection, channels, {"name": name, "definition": definition})
        connection.execute(outbox.update().where(failed).values(due_at=now()))


def delete_channel(store: Store, name: str) -> None:
    with store.write() as connection:
        connection.execute(channels.delete().where(channels.c.name == name))


def channel_health(store: Store) -> dict[str, Health]:
    figures = func.count(outbox.c.due_at), func.max(outbox.c.delivered_at), func.max(outbox.c.error)
    with store.read() as connection:
        rows = connection.execute(select(outbox.c.channel, *figures).group_by(outbox.c.channel))
        return {channel: Health(waiting, last, error) for channel, waiting, last, error in rows}


def enqueue(
    connection: Connection, channel: str, payload: dict[str, Any], alert: int | None = None
) -> None:
    """A message that the channel already has, by `payload["id"]`, is not added again."""
    row = {"channel": channel, "message_id": payload["id"], "alert": alert, "payload": payload}
    row |= {"attempts": 0, "due_at": now()}
    upsert(connection, outbox, row, key=("channel", "message_id"), update=())


def channels_with_work(store: Store) -> list[str]:
    with store.read() as connection:
        return list(connection.scalars(select(outbox.c.channel).where(*_ready()).distinct()))


def claim(store: Store, channel: str, duration: timedelta) -> Delivery | None:
    """The channel's next message, kept from other senders for `duration` and then due again."""
    first = select(outbox.c.id).where(outbox.c.channel == channel, *_ready())
    first = first.order_by(outbox.c.attempts, outbox.c.id).limit(1)
    with store.write() as connection:
        take = outbox.update().where(outbox.c.id == connection.scalar(first), *_ready())
        take = take.values(due_at=now() + duration, attempts=outbox.c.attempts + 1)
        row = connection.execute(take.returning(outbox.c.id, outbox.c.payload, outbox.c.attempts))
        return next((Delivery(*values) for values in row.all()), None)


def mark_delivered(store: Store, id: int) -> None:
    with store.write() as connection:
        done = {"due_at": None, "delivered_at": now(), "error": None}
        connection.execute(outbox.update().where(outbox.c.id == id).values(done))


def mark_failed(store: Store, id: int, error: str, retry_in: timedelta) -> None:
    waiting = (outbox.c.id == id) & outbox.c.delivered_at.is_(None)
    with store.write() as connection:
        connection.execute(
            outbox.update().where(waiting).values(due_at=now() + retry_in, error=error)
        )


def drop_delivered(store: Store, before: datetime) -> None:
    with store.write() as connection:
        connection.execute(outbox.delete().where(outbox.c.delivered_at < before))


def _ready() -> tuple[Any, ...]:
    earlier = outbox.alias("earlier")
    ahead = exists().where(
        earlier.c.alert == outbox.c.alert,
        earlier.c.channel == outbox.c.channel,
        earlier.c.id < outbox.c.id,
        earlier.c.delivered_at.is_(None),
    )
    return outbox.c.due_at <= now(), ~ahead
