"""Keeping `rollups` equal to a count of the posts."""

from collections.abc import Iterable, Mapping
from functools import lru_cache
from operator import add, attrgetter
from typing import Any, NamedTuple

from sqlalchemy import Connection, delete

from marqab.counted import BITS, amounts
from marqab.storage.columns import SECOND
from marqab.storage.sql import add_rows, among
from marqab.storage.tables import rollups
from marqab.storage.tiers import EVERY_SCOPE, QUARTER, TIERS, UNDATED, Detail
from marqab.storage.write.derived import scope_id
from marqab.storage.write.rows import PostRow


class Profile(NamedTuple):
    """The columns of a post that decide in which rollups it is counted, and as what."""

    watches: str
    subjects: str
    kept: str
    model: str
    platform: str
    dialect: str
    script: str
    language: str
    categories: str
    groups: str
    marks: int


# By quarter hour and the values of a `Profile`: the number of posts, and their interactions.
Cells = Mapping[tuple[int, tuple[Any, ...]], tuple[int, int]]
# By the primary key of `rollups`: the numbers of `COUNTS`.
Totals = dict[tuple[Any, ...], tuple[int, ...]]

_TIERS_OF = {detail: [tier for tier in TIERS if tier.detail is detail] for detail in Detail}
_profile = attrgetter(*Profile._fields)


def update_rollups(
    connection: Connection, before: Iterable[PostRow], after: Iterable[PostRow]
) -> None:
    """Move the counts from rows as they were to rows as they are."""
    cells: dict[tuple[int, tuple[Any, ...]], tuple[int, int]] = {}
    for sign, rows in ((1, after), (-1, before)):
        for row in rows:
            cell = _quarter(row.created_at), _profile(row)
            posts, interactions = cells.get(cell, (0, 0))
            cells[cell] = posts + sign, interactions + sign * row.interactions
    # In key order, so that two writers never hold each other's rows.
    changes = sorted(key + counts for key, counts in totals(cells).items() if any(counts))
    if changes:
        add_rows(connection, rollups, changes)
    if emptied := {quarter for (quarter, _), (posts, _) in cells.items() if posts < 0}:
        _drop_empty(connection, emptied)


def totals(cells: Cells) -> Totals:
    """The rows of every tier for these posts."""
    # Added up by detail first, which leaves far fewer sums to give to each tier.
    quarters: Totals = {}
    for (quarter, profile), (posts, interactions) in cells.items():
        if posts or interactions:
            marks, places = _places(profile)
            counts = amounts(marks, posts, interactions)
            for place in places:
                _add(quarters, (quarter, place), counts)
    rows: Totals = {}
    for (quarter, (detail, key)), counts in quarters.items():
        for tier in _TIERS_OF[detail]:
            _add(rows, (tier.number, _start(quarter, tier.seconds), *key), counts)
    return rows


def _add(rows: Totals, key: tuple[Any, ...], counts: tuple[int, ...]) -> None:
    known = rows.get(key)
    rows[key] = counts if known is None else tuple(map(add, known, counts))


@lru_cache(maxsize=16384)
def _places(values: tuple[Any, ...]) -> tuple[int, list[tuple[Detail, tuple[Any, ...]]]]:
    """Such a post's marks, and the rest of its key in each detail that counts it."""
    post = Profile(*values)

    def key(scope: int, categories: str = "", groups: str = "") -> tuple[Any, ...]:
        kind = post.platform, post.dialect, post.script, post.language
        return post.model, scope, *kind, categories, groups

    whole_scope = scope_id(post.watches, post.subjects, post.kept)
    keys = {Detail.NONE: key(EVERY_SCOPE), Detail.WATCHES: key(scope_id(post.watches))}
    if post.subjects or post.kept:
        keys[Detail.SCOPE] = key(whole_scope)
    if post.marks & BITS["hate"]:
        keys[Detail.TARGETS] = key(EVERY_SCOPE, post.categories, post.groups)
        keys[Detail.SCOPED_TARGETS] = key(whole_scope, post.categories, post.groups)
    return post.marks, list(keys.items())


def _quarter(time: int | None) -> int:
    return UNDATED if time is None else time // (QUARTER * SECOND) * QUARTER


def _start(quarter: int, seconds: int) -> int:
    return UNDATED if quarter == UNDATED else quarter - quarter % seconds


def _drop_empty(connection: Connection, quarters: set[int]) -> None:
    empty = (rollups.c.posts == 0) & (rollups.c.unassessed == 0)
    for tier in TIERS:
        starts = {_start(quarter, tier.seconds) for quarter in quarters}
        here = (rollups.c.tier == tier.number) & among(rollups.c.start, starts)
        connection.execute(delete(rollups).where(here, empty))
