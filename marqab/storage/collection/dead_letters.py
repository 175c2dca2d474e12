"""Records from Kafka that could not be stored, kept whole with the reason."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from hashlib import sha256
from typing import Any, NamedTuple

from sqlalchemy import Column, Connection, LargeBinary, Table, bindparam, func, select

from marqab.errors import NotFoundError
from marqab.post import Post, now
from marqab.storage.sql import among, upsert
from marqab.storage.store import Store
from marqab.storage.tables import CleanText, Id, Key, UtcTime, metadata

dead_letters = Table(
    "dead_letters",
    metadata,
    Column("id", Id, primary_key=True),
    # Kafka redelivers, and the same record must not be listed twice.
    Column("digest", Key, nullable=False, unique=True),
    Column("failed_at", UtcTime, nullable=False),
    Column("reason", CleanText, nullable=False),
    Column("origin", CleanText),
    Column("platform", CleanText),
    Column("post_id", CleanText),
    Column("author", CleanText),
    Column("payload", LargeBinary, nullable=False),
    sqlite_autoincrement=True,
)

LISTED = ("id", "failed_at", "platform", "post_id", "origin", "reason")


class Letter(NamedTuple):
    """`payload` is a whole message, so that it can be replayed. `origin` is its place in Kafka."""

    payload: bytes
    reason: str
    origin: str | None = None
    post: Post | None = None


def keep_dead_letters(store: Store, letters: Sequence[Letter]) -> None:
    rows = {row["digest"]: row for row in map(_row, letters)}
    with store.write() as connection:
        in_order = [rows[digest] for digest in sorted(rows)]
        upsert(connection, dead_letters, in_order, key=["digest"], update=["reason"])


def count_dead_letters(store: Store) -> int:
    with store.read() as connection:
        return connection.scalar(select(func.count()).select_from(dead_letters)) or 0


def list_dead_letters(store: Store, limit: int | None = None) -> list[dict[str, Any]]:
    """The newest first, without their payloads."""
    query = select(*dead_letters.c[LISTED]).order_by(dead_letters.c.id.desc()).limit(limit)
    with store.read() as connection:
        return [dict(row) for row in connection.execute(query).mappings()]


def read_dead_letter(store: Store, number: int) -> Letter:
    query = select(*dead_letters.c["payload", "reason", "origin"]).filter_by(id=number)
    with store.read() as connection:
        if row := connection.execute(query).first():
            return Letter(*row)
    raise NotFoundError(f"There is no dead letter {number}; `marqab dead-letters list` shows them.")


def drop_dead_letters(store: Store, numbers: Iterable[int]) -> int:
    with store.write() as connection:
        chosen = among(dead_letters.c.id, numbers)
        return connection.execute(dead_letters.delete().where(chosen)).rowcount


def erase_dead_letters(
    connection: Connection,
    keys: Iterable[tuple[str, str]] = (),
    author: str | None = None,
    before: datetime | None = None,
) -> None:
    """Remove those of some posts, given as (platform, id), those of an author, and old ones."""
    columns, delete = dead_letters.c, dead_letters.delete()
    if rows := [{"of": platform, "post": post_id} for platform, post_id in keys]:
        same = (columns.platform == bindparam("of")) & (columns.post_id == bindparam("post"))
        connection.execute(delete.where(same), rows)
    if author:
        connection.execute(delete.where(columns.author == author))
    if before:
        connection.execute(delete.where(columns.failed_at < before))


def _row(letter: Letter) -> dict[str, Any]:
    post = letter.post
    return {
        "digest": sha256(f"{letter.origin}\n".encode() + letter.payload).hexdigest(),
        "failed_at": now(),
        "reason": letter.reason,
        "origin": letter.origin,
        "platform": post and post.platform,
        "post_id": post and post.id,
        "author": post and post.author,
        "payload": letter.payload,
    }
