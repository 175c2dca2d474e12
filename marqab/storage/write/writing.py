"""Storing sightings of posts, and the other ways in which a stored post changes."""

import secrets
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from dataclasses import astuple, dataclass, field
from functools import reduce
from operator import attrgetter

from msgspec.structs import replace
from sqlalchemy import Connection, func, select
from sqlalchemy.exc import IntegrityError

from marqab.labels import Result
from marqab.masking import is_masked_form
from marqab.post import Post, now
from marqab.storage.query.words import fold_words
from marqab.storage.sql import fetch_raw, is_postgres
from marqab.storage.store import Store
from marqab.storage.tables import arrivals, posts
from marqab.storage.write.changes import Change, apply_changes, load_rows, lock_rows, with_keys
from marqab.storage.write.derived import wordings
from marqab.storage.write.mentions import load_mentions
from marqab.storage.write.rows import PostRow, Version, merge, set_result, to_row
from marqab.storage.write.tombstones import bury, unburied
from marqab.storage.write.versions import drop_versions, keep_versions

_ARRIVALS_LOCK = 0x6D61727161620002
_UNIQUE_VIOLATION = "23505"
_MOST_RACES = 100
_placing = attrgetter("watches", "created_at", "thread_id", "live")


@dataclass(frozen=True)
class Written:
    """What became of each post given. The four add up to their number."""

    new: int = 0
    edited: int = 0
    known: int = 0
    forgotten: int = 0

    def __add__(self, other: "Written") -> "Written":
        return Written(*map(sum, zip(astuple(self), astuple(other), strict=True)))


@dataclass
class Batch:
    """Sightings on their way in. `texts` are those that still need an entry in `results`."""

    rows: list[PostRow]
    texts: list[str] = field(default_factory=list)
    results: dict[str, Result] = field(default_factory=dict)
    # By text. They are worked out beforehand, while another batch can have the database.
    words: dict[str, str] = field(default_factory=dict)
    wordings: dict[str, int] = field(default_factory=dict)

    def require(self, texts: Iterable[str]) -> None:
        self.texts = [text for text in dict.fromkeys(texts) if text not in self.results]
        words = dict(zip(self.texts, fold_words(self.texts), strict=True))
        self.words |= words
        self.wordings |= wordings(words)

    def supply(self, results: Iterable[Result]) -> None:
        self.results.update(zip(self.texts, results, strict=True))
        self.texts = []


class UnclassifiedError(Exception):
    """Another writer edited a post meanwhile. Classify `batch.texts` and write again."""


@dataclass
class _Plan:
    """What a batch would do to the store as it stands."""

    added: list[PostRow] = field(default_factory=list)
    changed: list[Change] = field(default_factory=list)
    versions: dict[int, tuple[PostRow, list[Version]]] = field(default_factory=dict)
    forgotten: int = 0

    @property
    def edited(self) -> list[PostRow]:
        return [new for old, new in self.changed if old.text != new.text]


def prepare_batch(store: Store, sightings: Sequence[Post]) -> Batch:
    """Find the texts that are new or edited. Raises `BadPostError` for a post that is unfit."""
    batch = Batch([to_row(post) for post in sightings])
    with store.read() as connection:
        # Most known posts come again with the same text, and the rest of them need not be read.
        texts = select(*posts.c["platform", "id", "text"]).where(
            with_keys([row.key for row in batch.rows])
        )
        stored = {(platform, id): text for platform, id, text in fetch_raw(connection, texts)}
        differing = {row.key for row in batch.rows if stored.get(row.key) != row.text}
        edited = differing & stored.keys()
        known = load_rows(connection, with_keys(edited), lock=False) if edited else []
        plan = _plan(connection, [row for row in batch.rows if row.key in differing], known)
    batch.require(row.text for row in plan.added + plan.edited)
    return batch


def write_batch(store: Store, batch: Batch) -> Written:
    """Store the batch in one transaction. If this raises, nothing was stored."""
    for _ in range(_MOST_RACES):
        try:
            return _write(store, batch)
        except IntegrityError as error:
            # Another worker stored one of these posts first; the next try finds it known.
            if getattr(error.orig, "sqlstate", None) != _UNIQUE_VIOLATION:
                raise
    return _write(store, batch)


def write_posts(store: Store, sightings: Sequence[Post], results: Sequence[Result]) -> Written:
    """Store posts whose results are already known, one for each."""
    batch = Batch([to_row(post) for post in sightings])
    batch.require(row.text for row in batch.rows)
    batch.results = {row.text: result for row, result in zip(batch.rows, results, strict=True)}
    return write_batch(store, batch)


def erase_posts(connection: Connection, pks: Iterable[int]) -> int:
    """Remove posts and all that refers to them, for good. Use an exclusive write."""
    rows = lock_rows(connection, pks)
    bury(connection, keys=[row.key for row in rows])
    apply_changes(connection, removed=rows)
    return len(rows)


def clear_posts(connection: Connection, pks: Iterable[int]) -> int:
    """Remove text, versions, link and author for good, and keep key, time and labels."""
    rows = [row for row in lock_rows(connection, pks) if not row.cleared]
    blank = {"text": "", "words": "", "url": None, "author": None, "cleared": True}
    drop_versions(connection, [row.pk for row in rows])
    # Copies stay alike, for the intervals, but under a number that cannot confirm a guessed text.
    drawn = {row.wording: row.wording and secrets.randbits(63) for row in rows}
    cleared = [(row, replace(row, wording=drawn[row.wording], **blank)) for row in rows]
    apply_changes(connection, changed=cleared)
    return len(rows)


def replace_results(connection: Connection, results: Mapping[int, tuple[str, Result]]) -> int:
    """Give each post, by `pk`, the result for a text, unless it has since lost that text."""
    rows = lock_rows(connection, results)
    changed = [(r, copy(r)) for r in rows if r.text == results[r.pk][0] and not r.cleared]
    for old, row in changed:
        set_result(row, results[row.pk][1])
        # A new model's opinion of an old post is no reason for an alert.
        row.live = old.live and row.model == old.model
    apply_changes(connection, changed=changed)
    return len(changed)


def _write(store: Store, batch: Batch) -> Written:
    with store.write() as connection:
        stored = load_rows(connection, with_keys([row.key for row in batch.rows]), lock=True)
        plan = _plan(connection, batch.rows, stored)
        edited = plan.edited
        _label(connection, batch, plan.added + edited)
        apply_changes(connection, added=plan.added, changed=plan.changed)
        keep_versions(connection, {r.pk: (r.text, seen) for r, seen in plan.versions.values()})
        moved = [new for old, new in plan.changed if _is_news(old, new)]
        _announce(connection, [row.pk for row in plan.added + moved])
    edits = sum(_is_edit(old, new) for old, new in plan.changed)
    known = len(batch.rows) - len(plan.added) - edits - plan.forgotten
    return Written(len(plan.added), edits, known, plan.forgotten)


def _plan(connection: Connection, rows: list[PostRow], known: list[PostRow]) -> _Plan:
    stored = {row.key: row for row in known}
    # Read after the posts: one that was erased while we waited for it has its tombstone by now.
    allowed = unburied(connection, rows)
    by_key = defaultdict(list)
    for row in allowed:
        by_key[row.key].append(row)
    plan = _Plan(forgotten=len(rows) - len(allowed))
    for key, sightings in by_key.items():
        _plan_post(plan, stored.get(key), sightings)
    return plan


def _plan_post(plan: _Plan, known: PostRow | None, sightings: list[PostRow]) -> None:
    seen = sightings if known is None else [_remasked(known, sightings), *sightings]
    row = reduce(merge, seen)
    if known is None:
        plan.added.append(row)
    elif row != known:
        plan.changed.append((known, row))
    if len(seen) > 1 and not row.cleared and any(other.text != row.text for other in seen):
        plan.versions[len(plan.versions)] = row, [other.version for other in seen]


def _remasked(known: PostRow, sightings: list[PostRow]) -> PostRow:
    """A text stored with a phone number and now seen without it is no edit, and keeps no copy."""
    masked = next((row.text for row in sightings if is_masked_form(known.text, row.text)), None)
    return known if masked is None else replace(known, text=masked)


def _label(connection: Connection, batch: Batch, rows: list[PostRow]) -> None:
    if any(row.text not in batch.results for row in rows):
        batch.require(row.text for row in rows)
        raise UnclassifiedError
    mentions = load_mentions(connection)
    for row in rows:
        set_result(row, batch.results[row.text])
        row.words, row.wording = batch.words[row.text], batch.wordings[row.text]
        row.subjects = mentions.find(row.words)


def _is_edit(old: PostRow, new: PostRow) -> bool:
    return old.text != new.text and not is_masked_form(old.text, new.text)


def _is_news(old: PostRow, new: PostRow) -> bool:
    return _is_edit(old, new) or _placing(old) != _placing(new)


def _announce(connection: Connection, pks: list[int]) -> None:
    if not pks:
        return
    if is_postgres(connection):
        # Held until the commit, so that numbers become visible in order and a cursor skips none.
        connection.execute(select(func.pg_advisory_xact_lock(_ARRIVALS_LOCK)))
    number = select(func.coalesce(func.max(arrivals.c.number), 0) + 1).scalar_subquery()
    connection.execute(arrivals.insert().values(number=number, stored_at=now(), posts=pks))
