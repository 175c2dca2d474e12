"""Pages of posts: newest first with the undated last, or by their interactions."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

from sqlalchemy import ColumnElement, Connection, Select, and_, func, select

from marqab.errors import MarqabError
from marqab.storage.columns import from_micros, micros
from marqab.storage.query.counts import count_all, narrowed, posts_around
from marqab.storage.query.filters import COUNTED_LABELS, Filters, conditions
from marqab.storage.query.posts import StoredPost, read_posts
from marqab.storage.query.queries import parse_query, required
from marqab.storage.query.search import matches
from marqab.storage.query.search_plans import index_filters, plan_search
from marqab.storage.sql import among, fetch_raw, is_postgres, raw
from marqab.storage.store import Store
from marqab.storage.tables import HAS_REACH, posts

MAX_PAGE = 1000
_READS_AT_ONCE = 1000
_TIME = raw(posts.c.created_at)
# Adding nothing keeps the database from walking the time index to avoid a sort.
_UNINDEXED = _TIME + 0
_CURSOR = re.compile(r"(i?)([0-9]{1,18})-([0-9]{1,18})")
# Reading a post costs as much as passing so many entries of an index.
_ENTRIES_A_READ = 20
MOST_COUNTED = 10_000

Sort = Literal["newest", "engagement"]

# Microseconds, or 0 for a post with no date, and `pk`.
Place = tuple[int, int]
Tests = list[ColumnElement[bool]]


@dataclass(frozen=True)
class PostPage:
    posts: list[StoredPost]
    # The cursor for the page after this one, if there is one.
    next: str | None


@dataclass(frozen=True)
class _Part:
    """The dated posts or the undated, which the two databases would sort differently."""

    filters: Filters
    dated: bool
    before: Place | None
    # Only those that have no interactions.
    quiet: bool = False

    def changed(self, **filters: Any) -> "_Part":
        return replace(self, filters=replace(self.filters, **filters))

    def in_order(self, time: ColumnElement[int] = _TIME) -> Select[Any]:
        filters = self.filters
        bounds: Tests = [] if self.dated else [_TIME.is_(None)]
        if self.before and self.dated:
            moment, pk = self.before
            # In place of the period's own end: of two such bounds, SQLite seeks to only one.
            if filters.until and moment < micros(filters.until):
                earliest = micros(filters.since) if filters.since else 0
                filters = replace(filters, until=from_micros(max(moment, earliest) + 1))
                bounds = [(moment > _TIME) | (posts.c.pk < pk)]
        elif self.before:
            bounds.append(posts.c.pk < self.before[1])
        if self.quiet:
            bounds.append(posts.c.interactions == 0)
        query = select(_TIME, posts.c.pk).where(*bounds, *conditions(filters))
        return query.order_by(time.desc(), posts.c.pk.desc())


class Size(NamedTuple):
    posts: int
    # There are more than that, and counting them all would take too long.
    is_more: bool = False


def list_posts(
    store: Store,
    filters: Filters,
    cursor: str | None = None,
    limit: int = 50,
    sort: Sort = "newest",
) -> PostPage:
    """By `engagement`, the posts that have no interactions follow the rest, newest first."""
    limit, (by_reach, before) = min(max(limit, 1), MAX_PAGE), _parse(cursor)
    reached: list[Place] = []
    with store.read() as connection:
        if sort == "engagement" and (by_reach or not before):
            reached = _by_reach(connection, filters, before, limit + 1)
        places = list(reached)
        for part in _parts(connection, filters, None if by_reach else before, sort == "engagement"):
            if len(places) <= limit:
                places += _find(connection, part, limit + 1 - len(places))
        page = read_posts(connection, (pk for _, pk in places[:limit]))
    if len(places) <= limit:
        return PostPage(page, None)
    return PostPage(page, "{}{}-{}".format("i" * (len(reached) >= limit), *places[limit - 1]))


def list_size(store: Store, filters: Filters) -> Size:
    """How many posts the list holds."""
    label, *others = filters.labels or (None,)
    with store.read() as connection:
        if not (filters.search or others) and (label is None or label in COUNTED_LABELS):
            counts = count_all(connection, filters.without("labels"))
            return Size(counts[COUNTED_LABELS[label]] if label else counts.size)
        some = select(posts.c.pk).where(*conditions(filters)).limit(MOST_COUNTED + 1).subquery()
        found = connection.execute(select(func.count()).select_from(some)).scalar_one()
    return Size(min(found, MOST_COUNTED), found > MOST_COUNTED)


def _by_reach(
    connection: Connection, filters: Filters, before: Place | None, limit: int
) -> list[Place]:
    """Interactions and `pk`, of the posts that have any."""
    # Adding nothing keeps the database to the indexes that serve the filters.
    amount, has_any = posts.c.interactions + 0, posts.c.interactions + 0 > 0
    tests = conditions(filters)
    if not _is_quicker_to_sort(connection, filters, limit):
        amount, has_any = posts.c.interactions, and_(HAS_REACH)
        tests = conditions(filters, time=_UNINDEXED)
    if before:
        tests += [amount <= before[0], (amount < before[0]) | (posts.c.pk < before[1])]
    query = select(posts.c.interactions, posts.c.pk).where(has_any, *tests)
    return _places(connection, query.order_by(amount.desc(), posts.c.pk.desc()).limit(limit))


def _is_quicker_to_sort(connection: Connection, filters: Filters, limit: int) -> bool:
    """The other way is to walk all posts by their interactions until enough pass the filters."""
    if filters.only_hate or filters.search or filters.thread_id:
        return True
    chosen = count_all(connection, filters.without("labels")).size
    around, ever = (posts_around(connection, each, dated=True) for each in (filters, Filters()))
    return around + _ENTRIES_A_READ * chosen <= ever * min(1, limit / max(chosen, 1))


def _parts(
    connection: Connection, filters: Filters, before: Place | None, quiet: bool
) -> Iterator[_Part]:
    in_undated = before is not None and before[0] == 0
    if not in_undated and (dated := narrowed(connection, filters)):
        yield _Part(dated, True, before, quiet)
    if not (filters.since or filters.until):
        yield _Part(filters, False, before if in_undated else None, quiet)


def _find(connection: Connection, part: _Part, limit: int) -> list[Place]:
    filters, found = part.filters, None
    # The search index knows nothing of a search that only leaves words out.
    if not (filters.thread_id or required(parse_query(filters.search or ""))):
        return _places(connection, part.in_order().limit(limit))
    if filters.search and not filters.thread_id:
        reads, stretch = plan_search(connection, filters, part.dated, limit)
        if reads:
            found = _read_through(connection, part, filters.search, limit, reads)
        elif stretch:
            found = _in_stretch(connection, part, filters.search, limit, stretch)
    return _places(connection, part.in_order(_UNINDEXED).limit(limit)) if found is None else found


def _read_through(
    connection: Connection, part: _Part, search: str, limit: int, reads: float
) -> list[Place] | None:
    """The first matches in order, or `None` if so many reads do not find them."""
    test, part = matches(search, indexed=False), part.changed(search=None)
    found: list[Place] = []
    while reads > 0:
        places = _places(connection, part.in_order().limit(_READS_AT_ONCE))
        these = among(posts.c.pk, (pk for _, pk in places))
        found += _places(connection, select(_TIME, posts.c.pk).where(these, test))
        if len(found) >= limit or len(places) < _READS_AT_ONCE:
            return found[:limit]
        part, reads = replace(part, before=places[-1]), reads - _READS_AT_ONCE
    return None


def _in_stretch(
    connection: Connection, part: _Part, search: str, limit: int, stretch: int
) -> list[Place] | None:
    """The first matches in order, or `None` if they are not all among so many posts."""
    newest = replace(part, filters=index_filters(part.filters), quiet=False).in_order()
    edge = _places(connection, newest.offset(stretch).limit(1))
    part = part.changed(search=None, since=from_micros(edge[0][0]) if edge else part.filters.since)
    # SQLite walks the time index and looks each post up; PostgreSQL intersects the two indexes.
    query = part.in_order(_UNINDEXED if is_postgres(connection) else _TIME)
    found = _places(connection, query.where(matches(search, key=posts.c.pk + 0)).limit(limit))
    return found if len(found) == limit or not edge else None


def _places(connection: Connection, query: Select[Any]) -> list[Place]:
    return sorted(((time or 0, pk) for time, pk in fetch_raw(connection, query)), reverse=True)


def _parse(cursor: str | None) -> tuple[bool, Place | None]:
    """Whether the cursor is in the part that is sorted by interactions, and its place."""
    if not cursor:
        return False, None
    if not (match := _CURSOR.fullmatch(cursor)):
        raise MarqabError("That is not a cursor from this list: start again from the first page.")
    return bool(match[1]), (int(match[2]), int(match[3]))
