"""The names that a filter can take in this store."""

from collections import defaultdict
from collections.abc import Callable, Collection
from difflib import get_close_matches
from typing import Any

from sqlalchemy import ColumnElement, Connection, select

from marqab.counted import TARGETS
from marqab.errors import MarqabError
from marqab.facets import FACETS, KEPT, KEPT_SEPARATOR, LABEL, Facet
from marqab.groups import OTHER_GROUP, bundled_groups
from marqab.post import DATASET_PREFIX
from marqab.storage.collection.tags import tags_by_watch, watch_names
from marqab.storage.collection.watches import watches
from marqab.storage.columns import unpack
from marqab.storage.groups import added_spellings
from marqab.storage.query.filters import LABEL_VALUES, Filters, check_values, has_label
from marqab.storage.sql import raw
from marqab.storage.store import Store
from marqab.storage.tables import posts, rollups, scopes, subjects
from marqab.storage.tiers import SCOPE_WEEKS, TARGET_WEEKS, WHOLE_DAYS

_NAMES_SHOWN = 12


def all_watches(store: Store) -> list[str]:
    with store.read() as connection:
        collected = list(connection.scalars(select(watches.c.name)))
    return sorted({*collected, *watch_names(store), *tags_by_watch(store)})


def kept_values(connection: Connection) -> dict[str, list[str]]:
    """Each kept column's values."""
    values = defaultdict(list)
    for entry in _names(connection, scopes.c.kept, scopes.c.kept != (), has_posts()):
        column, _, value = entry.partition(KEPT_SEPARATOR)
        values[column].append(value)
    return dict(values)


def has_posts() -> ColumnElement[bool]:
    """Of a scope that has a subject or a kept cell: whether any post is still in it."""
    return scopes.c.id.in_(select(rollups.c.scope).where(rollups.c.tier == SCOPE_WEEKS.number))


def choices(store: Store, facet: Facet) -> list[str]:
    """The usual values, and then the others that this store has."""
    if facet.field in _LISTED:
        found = _LISTED[facet.field](store)
    else:
        with store.read() as connection:
            found = [] if facet.closed else _stored(connection, facet)
    if facet.field == "groups":
        found += added_spellings(store)
    return list(dict.fromkeys([*facet.values, *found]))


def check_names(store: Store, filters: Filters) -> None:
    """Refuse a mistyped name, which would otherwise read as "no posts" or "no hate"."""
    unknown = (name for name in filters.labels if name not in LABEL_VALUES)
    check_values(LABEL, [name for name in unknown if not _is_given(store, name)], LABEL_VALUES)
    for facet in FACETS:
        chosen = set(getattr(filters, facet.field)).difference(_always_known(facet))
        if not chosen or facet.field in ("models", "labels"):
            continue
        known = choices(store, facet)
        for name in sorted(chosen.difference(known)):
            if facet.field == "platforms" and not _is_a_slip(name, known):
                continue
            if 0 < len(known) <= _NAMES_SHOWN:
                raise MarqabError(
                    "There is no {kind} named {name!r}: choose from {choices}.",
                    kind=facet.noun,
                    name=name,
                    choices=known,
                )
            raise MarqabError("There is no {kind} named {name!r}.", kind=facet.noun, name=name)


def _is_given(store: Store, label: str) -> bool:
    """Whether a team's own model has given any post this label."""
    with store.read() as connection:
        return connection.scalar(select(posts.c.pk).where(has_label(label)).limit(1)) is not None


def _is_a_slip(platform: str, known: list[str]) -> bool:
    """Any other name may be that of a platform which has no posts yet."""
    plain = [name.removeprefix(DATASET_PREFIX).lower() for name in known]
    return platform.startswith(DATASET_PREFIX) or bool(
        get_close_matches(platform.lower(), plain, cutoff=0.8)
    )


def _always_known(facet: Facet) -> Collection[str]:
    return {*bundled_groups(), OTHER_GROUP} if facet.field == "groups" else facet.values


def _stored(connection: Connection, facet: Facet) -> list[str]:
    if facet.field == KEPT.field:
        return _names(connection, scopes.c.kept, has_posts())
    if facet.field == "subjects":
        return sorted(connection.scalars(select(subjects.c.name)))
    column = rollups.c[facet.column]
    if facet.field in TARGETS:
        return _names(connection, column, rollups.c.tier == TARGET_WEEKS.number)
    query = select(column).where(rollups.c.tier == WHOLE_DAYS.number).distinct()
    return sorted(connection.scalars(query))


def _names(connection: Connection, column: ColumnElement[Any], *tests: Any) -> list[str]:
    sets = connection.scalars(select(raw(column)).where(*tests).distinct())
    return sorted({name for packed in sets for name in unpack(packed)})


_LISTED: dict[str, Callable[[Store], list[str]]] = {
    "watches": all_watches,
    "tags": lambda store: sorted({t for tags in tags_by_watch(store).values() for t in tags}),
}
