"""Watches, and how each is doing."""

from dataclasses import dataclass
from datetime import datetime
from hashlib import sha256

from sqlalchemy import (
    Boolean,
    Column,
    Float,
    ForeignKey,
    Integer,
    Table,
    UniqueConstraint,
    case,
    func,
    select,
)
from sqlalchemy.exc import IntegrityError

from marqab.errors import MarqabError, NotFoundError
from marqab.post import now
from marqab.storage.collection.columns import MessageText
from marqab.storage.store import Store, get_state, set_state
from marqab.storage.tables import CleanText, UtcTime, metadata, watch_tags

# The job for a watch's own address has this key; the others have a thread's id.
ROOT = ""
# One or two replies may all be from private accounts, which says nothing about the watch.
TOO_FEW_TO_TELL = 5
_REMOVED = "removed watches"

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
    Column("message", MessageText),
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
    # How the last visit ended, and when the present run of failures began.
    Column("outcome", CleanText),
    Column("message", MessageText),
    Column("failing_since", UtcTime),
    # When the thread was last read from end to end, if no visit has been cut short since.
    Column("whole_at", UtcTime),
    UniqueConstraint("watch", "thread"),
)
_few = func.coalesce(jobs.c.advertised, TOO_FEW_TO_TELL) < TOO_FEW_TO_TELL
IS_FAILING = (jobs.c.failures > 0) & ~((jobs.c.outcome == "format_changed") & _few)
_IS_LOSING = (IS_FAILING | (jobs.c.outcome == "comments_elsewhere")) & jobs.c.due_at.is_not(None)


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
    # Of those advertised. Comments in threads that show no count are `uncounted`.
    collected: int
    uncounted: int
    # Threads whose comments are not being collected.
    failing_threads: int
    # Whether a collector is at work on it, and when its own address is next due.
    running: bool
    due_at: datetime | None


def insert_watch(store: Store, key: str, **watch: object) -> None:
    job = {name: watch[name] for name in ("kind", "url", "interval_seconds")}
    job |= {"watch": watch["name"], "thread": ROOT, "key": key, "due_at": now(), "first_pass": True}
    try:
        with store.write() as connection:
            connection.execute(watches.insert().values(**watch, created_at=now()))
            connection.execute(jobs.insert().values(job))
    except IntegrityError:
        raise MarqabError("There is already a watch named {name!r}.", name=watch["name"]) from None


def read_watches(store: Store, name: str | None = None) -> list[Watch]:
    advertised, collected = jobs.c.advertised, jobs.c.collected
    counted = case((collected < advertised, collected), else_=advertised)
    totals = (
        select(
            jobs.c.watch,
            func.min(jobs.c.due_at).label("next_run_at"),
            func.count(jobs.c.collected).label("threads"),
            func.coalesce(func.sum(jobs.c.advertised), 0).label("advertised"),
            func.coalesce(func.sum(counted), 0).label("collected"),
            func.coalesce(func.sum(case((advertised.is_(None), collected))), 0).label("uncounted"),
            func.count(case((_IS_LOSING, 1))).label("failing_threads"),
            (func.count(case((jobs.c.lease_until > now(), 1))) > 0).label("running"),
            func.min(case((jobs.c.thread == ROOT, jobs.c.due_at))).label("due_at"),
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


def latest_loss(store: Store, name: str) -> dict[str, str | None]:
    """The outcome and message of the last visit to a thread that is not being collected."""
    losing = select(jobs.c.outcome, jobs.c.message).where(jobs.c.watch == name, _IS_LOSING)
    with store.read() as connection:
        latest = connection.execute(losing.order_by(jobs.c.leased_at.desc()).limit(1))
        return dict(latest.mappings().first() or {})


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
    """With `due`, its own address and its failed threads are visited as soon as can be."""
    with store.write() as connection:
        change = watches.update().where(watches.c.name == name).values(name=name, **values)
        if not connection.execute(change).rowcount:
            raise missing(name)
        if due:
            these = (jobs.c.watch == name) & ((jobs.c.thread == ROOT) | (jobs.c.failures > 0))
            connection.execute(jobs.update().where(these).values(due_at=now()))


def delete_watch(store: Store, name: str, has_posts: bool) -> None:
    """A name that posts are stored under stays tied to its address. Any other is freed."""
    with store.write(exclusive=True) as connection:
        if not (url := connection.scalar(select(watches.c.url).where(watches.c.name == name))):
            raise missing(name)
        connection.execute(watches.delete().where(watches.c.name == name))
        if has_posts:
            set_state(
                connection, _REMOVED, get_state(connection, _REMOVED, {}) | {name: _digest(url)}
            )
        else:
            connection.execute(watch_tags.delete().where(watch_tags.c.watch == name))


def removed_watches(store: Store, url: str) -> dict[str, bool]:
    """By name, whether each removed watch that left posts had this address."""
    return {name: had == _digest(url) for name, had in store.get_state(_REMOVED, {}).items()}


def _digest(url: str) -> str:
    return sha256(url.casefold().encode(errors="replace")).hexdigest()[:16]


def missing(name: str) -> NotFoundError:
    return NotFoundError(
        "There is no watch named {name!r}.", name=name, cli="`marqab watch list` shows them."
    )
