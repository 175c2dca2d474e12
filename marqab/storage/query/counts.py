"""Counting the posts that filters choose: from rollups where they can answer, else from posts."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from operator import add, sub
from typing import Any, NamedTuple

from sqlalchemy import (
    BigInteger,
    ColumnElement,
    Connection,
    Table,
    case,
    cast,
    false,
    func,
    literal_column,
    or_,
    select,
)

from marqab.counted import BITS, COUNTS, TARGETS, amounts
from marqab.facets import Facet
from marqab.storage.columns import SECOND, from_micros, micros
from marqab.storage.query.filters import Filters, conditions, has_label, shared_conditions
from marqab.storage.query.grouping import Key, keys_of
from marqab.storage.sql import among, fetch_raw, raw
from marqab.storage.tables import posts, rollups
from marqab.storage.tiers import (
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
# `unvalidated` counts the assessed posts that are `Unmeasured`.
_NAMES = (*(count.name for count in COUNTS), "unvalidated")
_PLACES = {name: place for place, name in enumerate(_NAMES)}
# As text, since building a sum costs as much as the database takes over a thousand rows.
_SUMS: list[Any] = [literal_column(f'CAST(sum("{count.name}") AS BIGINT)') for count in COUNTS]

# By model, with `None` for any other; then by `dialect`, `script` or `language`: the values on
# which that model's hate label was never measured.
Unmeasured = Mapping[str | None, Mapping[str, Sequence[str]]]


@dataclass(slots=True)
class Counts:
    """The numbers of `COUNTS` for some posts. Read one by its name: `counts["hate"]`."""

    numbers: tuple[int, ...] = (0,) * len(_NAMES)
    posts_by_model: dict[str, int] = field(default_factory=dict)

    def __getitem__(self, name: str) -> int:
        return self.numbers[_PLACES[name]]

    @property
    def size(self) -> int:
        return self["posts"] + self["unassessed"]

    @property
    def models(self) -> list[str]:
        return sorted(model for model, number in self.posts_by_model.items() if number)

    def add(self, model: str, numbers: Sequence[int], sign: int = 1) -> None:
        self.numbers = tuple(map(add if sign > 0 else sub, self.numbers, numbers))
        size = numbers[_PLACES["posts"]] + numbers[_PLACES["unassessed"]]
        self.posts_by_model[model] = self.posts_by_model.get(model, 0) + sign * size


class Piece(NamedTuple):
    """A run of one tier's rows, in seconds, to add or to take away."""

    tier: Tier
    start: int
    stop: int
    sign: int = 1


class _Sum(NamedTuple):
    """One row of a query's answer, and the step to which it is added or from which it is taken."""

    step: int
    model: str
    values: Key
    numbers: Sequence[int]
    sign: int = 1


def count(
    connection: Connection,
    filters: Filters,
    by: Sequence[Facet] = (),
    unmeasured: Unmeasured | None = None,
    edges: Sequence[int] = (),
) -> dict[Key, Counts]:
    """The posts that a list with these filters holds, by the values of the splits.

    With `edges`, in seconds, each key begins with the number of its step between them. A split by
    category or group counts hateful posts alone.
    """
    query = _Query(connection, filters, by, unmeasured or {})
    sums = list(query.by_step(edges) if edges else query.whole())
    keys = keys_of(connection, filters, by, {each.values for each in sums})
    found: dict[Key, Counts] = defaultdict(Counts)
    for step, model, values, numbers, sign in sums:
        for key in keys[values]:
            found[(step, *key) if edges else key].add(model, numbers, sign)
    return {key: counts for key, counts in found.items() if counts.size}


def count_all(connection: Connection, filters: Filters) -> Counts:
    return count(connection, filters).get((), Counts())


def narrowed(connection: Connection, filters: Filters) -> Filters | None:
    """The filters, cut down to the days on which rollups show such posts; `None` for no days."""
    counted = replace(filters.without(*TARGETS), search=None, labels=(), thread_id=None)
    tier = _tiers_for(counted, longest=DAY)[0]
    since, until = _period(filters)
    query = select(rollups.c.start).where(
        rollups.c.tier == tier.number,
        rollups.c.start >= since // SECOND // tier.seconds * tier.seconds,
        rollups.c.start <= until // SECOND,
        *shared_conditions(counted, rollups),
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
    query = select(total(rollups.c.posts + rollups.c.unassessed))
    query = query.where(rollups.c.tier == WHOLE_DAYS.number)
    return connection.scalar(query.where(days if dated else rollups.c.start == UNDATED)) or 0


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


def binned(seconds: int) -> ColumnElement[int]:
    """The start, in seconds, of the bin in which a post was written."""
    # Written out, as PostgreSQL cannot tell that two parameters make the same GROUP BY term.
    width = literal_column(str(seconds * SECOND), BigInteger)
    return raw(posts.c.created_at) // width * literal_column(str(seconds))


def total(numbers: ColumnElement[int]) -> ColumnElement[int]:
    # PostgreSQL's own sum is a decimal.
    return cast(func.sum(numbers), BigInteger)


@dataclass(frozen=True)
class _Query:
    connection: Connection
    filters: Filters
    by: Sequence[Facet]
    unmeasured: Unmeasured

    def whole(self) -> Iterator[_Sum]:
        pieces, remainders = [], [self.filters]
        if tiers := _tiers_for(self.filters, self.by):
            if self.filters.since or self.filters.until:
                start, stop, remainders = _whole_periods(self.filters, tiers[-1].seconds)
                pieces = list(cover(start, stop, tiers))
            else:
                pieces, remainders = [Piece(tiers[0], UNDATED, END_OF_TIME)], []
        for tier, start, stop, sign in pieces:
            period = (rollups.c.start >= start) & (rollups.c.start < stop)
            yield from (row._replace(sign=sign) for row in self._from_rollups(tier, period))
        for remainder in remainders:
            yield from self._from_posts(remainder)

    def by_step(self, edges: Sequence[int]) -> Iterator[_Sum]:
        remainders, tiers = [self.filters], _tiers_for(self.filters, self.by, longest=DAY)
        if tiers and not any(edge % tiers[-1].seconds for edge in edges):
            start, stop, remainders = _whole_periods(self.filters, tiers[-1].seconds)
            yield from self._steps_from_rollups([min(max(e, start), stop) for e in edges], tiers)
        width = next(w for w in (DAY, 4 * QUARTER, QUARTER, 60, 1) if not any(e % w for e in edges))
        for remainder in remainders:
            for row in self._from_posts(remainder, binned(width)):
                if row.step is not None and 0 < (past := bisect_right(edges, row.step)) < len(
                    edges
                ):
                    yield row._replace(step=past - 1)

    def _steps_from_rollups(self, edges: list[int], tiers: list[Tier]) -> Iterator[_Sum]:
        uses: dict[Tier, dict[int, list[tuple[int, int]]]] = defaultdict(lambda: defaultdict(list))
        for step, (low, high) in enumerate(pairwise(edges)):
            for tier, start, stop, sign in cover(low, high, tiers):
                for moment in range(start, stop, tier.seconds):
                    uses[tier][moment].append((step, sign))
        for tier, steps in uses.items():
            period = among(rollups.c.start, sorted(steps))
            for start, model, values, numbers, _ in self._from_rollups(tier, period, by_start=True):
                yield from (_Sum(step, model, values, numbers, sign) for step, sign in steps[start])

    def _from_rollups(
        self, tier: Tier, period: ColumnElement[bool], by_start: bool = False
    ) -> Iterator[_Sum]:
        """With `by_start`, `step` is the rows' start."""
        unvalidated = total(case((self._is_unmeasured(rollups), rollups.c.posts), else_=0))
        chosen = rollups.c.tier == tier.number, period, *shared_conditions(self.filters, rollups)
        time = rollups.c.start if by_start else None
        for step, model, values, numbers in self._fetch(
            rollups, time, [*_SUMS, unvalidated], chosen
        ):
            yield _Sum(step, model, values, numbers)

    def _from_posts(self, filters: Filters, time: Any = None) -> Iterator[_Sum]:
        """`step` is the value of `time`."""
        chosen = conditions(filters)
        if any(facet.field in TARGETS for facet in self.by):
            chosen.append(has_label("hate"))
        unmeasured = func.count(case((self._is_unmeasured(posts), 1)))
        sums = posts.c.marks, func.count(), total(posts.c.interactions), unmeasured
        for step, model, values, numbers in self._fetch(posts, time, sums, chosen, posts.c.marks):
            marks, number, interactions, unvalidated = numbers
            unvalidated *= bool(marks & BITS["posts"])
            yield _Sum(step, model, values, (*amounts(marks, number, interactions), unvalidated))

    def _fetch(
        self, table: Table, time: Any, sums: Iterable[Any], chosen: Iterable[Any], *also_by: Any
    ) -> Iterator[tuple[int, str, Key, Sequence[int]]]:
        splits = [raw(table.c[facet.column]) for facet in self.by]
        step = literal_column("0") if time is None else time
        query = select(step, table.c.model, *splits, *sums).where(*chosen)
        query = query.group_by(*([] if time is None else [time]), *splits, table.c.model, *also_by)
        for step, model, *rest in fetch_raw(self.connection, query):
            yield step, model, tuple(rest[: len(splits)]), rest[len(splits) :]

    def _is_unmeasured(self, table: Table) -> ColumnElement[bool]:
        tests = {
            model: or_(false(), *(table.c[name].in_(own) for name, own in values.items() if own))
            for model, values in self.unmeasured.items()
        }
        otherwise = tests.pop(None, false())
        return case(tests, value=table.c.model, else_=otherwise) if tests else otherwise


def _tiers_for(
    filters: Filters, by: Sequence[Facet] = (), longest: int = END_OF_TIME
) -> list[Tier]:
    """The tiers that can answer, coarsest first; none if the posts themselves must be read."""
    if filters.search or filters.labels or filters.thread_id:
        return []
    used = {*filters.to_json(), *(facet.field for facet in by)}
    if used & TARGETS:
        in_scope = used & {"watches", "tags", "subjects", "kept"}
        detail = Detail.SCOPED_TARGETS if in_scope else Detail.TARGETS
    elif used & {"subjects", "kept"}:
        detail = Detail.SCOPE
    else:
        detail = Detail.WATCHES if used & {"watches", "tags"} else Detail.NONE
    usable = [tier for tier in TIERS if tier.detail is detail]
    if detail is Detail.NONE:
        usable.append(WATCH_QUARTERS)
    return sorted((t for t in usable if t.seconds <= longest), key=lambda tier: -tier.seconds)


def _whole_periods(filters: Filters, seconds: int) -> tuple[int, int, list[Filters]]:
    """The part of the period that such rollups cover, in seconds, and filters for its two ends."""
    length = seconds * SECOND
    since, until = _period(filters)
    start, stop = -(-since // length) * length, until // length * length
    if start >= stop:
        return 0, 0, [filters]
    ends = [(a, b) for a, b in ((since, start), (stop, until)) if a < b]
    return start // SECOND, stop // SECOND, [_between(filters, a, b) for a, b in ends]


def _period(filters: Filters) -> tuple[int, int]:
    since = max(0, micros(filters.since)) if filters.since else 0
    return since, micros(end) if (end := filters.end) else END_OF_TIME * SECOND


def _between(filters: Filters, since: int, until: int) -> Filters:
    return replace(filters, since=from_micros(since), until=from_micros(until))


def _nearest(moment: int, seconds: int) -> int:
    return (moment + seconds // 2) // seconds * seconds
