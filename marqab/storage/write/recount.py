"""Checking the rollups against the posts, and putting them right."""

import logging
from collections.abc import Iterator
from copy import copy
from dataclasses import dataclass

from sqlalchemy import ColumnElement, Connection, delete, func, literal, select

from marqab.counted import COUNTS
from marqab.storage.columns import SECOND
from marqab.storage.query.counts import binned, total
from marqab.storage.sql import copy_rows, fetch_raw, raw
from marqab.storage.state_keys import GROUPLESS_MODELS
from marqab.storage.store import Store, get_state, set_state
from marqab.storage.tables import posts, rollups
from marqab.storage.tiers import QUARTER, TIERS, UNDATED
from marqab.storage.write.changes import declare_scopes, load_rows, rewrite_rows
from marqab.storage.write.derived import derive, set_wordings
from marqab.storage.write.mentions import load_mentions
from marqab.storage.write.rollups import Cells, Profile, totals, update_rollups

log = logging.getLogger(__name__)

# Raise it after a change to what is derived from a post, or to how subjects are matched.
_VERSION = 2
_LAYOUT_KEY = "counted_as"
_LAYOUT = [
    _VERSION,
    [count.name for count in COUNTS],
    [[tier.number, tier.seconds, tier.detail.name] for tier in TIERS],
]
_CHUNK = 20_000
_WINDOW = max(tier.seconds for tier in TIERS)
_KEY_LENGTH = len(rollups.primary_key)
_TIME = raw(posts.c.created_at)


@dataclass
class Recount:
    posts: int = 0
    rollups: int = 0
    wrong: int = 0


def check_rollups(store: Store, *, repair: bool = False) -> Recount:
    """Count every post again beside the writers. With `repair`, rewrite the rollups that differ."""
    report = Recount()
    for start in _windows(store):
        with store.read() as connection:
            cells, stored = _cells(connection, start), _stored(connection, start)
        counted = totals(cells)
        wrong = {key for key, _ in counted.items() ^ stored.items()}
        report.posts += sum(number for number, _ in cells.values())
        report.rollups += len(counted)
        report.wrong += len(wrong)
        if wrong and repair:
            _rebuild(store, start)
    return report


def is_up_to_date(connection: Connection) -> bool:
    """Whether the posts were counted as this version of Marqab counts them."""
    return bool(get_state(connection, _LAYOUT_KEY) == _LAYOUT)


def derive_again(connection: Connection) -> None:
    """Bring the posts that another version stored up to date. Use an exclusive write."""
    if is_up_to_date(connection):
        return
    connection.execute(delete(rollups))
    mentions, last = load_mentions(connection), connection.scalar(select(func.max(posts.c.pk))) or 0
    if last > _CHUNK:
        log.warning("Counting the stored posts again for this version of Marqab. It is done once.")
    # Results gained their language together with their groups.
    if models := connection.scalars(select(posts.c.model).filter_by(language="").distinct()).all():
        set_state(connection, GROUPLESS_MODELS, sorted(models))
    for first in range(0, last + 1, _CHUNK):
        stored = load_rows(connection, posts.c.pk.between(first, first + _CHUNK - 1), lock=False)
        rows = list(map(copy, stored))
        for row in rows:
            if not row.cleared:
                row.subjects = mentions.find(row.words)
            derive(row)
        set_wordings([row for row in rows if not row.cleared])
        rewrite_rows(connection, list(zip(stored, rows, strict=True)))
        declare_scopes(connection, rows)
        update_rollups(connection, [], rows)
    set_state(connection, _LAYOUT_KEY, _LAYOUT)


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


def _cells(connection: Connection, start: int) -> Cells:
    quarter: ColumnElement[int] = binned(QUARTER)
    period: ColumnElement[bool]
    period = (start * SECOND <= _TIME) & ((start + _WINDOW) * SECOND > _TIME)
    if start == UNDATED:
        quarter, period = literal(UNDATED), _TIME.is_(None)
    profile = (raw(posts.c[name]).label(name) for name in Profile._fields)
    found = select(posts.c.interactions, quarter.label("quarter"), *profile).where(period)
    interactions, *cell = found.subquery().c
    rows = fetch_raw(connection, select(func.count(), total(interactions), *cell).group_by(*cell))
    return {(start, tuple(values)): (number, amount) for number, amount, start, *values in rows}


def _stored(connection: Connection, start: int) -> dict[tuple, tuple[int, ...]]:
    rows = fetch_raw(connection, select(*map(raw, rollups.c)).where(_in_window(start)))
    return {row[:_KEY_LENGTH]: row[_KEY_LENGTH:] for row in rows}


def _rebuild(store: Store, start: int) -> None:
    with store.write(exclusive=True) as connection:
        rows = sorted(key + counts for key, counts in totals(_cells(connection, start)).items())
        connection.execute(delete(rollups).where(_in_window(start)))
        copy_rows(connection, rollups, rollups.c.keys(), rows)


def _in_window(start: int) -> ColumnElement[bool]:
    stop = 0 if start == UNDATED else start + _WINDOW
    every_tier = rollups.c.tier.in_([tier.number for tier in TIERS])
    return every_tier & (rollups.c.start >= start) & (rollups.c.start < stop)
