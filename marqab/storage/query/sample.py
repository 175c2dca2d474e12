"""The posts on which design effects are measured: all of a small view, a sample of a large one."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from sqlalchemy import Connection, and_, func, select

from marqab.copies import MAX_LENGTH, near_identical
from marqab.counted import BITS, COUNTS, TARGETS
from marqab.facets import SPLITS, Facet
from marqab.storage import lots
from marqab.storage.columns import SECOND
from marqab.storage.query.chains import whole_conversations
from marqab.storage.query.counts import Counts, count_all, narrowed, posts_around
from marqab.storage.query.design_effects import (
    USUAL_CORRELATION,
    Ints,
    Members,
    Pairs,
    RowEffect,
    design_effects,
)
from marqab.storage.query.filters import Filters, conditions, has_label
from marqab.storage.query.grouping import Key, keys_of
from marqab.storage.sql import fetch_raw, raw
from marqab.storage.tables import IS_DRAWN, posts

MOST_POSTS = 12_000
# How many entries of an index may be passed over to find them.
_MOST_SCANNED = 300_000
# With this share of a view in one thread, the view is about that thread, and not about threads.
_ONE_THREAD = 0.9
_MOST_COMPARED = 2000
_NUMBERS = ("marks", "conversation", "wording")
_COLUMNS = (*_NUMBERS, "created_at", *dict.fromkeys(facet.column for facet in SPLITS.values()))
_RATED = [count for count in COUNTS if count.has_rate]
_TARGET_FACETS = [facet for facet in SPLITS.values() if facet.field in TARGETS]


class Sample:
    """Assessed posts that pass the filters, whatever their category or group.

    `whole` counts all such posts.
    """

    def __init__(self, connection: Connection, filters: Filters, whole: Counts) -> None:
        self._filters, self._whole = filters, whole
        lowest, rows = _read(connection, filters.without(*TARGETS), whole)
        by_column = zip(*rows, strict=True) if rows else [()] * len(_COLUMNS)
        self._columns: dict[str, Sequence[Any]] = dict(zip(_COLUMNS, by_column, strict=True))
        self._columns["conversation"] = whole_conversations(
            connection, self._columns["conversation"]
        )
        self._marks, threads, texts = (np.array(self._columns[n], np.int64) for n in _NUMBERS)
        if not lowest:
            texts = _with_rewordings(connection, filters.without(*TARGETS), whole, texts)
        kinds, kind = np.unique(self._marks, return_inverse=True)
        weight = np.array([lots.stands_for(marks, lowest) for marks in kinds.tolist()], float)[kind]
        alone = -1 - np.arange(len(rows))
        thread, text = _numbered(threads), _numbered(np.where(texts == 0, alone, texts))
        sizes = np.bincount(thread, weight, 1)
        is_one = rows and sizes.max() >= _ONE_THREAD * weight.sum()
        self._main_thread = np.unique(threads)[sizes.argmax()] if is_one else None
        if is_one and self._main_thread == self._main_thread_ever(connection):
            thread = _numbered(alone)
        self._all = Members(0 * alone, weight, thread, text, _numbered(thread << 32 | text))

    def effects(
        self,
        connection: Connection,
        facets: Sequence[Facet],
        edges: Sequence[int],
        rows: Mapping[Key, Counts],
    ) -> list[dict[str, RowEffect]]:
        """For each row, the design effect of each of its rates. Keys are as `count` gives them."""
        plain = [facet for facet in facets if facet.field not in TARGETS]
        length = bool(edges) + len(plain)
        # Rows that differ only in their category or group have the same posts.
        homes: dict[Key, dict[Key, int]] = defaultdict(dict)
        for place, key in enumerate(rows):
            homes[key[:length]][key[length:]] = place
        numbers, at_home = {key: n for n, key in enumerate(homes)}, list(homes.values())
        home = np.array([numbers[key[:length]] for key in rows])
        post, row = _flat(self._homes(connection, plain, edges, numbers))
        everyone = Pairs(self._all.take(post)._replace(row=row))
        sizes = np.array([counts["posts"] for counts in rows.values()], float)
        targets = self._targets(connection, facets[len(plain) :])
        found = {}
        for count in _RATED:
            flagged = np.flatnonzero(self._marks[post] & BITS[count.name])
            pairs = zip(post[flagged].tolist(), row[flagged].tolist(), strict=True)
            if count.narrowed_by and targets is not None:
                own = ([at_home[h][t] for t in targets[p] if t in at_home[h]] for p, h in pairs)
                which, in_row = _flat(own)
                in_rows, chosen = home, flagged[which]
            else:
                in_rows, chosen, in_row = np.arange(len(homes)), flagged, row[flagged]
            posts_of, part = np.zeros((2, len(in_rows)))
            places = np.arange(len(rows)) if in_rows is home else home
            posts_of[places], part[places] = sizes, [each[count.name] for each in rows.values()]
            guess = self._correlations[count.name] if len(homes) > 1 else USUAL_CORRELATION
            effects = design_effects(everyone, chosen, in_row, in_rows, posts_of, part, guess)
            found[count.name] = effects.of_rows(places)
        return [dict(zip(found, own, strict=True)) for own in zip(*found.values(), strict=True)]

    def _main_thread_ever(self, connection: Connection) -> int | None:
        """The thread that dominates the view over all time, and not only in this period."""
        if not (self._filters.since or self._filters.until):
            return self._main_thread
        always = self._filters.without("since", "until", *TARGETS)
        return Sample(connection, always, count_all(connection, always))._main_thread

    @cached_property
    def _correlations(self) -> dict[str, float]:
        """Those of the view as one row: a first guess, for rows that have few threads."""
        everyone, home, found = Pairs(self._all), np.zeros(1, np.int64), {}
        for count in _RATED:
            flagged = np.flatnonzero(self._marks & BITS[count.name])
            size, part = np.array([[self._whole["posts"]], [self._whole[count.name]]], float)
            effects = design_effects(everyone, flagged, 0 * flagged, home, size, part)
            found[count.name] = effects.correlation
        return found

    def _homes(
        self,
        connection: Connection,
        facets: Sequence[Facet],
        edges: Sequence[int],
        numbers: Mapping[Key, int],
    ) -> list[list[int]]:
        """For each post, the numbers of the rows that it is in."""
        columns = [self._columns[facet.column] for facet in facets]
        if edges:
            seconds = [(time or 0) // SECOND for time in self._columns["created_at"]]
            columns.insert(0, (np.searchsorted(edges, seconds, "right") - 1).tolist())
        values = list(zip(*columns, strict=True)) if columns else [()] * len(self._marks)
        steps, distinct = int(bool(edges)), set(values)
        keys = keys_of(connection, self._filters, facets, {each[steps:] for each in distinct})
        wanted = {each: [each[:steps] + key for key in keys[each[steps:]]] for each in distinct}
        rows = {each: [numbers[k] for k in own if k in numbers] for each, own in wanted.items()}
        return [rows[each] for each in values]

    def _targets(self, connection: Connection, by: Sequence[Facet]) -> list[list[Key]] | None:
        """For each post, its keys under splits by category or group; none if filtered out."""
        others = [f for f in _TARGET_FACETS if f not in by and getattr(self._filters, f.field)]
        if not (by or others):
            return None
        values = list(zip(*(self._columns[f.column] for f in (*by, *others)), strict=True))
        keys = keys_of(connection, self._filters, [*by, *others], set(values))
        own = {each: list({key[: len(by)] for key in found}) for each, found in keys.items()}
        return [own[each] for each in values]


def _read(connection: Connection, filters: Filters, whole: Counts) -> tuple[int, list[Any]]:
    """The lowest lot that is read, or 0 for every post, and the rows."""
    scanned = 0
    if not (filters.search or filters.thread_id):
        if filters.since or filters.until:
            filters = narrowed(connection, filters) or filters
        scanned = posts_around(connection, filters, dated=True)
    tests, lowest = [has_label("assessed"), *conditions(filters)], 0
    if whole["posts"] > MOST_POSTS or scanned > _MOST_SCANNED:
        # The flagged posts' head start makes a sample about half as large again.
        size = 1.5 * max(whole["posts"] / MOST_POSTS, scanned / _MOST_SCANNED)
        lowest = min(max(lots.LOWEST_INDEXED, int(size).bit_length()), lots.HIGHEST)
        tests.append(and_(IS_DRAWN, posts.c.lot.in_(range(lowest, lots.HIGHEST + 1))))
    query = select(*(raw(posts.c[name]) for name in _COLUMNS)).where(*tests)
    return lowest, fetch_raw(connection, query)


def _with_rewordings(
    connection: Connection, filters: Filters, whole: Counts, wordings: Ints
) -> Ints:
    """One number for all the flagged copies of a text, where they are few enough to compare."""
    label = "offensive" if whole["offensive"] <= _MOST_COMPARED // 4 else "hate"
    if not 1 < whole[label] <= _MOST_COMPARED:
        return wordings
    query = select(posts.c.pk, posts.c.wording, func.substr(posts.c.text, 1, MAX_LENGTH))
    flagged = has_label(label), posts.c.wording != 0, *conditions(filters)
    rows = sorted(fetch_raw(connection, query.where(*flagged)))
    groups = near_identical([text for _, _, text in rows])
    shared = {rows[index][1]: rows[group[0]][1] for group in groups for index in group}
    return np.array([shared.get(own, own) for own in wordings.tolist()], np.int64)


def _numbered(values: Ints) -> Ints:
    return np.unique(values, return_inverse=True)[1]


def _flat(lists: Iterable[list[int]]) -> tuple[Ints, Ints]:
    """Each number in the lists, after the place of its list."""
    lists = list(lists)
    places = np.repeat(np.arange(len(lists)), np.fromiter(map(len, lists), np.int64))
    return places, np.array([number for own in lists for number in own], np.int64)
