"""Choosing how to find the newest matches of a search.

The search index gives matches in no order, and sorting a million takes seconds. For a common word
it is quicker to go through the newest posts. A sample of posts says how common the word is.
"""

from dataclasses import replace
from typing import NamedTuple

from sqlalchemy import Connection, and_, case, func, select, true

from marqab.storage.query.counts import posts_around
from marqab.storage.query.filters import Filters, conditions
from marqab.storage.query.search import matches
from marqab.storage.sql import among, fetch_raw
from marqab.storage.tables import posts

_SAMPLE_RUNS, _SAMPLE_RUN = 30, 100
# Costs, in reads of a post that is in memory. Matches from all over the store often are not.
_TIME_ENTRY, _INDEX_MATCH, _SCATTERED_READ = 1 / 25, 1 / 12, 3
# The estimate of how far back the matches reach is rough.
_MARGIN = 3


class SearchPlan(NamedTuple):
    """What to try before reading every post that the search index names."""

    # For a common word: read up to so many of the newest posts.
    reads: float = 0
    # For a less common one: read only the index's matches among so many of the newest posts.
    stretch: int = 0


def plan_search(connection: Connection, filters: Filters, dated: bool, limit: int) -> SearchPlan:
    last = connection.scalar(select(func.max(posts.c.pk))) or 0
    matching, passing, indexed = _shares(connection, filters, last)
    # How many posts back the last match is likely to be.
    reach = min(limit / matching / passing, posts_around(connection, filters, dated))
    found, entries = matching * last, reach * indexed
    costs = {
        SearchPlan(): found * _SCATTERED_READ,
        SearchPlan(reads=found): reach * passing + entries * _TIME_ENTRY,
    }
    if dated:
        stretch = 1 + round(_MARGIN * entries)
        costs[SearchPlan(stretch=stretch)] = found * _INDEX_MATCH + stretch * _TIME_ENTRY
    return min(costs, key=costs.__getitem__)


def index_filters(filters: Filters) -> Filters:
    """The posts in the index by time that serves these filters: all, or only the hateful."""
    return Filters(
        labels=("hate",) if filters.only_hate else (), since=filters.since, until=filters.until
    )


def _shares(connection: Connection, filters: Filters, last: int) -> list[float]:
    """Of all posts: those that match, that pass the other filters, and that are in the index."""
    others = replace(filters, search=None, since=None, until=None)
    tests = [matches(filters.search or "", indexed=False)]
    tests += (and_(true(), *conditions(each)) for each in (others, index_filters(others)))
    # A power of two, so that a growing store is sampled at the same posts, which stay in memory.
    stride = max(_SAMPLE_RUN, 1 << (last // _SAMPLE_RUNS).bit_length())
    sample = (start + step for start in range(1, last + 1, stride) for step in range(_SAMPLE_RUN))
    query = select(func.count(), *(func.count(case((test, 1))) for test in tests))
    ((size, *counts),) = fetch_raw(connection, query.where(among(posts.c.pk, sample)))
    return [(number + 0.5) / (size + 1) for number in counts]
