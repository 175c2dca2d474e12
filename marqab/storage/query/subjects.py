"""Subjects: who or what a team follows. A post that has one of the spellings mentions it."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime

from msgspec import structs
from sqlalchemy import Connection, delete, func, select

from marqab.errors import NotFoundError
from marqab.storage.collection.tags import checked_name
from marqab.storage.columns import clean, pack, unpack
from marqab.storage.query.filters import Filters, conditions
from marqab.storage.query.queries import any_spelling
from marqab.storage.query.search import matches
from marqab.storage.query.words import checked_spellings
from marqab.storage.sql import upsert
from marqab.storage.store import Store, get_state, set_state
from marqab.storage.tables import posts, rollups, subjects
from marqab.storage.tiers import DAY, WHOLE_DAYS
from marqab.storage.write.changes import apply_changes, lock_rows
from marqab.storage.write.mentions import load_mentions

# Subjects saved or removed whose stored posts have not all been looked at again.
_UNAPPLIED = "unapplied_subjects"
# By subject, in seconds: the end of the last day that had cleared posts when its spellings changed.
_BLIND_UNTIL = "subjects_blind_until"
_CHUNK = 2000


@dataclass(frozen=True)
class Subject:
    name: str
    spellings: tuple[str, ...]


def list_subjects(store: Store) -> list[Subject]:
    with store.read() as connection:
        found = [Subject(*row) for row in connection.execute(select(subjects))]
    return sorted(found, key=lambda subject: subject.name)


def save_subject(
    store: Store, name: str, spellings: Iterable[str], apply: bool = True, *, replace: bool = True
) -> Subject:
    """Add a subject, or replace or add to its spellings. Its name always counts as one.

    With `apply` false, call `apply_subjects` for the stored posts.
    """
    name = checked_name("subject", name)
    with store.write(exclusive=True) as connection:
        known = connection.scalar(select(subjects.c.spellings).where(subjects.c.name == name))
        kept = () if replace or known is None else known
        subject = Subject(name, checked_spellings([*kept, *spellings]) or checked_spellings([name]))
        if subject.spellings != known:
            upsert(connection, subjects, {"name": name, "spellings": subject.spellings})
            _changed(connection, name, _last_cleared_day(connection))
    if apply:
        apply_subjects(store)
    return subject


def remove_subject(store: Store, name: str, apply: bool = True) -> None:
    with store.write(exclusive=True) as connection:
        if not connection.execute(delete(subjects).where(subjects.c.name == name)).rowcount:
            raise NotFoundError("There is no subject named {name!r}.", name=name)
        _changed(connection, clean(name), None)
    if apply:
        apply_subjects(store)


def apply_subjects(store: Store) -> None:
    """Bring stored posts in line with the subjects. It carries on after an interruption."""
    while waiting := store.get_state(_UNAPPLIED):
        pks = _affected(store, waiting[0])
        for start in range(0, len(pks), _CHUNK):
            _match_again(store, pks[start : start + _CHUNK])
        with store.write(exclusive=True) as connection:
            # If the list has changed, another writer has edited a subject, so start again.
            if get_state(connection, _UNAPPLIED) == waiting:
                set_state(connection, _UNAPPLIED, [n for n in waiting if n != waiting[0]] or None)


def subject_gaps(connection: Connection) -> tuple[list[str], dict[str, datetime]]:
    """The subjects that are still being matched, and up to when each missed cleared posts."""
    names = set(connection.scalars(select(subjects.c.name)))
    blind = get_state(connection, _BLIND_UNTIL, {})
    return (
        sorted(names.intersection(get_state(connection, _UNAPPLIED, []))),
        {name: datetime.fromtimestamp(until, UTC) for name, until in blind.items()},
    )


def posts_with(connection: Connection, spellings: Iterable[str]) -> set[int]:
    """The `pk` of each post in which a search would find one of the spellings."""
    queries = (select(posts.c.pk).where(matches(any_spelling(each))) for each in spellings)
    return {pk for query in queries for pk in connection.scalars(query)}


def _changed(connection: Connection, name: str, blind_until: int | None) -> None:
    set_state(connection, _UNAPPLIED, [*get_state(connection, _UNAPPLIED, []), name])
    blind = get_state(connection, _BLIND_UNTIL, {}) | {name: blind_until}
    set_state(connection, _BLIND_UNTIL, {n: at for n, at in blind.items() if at} or None)


def _last_cleared_day(connection: Connection) -> int | None:
    days = select(func.max(rollups.c.start)).where(rollups.c.tier == WHOLE_DAYS.number)
    start = connection.scalar(days.where(rollups.c.cleared > 0))
    return None if start is None else start + DAY


def _affected(store: Store, name: str) -> list[int]:
    """The posts that count as mentions, and those that should."""
    with store.read() as connection:
        spellings = connection.scalar(select(subjects.c.spellings).where(subjects.c.name == name))
        counted = select(posts.c.pk).where(*conditions(Filters(subjects=(name,))))
        found = posts_with(connection, {name, *spellings} if spellings else ())
        return sorted(found.union(connection.scalars(counted)))


def _match_again(store: Store, pks: list[int]) -> None:
    with store.write() as connection:
        mentions, changed = load_mentions(connection), []
        names = set(connection.scalars(select(subjects.c.name)))
        for row in lock_rows(connection, pks):
            # A cleared post has no words left, so it keeps its mentions while their subjects last.
            kept = names.intersection(unpack(row.subjects))
            found = pack(kept) if row.cleared else mentions.find(row.words)
            if found != row.subjects:
                changed.append((row, structs.replace(row, subjects=found)))
        apply_changes(connection, changed=changed)
