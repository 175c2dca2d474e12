"""Counting the posts that filters choose: from rollups where they can answer, else from posts."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import groupby, pairwise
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
from marqab.storage.query.spans import Piece, Shares, cover, stretches, to_read
from marqab.storage.sql import among, fetch_raw, raw
from marqab.storage.tables import posts, rollups
from marqab.storage.tiers import (
    DAY,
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
_TIME = "posts.created_at"
# Each stretch of posts takes a query. With more, it is quicker to read all the posts at once.
_MOST_STRETCHES = 120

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
        if not (tiers := _tiers_for(self.filters, self.by)):
            yield from self._from_posts()
            return
        pieces = [Piece(tiers[0], UNDATED * SECOND, END_OF_TIME * SECOND)]
        if self.filters.since or self.filters.until:
            since, until = _period(self.filters)
            pieces = list(cover(since, max(since, until), tiers))
        for tier, start, stop, sign in pieces:
            period = (rollups.c.start >= start // SECOND) & (rollups.c.start < stop // SECOND)
            rows = self._from_rollups(tier, period) if tier else self._from_posts([start, stop])
            yield from (row._replace(sign=sign) for row in rows)

    def by_step(self, edges: Sequence[int]) -> Iterator[_Sum]:
        since, until = _period(self.filters)
        cut = [min(max(edge * SECOND, since), until) for edge in edges]
        tiers = _tiers_for(self.filters, self.by, longest=DAY) or _tiers_for(self.filters, self.by)
        uses = to_read(cut, tiers)
        if len(stretches(uses[None])) > _MOST_STRETCHES:
            uses = to_read(cut, [])
        for tier, spans in uses.items():
            if tier:
                steps = {start: own for (start, _), own in spans.items()}
                period = among(rollups.c.start, sorted(start // SECOND for start in steps))
                for row in self._from_rollups(tier, period, by_start=True):
                    yield from _in_steps(row, steps[row.step * SECOND])
                continue
            for own in stretches(spans):
                for row in self._from_posts(own):
                    yield from _in_steps(row, spans[own[row.step], own[row.step + 1]])

    def _from_rollups(
        self, tier: Tier, period: ColumnElement[bool], by_start: bool = False
    ) -> Iterator[_Sum]:
        """With `by_start`, `step` is the rows' start."""
        chosen = rollups.c.tier == tier.number, period, *shared_conditions(self.filters, rollups)
        time = rollups.c.start if by_start else None
        return (_Sum(*row) for row in self._fetch(rollups, time, self._rollup_sums, chosen))

    def _from_posts(self, edges: Sequence[int] = ()) -> Iterator[_Sum]:
        """`edges` take the place of the period, and `step` is then a span between them."""
        chosen = conditions(self.filters.without("since", "until") if edges else self.filters)
        if edges:
            chosen += [raw(posts.c.created_at) >= edges[0], raw(posts.c.created_at) < edges[-1]]
        time = _place(edges) if edges[2:] else None
        if any(facet.field in TARGETS for facet in self.by):
            chosen.append(has_label("hate"))
        rows = self._fetch(posts, time, self._post_sums, chosen, posts.c.marks)
        for step, model, values, numbers in rows:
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

    @cached_property
    def _rollup_sums(self) -> list[Any]:
        return [*_SUMS, total(case((self._is_unmeasured(rollups), rollups.c.posts), else_=0))]

    @cached_property
    def _post_sums(self) -> list[Any]:
        unmeasured = func.count(case((self._is_unmeasured(posts), 1)))
        return [posts.c.marks, func.count(), total(posts.c.interactions), unmeasured]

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


def _place(edges: Sequence[int]) -> ColumnElement[int]:
    """The number of the span between the edges in which a post was written."""
    place, tests = 0, []
    for length, run in groupby(stop - start for start, stop in pairwise(edges)):
        own, start = place, edges[place]
        place += len(list(run))
        tests.append(f"WHEN {_TIME} < {edges[place]} THEN {own} + ({_TIME} - {start}) / {length}")
    return literal_column(f"CASE {' '.join(tests)} END")


def _in_steps(row: _Sum, shares: Shares) -> Iterator[_Sum]:
    return (_Sum(step, row.model, row.values, row.numbers, sign) for step, sign in shares)


def _period(filters: Filters) -> tuple[int, int]:
    since = max(0, micros(filters.since)) if filters.since else 0
    return since, micros(end) if (end := filters.end) else END_OF_TIME * SECOND


def _between(filters: Filters, since: int, until: int) -> Filters:
    return replace(filters, since=from_micros(since), until=from_micros(until))
