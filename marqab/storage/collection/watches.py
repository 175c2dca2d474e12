"""Watches, and how each is doing."""

from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import (
    Boolean,
    Column,
    Float,
    ForeignKey,
    Integer,
    Table,
    UniqueConstraint,
    func,
    select,
)
from sqlalchemy.exc import IntegrityError

from marqab.errors import MarqabError, NotFoundError
from marqab.post import now
from marqab.storage.store import Store
from marqab.storage.tables import CleanText, UtcTime, metadata

# The job for a watch's own address has this key; the others have a thread's id.
ROOT = ""

watches = Table(
    "watches",
    metadata,
    Column("name", CleanText, primary_key=True),
    Column("platform", CleanText, nullable=False),
    Column("kind", CleanText, nullable=False),
    Column("url", CleanText, nullable=False),
    Column("public_name", CleanText),
    Column("priority", CleanText, nullable=False),
    Column("paused", Boolean, nullable=False, default=False),
    Column("created_at", UtcTime, nullable=False),
    # When a collector last took one of its jobs. Watches take turns by this.
    Column("served_at", UtcTime),
    Column("last_run_at", UtcTime),
    Column("last_ok_at", UtcTime),
    # waiting, ok, blocked or failed.
    Column("status", CleanText, nullable=False, default="waiting"),
    Column("outcome", CleanText),
    Column("message", CleanText),
    Column("interval_seconds", Float, nullable=False),
)

jobs = Table(
    "collection_jobs",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("watch", ForeignKey("watches.name", ondelete="CASCADE"), nullable=False),
    Column("thread", CleanText, nullable=False),
    Column("kind", CleanText, nullable=False),
    Column("url", CleanText, nullable=False),
    Column("key", CleanText, nullable=False),
    Column("written", UtcTime),
    # Null once a thread has been quiet for so long that it is left alone.
    Column("due_at", UtcTime, index=True),
    Column("interval_seconds", Float, nullable=False),
    Column("lease", CleanText, index=True),
    Column("leased_at", UtcTime),
    Column("lease_until", UtcTime),
    Column("first_pass", Boolean, nullable=False),
    Column("failures", Integer, nullable=False, default=0),
    Column("requests", Integer, nullable=False, default=1),
    Column("visited_at", UtcTime),
    Column("active_at", UtcTime),
    # The comment count that a list last showed for the thread.
    Column("listed", Integer),
    Column("advertised", Integer),
    Column("collected", Integer),
    UniqueConstraint("watch", "thread"),
)


@dataclass(frozen=True, slots=True)
class Watch:
    name: str
    platform: str
    kind: str
    url: str
    public_name: str | None
    priority: str
    paused: bool
    created_at: datetime
    served_at: datetime | None
    last_run_at: datetime | None
    last_ok_at: datetime | None
    status: str
    outcome: str | None
    message: str | None
    interval_seconds: float
    next_run_at: datetime | None
    threads: int
    advertised: int
    collected: int


def insert_watch(store: Store, key: str, **watch: object) -> None:
    job = {name: watch[name] for name in ("kind", "url", "interval_seconds")}
    job |= {"watch": watch["name"], "thread": ROOT, "key": key, "due_at": now(), "first_pass": True}
    try:
        with store.write() as connection:
            connection.execute(watches.insert().values(**watch, created_at=now()))
            connection.execute(jobs.insert().values(job))
    except IntegrityError:
        raise MarqabError(f"There is already a watch named {watch['name']!r}.") from None


def read_watches(store: Store, name: str | None = None) -> list[Watch]:
    totals = (
        select(
            jobs.c.watch,
            func.min(jobs.c.due_at).label("next_run_at"),
            func.count(jobs.c.collected).label("threads"),
            func.coalesce(func.sum(jobs.c.advertised), 0).label("advertised"),
            func.coalesce(func.sum(jobs.c.collected), 0).label("collected"),
        )
        .group_by(jobs.c.watch)
        .subquery()
    )
    query = select(watches, *list(totals.c)[1:]).join(totals, totals.c.watch == watches.c.name)
    if name is not None:
        query = query.where(watches.c.name == name)
    with store.read() as connection:
        rows = connection.execute(query.order_by(watches.c.name)).mappings()
        return [Watch(**row) for row in rows]


def watch_addresses(store: Store) -> dict[str, str]:
    """Each watch's address, by name."""
    with store.read() as connection:
        return {row.name: row.url for row in connection.execute(select(watches))}


def public_names(store: Store) -> list[str]:
    """The handles of watched accounts, which are not masked in text."""
    query = select(watches.c.public_name).where(watches.c.public_name.is_not(None))
    with store.read() as connection:
        return list(connection.scalars(query))


def change_watch(store: Store, name: str, due: bool = False, **values: object) -> None:
    """With `due`, the watch's own address is visited as soon as a collector is free."""
    with store.write() as connection:
        change = watches.update().where(watches.c.name == name).values(name=name, **values)
        if not connection.execute(change).rowcount:
            raise missing(name)
        if due:
            root = (jobs.c.watch == name) & (jobs.c.thread == ROOT)
            connection.execute(jobs.update().where(root).values(due_at=now(), failures=0))


def delete_watch(store: Store, name: str) -> None:
    with store.write() as connection:
        if not connection.execute(watches.delete().where(watches.c.name == name)).rowcount:
            raise missing(name)


def missing(name: str) -> NotFoundError:
    return NotFoundError(f"There is no watch named {name!r}; `marqab watch list` shows them.")
