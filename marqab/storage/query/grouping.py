"""From the columns of a post or a rollup to the rows of a split in which it counts."""

from collections.abc import Collection, Iterable, Sequence
from itertools import product
from typing import Any

from sqlalchemy import Connection, select

from marqab.counted import TARGETS
from marqab.facets import Facet
from marqab.storage.collection.tags import read_tags
from marqab.storage.columns import unpack
from marqab.storage.query.filters import Filters
from marqab.storage.sql import among, fetch_raw, raw
from marqab.storage.tables import scopes

# A value for each split.
Key = tuple[Any, ...]


def keys_of(
    connection: Connection, filters: Filters, by: Sequence[Facet], found: Collection[Key]
) -> dict[Key, list[Key]]:
    """For the raw values of the splits' columns, every row: a post is in each of its watches."""
    names = [
        values_of(connection, filters, facet, {values[place] for values in found})
        for place, facet in enumerate(by)
    ]
    return {
        values: list(product(*(own[value] for own, value in zip(names, values, strict=True))))
        for values in found
    }


def values_of(
    connection: Connection, filters: Filters, facet: Facet, found: Collection[Any]
) -> dict[Any, list[str]]:
    """The facet's values for each raw value of its column, less any that the filters leave out."""
    names: dict[Any, Iterable[str]]
    if facet.column == "scope":
        names = _in_scopes(connection, facet, found)
    else:
        names = {each: unpack(each) if facet.field in TARGETS else (each,) for each in found}
    chosen = {name for name in getattr(filters, facet.field) if name.startswith(facet.prefix)}
    return {
        value: [
            name.removeprefix(facet.prefix)
            for name in own
            if name.startswith(facet.prefix) and (name in chosen or not chosen)
        ]
        for value, own in names.items()
    }


def _in_scopes(
    connection: Connection, facet: Facet, ids: Collection[int]
) -> dict[Any, Iterable[str]]:
    column = scopes.c.watches if facet.field == "tags" else scopes.c[facet.field]
    rows = fetch_raw(connection, select(scopes.c.id, raw(column)).where(among(scopes.c.id, ids)))
    if facet.field != "tags":
        return {scope: unpack(packed) for scope, packed in rows}
    tags = read_tags(connection)
    return {scope: {t for w in unpack(packed) for t in tags.get(w, ())} for scope, packed in rows}
