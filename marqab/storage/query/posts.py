"""Reading stored posts, each with its model's result."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Any, NotRequired

import msgspec
from pydantic import ConfigDict, with_config
from sqlalchemy import ColumnElement, Connection, Select, select

from marqab.errors import NotFoundError
from marqab.facets import KEPT_SEPARATOR, NO_LANGUAGE
from marqab.labels import Result
from marqab.storage.columns import clean
from marqab.storage.query.chains import chain_threads
from marqab.storage.query.filters import Filters, conditions
from marqab.storage.review.decisions import decisions_for
from marqab.storage.sql import among
from marqab.storage.store import Store
from marqab.storage.tables import posts, versions

MOST_IN_THREAD = 500
_CHUNK = 2000


@with_config(ConfigDict(extra="allow", use_attribute_docstrings=True))
class StoredPost(Result):
    pk: int
    """This store's own number for the post."""
    platform: str
    id: str
    """The platform's id."""
    parent_id: str | None
    thread_id: str | None
    created_at: datetime | None
    url: str | None
    author: str | None
    """A pseudonym."""
    watches: list[str]
    subjects: list[str]
    kept: dict[str, str]
    """The columns that its import kept."""
    edited_at: datetime | None
    first_seen: datetime
    last_seen: datetime
    reactions: int | None
    replies: int | None
    shares: int | None
    views: int | None
    interactions: int
    """Reactions, replies and shares together."""
    clipped: bool
    cleared: bool
    live: bool
    decision: NotRequired[dict[str, Any] | None]
    """What reviewers decided. It never changes the model's labels."""
    versions: NotRequired[list[dict[str, Any]]]
    """Its other texts, the oldest first. Only when one post is asked for."""
    depth: NotRequired[int]
    """Only in a thread."""
    cursor: NotRequired[str]
    """Only among events."""


# The rest of a post is in its `result`.
FIELDS = (
    *(
        name
        for name in StoredPost.__annotations__
        if name in posts.c and name not in Result.__annotations__
    ),
    *("text", "groups", "language"),
)


def select_posts() -> Select[Any]:
    """A query whose rows `as_post` takes."""
    return select(*(posts.c[name] for name in FIELDS), posts.c.result)


def as_post(row: Any) -> StoredPost:
    post = dict(zip(FIELDS, row, strict=False))
    for name in ("watches", "subjects", "groups"):
        post[name] = list(post[name])
    post["kept"] = dict(entry.split(KEPT_SEPARATOR, 1) for entry in post["kept"])
    if post["language"] == NO_LANGUAGE:
        post["language"] = None
    return msgspec.json.decode(row[len(FIELDS)]) | post


def read_posts(
    connection: Connection, pks: Iterable[int], *tests: ColumnElement[bool]
) -> list[StoredPost]:
    """The posts that still exist and pass the tests, in the order given."""
    pks = list(pks)
    rows = connection.execute(select_posts().where(among(posts.c.pk, pks), *tests))
    found = {row[0]: as_post(row) for row in rows}
    return _decided(connection, [found[pk] for pk in pks if pk in found])


def has_key(platform: str, id: str) -> ColumnElement[bool]:
    return (posts.c.platform == clean(platform)) & (posts.c.id == clean(id))


def find_post(store: Store, platform: str, id: str) -> StoredPost | None:
    with store.read() as connection:
        post = _one(connection, has_key(platform, id))
        return None if post is None else _decided(connection, [post])[0]


def get_post(store: Store, pk: int) -> StoredPost:
    """The post, with its other texts, oldest first, as `versions`."""
    with store.read() as connection:
        post = _one(connection, posts.c.pk == pk) if abs(pk) < 2**63 else None
        if post is None:
            raise NotFoundError("There is no post {pk}.", pk=pk)
        post["versions"] = read_versions(connection, post)
        return _decided(connection, [post])[0]


def read_versions(connection: Connection, post: StoredPost) -> list[dict[str, Any]]:
    query = select(versions.c.text, versions.c.edited_at, versions.c.captured_at)
    query = query.add_columns(versions.c.clipped).where(versions.c.post == post["pk"])
    rows = connection.execute(query.order_by(versions.c.number)).mappings().all()
    texts = [post["text"], *(row["text"] for row in rows)]
    return [dict(row) for row in rows if not (row["clipped"] and _is_start_of(row["text"], texts))]


def thread_posts(store: Store, post: StoredPost, limit: int = MOST_IN_THREAD) -> list[StoredPost]:
    """The post in its thread: replies follow their parents, and each has a `depth`.

    A thread of more than `limit` posts is cut down to this post's ancestors and replies, and
    the posts stored first.
    """
    platform, _ = key = post["platform"], post["id"]
    with store.read() as connection:
        thread = chain_threads(connection, [key])[key]
        members = select_posts().where(*conditions(Filters(thread_id=thread)))
        members = members.where(posts.c.platform == platform)
        found = {post["id"]: post, **_ancestors(connection, post, limit)}
        replies = members.where(posts.c.parent_id == post["id"])
        for query in (select_posts().where(has_key(platform, thread)), replies, members):
            for row in connection.execute(query.limit(limit)):
                if len(found) < limit:
                    found.setdefault(row.id, as_post(row))
        return _decided(connection, _as_tree(found, thread))


def iter_posts(store: Store, filters: Filters) -> Iterator[StoredPost]:
    """Every such post once, in the order stored, from one moment of the store."""
    query = select_posts().order_by(posts.c.pk)
    if tests := conditions(filters):
        # So that only the numbers are sorted, and not whole posts in a temporary file.
        query = query.where(posts.c.pk.in_(select(posts.c.pk).where(*tests).correlate(None)))
    with store.read() as connection:
        for rows in connection.execute(query.execution_options(yield_per=_CHUNK)).partitions():
            yield from map(as_post, rows)


def texts_to_rescore(
    store: Store, filters: Filters, model: str, *, after: int, limit: int
) -> dict[int, str]:
    """The next texts, by `pk`, whose result is another model's."""
    stale = posts.c.pk > after, posts.c.model != model, ~posts.c.cleared
    query = select(posts.c.pk, posts.c.text).where(*stale, *conditions(filters))
    with store.read() as connection:
        rows = connection.execute(query.order_by(posts.c.pk).limit(limit))
        return {row.pk: row.text for row in rows}


def _decided(connection: Connection, found: list[StoredPost]) -> list[StoredPost]:
    """Reviewers' labels go beside the model's as `decision`, and never in their place."""
    decisions = decisions_for(connection, [post["pk"] for post in found]) if found else {}
    for post in found:
        post["decision"] = decisions.get(post["pk"])
    return found


def _one(connection: Connection, which: ColumnElement[bool]) -> StoredPost | None:
    row = connection.execute(select_posts().where(which)).first()
    return as_post(row) if row else None


def _is_start_of(clipped: str, texts: list[str]) -> bool:
    start = clipped.rstrip(" .…")
    return any(text != clipped and text.startswith(start) for text in texts)


def _ancestors(connection: Connection, post: StoredPost, limit: int) -> dict[str, StoredPost]:
    found: dict[str, StoredPost] = {}
    while (parent := post["parent_id"]) and parent not in found and len(found) < limit:
        if (above := _one(connection, has_key(post["platform"], parent))) is None:
            break
        post = found[parent] = above
    return found


def _as_tree(found: dict[str, StoredPost], root: str) -> list[StoredPost]:
    def place(post: StoredPost) -> tuple[bool, Any, int]:
        return post["id"] != root, post["created_at"] or post["first_seen"], post["pk"]

    waiting = {post["id"]: post for post in sorted(found.values(), key=place)}
    replies: dict[str | None, list[StoredPost]] = {}
    for post in waiting.values():
        replies.setdefault(post["parent_id"], []).append(post)
    # Posts whose parents form a loop have no top, and are taken last.
    tops = [post for post in waiting.values() if post["parent_id"] not in found]
    stack = [(post, 0) for post in reversed([*tops, *waiting.values()])]
    ordered = []
    while stack:
        post, depth = stack.pop()
        if waiting.pop(post["id"], None):
            ordered.append(post.copy())
            ordered[-1]["depth"] = depth
            stack += [(reply, depth + 1) for reply in reversed(replies.get(post["id"], []))]
    return ordered
