"""Subjects: who or what a team follows. A post that has one of the spellings mentions it."""

from collections.abc import Iterable
from dataclasses import dataclass

from msgspec.structs import replace
from sqlalchemy import delete, select

from marqab.errors import MarqabError, NotFoundError
from marqab.storage.collection.tags import MAX_NAME_LENGTH, checked_name
from marqab.storage.columns import clean, pack, unpack
from marqab.storage.query.filters import Filters, conditions
from marqab.storage.query.search import has_phrase, in_index
from marqab.storage.query.words import phrase, phrases
from marqab.storage.sql import upsert
from marqab.storage.store import Store, get_state, set_state
from marqab.storage.tables import posts, subjects
from marqab.storage.write.changes import apply_changes, lock_rows
from marqab.storage.write.mentions import load_mentions

MAX_SPELLINGS = 200
# Subjects saved or removed whose stored posts have not all been looked at again.
_UNAPPLIED = "unapplied_subjects"
_CHUNK = 2000


@dataclass(frozen=True)
class Subject:
    name: str
    spellings: tuple[str, ...]


def list_subjects(store: Store) -> list[Subject]:
    with store.read() as connection:
        found = [Subject(*row) for row in connection.execute(select(subjects))]
    return sorted(found, key=lambda subject: subject.name)


def save_subject(store: Store, name: str, spellings: Iterable[str], apply: bool = True) -> Subject:
    """Add or replace a subject. With `apply` false, call `apply_subjects` for the stored posts."""
    name = checked_name("subject", name)
    subject = Subject(name, unpack(pack(" ".join(s.split()) for s in spellings)) or (name,))
    _check(subject.spellings)
    with store.write(exclusive=True) as connection:
        upsert(connection, subjects, {"name": name, "spellings": subject.spellings})
        set_state(connection, _UNAPPLIED, [*get_state(connection, _UNAPPLIED, []), name])
    if apply:
        apply_subjects(store)
    return subject


def remove_subject(store: Store, name: str, apply: bool = True) -> None:
    with store.write(exclusive=True) as connection:
        if not connection.execute(delete(subjects).where(subjects.c.name == name)).rowcount:
            raise NotFoundError("There is no subject named {name!r}.", name=name)
        set_state(connection, _UNAPPLIED, [*get_state(connection, _UNAPPLIED, []), clean(name)])
    if apply:
        apply_subjects(store)


def apply_subjects(store: Store) -> None:
    """Bring stored posts in line with the subjects. It carries on after an interruption."""
    while waiting := store.get_state(_UNAPPLIED):
        pks = _affected(store, waiting[0])
        for start in range(0, len(pks), _CHUNK):
            _match_again(store, pks[start : start + _CHUNK])
        with store.write(exclusive=True) as connection:
            # If the list has changed, someone else has been at it; go round again.
            if get_state(connection, _UNAPPLIED) == waiting:
                set_state(connection, _UNAPPLIED, [n for n in waiting if n != waiting[0]] or None)


def _check(spellings: tuple[str, ...]) -> None:
    if len(spellings) > MAX_SPELLINGS:
        raise MarqabError("A subject may have {most} spellings at most.", most=MAX_SPELLINGS)
    for spelling in spellings:
        if len(spelling) > MAX_NAME_LENGTH or phrase(spelling) is None:
            raise MarqabError(
                "A spelling needs a word and at most {most} characters, unlike {text!r}.",
                most=MAX_NAME_LENGTH,
                text=spelling[:MAX_NAME_LENGTH],
            )


def _affected(store: Store, name: str) -> list[int]:
    """The posts that count as mentions, and those that should."""
    with store.read() as connection:
        spellings = connection.scalar(select(subjects.c.spellings).where(subjects.c.name == name))
        tests = [(in_index([one]), has_phrase(one)) for one in phrases(spellings or ())]
        found: set[int] = set()
        for test in (conditions(Filters(subjects=(name,))), *tests):
            found.update(connection.scalars(select(posts.c.pk).where(*test)))
    return sorted(found)


def _match_again(store: Store, pks: list[int]) -> None:
    with store.write() as connection:
        mentions, changed = load_mentions(connection), []
        names = set(connection.scalars(select(subjects.c.name)))
        for row in lock_rows(connection, pks):
            # A cleared post has no words left, so it keeps its mentions while their subjects last.
            kept = names.intersection(unpack(row.subjects))
            found = pack(kept) if row.cleared else mentions.find(row.words)
            if found != row.subjects:
                changed.append((row, replace(row, subjects=found)))
        apply_changes(connection, changed=changed)
