"""Collection jobs as expiring leases: a crashed collector's job comes round again."""

import secrets
from collections.abc import Callable, Mapping, Sequence
from datetime import timedelta
from typing import Any

from sqlalchemy import Connection, Row, Select, func, select

from marqab.post import now
from marqab.storage import sql
from marqab.storage.collection.watches import ROOT, jobs, watches
from marqab.storage.store import Store

LEASE = timedelta(minutes=2)
# A job that has run this long no longer keeps its watch's other jobs waiting.
_LONG_JOB = timedelta(minutes=5)
_FORGOTTEN_AFTER = timedelta(days=90)


def _held(lease: str) -> Select[Any]:
    about = (watches.c.platform, watches.c.priority, watches.c.paused, watches.c.status)
    return select(jobs, *about).join(watches).where(jobs.c.lease == lease)


def take_lease(store: Store, platform: str, holder: str) -> Row[Any] | None:
    """The most overdue job of the watch that has waited longest, if any is due."""
    # One job of a watch at a time, so that a slow site cannot take up every collector.
    others = jobs.alias()
    busy = select(others.c.watch).where(others.c.lease.is_not(None), others.c.lease_until > now())
    busy = busy.where(others.c.leased_at > now() - _LONG_JOB)
    unheld = jobs.c.lease.is_(None) | (jobs.c.lease_until <= now())
    free = (jobs.c.due_at <= now()) & unheld & jobs.c.watch.not_in(busy)
    due = (
        select(jobs.c.id, jobs.c.watch)
        .join(watches)
        .where(free, watches.c.platform == platform, ~watches.c.paused)
        # Looking for new posts comes before working through a backlog of threads.
        .order_by(watches.c.served_at.nulls_first(), jobs.c.thread != ROOT, jobs.c.due_at)
    )
    with store.read() as connection:
        candidates = connection.execute(due.limit(8)).all()
    lease = f"{holder}.{secrets.token_hex(16)}"
    for job_id, watch in candidates:
        with store.write() as connection:
            # The watch first, as everywhere, so that two collectors cannot deadlock.
            update_watch(connection, watch, served_at=now())
            claim = jobs.update().where(jobs.c.id == job_id, free)
            claim = claim.values(lease=lease, leased_at=now(), lease_until=now() + LEASE)
            if connection.execute(claim).rowcount:
                return connection.execute(_held(lease)).one()
    return None


def renew_lease(store: Store, lease: str) -> Row[Any] | None:
    """None if another collector has taken the job, or its watch was removed."""
    with store.write() as connection:
        extend = jobs.update().where(jobs.c.lease == lease).values(lease_until=now() + LEASE)
        connection.execute(extend)
        return connection.execute(_held(lease)).first()


def end_lease(connection: Connection, lease: str, **values: Any) -> None:
    release = jobs.update().where(jobs.c.lease == lease)
    connection.execute(release.values(lease=None, lease_until=None, **values))


def end_abandoned_leases(store: Store, is_gone: Callable[[str], bool]) -> None:
    """Free the jobs of holders that are known to have died, without waiting for the expiry."""
    with store.read() as connection:
        held = connection.scalars(select(jobs.c.lease).where(jobs.c.lease.is_not(None))).all()
    for lease in held:
        if is_gone(lease.rpartition(".")[0]):
            with store.write() as connection:
                end_lease(connection, lease)


def update_watch(connection: Connection, name: str, **values: Any) -> None:
    connection.execute(watches.update().where(watches.c.name == name).values(**values))


def list_is_read(connection: Connection, watch: str) -> bool:
    """Whether the last visit to the watch's own address went well."""
    own = select(jobs.c.failures).where(jobs.c.watch == watch, jobs.c.thread == ROOT)
    return not connection.scalar(own)


def add_threads(connection: Connection, watch: str, threads: Sequence[Mapping[str, Any]]) -> None:
    """Queue new threads, and bring forward known ones whose comment count has moved."""
    insert = sql.insert(connection, jobs).values(watch=watch)
    upsert = insert.on_conflict_do_update(
        index_elements=[jobs.c.watch, jobs.c.thread],
        set_={"listed": insert.excluded.listed, "due_at": now()},
        where=insert.excluded.listed != func.coalesce(jobs.c.listed, -1),
    )
    if threads:
        connection.execute(upsert, threads)
    retired = jobs.c.due_at.is_(None) & (jobs.c.leased_at < now() - _FORGOTTEN_AFTER)
    connection.execute(jobs.delete().where(jobs.c.watch == watch, retired))


def hourly_demand(store: Store) -> dict[str, float]:
    """The requests an hour that each platform's watches would make with no budget."""
    demand = func.sum(jobs.c.requests * 3600.0 / jobs.c.interval_seconds)
    query = (
        select(watches.c.platform, demand)
        .join_from(jobs, watches)
        .where(jobs.c.due_at.is_not(None), ~watches.c.paused)
        .group_by(watches.c.platform)
    )
    with store.read() as connection:
        return {platform: float(total) for platform, total in connection.execute(query)}


def any_due(store: Store, platform: str) -> bool:
    """A cheap question for an idle collector."""
    due = select(jobs.c.id).join(watches).where(jobs.c.due_at <= now(), ~watches.c.paused)
    with store.read() as connection:
        return connection.scalar(due.where(watches.c.platform == platform).limit(1)) is not None
