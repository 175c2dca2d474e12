"""The threads that hold the most hate."""

from collections import Counter, defaultdict
from typing import Any, cast

from pydantic import ConfigDict, with_config
from sqlalchemy import ColumnElement, Connection, Subquery, and_, case, func, select, true
from typing_extensions import TypedDict

from marqab.counted import BITS, COUNTS, TARGETS
from marqab.storage.query.chains import chain_threads, chained_replies, has_chains
from marqab.storage.query.counts import Counts, narrowed
from marqab.storage.query.filters import Filters, conditions, has_label
from marqab.storage.query.rate import rate_row
from marqab.storage.sql import among, fetch_raw
from marqab.storage.store import Store
from marqab.storage.tables import posts

# Threads are picked from this many of the newest hateful posts, then counted in full.
RECENT_HATE = 20_000
# The index of threads does not hold what these need.
_NOT_COUNTED = ("interaction", "validated", "models")

Thread = tuple[str, str]
Conditions = list[ColumnElement[bool]]


@with_config(ConfigDict(extra="allow"))
class HotThread(TypedDict):
    """It also has a rate's other counts and shares."""

    platform: str
    thread_id: str
    # These are of the opening post if that is stored, or else of one of the hateful posts.
    is_opening: bool
    pk: int
    text: str
    url: str | None
    label: str
    posts: int
    unassessed: int
    hate: int
    identity: int
    political: int


def hottest_threads(store: Store, filters: Filters, limit: int = 10) -> list[HotThread]:
    """Those with most hateful posts first."""
    with store.read() as connection:
        samples = _candidates(connection, filters, limit)
        counts = _counts(connection, filters, list(samples))
        described = _describe(connection, samples)
    rows = [cast(HotThread, post | _rate(counts[thread])) for thread, post in described.items()]
    return sorted(rows, key=lambda row: (-row["hate"], row["posts"], row["thread_id"]))


def _candidates(connection: Connection, filters: Filters, limit: int) -> dict[Thread, int]:
    """The threads with the most recent hate, each with the `pk` of one such post."""
    if not (periods := _periods(connection, filters)):
        return {}
    recent = _newest_hate(periods, func.length(posts.c.thread_id) > 0)
    thread = recent.c.thread_id, recent.c.platform
    query = select(*thread, func.count(), func.max(recent.c.pk)).group_by(*thread)
    rows = [*connection.execute(query.order_by(func.count().desc(), *thread).limit(limit))]
    sizes, samples = Counter[Thread](), {}
    for thread_id, platform, size, pk in [*rows, *_in_chains(connection, periods)]:
        sizes[platform, thread_id] += size
        samples[platform, thread_id] = pk
    return {each: samples[each] for each, _ in sizes.most_common(limit)}


def _periods(connection: Connection, filters: Filters) -> list[Conditions]:
    """Dated and undated posts lie apart in the index, so each are read by themselves."""
    periods = [conditions(dated)] if (dated := narrowed(connection, filters)) else []
    if not (filters.since or filters.until):
        periods.append([*conditions(filters), posts.c.created_at.is_(None)])
    return periods


def _newest_hate(periods: list[Conditions], which: ColumnElement[bool]) -> Subquery:
    hate = select(*posts.c["platform", "thread_id", "pk"]).where(has_label("hate"), which)
    newest = hate.order_by(posts.c.created_at.desc(), posts.c.pk.desc()).limit(RECENT_HATE)
    first, *others = (select(newest.where(*tests).subquery()) for tests in periods)
    return (first.union_all(*others) if others else first).subquery()


def _in_chains(connection: Connection, periods: list[Conditions]) -> list[Any]:
    """A row as `_candidates` counts them, for each hateful reply that names only its parent."""
    if not connection.scalar(select(has_chains())):
        return []
    recent = select(_newest_hate(periods, posts.c.thread_id.is_(None)).c.pk)
    query = select(*posts.c["platform", "parent_id", "pk"]).where(posts.c.pk.in_(recent))
    replies = [row for row in fetch_raw(connection, query) if row[1]]
    threads = chain_threads(connection, {(platform, parent) for platform, parent, _ in replies})
    return [(threads[platform, parent], platform, 1, pk) for platform, parent, pk in replies]


def _counts(
    connection: Connection, filters: Filters, threads: list[Thread]
) -> dict[Thread, Counter[str]]:
    targeted = and_(
        true(), *conditions(Filters(categories=filters.categories, groups=filters.groups))
    )
    tests = conditions(filters.without(*TARGETS), indexed_search=False)
    ids = [thread for _, thread in threads]
    members = posts, posts.c.thread_id, among(posts.c.thread_id, ids)
    openings = posts, posts.c.id, among(posts.c.id, ids) & posts.c.thread_id.is_(None)
    chains = chained_replies(ids)
    chained = (
        chains.join(posts, posts.c.pk == chains.c.pk),
        chains.c.thread,
        posts.c.id != chains.c.thread,
    )
    counts: dict[Thread, Counter[str]] = defaultdict(Counter)
    for source, column, these in (members, openings, chained):
        groups = column, posts.c.platform, posts.c.marks
        query = select(*groups, func.count(), func.count(case((targeted, 1)))).group_by(*groups)
        for thread, platform, marks, number, narrowed_to in connection.execute(
            query.select_from(source).where(these, *tests)
        ):
            for each in COUNTS:
                if marks & BITS[each.name]:
                    counts[platform, thread][each.name] += (
                        narrowed_to if each.narrowed_by else number
                    )
    return counts


def _rate(found: Counter[str]) -> dict[str, Any]:
    row = rate_row(Counts((*(found[each.name] for each in COUNTS), 0)))
    return {name: n for name, n in row.items() if not any(part in name for part in _NOT_COUNTED)}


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
