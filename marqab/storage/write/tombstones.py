"""Marks left by erasure, so that what was erased is not collected again."""

from collections.abc import Iterable, Mapping
from hashlib import sha256
from typing import TypeVar

from sqlalchemy import Connection, select

from marqab.post import Post
from marqab.storage.columns import clean
from marqab.storage.sql import among, upsert
from marqab.storage.tables import tombstones
from marqab.storage.write.rows import PostRow

Sighting = TypeVar("Sighting", PostRow, Post)


def bury(
    connection: Connection, keys: Iterable[tuple[str, str]] = (), authors: Iterable[str] = ()
) -> None:
    """Refuse these `(platform, id)` keys and author pseudonyms from now on."""
    add_marks(connection, {*(post_mark(*key) for key in keys), *map(author_mark, authors)})


def bury_renamed(connection: Connection, keys: Mapping[tuple[str, str], tuple[str, str]]) -> None:
    """For each old key that was erased, refuse its new one too."""
    bury(connection, [keys[old] for old in buried_keys(connection, keys)])


def add_marks(connection: Connection, marks: Iterable[str]) -> None:
    upsert(connection, tombstones, [{"digest": mark} for mark in sorted(marks)])


def every_mark(connection: Connection) -> set[str]:
    return set(connection.scalars(select(tombstones.c.digest)))


def post_mark(platform: str, id: str) -> str:
    return _digest("post", platform, id)


def author_mark(author: str | None) -> str:
    return _digest("author", author or "")


def unburied(connection: Connection, rows: list[Sighting]) -> list[Sighting]:
    if not _any(connection):
        return rows
    marks = [(post_mark(r.platform, r.id), author_mark(r.author)) for r in rows]
    buried = _found(connection, {mark for pair in marks for mark in pair})
    return [row for row, pair in zip(rows, marks, strict=True) if buried.isdisjoint(pair)]


def buried_keys(connection: Connection, keys: Iterable[tuple[str, str]]) -> set[tuple[str, str]]:
    marks = {post_mark(*key): key for key in keys} if _any(connection) else {}
    return {marks[mark] for mark in _found(connection, marks)}


def _any(connection: Connection) -> bool:
    return connection.scalar(select(tombstones.c.digest).limit(1)) is not None


def _found(connection: Connection, digests: Iterable[str]) -> set[str]:
    return set(connection.scalars(select(tombstones).where(among(tombstones.c.digest, digests))))


def _digest(*parts: str) -> str:
    return sha256(clean("\n".join(parts)).encode()).hexdigest()[:32]
