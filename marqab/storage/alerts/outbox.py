"""Where alerts are sent, and the messages on their way there. No message holds a post's text."""

from collections.abc import Mapping
from dataclasses import dataclass, field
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
from marqab.translation import pack_message, unpack_message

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
    # Null once nothing is left to try.
    Column("due_at", UtcTime, index=True),
    # When a recipient last accepted it.
    Column("delivered_at", UtcTime),
    Column("error", CleanText),
    # What became of it for each recipient, by a keyed digest of the recipient's address.
    Column("recipients", JSON(none_as_null=True)),
    UniqueConstraint("channel", "message_id"),
    Index("ix_alert_outbox_order", "alert", "channel", "id"),
)

_PENDING = outbox.c.due_at.is_not(None)


@dataclass(frozen=True)
class Delivery:
    id: int
    payload: dict[str, Any]
    attempts: int
    recipients: dict[str, str]
    # The same, for each earlier message about its alert that is still being tried.
    earlier: list[dict[str, str]]


@dataclass(frozen=True)
class Health:
    waiting: int = 0
    delivered_at: datetime | None = None
    error: str | None = None
    # Of the last message that was tried.
    recipients: dict[str, str] = field(default_factory=dict)


def read_channels(connection: Connection) -> list[Definition]:
    return list(connection.scalars(select(channels.c.definition).order_by("name")))


def insert_channel(store: Store, definition: Definition) -> None:
    name = definition["name"]
    try:
        with store.write() as connection:
            connection.execute(channels.insert().values(name=name, definition=definition))
    except IntegrityError:
        raise MarqabError("There is already a channel named {name!r}.", name=name) from None


def update_channel(store: Store, definition: Definition) -> None:
    """Whatever is waiting is tried again at once, since the change may be the cure."""
    name = definition["name"]
    failed = (outbox.c.channel == name) & outbox.c.error.is_not(None) & _PENDING
    with store.write() as connection:
        upsert(connection, channels, {"name": name, "definition": definition})
        connection.execute(outbox.update().where(failed).values(due_at=now()))


def delete_channel(store: Store, name: str) -> None:
    with store.write() as connection:
        connection.execute(channels.delete().where(channels.c.name == name))


def channel_health(store: Store) -> dict[str, Health]:
    figures = func.count(outbox.c.due_at), func.max(outbox.c.delivered_at), func.max(outbox.c.error)
    tried = select(func.max(outbox.c.id)).where(outbox.c.recipients.is_not(None))
    latest = select(*outbox.c["channel", "recipients"]).where(
        outbox.c.id.in_(tried.group_by("channel"))
    )
    with store.read() as connection:
        recipients = {row.channel: row.recipients for row in connection.execute(latest)}
        rows = connection.execute(select(outbox.c.channel, *figures).group_by(outbox.c.channel))
        return {
            name: Health(waiting, last, error and unpack_message(error), recipients.get(name, {}))
            for name, waiting, last, error in rows
        }


def enqueue(
    connection: Connection, channel: str, payload: dict[str, Any], alert: int | None = None
) -> None:
    """A message that the channel already has, by `payload["id"]`, is not added again."""
    row = {"channel": channel, "message_id": payload["id"], "alert": alert, "payload": payload}
    row |= {"attempts": 0, "due_at": now()}
    upsert(connection, outbox, row, key=("channel", "message_id"), update=())


def messages_about(connection: Connection, alert: int) -> list[tuple[int, dict[str, Any]]]:
    query = select(*outbox.c["id", "payload"]).where(outbox.c.alert == alert)
    return [(id, payload) for id, payload in connection.execute(query)]


def last_messages(connection: Connection, alert: int) -> dict[str, dict[str, Any]]:
    """Each channel's newest message about the alert, whether it has been sent or not."""
    newest = select(func.max(outbox.c.id)).where(outbox.c.alert == alert).group_by("channel")
    query = select(*outbox.c["channel", "payload"]).where(outbox.c.id.in_(newest))
    return {row.channel: row.payload for row in connection.execute(query)}


def rewrite(connection: Connection, id: int, payload: dict[str, Any]) -> None:
    connection.execute(outbox.update().where(outbox.c.id == id).values(payload=payload))


def withdraw(connection: Connection, id: int) -> None:
    connection.execute(outbox.delete().where(outbox.c.id == id))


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
        taken = outbox.c["id", "payload", "attempts", "recipients", "alert"]
        if (row := connection.execute(take.returning(*taken)).first()) is None:
            return None
        ahead = (
            outbox.c.channel == channel,
            outbox.c.alert == (row.alert or 0),
            outbox.c.id < row.id,
        )
        earlier = connection.scalars(select(outbox.c.recipients).where(*ahead, _PENDING))
        return Delivery(
            row.id, row.payload, row.attempts, row.recipients or {}, list(filter(None, earlier))
        )


def note_recipients(
    store: Store, id: int, recipients: dict[str, str], delivered: bool, claim: timedelta
) -> None:
    """Renews the claim. Once it is `delivered` to anyone, it holds up no later message."""
    values = {"recipients": recipients, "due_at": now() + claim}
    _change_pending(store, id, values | ({"delivered_at": now()} if delivered else {}))


def mark_done(store: Store, id: int) -> None:
    _change_pending(store, id, {"due_at": None, "delivered_at": now(), "error": None})


def mark_failed(store: Store, id: int, error: str, retry_in: timedelta) -> None:
    _change_pending(store, id, {"due_at": now() + retry_in, "error": pack_message(error)})


def _change_pending(store: Store, id: int, values: Mapping[str, Any]) -> None:
    with store.write() as connection:
        connection.execute(outbox.update().where(outbox.c.id == id, _PENDING).values(values))


def _ready() -> tuple[Any, ...]:
    earlier = outbox.alias("earlier")
    ahead = exists().where(
        earlier.c.alert == outbox.c.alert,
        earlier.c.channel == outbox.c.channel,
        earlier.c.id < outbox.c.id,
        earlier.c.due_at.is_not(None),
        # Those who have the earlier message need not wait for those who do not.
        earlier.c.delivered_at.is_(None) | outbox.c.delivered_at.is_not(None),
    )
    return outbox.c.due_at <= now(), ~ahead
