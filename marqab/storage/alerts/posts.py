"""The posts, and counts of them, that alert rules read."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, func, literal_column, or_, select

from marqab.storage.alerts.alerts import Scope
from marqab.storage.collection.tags import read_tags, watch_names
from marqab.storage.collection.watches import watch_addresses
from marqab.storage.columns import MICROSECOND, SECOND, unpack
from marqab.storage.query.filters import has_label, in_scopes
from marqab.storage.sql import among, fetch_raw, raw
from marqab.storage.store import Store
from marqab.storage.tables import arrivals, posts, rollups, scopes, subjects, watch_tags
from marqab.storage.tiers import HOUR, WATCH_HOURS

LIVE_FOR = timedelta(hours=24)

# A date may be ahead too, or a sender with the wrong time zone would never raise an alert.
_LIVE = posts.c.live & or_(
    posts.c.created_at.is_(None),
    func.abs(raw(posts.c.first_seen) - raw(posts.c.created_at)) <= LIVE_FOR // MICROSECOND,
)
# A post that is in no thread is a thread of its own.
_THREAD = (
    posts.c.platform
    + literal_column("'/'")
    + func.coalesce(posts.c.thread_id, posts.c.parent_id, posts.c.id)
)
_TIME = func.coalesce(posts.c.created_at, posts.c.first_seen)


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


class Sighting(NamedTuple):
    pk: int
    scope: int
    thread: str
    time: datetime
    author: str | None
    model: str
    dialect: str
    categories: tuple[str, ...]
    violence: float | None
    text: str


# Bin, scope, model, thread, dialect, label, packed categories, and how many assessed posts agree
# in all of those.
Group = tuple[int, int, str, str, str, str, str, int]

_SIGHTINGS = select(
    *(posts.c.pk, posts.c.scope, _THREAD, _TIME, posts.c.author, posts.c.model),
    *(posts.c.dialect, posts.c.categories, posts.c.violence_score, posts.c.text),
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


def last_arrival(connection: Connection, before: datetime | None = None) -> int:
    query = select(arrivals.c.number).order_by(arrivals.c.number.desc()).limit(1)
    return connection.scalar(query.where(arrivals.c.stored_at < before) if before else query) or 0


def live_arrivals(
    connection: Connection, cursor: int, limit: int, min_violence: float | None
) -> tuple[list[Sighting], int]:
    """The live posts of up to `limit` transactions after the cursor, and the next cursor."""
    query = select(arrivals).where(arrivals.c.number > cursor).order_by("number").limit(limit)
    batches = connection.execute(query).all()
    if not batches:
        return [], cursor
    # An old post arrives again when an import adds it to a watch. That is not news; an edit is.
    since = batches[0].stored_at - LIVE_FOR
    fresh = (posts.c.first_seen >= since) | (posts.c.edited_at >= since)
    these = among(posts.c.pk, [pk for batch in batches for pk in batch.posts])
    found = _SIGHTINGS.where(these, _LIVE, fresh, *_violent(min_violence)).order_by(posts.c.pk)
    return [Sighting._make(row) for row in connection.execute(found)], batches[-1].number


def stored_posts(
    connection: Connection,
    since: datetime,
    until: datetime,
    within: Collection[int],
    min_violence: float | None,
    limit: int,
) -> Iterator[Sighting]:
    """Live or not, the last stored first. One with no date counts from when it was stored."""
    query = _SIGHTINGS.where(_TIME.between(since, until), *_violent(min_violence))
    query = query.where(_in_scopes(within))
    query = query.order_by(posts.c.pk.desc()).limit(limit).execution_options(yield_per=2000)
    return (Sighting._make(row) for row in connection.execute(query))


def hateful_posts(
    connection: Connection, since: datetime, until: datetime, live: bool, limit: int
) -> list[Sighting]:
    """The newest of the period, oldest first."""
    query = _SIGHTINGS.where(has_label("hate"), *_period(since, until, live))
    rows = connection.execute(query.order_by(posts.c.created_at.desc(), posts.c.pk).limit(limit))
    return [Sighting._make(row) for row in reversed(rows.all())]


def count_groups(
    connection: Connection,
    since: datetime,
    until: datetime,
    seconds: int,
    live: bool,
    within: Collection[int] | None = None,
) -> list[Group]:
    """`bin` counts periods of `seconds` since 1970."""
    # A literal, because PostgreSQL cannot tell that two parameters are one when it groups.
    bin = raw(posts.c.created_at).op("/")(literal_column(str(seconds * SECOND)))
    keys = (bin, posts.c.scope, posts.c.model, _THREAD, posts.c.dialect, posts.c.label)
    query = select(*keys, raw(posts.c.categories), func.count()).group_by(*keys, posts.c.categories)
    query = query.where(posts.c.label != "unassessed", *_period(since, until, live))
    if within is not None:
        query = query.where(_in_scopes(within))
    return fetch_raw(connection, query)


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


def _in_scopes(ids: Collection[int]) -> ColumnElement[bool]:
    # Given the list itself, PostgreSQL would run through all of it for every post.
    return in_scopes(posts, select(scopes.c.id).where(among(scopes.c.id, ids)))


def _period(since: datetime, until: datetime, live: bool) -> list[ColumnElement[Any]]:
    return [posts.c.created_at >= since, posts.c.created_at < until, *([_LIVE] if live else [])]


def _violent(least: float | None) -> list[ColumnElement[bool]]:
    return [] if least is None else [posts.c.violence_score >= least]
