"""Rates over time, with days and hours as a time zone has them."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime, timedelta, tzinfo
from itertools import islice, pairwise

from sqlalchemy import Connection, select

from marqab.errors import MarqabError
from marqab.storage.columns import MICROSECOND, from_micros
from marqab.storage.query.counts import (
    Tally,
    Unmeasured,
    binned,
    cover,
    from_posts,
    from_rollups,
    narrowed,
    tiers_for,
    whole_quarters,
)
from marqab.storage.query.filters import Filters, conditions
from marqab.storage.query.rates import Rate, rate_row
from marqab.storage.sql import among
from marqab.storage.store import Store
from marqab.storage.tables import posts, rollups
from marqab.storage.write.rollups import DAY, QUARTER, Tier

STEPS = {"minute": 60, "quarter": 900, "hour": 3600, "day": 86400, "week": 604800, "month": 2678400}
MOST_POINTS = 50_000


def timeline(
    store: Store,
    filters: Filters,
    step: str = "day",
    zone: tzinfo = UTC,
    unmeasured: Unmeasured | None = None,
) -> list[Rate]:
    """A row with `start` and `end` for every step of the period; one with no posts has no rate.

    An end that the filters leave open is the time of the first or the last post.
    """
    if step not in STEPS:
        raise MarqabError(f"{step!r} is not a step: choose from {', '.join(STEPS)}.")
    with store.read() as connection:
        period = _period(connection, filters)
        if period is None:
            return []
        edges = _edges(*period, step, zone)
        seconds = [int(edge.timestamp()) for edge in edges]
        tallies = _tallies(connection, filters, seconds, step, unmeasured)
    return [
        {"start": start, "end": end, **rate_row(tally)}
        for (start, end), tally in zip(pairwise(edges), tallies, strict=True)
    ]


def time_span(store: Store, filters: Filters) -> tuple[datetime, datetime] | None:
    """When the first and the last of the dated posts were written."""
    with store.read() as connection:
        return _span(connection, filters)


def best_step(since: datetime, until: datetime, points: int = 200) -> str:
    """The finest step that draws the period in so many points, of those that rollups serve."""
    seconds = (until - since).total_seconds()
    return next((s for s, n in STEPS.items() if n >= QUARTER and seconds / n <= points), "month")


def _period(connection: Connection, filters: Filters) -> tuple[datetime, datetime] | None:
    first, last = filters.since, filters.until and filters.until - MICROSECOND
    if not (first and last):
        if (span := _span(connection, filters)) is None:
            return None
        first, last = first or span[0], last or span[1]
    return max(first, from_micros(0)), last


def _span(connection: Connection, filters: Filters) -> tuple[datetime, datetime] | None:
    if (narrow := narrowed(connection, replace(filters, categories=()))) is None:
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
    raise MarqabError(f"The period has over {MOST_POINTS:,} steps: choose a longer step or dates.")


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


def _tallies(
    connection: Connection,
    filters: Filters,
    edges: list[int],
    step: str,
    unmeasured: Unmeasured | None,
) -> list[Tally]:
    tallies = [Tally() for _ in edges[1:]]
    remainders = [filters]
    aligned = step != "minute" and not any(edge % QUARTER for edge in edges)
    if aligned and (tiers := tiers_for(filters, longest=DAY)):
        start, stop, remainders = whole_quarters(filters)
        clipped = [min(max(edge, start), stop) for edge in edges]
        _add_rollups(connection, filters, tiers, clipped, tallies, unmeasured)
    minute = binned(posts, QUARTER if aligned else 60)
    for remainder in remainders:
        for model, start, *counts in from_posts(connection, remainder, [minute], unmeasured):
            if start is not None and 0 < (place := bisect_right(edges, start)) <= len(tallies):
                tallies[place - 1].add(model, counts)
    return tallies


def _add_rollups(
    connection: Connection,
    filters: Filters,
    tiers: list[Tier],
    edges: list[int],
    tallies: list[Tally],
    unmeasured: Unmeasured | None,
) -> None:
    uses: dict[Tier, dict[int, list[tuple[Tally, int]]]] = defaultdict(lambda: defaultdict(list))
    for (low, high), tally in zip(pairwise(edges), tallies, strict=True):
        for tier, start, stop, sign in cover(low, high, tiers):
            for moment in range(start, stop, tier.seconds):
                uses[tier][moment].append((tally, sign))
    for tier, users in uses.items():
        period = [among(rollups.c.start, sorted(users))]
        rows = from_rollups(connection, filters, tier, period, ["start"], unmeasured)
        for model, start, *counts in rows:
            for tally, sign in users[start]:
                tally.add(model, counts, sign)
