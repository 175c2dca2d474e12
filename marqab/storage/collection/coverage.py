"""How much of each thread was collected, and when a watch was not collected at all."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import groupby
from typing import Any

from sqlalchemy import (
    JSON,
    Boolean,
    Column,
    Connection,
    ForeignKey,
    Index,
    Integer,
    Table,
    bindparam,
    case,
    func,
    select,
)

from marqab.post import now
from marqab.storage import sql
from marqab.storage.collection.api_posts import api_posts
from marqab.storage.collection.columns import MessageText
from marqab.storage.collection.watches import IS_FAILING, ROOT, jobs, watches
from marqab.storage.store import Store
from marqab.storage.tables import CleanText, UtcTime, metadata, posts

_KEPT = timedelta(days=400)
# A visit may start this late, behind other work, before the wait counts as a gap.
_GRACE = timedelta(minutes=30)

coverage = Table(
    "thread_coverage",
    metadata,
    Column("platform", CleanText, primary_key=True),
    Column("thread_id", CleanText, primary_key=True),
    Column("advertised", Integer),
    Column("collected", Integer, nullable=False),
    Column("outcome", CleanText, nullable=False),
    Column("ordering", CleanText),
    # Responses or records that could not be read.
    Column("gaps", Integer, nullable=False),
    Column("sections", JSON, nullable=False),
    Column("visited_at", UtcTime, nullable=False),
)

runs = Table(
    "collection_runs",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("watch", ForeignKey("watches.name", ondelete="CASCADE"), nullable=False),
    Column("started_at", UtcTime, nullable=False),
    Column("finished_at", UtcTime, nullable=False, index=True),
    Column("next_due_at", UtcTime),
    Column("ok", Boolean, nullable=False),
    Column("outcome", CleanText, nullable=False),
    Column("message", MessageText),
    Column("posts", Integer, nullable=False),
    Column("requests", Integer, nullable=False),
    Index("collection_runs_by_watch", "watch", "finished_at"),
)


@dataclass(frozen=True, slots=True)
class Gap:
    watch: str
    start: datetime
    end: datetime
    # The first failure's outcome, or `not_running` if no collector tried.
    reason: str


def record_coverage(connection: Connection, row: Mapping[str, Any]) -> None:
    insert = sql.insert(connection, coverage).values(**row, visited_at=now())
    new, old = insert.excluded, coverage.c
    changes: dict[str, Any] = {name: new[name] for name in (*row, "visited_at")}
    # A revisit that is cut short does not take back what an earlier one stored.
    changes["collected"] = case((new.collected > old.collected, new.collected), else_=old.collected)
    changes["advertised"] = case((new.advertised.is_(None), old.advertised), else_=new.advertised)
    had_all = (new.outcome == "partial") & (old.collected >= new.advertised)
    changes["outcome"] = case((had_all, old.outcome), else_=new.outcome)
    key = list(coverage.primary_key)
    connection.execute(insert.on_conflict_do_update(index_elements=key, set_=changes))


def thread_coverage(store: Store, platform: str, thread_id: str) -> dict[str, Any] | None:
    """None for a thread that was imported or pushed, not collected."""
    query = select(coverage).filter_by(platform=platform, thread_id=thread_id)
    with store.read() as connection:
        return next(map(dict, connection.execute(query).mappings()), None)


def forget_threads(connection: Connection, keys: Iterable[tuple[str, str]]) -> None:
    """Drop the coverage and the revisits of erased posts, given as (platform, id)."""
    if rows := [{"of": platform, "post": post_id} for platform, post_id in keys]:
        of, post = (bindparam(name, type_=coverage.c.platform.type) for name in ("of", "post"))
        same = (coverage.c.platform == of) & (coverage.c.thread_id == post)
        connection.execute(coverage.delete().where(same), rows)
        connection.execute(
            api_posts.delete().where(api_posts.c.platform == of, api_posts.c.id == post), rows
        )
        there = jobs.c.watch.in_(select(watches.c.name).where(watches.c.platform == of))
        connection.execute(jobs.delete().where(there, jobs.c.thread == post, post != ROOT), rows)


def record_run(connection: Connection, **run: Any) -> None:
    connection.execute(runs.insert().values(**run, finished_at=now()))
    connection.execute(runs.delete().where(runs.c.finished_at < now() - _KEPT))


def thread_failure(connection: Connection, watch: str, in_a_row: int) -> dict[str, Any] | None:
    """The last outcome and message, if the latest news of so many threads, or of all, is bad.

    A failure is news only once, or a few deleted posts would outweigh all that can be read.
    """
    news = func.coalesce(jobs.c.failing_since, jobs.c.visited_at)
    threads = select(jobs.c.outcome, jobs.c.message, jobs.c.failures)
    threads = threads.where(
        jobs.c.watch == watch, jobs.c.thread != ROOT, IS_FAILING | (jobs.c.failures == 0)
    )
    latest = connection.execute(threads.order_by(news.desc().nulls_last()).limit(in_a_row)).all()
    if latest and all(thread.failures for thread in latest):
        return {"outcome": latest[0].outcome, "message": latest[0].message}
    return None


def stored_comments(store: Store, platform: str, thread_id: str, watch: str) -> list[Any]:
    """The id, parent and reply count of each post that a watch has of a thread, oldest first."""
    own = select(*posts.c["id", "parent_id", "replies"]).where(sql.has_name(posts.c.watches, watch))
    query = own.filter_by(platform=platform, thread_id=thread_id).order_by(
        posts.c.created_at, posts.c.pk
    )
    with store.read() as connection:
        return list(connection.execute(query))


def collection_runs(store: Store, watch: str, limit: int = 50) -> list[dict[str, Any]]:
    """Visits to the watch's own address, and failed visits to its threads, newest first."""
    query = select(runs).where(runs.c.watch == watch).order_by(runs.c.finished_at.desc())
    with store.read() as connection:
        return [dict(row) for row in connection.execute(query.limit(limit)).mappings()]


def collection_gaps(
    store: Store,
    since: datetime | None = None,
    until: datetime | None = None,
    watch: str | None = None,
) -> list[Gap]:
    """Periods in which a watch was overdue, so that its figures may be missing posts."""
    until = min(until or now(), now())
    since = since or until - _KEPT
    chosen = watches.c.name == watch if watch else watches.c.name.is_not(None)
    # No run is due more than a few days after it ends, so older ones cannot matter.
    recent = (runs.c.watch == watches.c.name) & (runs.c.finished_at > since - timedelta(days=3))
    query = (
        select(watches.c.name, watches.c.created_at, runs.c.started_at, runs.c.next_due_at)
        .add_columns(runs.c.ok, runs.c.outcome)
        .outerjoin(runs, recent)
        .where(chosen)
        .order_by(watches.c.name, runs.c.finished_at)
    )
    with store.read() as connection:
        by_watch = groupby(connection.execute(query), lambda row: row.name)
        gaps = [gap for name, rows in by_watch for gap in _gaps(name, list(rows))]
    within = (gap for gap in gaps if gap.start < until and gap.end > since)
    return [Gap(g.watch, max(g.start, since), min(g.end, until), g.reason) for g in within]


def _gaps(watch: str, rows: list[Any]) -> Iterable[Gap]:
    due, reason = rows[0].created_at, None
    for row in rows:
        if row.ok:
            if row.started_at > due + _GRACE:
                yield Gap(watch, due, row.started_at, reason or "not_running")
            due, reason = row.next_due_at, None
        else:
            reason = reason or row.outcome
    if now() > due + _GRACE:
        yield Gap(watch, due, now(), reason or "not_running")
