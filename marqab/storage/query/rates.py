"""Flagged shares with their counts and intervals, overall and split in any way."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import UTC, datetime, tzinfo
from itertools import product
from math import prod
from typing import Any, NamedTuple, cast

from sqlalchemy import Connection

from marqab.counted import COUNTS, TARGETS
from marqab.errors import MarqabError
from marqab.facets import SPLITS, STEPS, Facet, kept_split
from marqab.groups import OTHER_GROUP
from marqab.storage.query.choices import kept_values
from marqab.storage.query.counts import Counts, Unmeasured, count, count_all
from marqab.storage.query.design_effects import RowEffect
from marqab.storage.query.filters import Filters
from marqab.storage.query.grouping import Key
from marqab.storage.query.rate import Rate, rate_row
from marqab.storage.query.sample import Sample
from marqab.storage.query.timeline import step_edges
from marqab.storage.store import Store

MOST_SPLITS = 2
MOST_ROWS = 200_000
_TAKEN_NAMES = {*SPLITS, *STEPS, "total", *Rate.__annotations__}


class Rates:
    """The rates of the posts that the filters choose. Make a new one for each page or report."""

    def __init__(
        self,
        store: Store,
        filters: Filters,
        unmeasured: Unmeasured | None = None,
        zone: tzinfo = UTC,
    ) -> None:
        self._store, self._filters, self._unmeasured, self._zone = store, filters, unmeasured, zone
        self._sample: Sample | None = None

    def total(self) -> Rate:
        return self.by()[0]

    def by(self, *names: str) -> list[Rate]:
        """A row for each value, or pair of values, of facets, kept columns and a step of time.

        A post counts in each of its watches. A step with no posts has a row, with no rate.
        """
        names = tuple(dict.fromkeys(name for name in names if name != "total"))
        step = _step_among(names)
        with self._store.read() as connection:
            asked = {name: split_named(connection, name) for name in names if name != step}
            facets = sorted(set(asked.values()), key=lambda f: (f.field in TARGETS, f.name))
            edges = step_edges(connection, self._filters, step, self._zone) if step else []
            if step and not edges:
                return []
            table = _Table(connection, self._filters, facets, edges, self._unmeasured)
            order = [asked[name].name if name in asked else "start" for name in names]
            counts = {key: table.counts(key) for key in table.keys(order)}
            effects = self._effects(connection, facets, table.seconds, counts)
        rows = (
            table.heading(key, order) | rate_row(counts[key], own, "group" in names)
            for key, own in zip(counts, effects, strict=True)
        )
        return cast(list[Rate], list(rows))

    def _effects(
        self, connection: Connection, facets: list[Facet], edges: list[int], rows: dict[Key, Counts]
    ) -> list[dict[str, RowEffect]]:
        if not any(counts["posts"] for counts in rows.values()):
            return [{} for _ in rows]
        if self._sample is None:
            is_whole = () in rows and not TARGETS & self._filters.to_json().keys()
            plain = self._filters.without(*TARGETS)
            whole = rows[()] if is_whole else count_all(connection, plain)
            self._sample = Sample(connection, self._filters, whole)
        return self._sample.effects(connection, facets, edges, rows)


def totals(store: Store, filters: Filters, unmeasured: Unmeasured | None = None) -> Rate:
    return Rates(store, filters, unmeasured).total()


def rates(store: Store, filters: Filters, *by: str, zone: tzinfo = UTC) -> list[Rate]:
    return Rates(store, filters, zone=zone).by(*by)


def kept_splits(columns: Iterable[str]) -> list[Facet]:
    """One for each kept column. A column whose name is taken, such as `group`, is `kept:group`."""
    return [
        kept_split(column, f"kept:{column}" if column in _TAKEN_NAMES else column)
        for column in columns
    ]


def split_named(connection: Connection, name: str) -> Facet:
    if name in SPLITS:
        return SPLITS[name]
    kept = {facet.name: facet for facet in kept_splits(kept_values(connection))}
    alike = (facet for own, facet in kept.items() if own.casefold() == name.casefold())
    if found := kept.get(name) or next(alike, None):
        return found
    raise MarqabError(
        "Rates cannot be split by {name!r}: choose from {choices}.",
        name=name,
        choices=[*SPLITS, *kept, *STEPS, "total"],
    )


def _step_among(names: Sequence[str]) -> str | None:
    steps = [name for name in names if name in STEPS]
    if len(names) > MOST_SPLITS or len(steps) > 1:
        raise MarqabError("Rates can be split in two ways at most, and by only one step of time.")
    return steps[0] if steps else None


class _Narrowed(NamedTuple):
    """Counts of hateful posts, and the places in a row's key of the parts of their own keys."""

    places: list[int]
    counts: dict[Key, Counts]


class _Table:
    """Counts by a key: the step, the values of the plain facets, then a category or a group.

    A category or a group does not choose posts. It narrows the counts that say it does.
    """

    def __init__(
        self,
        connection: Connection,
        filters: Filters,
        facets: list[Facet],
        edges: list[datetime],
        unmeasured: Unmeasured | None,
    ) -> None:
        self.filters, self.edges = filters, edges
        self.parts: list[Facet | None] = [*([None] if edges else []), *facets]
        self.seconds = [int(edge.timestamp()) for edge in edges]

        def counted(narrowing: frozenset[str]) -> _Narrowed:
            ignored = TARGETS - narrowing
            places = [n for n, f in enumerate(self.parts) if f is None or f.field not in ignored]
            own = [facet for facet in facets if facet.field not in ignored]
            chosen = filters.without(*ignored)
            return _Narrowed(places, count(connection, chosen, own, unmeasured, self.seconds))

        self.targets = TARGETS & {*filters.to_json(), *(facet.field for facet in facets)}
        needed = {each.narrowed_by & self.targets for each in COUNTS}
        self.found = {narrowing: counted(narrowing) for narrowing in needed}

    def counts(self, key: Key) -> Counts:
        own = {
            narrowing: counts.get(tuple(key[place] for place in places)) or Counts()
            for narrowing, (places, counts) in self.found.items()
        }
        whole = own[frozenset()]
        if not self.targets:
            return whole
        numbers = (own[each.narrowed_by & self.targets][each.name] for each in COUNTS)
        return Counts((*numbers, whole["unvalidated"]), whole.posts_by_model)

    def keys(self, order: Sequence[str]) -> list[Key]:
        """Sorted by the parts that `order` names."""
        values = [self._values(place) for place in range(len(self.parts))]
        ranks = [{value: rank for rank, value in enumerate(own)} for own in values]
        places = [self._place(name) for name in order]
        return sorted(self._keys(values), key=lambda key: [ranks[n][key[n]] for n in places])

    def heading(self, key: Key, order: Sequence[str]) -> dict[str, Any]:
        named: dict[str, Any] = {}
        for name in order:
            value = key[self._place(name)]
            times = name == "start" and {"start": self.edges[value], "end": self.edges[value + 1]}
            named |= times or {name: value}
        return named

    def _place(self, name: str) -> int:
        return [facet.name if facet else "start" for facet in self.parts].index(name)

    def _keys(self, values: list[list[Any]]) -> Iterator[Key]:
        plain, whole = self.found[frozenset()]
        if self.edges or not self.parts:
            if prod(map(len, values)) > MOST_ROWS:
                raise MarqabError("That is too many rows: choose a longer step, or fewer posts.")
            yield from product(*values)
            return
        # Beside another split, a row for every group that was not attacked would bury the rest.
        sparse = SPLITS["group"] in self.parts and not self.filters.groups
        for start, targets in product(whole, product(*values[len(plain) :])):
            if not sparse or (*start, *targets) in self.found[self.targets].counts:
                yield (*start, *targets)

    def _values(self, place: int) -> list[Any]:
        """In their usual order, or else those with most posts first."""
        if (facet := self.parts[place]) is None:
            return list(range(len(self.edges) - 1))
        is_target = facet.field in TARGETS
        places, found = self.found[self.targets if is_target else frozenset()]
        sizes = _sizes(found, places.index(place))
        if is_target:
            sizes.update(dict.fromkeys(getattr(self.filters, facet.field) or facet.values, 0))
        usual = {value: rank for rank, value in enumerate(facet.values)}
        last = OTHER_GROUP if is_target else None
        return sorted(sizes, key=lambda v: (usual.get(v, len(usual)), v == last, -sizes[v], v))


def _sizes(found: Mapping[Key, Counts], place: int) -> Counter[str]:
    sizes: Counter[str] = Counter()
    for key, counts in found.items():
        sizes[key[place]] += counts.size
    return sizes
