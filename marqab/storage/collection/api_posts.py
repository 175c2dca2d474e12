"""Posts that came from an official API whose terms require that they be checked again."""

from collections.abc import Collection, Sequence
from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import Column, ColumnElement, Connection, Select, Table, select

from marqab.post import Post, now
from marqab.storage.columns import Key, UtcTime, clean, micros
from marqab.storage.sql import among, raw, upsert
from marqab.storage.store import Store
from marqab.storage.tables import metadata, posts
from marqab.storage.write import imports
from marqab.storage.write.tombstones import unburied

_SHORTEST_WAIT, LONGEST_WAIT = timedelta(days=1), timedelta(days=25)

api_posts = Table(
    "api_posts",
    metadata,
    Column("platform", Key, primary_key=True),
    Column("id", Key, primary_key=True),
    Column("first_at", UtcTime, nullable=False),
    Column("checked_at", UtcTime, nullable=False),
)


def note_checked(store: Store, platform: str, seen: Sequence[Post]) -> None:
    """A post that the store already had by another route is not the API's to take back."""
    with store.write() as connection:
        ids = {clean(post.id) for post in unburied(connection, list(seen))}
        others = select(posts.c.id).outerjoin(api_posts, _same_post())
        others = others.where(
            posts.c.platform == platform, among(posts.c.id, ids), api_posts.c.id.is_(None)
        )
        own = sorted(ids - set(connection.scalars(others)))
        facts = {"platform": platform, "first_at": now(), "checked_at": now()}
        upsert(connection, api_posts, [{"id": id_, **facts} for id_ in own], update=["checked_at"])


def due_for_check(store: Store, platform: str, often: bool, after: str, limit: int) -> list[str]:
    """With `often`, each wait is as long as all those before it: most deletions come early."""
    checked, first = api_posts.c.checked_at, api_posts.c.first_at
    is_due = checked < now() - LONGEST_WAIT
    if often:
        doubled = 2 * raw(checked) - raw(first) < micros(now())
        is_due |= doubled & (checked < now() - _SHORTEST_WAIT)
    due = _with_text(api_posts.c.id, platform).where(is_due, api_posts.c.id > after)
    with store.read() as connection:
        return list(connection.scalars(due.order_by(api_posts.c.id).limit(limit)))


def unchecked_since(store: Store, platform: str, time: datetime) -> set[str]:
    old = _with_text(api_posts.c.id, platform).where(api_posts.c.checked_at < time)
    with store.read() as connection:
        return set(connection.scalars(old))


def release(connection: Connection, platform: str, ids: Collection[str]) -> list[int]:
    """Stop checking these, and return the keys of those that only the API gave."""
    these = (api_posts.c.platform == platform) & among(api_posts.c.id, ids)
    rows = connection.execute(_with_text(posts.c.id, platform).add_columns(posts.c.pk).where(these))
    pks = {imports.key_digest(platform, id_): pk for id_, pk in rows}
    for each in imports.read_imports(connection):
        if platform in each.platforms:
            for key in imports.read_fingerprints(connection, each.number)["key"].tolist():
                pks.pop(key, None)
    connection.execute(api_posts.delete().where(these))
    return list(pks.values())


def _same_post() -> ColumnElement[bool]:
    return (posts.c.platform == api_posts.c.platform) & (posts.c.id == api_posts.c.id)


def _with_text(column: Column[Any], platform: str) -> Select[Any]:
    return (
        select(column)
        .join_from(api_posts, posts, _same_post())
        .where(api_posts.c.platform == platform, ~posts.c.cleared)
    )
