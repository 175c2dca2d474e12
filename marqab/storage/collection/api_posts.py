"""Posts that came from an official API whose terms require that they be checked again."""

from collections.abc import Collection, Sequence
from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import Column, Connection, Select, Table, select

from marqab.post import Post, now
from marqab.storage.columns import Key, UtcTime, clean, micros
from marqab.storage.sql import among, raw, upsert
from marqab.storage.store import Store
from marqab.storage.tables import metadata, posts
from marqab.storage.write.tombstones import unburied

# YouTube's limit. The last check comes early enough to be tried again.
LONGEST_UNCHECKED = timedelta(days=30)
_SHORTEST_WAIT, _LONGEST_WAIT = timedelta(days=1), timedelta(days=25)

api_posts = Table(
    "api_posts",
    metadata,
    Column("platform", Key, primary_key=True),
    Column("id", Key, primary_key=True),
    Column("first_at", UtcTime, nullable=False),
    Column("checked_at", UtcTime, nullable=False),
)


def note_checked(store: Store, seen: Sequence[Post]) -> None:
    with store.write() as connection:
        keys = sorted(
            {(post.platform, clean(post.id)) for post in unburied(connection, list(seen))}
        )
        times = {"first_at": now(), "checked_at": now()}
        rows = [{"platform": platform, "id": id_, **times} for platform, id_ in keys]
        upsert(connection, api_posts, rows, update=["checked_at"])


def due_for_check(store: Store, platform: str, after: str, limit: int) -> list[str]:
    """Most deletions come early, so each wait is as long as all those before it."""
    checked, first = api_posts.c.checked_at, api_posts.c.first_at
    waited = (2 * raw(checked) - raw(first) < micros(now())) | (checked < now() - _LONGEST_WAIT)
    due = _with_text(api_posts.c.id, platform).where(waited, checked < now() - _SHORTEST_WAIT)
    with store.read() as connection:
        return list(
            connection.scalars(
                due.where(api_posts.c.id > after).order_by(api_posts.c.id).limit(limit)
            )
        )


def unchecked_since(store: Store, platform: str, time: datetime, limit: int) -> list[str]:
    old = select(api_posts.c.id).where(
        api_posts.c.platform == platform, api_posts.c.checked_at < time
    )
    with store.read() as connection:
        return list(connection.scalars(old.limit(limit)))


def release(connection: Connection, platform: str, ids: Collection[str]) -> list[int]:
    """Stop checking these, and return the keys of those that still have their text."""
    these = (api_posts.c.platform == platform) & among(api_posts.c.id, ids)
    pks = list(connection.scalars(_with_text(posts.c.pk, platform).where(these)))
    connection.execute(api_posts.delete().where(these))
    return pks


def _with_text(column: Column[Any], platform: str) -> Select[Any]:
    same = (posts.c.platform == api_posts.c.platform) & (posts.c.id == api_posts.c.id)
    return (
        select(column)
        .join_from(api_posts, posts, same)
        .where(api_posts.c.platform == platform, ~posts.c.cleared)
    )
