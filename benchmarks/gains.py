"""What each rollup tier and the search planner save: the same queries, with and without it.

`dashboard.py --part gains` runs this on its store. It goes by CPU time on SQLite, and by the clock
on PostgreSQL, whose work is in another process.
"""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from time import perf_counter, process_time
from unittest.mock import patch
from zoneinfo import ZoneInfo

from sqlalchemy import func, select

from benchmarks import fill
from marqab.facets import SPLITS, STEPS
from marqab.storage.query import counts, listing
from marqab.storage.query.filters import Filters, parse_time
from marqab.storage.query.search_plans import SearchPlan
from marqab.storage.query.timeline import step_edges
from marqab.storage.store import Store
from marqab.storage.tables import rollups
from marqab.storage.tiers import TIERS, Tier

# Whatever saves less than this on every query is not worth its code, or its cost to each write.
LEAST_GAIN = 1.5
Query = Callable[[], object]


def counting(store: Store) -> Iterator[tuple[str, Query]]:
    def run(filters: Filters, by: str, zone: str) -> object:
        with store.read() as connection:
            edges = step_edges(connection, filters, by, ZoneInfo(zone)) if by in STEPS else []
            splits = [SPLITS[by]] if by in SPLITS else []
            return counts.count(
                connection, filters, splits, None, [int(e.timestamp()) for e in edges]
            )

    chosen = [{}, {"watches": fill.WATCHES[3:4]}, {"subjects": fill.SUBJECTS[:1]}]
    views = [("", by, "UTC") for by in ("total", "watch", "group")]
    views += [("", "day", "Asia/Beirut"), ("", "day", "Asia/Tehran"), ("7d", "hour", "UTC")]
    views += [("2d", "quarter", "UTC"), ("7d", "total", "UTC")]
    for only, (since, by, zone) in product(chosen, views):
        filters = Filters(since=parse_time(since) if since else None, **only)
        yield (
            f"{since or 'all'} by {by}, {zone}, {''.join(only) or 'unfiltered'}",
            partial(run, filters, by, zone),
        )


def searching(store: Store) -> Iterator[tuple[str, Query]]:
    for rank in (0, 30, 300, 3000):
        filters = Filters(search=fill.vocabulary()[rank])
        yield f"the word of rank {rank + 1}", partial(listing.list_posts, store, filters)


def report(store: Store) -> list[str]:
    """Print the query that each part speeds up most, and return the parts that gain too little."""
    clock, usual, idle = perf_counter if store.is_postgres else process_time, counts._tiers_for, []

    def seconds(query: Query) -> float:
        start = clock()
        query()
        return clock() - start

    def compare(part: str, queries: dict[str, Query], without: Callable[[], object]) -> None:
        quick = {name: min(seconds(query), seconds(query)) for name, query in queries.items()}
        with without():
            slow = {name: seconds(query) for name, query in queries.items()}
        name = max(quick, key=lambda name: slow[name] - quick[name])
        print(f"  {part:<46}{quick[name] * 1000:5.0f} ms, {slow[name] * 1000:5.0f} without: {name}")
        if slow[name] < LEAST_GAIN * quick[name]:
            idle.append(part)

    def uses(query: Query) -> set[Tier]:
        with patch.object(counts._Query, "_from_rollups", autospec=True, return_value=()) as read:
            query()
        return {call.args[1] for call in read.call_args_list}

    queries = dict(counting(store))
    used = {name: uses(query) for name, query in queries.items()}
    with store.read() as connection:
        sizes = dict(
            connection.execute(select(rollups.c.tier, func.count()).group_by("tier")).all()
        )
    for tier in TIERS:

        def others(*arguments: object, gone: Tier = tier, **options: object) -> list[Tier]:
            return [each for each in usual(*arguments, **options) if each != gone]

        name = (
            f"{tier.detail.name.lower()} by {tier.seconds / 3600:g} h, {sizes[tier.number]:,} rows"
        )
        own = {name: query for name, query in queries.items() if tier in used[name]}
        compare(name, own, partial(patch.object, counts, "_tiers_for", others))
    unplanned = partial(patch.object, listing, "plan_search", return_value=SearchPlan())
    compare("the search planner", dict(searching(store)), unplanned)
    return idle
