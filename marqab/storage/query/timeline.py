"""The steps of a timeline, with days and hours as a time zone has them."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime, timedelta, tzinfo
from itertools import islice

from sqlalchemy import Connection, select

from marqab.counted import TARGETS
from marqab.errors import MarqabError
from marqab.facets import STEPS
from marqab.storage.columns import MICROSECOND, from_micros
from marqab.storage.query.counts import narrowed
from marqab.storage.query.filters import Filters, conditions, horizon
from marqab.storage.store import Store
from marqab.storage.tables import posts
from marqab.storage.tiers import QUARTER

MOST_POINTS = 50_000


def step_edges(connection: Connection, filters: Filters, step: str, zone: tzinfo) -> list[datetime]:
    """Where each step begins, and where the last ends. An open end is the first or last post's."""
    period = _period(connection, filters)
    return _edges(*period, step, zone) if period else []


def time_span(store: Store, filters: Filters) -> tuple[datetime, datetime] | None:
    """When the first and the last post were written. Only `until` lets in a date yet to come."""
    with store.read() as connection:
        return _span(connection, filters)


def best_step(since: datetime, until: datetime, points: int = 200) -> str:
    """The finest step that draws the period in so many points, of those that rollups serve."""
    seconds = (until - since).total_seconds()
    return next((s for s, n in STEPS.items() if n >= QUARTER and seconds / n <= points), "month")


def step_for(store: Store, filters: Filters, points: int = 200) -> str:
    """The `best_step` for the posts that the filters choose."""
    span = time_span(store, filters)
    return (
        best_step(filters.since or span[0], filters.until or span[1], points) if span else "month"
    )


def _period(connection: Connection, filters: Filters) -> tuple[datetime, datetime] | None:
    first, last = filters.since, filters.until and filters.until - MICROSECOND
    if not (first and last):
        if (span := _span(connection, filters)) is None:
            return None
        first, last = first or span[0], last or span[1]
    return max(first, from_micros(0)), last


def _span(connection: Connection, filters: Filters) -> tuple[datetime, datetime] | None:
    if not (filters.since or filters.until):
        filters = replace(filters, until=horizon())
    if (narrow := narrowed(connection, filters.without(*TARGETS))) is None:
        return None
    query = select(posts.c.created_at).where(*conditions(narrow)).limit(1)
    if (first := connection.scalar(query.order_by(posts.c.created_at))) is None:
        return None
    return first, connection.execute(query.order_by(posts.c.created_at.desc())).scalar_one()


def _edges(first: datetime, last: datetime, step: str, zone: tzinfo) -> list[datetime]:
    edges: list[datetime] = []
    try:
        for edge in islice(_steps(first.astimezone(zone), step), MOST_POINTS + 1):
            edges.append(edge)
            if edge > last:
                return edges
    except (OverflowError, ValueError):
        raise MarqabError("The period reaches past the last date that can be shown.") from None
    raise MarqabError(
        "The period has over {most:,} steps: choose a longer step or dates.", most=MOST_POINTS
    )


def _steps(moment: datetime, step: str) -> Iterator[datetime]:
    zone, seconds = moment.tzinfo, STEPS[step]
    if seconds < STEPS["day"]:
        # Counted in UTC, so that the hour which repeats in autumn is two steps.
        into = (moment.minute * 60 + moment.second) % seconds
        edge = moment.astimezone(UTC).replace(microsecond=0) - timedelta(seconds=into)
        while True:
            yield edge.astimezone(zone)
            edge += timedelta(seconds=seconds)
    day = moment.date()
    day -= timedelta(days={"day": 0, "week": day.weekday(), "month": day.day - 1}[step])
    while True:
        # Through UTC, because summer time begins at midnight in Beirut and Cairo.
        yield datetime(day.year, day.month, day.day, tzinfo=zone).astimezone(UTC).astimezone(zone)
        day += timedelta(seconds=seconds)
        day = day.replace(day=1) if step == "month" else day
