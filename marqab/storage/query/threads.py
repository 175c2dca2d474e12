"""The threads that hold the most hate."""

from collections import defaultdict
from dataclasses import replace
from typing import Any

from sqlalchemy import Connection, func, select

from marqab.storage.query.counts import Tally, narrowed
from marqab.storage.query.filters import Filters, conditions, has_label
from marqab.storage.query.rates import Rate, rate_row
from marqab.storage.sql import among, raw
from marqab.storage.store import Store
from marqab.storage.tables import posts
from marqab.storage.write.rollups import counts_of

# Threads are picked from this many of the newest hateful posts, then counted in full.
RECENT_HATE = 20_000
_NOT_COUNTED = ("vulgar", "violence", "unvalidated", "models")

Thread = tuple[str, str]


def hottest_threads(store: Store, filters: Filters, limit: int = 10) -> list[Rate]:
    """Rates of the threads with most hateful posts, most first.

    Each has the `pk`, `text`, `url` and `label` of its opening post if that is stored, or else of
    one of its hateful posts.
    """
    with store.read() as connection:
        samples = _candidates(connection, filters, limit)
        tallies = _tallies(connection, filters, list(samples))
        described = _describe(connection, samples)
    rows = [post | _rate(tallies[thread]) for thread, post in described.items()]
    return sorted(rows, key=lambda row: (-row["hate"], row["posts"], row["thread_id"]))


def _candidates(connection: Connection, filters: Filters, limit: int) -> dict[Thread, int]:
    columns = select(posts.c.platform, posts.c.thread_id, posts.c.pk)
    hate = columns.where(has_label("hate"), func.length(posts.c.thread_id) > 0)
    newest = hate.order_by(posts.c.created_at.desc(), posts.c.pk.desc()).limit(RECENT_HATE)
    parts = []
    if dated := narrowed(connection, filters):
        parts.append(newest.where(*conditions(dated)))
    if not (filters.since or filters.until):
        parts.append(newest.where(*conditions(filters), posts.c.created_at.is_(None)))
    if not parts:
        return {}
    first, *others = (select(part.subquery()) for part in parts)
    recent = (first.union_all(*others) if others else first).subquery()
    thread = recent.c.thread_id, recent.c.platform
    query = select(*thread, func.max(recent.c.pk)).group_by(*thread)
    rows = connection.execute(query.order_by(func.count().desc(), *thread).limit(limit))
    return {(platform, thread_id): pk for thread_id, platform, pk in rows}


def _tallies(
    connection: Connection, filters: Filters, threads: list[Thread]
) -> dict[Thread, Tally]:
    groups = posts.c.thread_id, posts.c.platform, posts.c.label, raw(posts.c.categories)
    tests = conditions(replace(filters, categories=()), indexed_search=False)
    query = select(*groups, func.count()).group_by(*groups)
    query = query.where(among(posts.c.thread_id, (thread for _, thread in threads)), *tests)
    tallies: dict[Thread, Tally] = defaultdict(Tally)
    for thread, platform, label, categories, number in connection.execute(query):
        counted = not filters.categories or any(c in categories.split() for c in filters.categories)
        label = "abusive" if label == "hate" and not counted else label
        tallies[platform, thread].add("", (*counts_of(number, label, categories), 0))
    return tallies


def _rate(tally: Tally) -> Rate:
    return {name: value for name, value in rate_row(tally).items() if name not in _NOT_COUNTED}


def _describe(connection: Connection, samples: dict[Thread, int]) -> dict[Thread, dict[str, Any]]:
    shown = select(*(posts.c[name] for name in ("platform", "id", "pk", "text", "url", "label")))
    sampled = connection.execute(shown.where(among(posts.c.pk, samples.values())))
    by_pk = {row.pk: row for row in sampled}
    opening = connection.execute(shown.where(among(posts.c.id, (id for _, id in samples))))
    openings = {(row.platform, row.id): row for row in opening}
    described = {}
    for thread, pk in samples.items():
        post = openings.get(thread, by_pk[pk])._asdict()
        del post["id"]
        described[thread] = {"thread_id": thread[1], "is_opening": thread in openings, **post}
    return described
