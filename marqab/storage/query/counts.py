"""Counting the posts that filters choose: from rollups where they can answer, else from posts."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from operator import add
from typing import Any, NamedTuple

from sqlalchemy import (
    ColumnElement,
    Connection,
    Table,
    case,
    false,
    func,
    literal_column,
    select,
)

from marqab.labels import CATEGORIES
from marqab.storage.columns import SECOND, from_micros, micros
from marqab.storage.query.filters import (
    Filters,
    conditions,
    has_label,
    in_categories,
    shared_conditions,
)
from marqab.storage.sql import fetch_raw, raw
from marqab.storage.tables import COUNTS_AND_CATEGORIES, posts, rollups
from marqab.storage.write.rollups import (
    DAY,
    QUARTER,
    TIERS,
    UNDATED,
    WATCH_QUARTERS,
    WHOLE_DAYS,
    Detail,
    Tier,
)

# Later than any post, and a whole number of every tier's periods.
END_OF_TIME = DAY * 2**22
# As text, since building a sum costs as much as the database takes over a thousand rows.
_SUMS: dict[str | None, ColumnElement[int]] = {
    **{name: literal_column(f'sum("{name}")') for name in COUNTS_AND_CATEGORIES},
    None: literal_column("0"),
}
Group = tuple[Any, ...]
# By model, with `None` for any other: the dialects and scripts on which hate was never measured.
Unmeasured = Mapping[str | None, Sequence[str]]


@dataclass
class Tally:
    counts: tuple[int, ...] = (0,) * len(COUNTS_AND_CATEGORIES)
    by_model: dict[str, int] = field(default_factory=dict)
    # The assessed posts that are `Unmeasured`.
    unvalidated: int = 0

    def add(self, model: str, sums: Sequence[int], sign: int = 1) -> None:
        """`sums` are the counts and then `unvalidated`."""
        *signed, unvalidated = sums if sign == 1 else [-number for number in sums]
        self.unvalidated += unvalidated
        self.counts = tuple(map(add, self.counts, signed))
        self.by_model[model] = self.by_model.get(model, 0) + signed[0] + signed[1]

    def absorb(self, other: "Tally") -> None:
        self.counts = tuple(map(add, self.counts, other.counts))
        self.unvalidated += other.unvalidated
        for model, number in other.by_model.items():
            self.by_model[model] = self.by_model.get(model, 0) + number

    def of_category(self, category: str) -> "Tally":
        """As if counted with a filter on one of the standard categories."""
        counts = dict(zip(COUNTS_AND_CATEGORIES, self.counts, strict=True))
        return replace(self, counts=tuple(counts[n] if n else 0 for n in _read((category,))))

    @property
    def size(self) -> int:
        return self.counts[0] + self.counts[1]


class Piece(NamedTuple):
    """A run of one tier's rows, in seconds, to add or to take away."""

    tier: Tier
    start: int
    stop: int
    sign: int = 1


def count(
    connection: Connection,
    filters: Filters,
    by: Sequence[str] = (),
    unmeasured: Unmeasured | None = None,
    detail: Detail = Detail.NONE,
) -> dict[Group, Tally]:
    """A tally for each value of the columns in `by`, which posts and rollups must both have.

    By `scope`, only so much of it as `detail` asks for can be relied on.
    """
    tallies: dict[Group, Tally] = defaultdict(Tally)
    pieces, remainders = _split(filters, tiers_for(filters, detail))
    for tier, start, stop, sign in pieces:
        period = rollups.c.start >= start, rollups.c.start < stop
        for model, *rest in from_rollups(connection, filters, tier, period, by, unmeasured):
            tallies[tuple(rest[: len(by)])].add(model, rest[len(by) :], sign)
    groups = [posts.c[name] for name in by]
    for remainder in remainders:
        for model, *rest in from_posts(connection, remainder, groups, unmeasured):
            tallies[tuple(rest[: len(by)])].add(model, rest[len(by) :])
    return {group: tally for group, tally in tallies.items() if tally.size}


def narrowed(connection: Connection, filters: Filters) -> Filters | None:
    """The filters, cut down to the days on which rollups show such posts; `None` for no days."""
    counted = replace(filters, search=None, labels=(), thread_id=None, categories=())
    tier = tiers_for(counted, longest=DAY)[0]
    since, until = _period(filters)
    query = select(rollups.c.start).where(
        rollups.c.tier == tier.number,
        rollups.c.start >= since // SECOND // tier.seconds * tier.seconds,
        rollups.c.start <= until // SECOND,
        *shared_conditions(filters, rollups),
    )
    first = connection.scalar(query.order_by(rollups.c.start).limit(1))
    if first is None:
        return None
    last = connection.execute(query.order_by(rollups.c.start.desc()).limit(1)).scalar_one()
    since, until = max(since, first * SECOND), min(until, (last + tier.seconds) * SECOND)
    return _between(filters, since, until) if since < until else None


def posts_around(connection: Connection, filters: Filters, dated: bool) -> int:
    """How many posts of any kind there are on the days of the period, or with no date."""
    since, until = (edge // SECOND for edge in _period(filters))
    days = rollups.c.start.between(since // DAY * DAY, until - 1)
    query = select(func.sum(rollups.c.posts + rollups.c.unassessed))
    query = query.where(rollups.c.tier == WHOLE_DAYS.number)
    return connection.scalar(query.where(days if dated else rollups.c.start == UNDATED)) or 0


def tiers_for(
    filters: Filters, detail: Detail = Detail.NONE, longest: int = END_OF_TIME
) -> list[Tier]:
    """The tiers that can answer, coarsest first; none if the posts themselves must be read."""
    one_known_category = len(filters.categories) <= 1 and set(filters.categories) <= {*CATEGORIES}
    if filters.search or filters.labels or filters.thread_id or not one_known_category:
        return []
    if filters.subjects:
        detail = Detail.SUBJECTS
    elif detail is Detail.NONE and (filters.watches or filters.tags):
        detail = Detail.WATCHES
    usable = [tier for tier in TIERS if tier.detail is detail]
    if detail is Detail.NONE:
        usable.append(WATCH_QUARTERS)
    return sorted((t for t in usable if t.seconds <= longest), key=lambda tier: -tier.seconds)


def cover(start: int, stop: int, tiers: Sequence[Tier], sign: int = 1) -> Iterator[Piece]:
    """The fewest rows that add up to a period: Beirut's day is UTC's, plus and minus two hours."""
    if start > stop:
        start, stop, sign = stop, start, -sign
    if start == stop:
        return
    tier, *finer = tiers
    first, last = (_nearest(edge, tier.seconds) for edge in (start, stop))
    if first == last or 2 * (stop - start) <= tier.seconds:
        yield from cover(start, stop, finer, sign)
        return
    yield Piece(tier, first, last, sign)
    yield from cover(start, first, finer, sign)
    yield from cover(last, stop, finer, sign)


def whole_quarters(filters: Filters) -> tuple[int, int, list[Filters]]:
    """The period's whole quarter hours, in seconds, and filters for what is left at its ends."""
    quarter = QUARTER * SECOND
    since, until = _period(filters)
    start, stop = -(-since // quarter) * quarter, until // quarter * quarter
    if start >= stop:
        return 0, 0, [filters]
    ends = [(a, b) for a, b in ((since, start), (stop, until)) if a < b]
    rest = [_between(filters, a, b) for a, b in ends]
    return start // SECOND, stop // SECOND, rest


def from_rollups(
    connection: Connection,
    filters: Filters,
    tier: Tier,
    period: Iterable[ColumnElement[bool]],
    by: Sequence[str],
    unmeasured: Unmeasured | None,
) -> Iterable[Any]:
    """Rows of model, the values of `by`, and the counts."""
    groups = [rollups.c[name] for name in by]
    sums = [_SUMS[name] for name in _read(filters.categories)]
    sums.append(func.sum(case((_is_unmeasured(rollups, unmeasured), rollups.c.posts), else_=0)))
    query = select(rollups.c.model, *groups, *sums).group_by(*groups, rollups.c.model)
    chosen = rollups.c.tier == tier.number, *period, *shared_conditions(filters, rollups)
    return fetch_raw(connection, query.where(*chosen))


def from_posts(
    connection: Connection,
    filters: Filters,
    groups: Sequence[ColumnElement[Any]],
    unmeasured: Unmeasured | None,
) -> Iterable[Any]:
    hate = in_categories(filters.categories) if filters.categories else has_label("hate")
    tests = {
        "posts": ~has_label("unassessed"),
        "unvalidated": ~has_label("unassessed") & _is_unmeasured(posts, unmeasured),
        "hate": hate,
        "political": hate & has_label("political"),
        **{name: has_label(name) for name in ("unassessed", "offensive", "vulgar", "violence")},
        **{name: in_categories((name,)) for name in filters.categories or CATEGORIES},
    }
    sums = [
        func.count(case((tests[name], 1))) if name in tests else _SUMS[None]
        for name in (*COUNTS_AND_CATEGORIES, "unvalidated")
    ]
    query = select(posts.c.model, *groups, *sums).group_by(*groups, posts.c.model)
    return fetch_raw(connection, query.where(*conditions(replace(filters, categories=()))))


def binned(table: Table, seconds: int) -> ColumnElement[int]:
    """The start, in seconds, of the bin in which a post was written."""
    # Written out, as PostgreSQL cannot tell that two parameters make the same GROUP BY term.
    width = literal_column(str(seconds * SECOND), raw(table.c.created_at).type)
    return raw(table.c.created_at) // width * literal_column(str(seconds))


def _is_unmeasured(table: Table, unmeasured: Unmeasured | None) -> ColumnElement[bool]:
    tests = {
        model: table.c.dialect.in_(names) | table.c.script.in_(names)
        for model, names in (unmeasured or {}).items()
    }
    otherwise = tests.pop(None, false())
    return case(tests, value=table.c.model, else_=otherwise) if tests else otherwise


def _read(categories: tuple[str, ...]) -> list[str | None]:
    """The rollup column behind each count, once a category has narrowed what counts as hate."""
    if not categories:
        return list(COUNTS_AND_CATEGORIES)
    (category,) = categories
    instead: dict[str, str | None] = {name: None for name in CATEGORIES if name != category}
    instead |= {"hate": category, "political": "political" if category == "ideology" else None}
    return [instead.get(name, name) for name in COUNTS_AND_CATEGORIES]


def _split(filters: Filters, tiers: Sequence[Tier]) -> tuple[list[Piece], list[Filters]]:
    if not tiers:
        return [], [filters]
    if not (filters.since or filters.until):
        return [Piece(tiers[0], UNDATED, END_OF_TIME)], []
    start, stop, remainders = whole_quarters(filters)
    return list(cover(start, stop, tiers)), remainders


def _period(filters: Filters) -> tuple[int, int]:
    since = max(0, micros(filters.since)) if filters.since else 0
    return since, micros(filters.until) if filters.until else END_OF_TIME * SECOND


def _between(filters: Filters, since: int, until: int) -> Filters:
    return replace(filters, since=from_micros(since), until=from_micros(until))


def _nearest(moment: int, seconds: int) -> int:
    return (moment + seconds // 2) // seconds * seconds
