"""Datasets: the names that imported files are kept under, and how a file finds its own."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import count
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray
from sqlalchemy import Column, ColumnElement, Connection, LargeBinary, Table, select

from marqab.errors import MarqabError
from marqab.masking import is_masked_form
from marqab.post import DATASET_PREFIX, Post
from marqab.storage.columns import from_micros, micros, unpack
from marqab.storage.sql import fetch_raw
from marqab.storage.store import Store
from marqab.storage.tables import CleanText, Id, metadata, posts
from marqab.storage.write.changes import apply_changes, load_rows, with_keys
from marqab.storage.write.imports import PostKey, read_imports
from marqab.storage.write.tombstones import unburied

MAX_NAME_LENGTH = 80
# A file that was sorted, filtered or corrected is still the same file; a few equal rows are chance.
_LEAST_COPIED_ROWS, _COPIED_SHARE = 20, 0.9
# The id of a row that has none: a digest of its content, and how often that has occurred.
CONTENT_ID = re.compile(r"[0-9a-f]{16}-\d+")
_DIGEST = np.dtype("<u8")
Digests = NDArray[np.uint64]

# The longest form seen of each file in a dataset, as one digest a row.
dataset_files = Table(
    "dataset_files",
    metadata,
    Column("pk", Id, primary_key=True),
    Column("dataset", CleanText, nullable=False, index=True),
    Column("digests", LargeBinary, nullable=False),
)


@dataclass(frozen=True)
class Dataset:
    name: str
    # Another dataset that has many of the same rows.
    resembles: str | None = None


class _Match(NamedTuple):
    """How a file compares with a known one. Of two, the greater is the closer."""

    in_order: int = 0
    is_copy: bool = False
    is_alike: bool = False
    shared: int = 0
    # The known file's `pk`, negated, so that the oldest wins a tie.
    age: int = 0
    dataset: str = ""
    rows: int = 0


class Stored(NamedTuple):
    """What the store has under the key of a post that is being imported."""

    is_same_text: bool
    created_at: datetime | None
    captured_at: datetime
    watches: Sequence[str]


def dataset_for(store: Store, rows: Sequence[int], stem: str, chosen: str | None) -> Dataset:
    """The dataset that a file with these row digests continues, or else a new one.

    It is recorded before any row is stored, so an interrupted import finds it again.
    """
    digests = np.array(rows, _DIGEST)
    values = {"digests": digests.tobytes()}
    with store.write(exclusive=True) as connection:
        best = max(_matches(connection, digests, chosen), default=_Match())
        if best.in_order:
            if np.count_nonzero(digests) > best.rows:
                this = dataset_files.c.pk == -best.age
                connection.execute(dataset_files.update().where(this), values)
            return Dataset(best.dataset)
        name = chosen or (best.dataset if best.is_copy else _free_name(connection, stem))
        connection.execute(dataset_files.insert().values(dataset=name, **values))
    return Dataset(name, best.dataset if best.is_alike and name != best.dataset else None)


def check_name(kind: str, name: str) -> str:
    if not (0 < len(name := name.strip()) <= MAX_NAME_LENGTH and name.isprintable()):
        raise MarqabError("A name has 1 to {limit} printable characters.", limit=MAX_NAME_LENGTH)
    return name.removeprefix(DATASET_PREFIX) if kind == "dataset" else name


def compare_with_stored(
    store: Store, sightings: Sequence[Post]
) -> tuple[list[Post], dict[PostKey, Stored]]:
    """The posts that were not erased, and what is stored of them."""
    query = select(*posts.c["platform", "id", "text", "created_at", "captured_at", "watches"])
    query = query.where(with_keys([post.key for post in sightings]))
    with store.read() as connection:
        rows = {row[:2]: row[2:] for row in fetch_raw(connection, query)}
        allowed = unburied(connection, list(sightings))
    stored = {}
    for post in allowed:
        if post.key in rows:
            text, created, captured, watches = rows[post.key]
            is_same = text in ("", post.text) or is_masked_form(text, post.text)
            stored[post.key] = Stored(
                is_same, created and from_micros(created), from_micros(captured), unpack(watches)
            )
    return allowed, stored


def correct_dates(connection: Connection, dates: Mapping[PostKey, datetime | None]) -> None:
    """Replace the times of writing. A sighting cannot, unless it is later than the stored one."""
    rows = [row for row in load_rows(connection, with_keys(dates), lock=True) if row.key in dates]
    times = {key: date and micros(date) for key, date in dates.items()}
    apply_changes(connection, changed=[(r, replace(r, created_at=times[r.key])) for r in rows])


def _matches(connection: Connection, digests: Digests, chosen: str | None) -> Iterator[_Match]:
    own = np.unique(digests[digests != 0])
    files = select(dataset_files).where(*([dataset_files.c.dataset == chosen] if chosen else []))
    for pk, dataset, content in connection.execute(files.execution_options(yield_per=1)):
        known = np.frombuffer(content, _DIGEST)
        theirs = np.unique(known[known != 0])
        shared = int((own.searchsorted(theirs, "right") - own.searchsorted(theirs)).sum())
        share = shared / max(min(len(own), len(theirs)), 1)
        is_copy = shared >= _LEAST_COPIED_ROWS and share >= _COPIED_SHARE
        rows = int(np.count_nonzero(known))
        yield _Match(_overlap(known, digests), is_copy, share >= 0.5, shared, -pk, dataset, rows)


def _overlap(known: Digests, digests: Digests) -> int:
    """How many rows agree, if one file begins with all the other's rows; else 0.

    A row that was rejected or empty may since have been corrected, or deleted.
    """
    for old, new in ((known, digests), (known[known != 0], digests[digests != 0])):
        size = min(len(old), len(new))
        old, new = old[:size], new[:size]
        filled = (old != 0) & (new != 0)
        if filled.any() and (old == new)[filled].all():
            return int(filled.sum())
    return 0


def has_id_from(dataset: str) -> ColumnElement[bool]:
    """A row with a platform and no id is given one that starts with its dataset's name."""
    # Not BETWEEN, in which PostgreSQL refuses the column's collation.
    return (posts.c.id > f"{dataset}:") & (posts.c.id < f"{dataset};")


def name_from(stem: str) -> str:
    return re.sub(r"[^\w.-]+", "-", stem).strip("-.")[: MAX_NAME_LENGTH - 8] or "import"


def dataset_names(connection: Connection) -> set[str]:
    return set(connection.scalars(select(dataset_files.c.dataset)))


def _free_name(connection: Connection, stem: str) -> str:
    base, taken = name_from(stem), dataset_names(connection)
    names = (base if number == 1 else f"{base}-{number}" for number in count(1))
    # A removed dataset's posts stay under its name while another file also has them.
    for each in read_imports(connection):
        own = (name for name in each.platforms if name.startswith(DATASET_PREFIX))
        taken.update(name.removeprefix(DATASET_PREFIX) for name in own)
    return next(name for name in names if name not in taken)
