"""Erasing posts on request, and clearing old ones, down to the bytes on disk."""

import secrets
from collections.abc import Collection, Iterator
from datetime import datetime

from sqlalchemy import ColumnElement, Connection, exists, select

from marqab.storage.access.audit_log import unname_threads
from marqab.storage.collection.coverage import forget_threads
from marqab.storage.collection.dead_letters import dead_letters, erase_dead_letters
from marqab.storage.columns import clean
from marqab.storage.engines import BUSY_SECONDS
from marqab.storage.query.search import purge_index
from marqab.storage.reporting.examples import drop_examples
from marqab.storage.review.decisions import scrub_posts
from marqab.storage.review.incidents import incidents
from marqab.storage.sql import among, is_postgres
from marqab.storage.store import Store, get_state, set_state
from marqab.storage.tables import posts, rollups
from marqab.storage.upkeep.erasure_traces import AlertEraser, erase_from_unread_letters
from marqab.storage.write.imports import PostKey
from marqab.storage.write.tombstones import add_marks, author_mark, bury, every_mark, post_mark
from marqab.storage.write.writing import clear_posts, erase_posts

_BATCH = 2000
_READER_WAIT_MILLISECONDS = 5000
_SCRUB_OWED = "scrub_owed"


def platforms_with(store: Store, id: str) -> list[str]:
    """The platforms on which a post, or a dead letter, has this id."""
    stored = select(posts.c.platform).where(posts.c.id == clean(id))
    failed = select(dead_letters.c.platform).where(dead_letters.c.post_id == id)
    with store.read() as connection:
        return sorted({*connection.scalars(stored), *connection.scalars(failed)})


def stored_platforms(store: Store) -> list[str]:
    with store.read() as connection:
        stored = connection.scalars(select(rollups.c.platform).distinct()).all()
        failed = connection.scalars(select(dead_letters.c.platform).distinct()).all()
    return sorted({*stored, *failed} - {None})


def known_authors(store: Store, pseudonyms: Collection[str]) -> set[str]:
    with store.read() as connection:
        found = (
            select(c).where(among(c, pseudonyms)) for c in (posts.c.author, dead_letters.c.author)
        )
        return {author for query in found for author in connection.scalars(query.distinct())}


def erase(
    store: Store,
    erase_from_alerts: AlertEraser,
    keys: Collection[PostKey] = (),
    authors: Collection[str] = (),
) -> int:
    """Erase these posts and these authors' posts in one transaction, and leave tombstones."""
    with store.write(exclusive=True) as connection:
        return _erase(connection, erase_from_alerts, keys, authors)


def erase_buried(connection: Connection, erase_from_alerts: AlertEraser, marks: set[str]) -> int:
    """Put back tombstones that a restore took away, and erase again what they stand for."""
    if not (marks := marks - every_mark(connection)):
        return 0
    add_marks(connection, marks)
    stored = select(*posts.c["platform", "id", "author"])
    failed = select(*dead_letters.c["platform", "post_id", "author"])
    held = stored.union_all(failed.where(dead_letters.c.post_id.is_not(None)))
    keys, authors = set(), set()
    for platform, id, author in connection.execute(held.execution_options(yield_per=_BATCH)):
        if post_mark(platform, id) in marks:
            keys.add((platform, id))
        if author_mark(author) in marks:
            authors.add(author)
    return _erase(connection, erase_from_alerts, keys, authors)


def clear_older(store: Store, cutoff: datetime) -> Iterator[int]:
    """Clear posts from before the cutoff, a transaction at a time, giving the size of each."""
    with store.write() as connection:
        erase_dead_letters(connection, before=cutoff)
    expired, after = select(posts.c.pk).where(_is_expired(cutoff)), 0
    while True:
        with store.read() as connection:
            batch = expired.where(posts.c.pk > after).order_by(posts.c.pk).limit(_BATCH)
            pks = connection.scalars(batch).all()
        if not pks:
            return
        # Looked up again under the lock, since one may have just become an incident.
        with store.write(exclusive=True) as connection:
            still = connection.scalars(expired.where(among(posts.c.pk, pks))).all()
            cleared = clear(connection, still)
        yield cleared
        after = pks[-1]


def clear(connection: Connection, pks: Collection[int]) -> int:
    """Remove the posts' text, link and author, and whatever quotes them. Their labels stay."""
    scrub_posts(connection, pks)
    drop_examples(connection, pks)
    owe_scrub(connection)
    return clear_posts(connection, pks)


def owe_scrub(connection: Connection) -> None:
    """Call it in the transaction that removes text, so that a crash cannot skip the `scrub`."""
    if not is_postgres(connection):
        set_state(connection, _SCRUB_OWED, secrets.token_hex(8))


def is_scrub_owed(store: Store) -> bool:
    return store.get_state(_SCRUB_OWED) is not None


def scrub(store: Store) -> bool:
    """Overwrite what SQLite still holds of removed text. False if a long read kept its log open."""
    if store.is_postgres:
        return True
    # On a full disk, this lets the log's own space be used again.
    _checkpoint(store, "PASSIVE")
    with store.write() as connection:
        owed = get_state(connection, _SCRUB_OWED)
        purge_index(connection)
    if not _checkpoint(store, "TRUNCATE"):
        return False
    if owed:
        with store.write() as connection:
            # Another erasure may have come since the purge.
            if get_state(connection, _SCRUB_OWED) == owed:
                set_state(connection, _SCRUB_OWED, None)
    return True


def _checkpoint(store: Store, mode: str) -> bool:
    with store.engine.connect() as connection:
        run = connection.exec_driver_sql
        # A checkpoint holds up writers for as long as it waits.
        run(f"PRAGMA busy_timeout = {_READER_WAIT_MILLISECONDS}")
        try:
            return not run(f"PRAGMA wal_checkpoint({mode})").one()[0]
        finally:
            run(f"PRAGMA busy_timeout = {BUSY_SECONDS * 1000}")


def _erase(
    connection: Connection,
    erase_from_alerts: AlertEraser,
    keys: Collection[PostKey],
    authors: Collection[str],
) -> int:
    these = among(posts.c.id, {clean(id) for _, id in keys})
    if authors:
        these |= among(posts.c.author, authors)
    rows = connection.execute(select(*posts.c["pk", "platform", "id", "author"]).where(these))
    found = {r.pk: (r.platform, r.id) for r in rows if r.author in authors or r[1:3] in keys}
    gone = {*keys, *found.values()}
    bury(connection, keys=gone, authors=authors)
    forget_threads(connection, gone)
    unname_threads(connection, {id for _, id in gone})
    erase_dead_letters(connection, gone)
    for author in authors:
        erase_dead_letters(connection, author=author)
    erase_from_unread_letters(connection, gone, authors)
    erase_from_alerts(connection, found)
    owe_scrub(connection)
    return erase_posts(connection, found)


def _is_expired(cutoff: datetime) -> ColumnElement[bool]:
    undated = posts.c.created_at.is_(None) & (posts.c.first_seen < cutoff)
    is_incident = exists().where(incidents.c.post == posts.c.pk)
    return ((posts.c.created_at < cutoff) | undated) & ~posts.c.cleared & ~is_incident
