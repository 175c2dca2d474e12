"""The posts, and counts of them, that alert rules read."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, false, func, literal_column, or_, select, true

from marqab.storage.collection.tags import read_tags, watch_names
from marqab.storage.collection.watches import watch_addresses
from marqab.storage.columns import MICROSECOND, SECOND, unpack
from marqab.storage.query.chains import chain_threads
from marqab.storage.query.filters import has_label, in_scopes
from marqab.storage.sql import among, fetch_raw, raw
from marqab.storage.store import Store
from marqab.storage.tables import arrivals, posts, rollups, scopes, subjects, watch_tags
from marqab.storage.tiers import HOUR, WATCH_HOURS

LIVE_FOR = timedelta(hours=24)

Condition = ColumnElement[bool]
EVERY_POST: Condition = true()

# A date may be ahead too, or a sender with the wrong time zone would never raise an alert.
_LIVE = posts.c.live & or_(
    posts.c.created_at.is_(None),
    func.abs(raw(posts.c.first_seen) - raw(posts.c.created_at)) <= LIVE_FOR // MICROSECOND,
)
# A post that is in no thread is a thread of its own. `_joined` puts right one that is `_CHAINED`.
_THREAD = (
    posts.c.platform
    + literal_column("'/'")
    + func.coalesce(posts.c.thread_id, posts.c.parent_id, posts.c.id)
)
_CHAINED = posts.c.thread_id.is_(None) & posts.c.parent_id.is_not(None)
_TIME = func.coalesce(posts.c.created_at, posts.c.first_seen)


@dataclass(frozen=True, kw_only=True)
class Scope:
    """A post is in scope if it passes each part that is set."""

    watch: str | None = None
    tag: str | None = None
    subject: str | None = None


@dataclass(frozen=True)
class Membership:
    """The watches, their tags and the subjects that a post is in."""

    watches: tuple[str, ...]
    tags: frozenset[str]
    subjects: tuple[str, ...]

    def within(self, scope: Scope) -> bool:
        """A watch of "" stands for the posts that are in none."""
        return (
            (scope.watch is None or scope.watch in (self.watches or ("",)))
            and (scope.tag is None or scope.tag in self.tags)
            and (scope.subject is None or scope.subject in self.subjects)
        )


class Arrival(NamedTuple):
    """A transaction that stored posts. Number 0 stands for the time before the first."""

    number: int = 0
    stored_at: datetime | None = None


class Sighting(NamedTuple):
    pk: int
    scope: int
    thread: str
    time: datetime
    author: str | None
    model: str
    dialect: str
    categories: tuple[str, ...]
    groups: tuple[str, ...]
    violence: bool
    violence_score: float | None
    text: str


# Bin, scope, model, thread, dialect, label, packed categories and groups, and how many assessed
# posts agree in all of those.
Cell = tuple[int, int, str, str, str, str, str, str, int]

_SIGHTINGS = select(
    *(posts.c.pk, posts.c.scope, _THREAD, _TIME, posts.c.author, posts.c.model),
    *(posts.c.dialect, posts.c.categories, posts.c.groups),
    *(has_label("violence").label("violence"), posts.c.violence_score, posts.c.text, _CHAINED),
)


def read_memberships(connection: Connection) -> dict[int, Membership]:
    """By the `scope` column of posts."""
    tags = read_tags(connection)
    memberships = {}
    for id, packed, mentioned in fetch_raw(
        connection, select(*scopes.c["id", "watches", "subjects"])
    ):
        watches = unpack(packed)
        tagged = frozenset(tag for watch in watches for tag in tags.get(watch, ()))
        memberships[id] = Membership(watches, tagged, unpack(mentioned))
    return memberships


def known_names(store: Store) -> dict[str, list[str]]:
    """Every `watch`, `tag` and `subject` that a rule can follow."""
    watches = sorted({*watch_addresses(store), *watch_names(store)})
    with store.read() as connection:
        return {
            "watch": watches,
            "tag": sorted(set(connection.scalars(select(watch_tags.c.tag)))),
            "subject": sorted(connection.scalars(select(subjects.c.name))),
        }


def violent(least_score: float | None) -> Condition:
    """The posts that are flagged as violent or, if a score is given, that reach it."""
    return has_label("violence") if least_score is None else posts.c.violence_score >= least_score


def last_arrival(
    connection: Connection, before: datetime | None = None, up_to: int | None = None
) -> Arrival:
    query = select(*arrivals.c["number", "stored_at"]).order_by(arrivals.c.number.desc()).limit(1)
    if before is not None:
        query = query.where(arrivals.c.stored_at < before)
    if up_to is not None:
        query = query.where(arrivals.c.number <= up_to)
    return Arrival(*connection.execute(query).first() or ())


def has_arrival(connection: Connection, arrival: Arrival) -> bool:
    return last_arrival(connection, up_to=arrival.number) == arrival


def live_arrivals(
    connection: Connection, cursor: int, limit: int, wanted: Iterable[Condition]
) -> tuple[list[Sighting], Arrival | None]:
    """The live posts, of up to `limit` arrivals after the cursor, that meet any of the conditions.

    The last of those arrivals comes with them.
    """
    query = select(arrivals).where(arrivals.c.number > cursor).order_by("number").limit(limit)
    batches = connection.execute(query).all()
    if not batches:
        return [], None
    # An old post arrives again when an import adds it to a watch. That is not news; an edit is.
    since = batches[0].stored_at - LIVE_FOR
    fresh = (posts.c.first_seen >= since) | (posts.c.edited_at >= since)
    these = among(posts.c.pk, [pk for batch in batches for pk in batch.posts])
    found = _SIGHTINGS.where(these, _LIVE, fresh, or_(false(), *wanted)).order_by(posts.c.pk)
    last = Arrival(batches[-1].number, batches[-1].stored_at)
    return _sightings(connection, connection.execute(found).all()), last


def stored_posts(
    connection: Connection,
    since: datetime,
    until: datetime,
    within: Collection[int],
    wanted: Condition,
    limit: int,
) -> Iterator[Sighting]:
    """Live or not, the last stored first. One with no date counts from when it was stored."""
    query = _SIGHTINGS.where(_TIME.between(since, until), wanted)
    query = query.where(_in_scopes(within))
    query = query.order_by(posts.c.pk.desc()).limit(limit).execution_options(yield_per=2000)
    for rows in connection.execute(query).partitions():
        yield from _sightings(connection, rows)


def hateful_posts(
    connection: Connection, since: datetime, until: datetime, live: bool, limit: int
) -> list[Sighting]:
    """The newest of the period, oldest first."""
    query = _SIGHTINGS.where(has_label("hate"), *_period(since, until, live))
    rows = connection.execute(query.order_by(posts.c.created_at.desc(), posts.c.pk).limit(limit))
    return _sightings(connection, rows.all()[::-1])


def count_cells(
    connection: Connection,
    since: datetime,
    until: datetime,
    seconds: int,
    live: bool,
    within: Collection[int] | None = None,
) -> list[Cell]:
    """`bin` counts periods of `seconds` since 1970."""
    # A literal, because PostgreSQL cannot tell that two parameters are one when it groups.
    bin = raw(posts.c.created_at).op("/")(literal_column(str(seconds * SECOND)))
    keys = (bin, posts.c.scope, posts.c.model, _THREAD, posts.c.dialect, posts.c.label)
    targets = posts.c["categories", "groups"]
    query = select(*keys, *map(raw, targets), func.count(), _CHAINED)
    query = query.group_by(*keys, *targets, _CHAINED)
    query = query.where(posts.c.label != "unassessed", *_period(since, until, live))
    if within is not None:
        query = query.where(_in_scopes(within))
    return _joined(connection, fetch_raw(connection, query), thread_at=3)


def live_memberships(store: Store, since: datetime, until: datetime) -> list[Membership]:
    """Those of the period's live posts."""
    with store.read() as connection:
        query = select(posts.c.scope).where(*_period(since, until, live=True)).distinct()
        ids, memberships = connection.scalars(query).all(), read_memberships(connection)
    return [memberships[id] for id in ids]


def busy_hours(connection: Connection, since: datetime) -> list[tuple[int, int]]:
    """The `scope` of each set of watches, with each hour since 1970 in which it has posts."""
    first = int(since.timestamp()) // HOUR * HOUR
    query = select(rollups.c.scope, rollups.c.start).distinct()
    query = query.where(rollups.c.tier == WATCH_HOURS.number, rollups.c.start >= first)
    return [(scope, start // HOUR) for scope, start in fetch_raw(connection, query)]


def _sightings(connection: Connection, rows: Sequence[Any]) -> list[Sighting]:
    return list(map(Sighting._make, _joined(connection, rows, Sighting._fields.index("thread"))))


def _joined(connection: Connection, rows: Sequence[Any], thread_at: int) -> list[Any]:
    """The rows less their last column, `_CHAINED`, with one thread for each chain of replies."""
    parents = {tuple(row[thread_at].split("/", 1)) for row in rows if row[-1]}
    threads = {
        f"{platform}/{id}": f"{platform}/{thread}"
        for (platform, id), thread in chain_threads(connection, parents).items()
    }
    return [
        (*row[:thread_at], threads[row[thread_at]], *row[thread_at + 1 : -1])
        if row[-1]
        else row[:-1]
        for row in rows
    ]


def _in_scopes(ids: Collection[int]) -> ColumnElement[bool]:
    # Given the list itself, PostgreSQL would run through all of it for every post.
    return in_scopes(posts, select(scopes.c.id).where(among(scopes.c.id, ids)))


def _period(since: datetime, until: datetime, live: bool) -> list[ColumnElement[Any]]:
    return [posts.c.created_at >= since, posts.c.created_at < until, *([_LIVE] if live else [])]
