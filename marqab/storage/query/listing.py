"""Pages of posts, newest first, with the posts that have no date last."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from sqlalchemy import ColumnElement, Connection, Select, select

from marqab.errors import MarqabError
from marqab.storage.columns import from_micros, micros
from marqab.storage.query.counts import narrowed
from marqab.storage.query.filters import Filters, conditions
from marqab.storage.query.posts import StoredPost, read_posts
from marqab.storage.query.search import matches
from marqab.storage.query.search_plans import plan_search, walked
from marqab.storage.query.words import parse_query
from marqab.storage.sql import among, fetch_raw, is_postgres, raw
from marqab.storage.store import Store
from marqab.storage.tables import posts

MAX_PAGE = 1000
_READS_AT_ONCE = 1000
_TIME = raw(posts.c.created_at)
# Adding nothing keeps the database from walking the time index to avoid a sort.
_UNINDEXED = _TIME + 0
_CURSOR = re.compile(r"([0-9]{1,18})-([0-9]{1,18})")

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

    def changed(self, **filters: Any) -> "_Part":
        return replace(self, filters=replace(self.filters, **filters))

    def in_order(self, time: ColumnElement[int] = _TIME) -> Select[Any]:
        filters = self.filters
        bounds: Tests = [] if self.dated else [_TIME.is_(None)]
        if self.before and self.dated:
            moment, pk = self.before
            # In place of the period's own end: of two such bounds, SQLite seeks to only one.
            if filters.until and moment < micros(filters.until):
                filters = replace(filters, until=None)
                bounds = [moment >= _TIME, (moment > _TIME) | (posts.c.pk < pk)]
        elif self.before:
            bounds.append(posts.c.pk < self.before[1])
        query = select(_TIME, posts.c.pk).where(*bounds, *conditions(filters))
        return query.order_by(time.desc(), posts.c.pk.desc())


def list_posts(
    store: Store, filters: Filters, cursor: str | None = None, limit: int = 50
) -> PostPage:
    limit = min(max(limit, 1), MAX_PAGE)
    places: list[Place] = []
    with store.read() as connection:
        for part in _parts(connection, filters, _parse(cursor)):
            places += _find(connection, part, limit + 1 - len(places))
            if len(places) > limit:
                break
        page = read_posts(connection, (pk for _, pk in places[:limit]))
    return PostPage(page, "{}-{}".format(*places[limit - 1]) if len(places) > limit else None)


def _parts(connection: Connection, filters: Filters, before: Place | None) -> Iterator[_Part]:
    in_undated = before is not None and before[0] == 0
    if not in_undated and (dated := narrowed(connection, filters)):
        yield _Part(dated, True, before)
    if not (filters.since or filters.until):
        yield _Part(filters, False, before if in_undated else None)


def _find(connection: Connection, part: _Part, limit: int) -> list[Place]:
    filters, found = part.filters, None
    # The search index knows nothing of a search that only leaves words out.
    if not (filters.thread_id or (filters.search and parse_query(filters.search)[0])):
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
    newest = replace(part, filters=walked(part.filters)).in_order()
    edge = _places(connection, newest.offset(stretch).limit(1))
    part = part.changed(search=None, since=from_micros(edge[0][0]) if edge else part.filters.since)
    # SQLite walks the time index and looks each post up; PostgreSQL intersects the two indexes.
    query = part.in_order(_UNINDEXED if is_postgres(connection) else _TIME)
    found = _places(connection, query.where(matches(search, key=posts.c.pk + 0)).limit(limit))
    return found if len(found) == limit or not edge else None


def _places(connection: Connection, query: Select[Any]) -> list[Place]:
    return sorted(((time or 0, pk) for time, pk in fetch_raw(connection, query)), reverse=True)


def _parse(cursor: str | None) -> Place | None:
    if not cursor:
        return None
    if not (match := _CURSOR.fullmatch(cursor)):
        raise MarqabError("That is not a cursor from this list: start again from the first page.")
    return int(match[1]), int(match[2])
