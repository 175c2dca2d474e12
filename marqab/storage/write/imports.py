"""A record of each import and its rows, so that a row is known again and an import can be undone.

It holds only digests: no text, and no id that `forget` would have to erase.
"""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Boolean, Column, Connection, ForeignKey, Integer, LargeBinary, Table, select

from marqab.post import now
from marqab.storage.sql import among
from marqab.storage.tables import CleanText, Id, Names, UtcTime, metadata, posts
from marqab.storage.write.tombstones import every_mark, post_mark

FINGERPRINT = np.dtype(
    [
        # Keyed digests of the row as written, of its text, of its id, and of its date,
        # author, thread and page. For a post that the first release imported, `cells` is 0 and
        # `context` is only the minute of writing.
        *((name, "<u8") for name in ("cells", "text", "id", "context")),
        # The `key_digest` of the post that it became.
        ("key", "<u8"),
        # It has no platform or no id, so only its content tells which post it is.
        ("loose", "?"),
        # An import first stored the post, so undoing the last import that has it removes it.
        ("added", "?"),
    ]
)
Fingerprints = NDArray[Any]
PostKey = tuple[str, str]

imports = Table(
    "imports",
    metadata,
    Column("number", Id, primary_key=True),
    Column("dataset", CleanText, nullable=False),
    Column("file", CleanText, nullable=False),
    Column("imported_at", UtcTime, nullable=False),
    Column("finished", Boolean, nullable=False),
    Column("posts", Integer, nullable=False),
    Column("platforms", Names, nullable=False),
    # The latest capture time among its posts. One seen after it was also collected.
    Column("seen_until", UtcTime, nullable=False),
    sqlite_autoincrement=True,
)
# The fingerprints of one batch of rows, written before the batch is sent.
import_rows = Table(
    "import_rows",
    metadata,
    Column("pk", Id, primary_key=True),
    Column(
        "number", Id, ForeignKey("imports.number", ondelete="CASCADE"), nullable=False, index=True
    ),
    Column("fingerprints", LargeBinary, nullable=False),
)
# The `key_digest` of each post in a batch that is under a watch only because imports put it there.
import_watches = Table(
    "import_watches",
    metadata,
    Column("pk", Id, primary_key=True),
    Column(
        "number", Id, ForeignKey("imports.number", ondelete="CASCADE"), nullable=False, index=True
    ),
    Column("watch", CleanText, nullable=False),
    Column("digests", LargeBinary, nullable=False),
)


@dataclass(frozen=True)
class Import:
    number: int
    dataset: str
    file: str
    imported_at: datetime
    finished: bool
    # How many posts it added to the store.
    posts: int
    platforms: tuple[str, ...]
    seen_until: datetime


def key_digest(platform: str, id: str) -> int:
    """The start of the post's tombstone, so that an erased post can be told from it."""
    return int(post_mark(platform, id)[:16], 16)


def read_imports(connection: Connection) -> list[Import]:
    return [Import(*row) for row in connection.execute(select(imports).order_by(imports.c.number))]


def read_fingerprints(connection: Connection, number: int) -> Fingerprints:
    batches = select(import_rows.c.fingerprints).where(import_rows.c.number == number)
    return np.frombuffer(b"".join(connection.scalars(batches)), FINGERPRINT)


def start_record(connection: Connection, dataset: str, file: str, seen_until: datetime) -> int:
    facts = {"dataset": dataset, "file": file, "imported_at": now(), "seen_until": seen_until}
    added = imports.insert().values(**facts, finished=False, posts=0, platforms=())
    return connection.execute(added.returning(imports.c.number)).scalar_one()


def add_fingerprints(connection: Connection, number: int, rows: Fingerprints) -> None:
    connection.execute(import_rows.insert().values(number=number, fingerprints=rows.tobytes()))


def add_watches(connection: Connection, number: int, given: Mapping[str, list[int]]) -> None:
    rows = [
        {"number": number, "watch": watch, "digests": np.array(keys, "<u8").tobytes()}
        for watch, keys in given.items()
    ]
    if rows:
        connection.execute(import_watches.insert(), rows)


def given_keys(connection: Connection, watch: str, numbers: Collection[int]) -> set[int]:
    """The posts that these imports put under the watch."""
    these = (import_watches.c.watch == watch) & among(import_watches.c.number, numbers)
    batches = connection.scalars(select(import_watches.c.digests).where(these))
    return set(np.frombuffer(b"".join(batches), "<u8").tolist())


def given_watches(connection: Connection, numbers: Collection[int]) -> set[str]:
    these = among(import_watches.c.number, numbers)
    return set(connection.scalars(select(import_watches.c.watch).where(these).distinct()))


def change_record(connection: Connection, number: int, **facts: Any) -> None:
    connection.execute(imports.update().where(imports.c.number == number).values(**facts))


def drop_record(connection: Connection, number: int) -> None:
    connection.execute(imports.delete().where(imports.c.number == number))


def take_over(connection: Connection, heir: int, earlier: Import, count: int) -> None:
    """Let one import answer for `count` posts that an earlier one added."""
    seen = connection.scalar(select(imports.c.seen_until).where(imports.c.number == heir))
    until = max(seen or earlier.seen_until, earlier.seen_until)
    change_record(connection, heir, posts=imports.c.posts + count, seen_until=until)


def finish_record(connection: Connection, number: int, dataset: str) -> None:
    """It replaces each earlier import into its dataset whose posts are all among its own."""
    change_record(connection, number, finished=True)
    own = read_fingerprints(connection, number)["key"]
    for earlier in read_imports(connection):
        is_rival = earlier.dataset == dataset and earlier.number < number
        if is_rival and np.isin(read_fingerprints(connection, earlier.number)["key"], own).all():
            take_over(connection, number, earlier, earlier.posts)
            given = import_watches.update().where(import_watches.c.number == earlier.number)
            connection.execute(given.values(number=number))
            drop_record(connection, earlier.number)


def stored_keys(
    connection: Connection, platforms: Collection[str], *columns: str
) -> Iterator[tuple[int, Any]]:
    """Each post of these platforms, with its `key_digest`."""
    query = select(*posts.c["platform", "id", *columns]).where(among(posts.c.platform, platforms))
    for row in connection.execute(query.execution_options(yield_per=5000)):
        yield key_digest(row.platform, row.id), row


def erased_keys(connection: Connection) -> set[int]:
    return {int(mark[:16], 16) for mark in every_mark(connection)}
