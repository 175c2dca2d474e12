"""The names that a filter can take in this store."""

from sqlalchemy import select

from marqab.errors import NotFoundError
from marqab.labels import CATEGORIES
from marqab.storage.collection.tags import tags_by_watch, watch_names
from marqab.storage.collection.watches import watches
from marqab.storage.columns import unpack
from marqab.storage.query.filters import Filters, has_label
from marqab.storage.query.subjects import list_subjects
from marqab.storage.sql import raw
from marqab.storage.store import Store
from marqab.storage.tables import posts

_NAMES_SHOWN = 12


def all_watches(store: Store) -> list[str]:
    with store.read() as connection:
        collected = list(connection.scalars(select(watches.c.name)))
    return sorted({*collected, *watch_names(store), *tags_by_watch(store)})


def all_categories(store: Store) -> list[str]:
    """The standard ones, then any that a team's own model has given."""
    with store.read() as connection:
        query = select(raw(posts.c.categories)).where(has_label("hate")).distinct()
        found = {name for packed in connection.scalars(query) for name in unpack(packed)}
    return [*CATEGORIES, *sorted(found.difference(CATEGORIES))]


def check_names(store: Store, filters: Filters) -> None:
    """Refuse a mistyped name, which would otherwise read as "no posts" or "no hate"."""
    if filters.watches:
        _check("watch", filters.watches, all_watches(store))
    if filters.tags:
        _check("tag", filters.tags, sorted({t for ts in tags_by_watch(store).values() for t in ts}))
    if filters.subjects:
        _check("subject", filters.subjects, [subject.name for subject in list_subjects(store)])
    if not set(filters.categories) <= set(CATEGORIES):
        _check("category", filters.categories, all_categories(store))


def _check(kind: str, chosen: tuple[str, ...], known: list[str]) -> None:
    for name in chosen:
        if name not in known:
            hint = f": choose from {', '.join(known)}" if 0 < len(known) <= _NAMES_SHOWN else ""
            raise NotFoundError(f"There is no {kind} named {name!r}{hint}.")
