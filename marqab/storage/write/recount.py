"""Checking the rollups against the posts, and putting them right. Both run beside writers."""

from collections.abc import Iterator
from dataclasses import dataclass

from sqlalchemy import ColumnElement, Connection, delete, func, literal, select

from marqab.storage.columns import SECOND
from marqab.storage.query.counts import binned
from marqab.storage.query.filters import has_label
from marqab.storage.sql import copy_rows, fetch_raw, raw
from marqab.storage.store import Store
from marqab.storage.tables import posts, rollups
from marqab.storage.write.rollups import QUARTER, TIERS, UNDATED, WHOLE_DAYS, Totals, totals

_WINDOW = max(tier.seconds for tier in TIERS)
_KEY_LENGTH = len(rollups.primary_key)
_CELL_COLUMNS = (
    *("model", "watches", "subjects", "platform", "dialect", "script"),
    *("label", "categories"),
)
_TIME = raw(posts.c.created_at)


@dataclass
class Recount:
    posts: int = 0
    rollups: int = 0
    wrong: int = 0


def check_rollups(store: Store, *, repair: bool = False) -> Recount:
    """Count every post again, a few days at a time. With `repair`, rewrite those that differ."""
    report = Recount()
    for start in _windows(store):
        with store.read() as connection:
            counted, stored = _counted(connection, start), _stored(connection, start)
        wrong = {key for key, _ in counted.items() ^ stored.items()}
        report.posts += sum(
            c[0] + c[1] for key, c in counted.items() if key[0] == WHOLE_DAYS.number
        )
        report.rollups += len(counted)
        report.wrong += len(wrong)
        if wrong and repair:
            _rebuild(store, start)
    return report


def _windows(store: Store) -> Iterator[int]:
    yield UNDATED
    start = 0
    while True:
        queries = [select(func.min(_TIME) // SECOND).where(start * SECOND <= _TIME)]
        queries += [
            select(func.min(rollups.c.start)).where(
                rollups.c.tier == tier.number, rollups.c.start >= start
            )
            for tier in TIERS
        ]
        with store.read() as connection:
            firsts = [first for query in queries if (first := connection.scalar(query)) is not None]
        if not firsts:
            return
        start = min(firsts) // _WINDOW * _WINDOW
        yield start
        start += _WINDOW


def _counted(connection: Connection, start: int) -> Totals:
    quarter: ColumnElement[int] = binned(posts, QUARTER)
    period: ColumnElement[bool]
    period = (start * SECOND <= _TIME) & ((start + _WINDOW) * SECOND > _TIME)
    if start == UNDATED:
        quarter, period = literal(UNDATED), _TIME.is_(None)
    flags = (has_label(flag).label(flag) for flag in ("vulgar", "violence"))
    columns = (raw(posts.c[name]).label(name) for name in _CELL_COLUMNS)
    cells = select(quarter.label("quarter"), *columns, *flags).where(period).subquery()
    rows = fetch_raw(connection, select(*cells.c, func.count()).group_by(*cells.c))
    return totals({row[:-1]: row[-1] for row in rows})


def _stored(connection: Connection, start: int) -> Totals:
    rows = fetch_raw(connection, select(rollups).where(_in_window(start)))
    return {row[:_KEY_LENGTH]: row[_KEY_LENGTH:] for row in rows}


def _rebuild(store: Store, start: int) -> None:
    with store.write(exclusive=True) as connection:
        rows = sorted(key + counts for key, counts in _counted(connection, start).items())
        connection.execute(delete(rollups).where(_in_window(start)))
        copy_rows(connection, rollups, rollups.c.keys(), rows)


def _in_window(start: int) -> ColumnElement[bool]:
    stop = 0 if start == UNDATED else start + _WINDOW
    every_tier = rollups.c.tier.in_([tier.number for tier in TIERS])
    return every_tier & (rollups.c.start >= start) & (rollups.c.start < stop)
