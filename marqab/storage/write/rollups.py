"""Counts of posts by time, scope, platform, dialect, script and model, in tiers of detail."""

from collections import Counter
from collections.abc import Iterable, Mapping
from enum import Enum, auto
from functools import lru_cache
from operator import add
from typing import Any, NamedTuple

from sqlalchemy import Connection, delete

from marqab.labels import CATEGORIES, is_political
from marqab.storage.columns import SECOND, pack, unpack
from marqab.storage.sql import add_rows, among
from marqab.storage.tables import rollups
from marqab.storage.write.rows import Row, scope_id

QUARTER, HOUR, DAY = 900, 3600, 86400
UNDATED = -1
EVERY_SCOPE = 0
_VULGAR, _VIOLENCE = pack(["vulgar"]), pack(["violence"])


class Detail(Enum):
    """What a tier keeps of the scope. Subjects would multiply the rows that a watch reads."""

    # All posts, under `EVERY_SCOPE`.
    NONE = auto()
    # All posts, under the scope of their watches alone.
    WATCHES = auto()
    # Only the posts that mention a subject, under their whole scope.
    SUBJECTS = auto()


class Tier(NamedTuple):
    number: int
    seconds: int
    detail: Detail


TIERS = (
    WATCH_QUARTERS := Tier(0, QUARTER, Detail.WATCHES),
    WATCH_HOURS := Tier(1, HOUR, Detail.WATCHES),
    Tier(2, DAY, Detail.WATCHES),
    Tier(3, 8 * DAY, Detail.WATCHES),
    Tier(4, HOUR, Detail.NONE),
    WHOLE_DAYS := Tier(5, DAY, Detail.NONE),
    Tier(6, QUARTER, Detail.SUBJECTS),
    Tier(7, DAY, Detail.SUBJECTS),
    Tier(8, 8 * DAY, Detail.SUBJECTS),
)

# Quarter hour, model, watches, subjects, platform, dialect, script; then label, categories,
# vulgar, violence.
Cell = tuple[int, str, str, str, str, str, str, str, str, bool, bool]
Totals = dict[tuple[Any, ...], tuple[int, ...]]


def cell(row: Row) -> Cell:
    start = UNDATED if row.created_at is None else row.created_at // (QUARTER * SECOND) * QUARTER
    kind = row.model, row.watches, row.subjects, row.platform, row.dialect, row.script
    return (start, *kind, row.label, row.categories, _VULGAR in row.traits, _VIOLENCE in row.traits)


def update_rollups(connection: Connection, before: Iterable[Row], after: Iterable[Row]) -> None:
    """Move the counts from rows as they were to rows as they are."""
    cells = Counter(map(cell, after))
    cells.subtract(map(cell, before))
    # In key order, so that two writers never hold each other's rows.
    changes = sorted(key + counts for key, counts in totals(cells).items() if any(counts))
    if changes:
        add_rows(connection, rollups, changes)
    if any(number < 0 for number in cells.values()):
        _drop_empty(connection, {cell[0] for cell, number in cells.items() if number < 0})


def totals(cells: Mapping[Cell, int]) -> Totals:
    """The rows of every tier for so many posts in each cell."""
    quarters: Totals = {}
    for key, number in cells.items():
        if number:
            _add(quarters, key[:7], counts_of(number, *key[7:]))
    rows: Totals = {}
    for (start, model, watches, subjects, platform, dialect, script), counts in quarters.items():
        for tier, seconds, scope in _places(watches, subjects):
            place = start if start == UNDATED else start - start % seconds
            _add(rows, (tier, place, model, scope, platform, dialect, script), counts)
    return rows


@lru_cache(maxsize=4096)
def _places(watches: str, subjects: str) -> list[tuple[int, int, int]]:
    """The number, seconds and scope of each tier that counts such a post."""
    scopes = {Detail.NONE: EVERY_SCOPE, Detail.WATCHES: scope_id(watches, "")}
    if subjects:
        scopes[Detail.SUBJECTS] = scope_id(watches, subjects)
    return [
        (tier.number, tier.seconds, scopes[tier.detail]) for tier in TIERS if tier.detail in scopes
    ]


def _add(rows: Totals, key: tuple[Any, ...], counts: tuple[int, ...]) -> None:
    known = rows.get(key)
    rows[key] = counts if known is None else tuple(map(add, known, counts))


@lru_cache(maxsize=8192)
def counts_of(
    number: int, label: str, categories: str, vulgar: bool = False, violence: bool = False
) -> tuple[int, ...]:
    """What these posts add to each of `COUNTS_AND_CATEGORIES`."""
    assessed, hate = label != "unassessed", label == "hate"
    attacked = list(unpack(categories)) if hate else []
    flags = (
        *(assessed, not assessed, hate or label == "abusive", hate, is_political(attacked)),
        *(vulgar, violence),
        *(category in attacked for category in CATEGORIES),
    )
    return tuple(number * flag for flag in flags)


def _drop_empty(connection: Connection, quarters: set[int]) -> None:
    for tier in TIERS:
        starts = {q if q == UNDATED else q - q % tier.seconds for q in quarters}
        empty = (rollups.c.posts == 0) & (rollups.c.unassessed == 0)
        here = (rollups.c.tier == tier.number) & among(rollups.c.start, starts)
        connection.execute(delete(rollups).where(here, empty))
