"""Things that happened, such as a debate or polling day, to mark on a report's timeline."""

from dataclasses import dataclass
from datetime import date

from sqlalchemy import Column, Table, delete, select

from marqab.errors import MarqabError, NotFoundError
from marqab.storage.collection.tags import checked_name
from marqab.storage.sql import upsert
from marqab.storage.store import Store
from marqab.storage.tables import CleanText, Key, metadata

dated_events = Table(
    "dated_events",
    metadata,
    # As 2026-01-31. It is that day in whatever time zone a report uses.
    Column("day", Key, primary_key=True),
    Column("title", CleanText, primary_key=True),
)


@dataclass(frozen=True, order=True)
class DatedEvent:
    day: date
    title: str


def list_events(store: Store) -> list[DatedEvent]:
    with store.read() as connection:
        rows = connection.execute(select(dated_events))
        return sorted(DatedEvent(date.fromisoformat(day), title) for day, title in rows)


def save_event(store: Store, day: str, title: str) -> DatedEvent:
    event = DatedEvent(_parsed(day), checked_name("event", title))
    with store.write() as connection:
        upsert(connection, dated_events, {"day": event.day.isoformat(), "title": event.title})
    return event


def remove_events(store: Store, day: str, title: str | None = None) -> None:
    """The event with that title, or else all of that day's."""
    these = delete(dated_events).where(dated_events.c.day == _parsed(day).isoformat())
    if title is not None:
        these = these.where(dated_events.c.title == title)
    with store.write() as connection:
        if not connection.execute(these).rowcount:
            raise NotFoundError("There is no such event on {day}.", day=day)


def _parsed(day: str) -> date:
    try:
        return date.fromisoformat(day.strip())
    except ValueError:
        raise MarqabError("{text!r} is not a date: write it as 2026-01-31.", text=day) from None
