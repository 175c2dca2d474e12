"""Totals that tell an operator whether posts are being collected and stored."""

from datetime import datetime
from typing import Any

from sqlalchemy import case, func, select

from marqab.storage.collection.coverage import coverage, runs
from marqab.storage.collection.watches import watches
from marqab.storage.store import Store
from marqab.storage.tables import arrivals


def last_stored_at(store: Store) -> datetime | None:
    latest = select(arrivals.c.stored_at).order_by(arrivals.c.number.desc()).limit(1)
    with store.read() as connection:
        return connection.scalar(latest)


def coverage_totals(store: Store, since: datetime) -> list[Any]:
    """Rows of platform, outcome, threads, advertised and collected, for threads visited since."""
    columns = coverage.c
    # Only against an advertised count, so that the two sums divide into a share.
    collected = case(
        (columns.collected < columns.advertised, columns.collected), else_=columns.advertised
    )
    sums = (func.coalesce(func.sum(each), 0) for each in (columns.advertised, collected))
    query = select(columns.platform, columns.outcome, func.count(), *sums)
    query = query.where(columns.visited_at >= since).group_by(columns.platform, columns.outcome)
    with store.read() as connection:
        return list(connection.execute(query))


def run_totals(store: Store, since: datetime) -> list[Any]:
    """Rows of platform, outcome and the number of visits that ended so."""
    groups = watches.c.platform, runs.c.outcome
    query = select(*groups, func.count()).join_from(runs, watches).group_by(*groups)
    with store.read() as connection:
        return list(connection.execute(query.where(runs.c.finished_at >= since)))
