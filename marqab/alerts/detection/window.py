"""A stretch of stored posts, read once and then split among the streams that rules follow."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from marqab.alerts.detection.baseline import History
from marqab.alerts.detection.counts import BIN_SECONDS, DAY, HOUR, Counts, time_of
from marqab.labels import ARABIC_DIALECTS, CATEGORIES
from marqab.storage.alerts.alerts import Scope
from marqab.storage.alerts.posts import Group, Sighting, count_groups, hateful_posts
from marqab.storage.columns import unpack
from marqab.storage.store import Store

MOST_TEXTS = 10_000
_DIALECT_INDEX = {name: index for index, name in enumerate(ARABIC_DIALECTS)}
_POLITICAL = 1 << CATEGORIES.index("ideology")


@dataclass(frozen=True)
class Stream:
    """The posts of one scope as scored by one model. Each stream has a baseline of its own."""

    scope: Scope
    model: str


class Groups:
    """Counted posts as arrays. A thread's number is its place in `threads`."""

    def __init__(self, groups: Sequence[Group], width: int = 1) -> None:
        threads: dict[str, int] = {}
        models: dict[str, int] = {}
        rows = [
            (
                *(bin * width, scope, models.setdefault(model, len(models))),
                *(threads.setdefault(thread, len(threads)), _DIALECT_INDEX.get(dialect, -1)),
                *(label == "hate", _bits(categories), posts),
            )
            for bin, scope, model, thread, dialect, label, categories, posts in groups
        ]
        table = np.array(rows, np.int64).reshape(-1, 8).T.copy()
        self.bin, self.scope, self.model, self.thread, self.dialect = table[:5]
        self.hate, self.categories, self.posts = table[5:]
        self.threads, self.models = list(threads), list(models)

    def streams(
        self, scopes: Mapping[Scope, Collection[int]]
    ) -> Iterator[tuple[Stream, np.ndarray]]:
        """Each stream that has posts, with its rows. A scope's model in use comes last."""
        for scope, within in scopes.items():
            rows = np.flatnonzero(np.isin(self.scope, list(within)))
            by_model = [rows[self.model[rows] == model] for model in np.unique(self.model[rows])]
            for own in sorted(by_model, key=lambda own: self.bin[own].max()):
                yield Stream(scope, self.models[self.model[own[0]]]), own

    def counts(self, rows: np.ndarray) -> Counts:
        columns = (self.bin, self.thread, self.dialect, self.hate, self.categories, self.posts)
        return Counts.tally(*(column[rows] for column in columns))

    def during(self, rows: np.ndarray, start: int, last: int) -> np.ndarray:
        return rows[(self.bin[rows] >= start) & (self.bin[rows] <= last)]

    def in_series(self, rows: np.ndarray, series: str) -> tuple[np.ndarray, np.ndarray]:
        """The rows that a series counts, and those of them that it counts as hate."""
        if series in _DIALECT_INDEX:
            rows = rows[self.dialect[rows] == _DIALECT_INDEX[series]]
        hateful = rows[self.hate[rows] == 1]
        if series in CATEGORIES:
            hateful = hateful[self.categories[hateful] >> CATEGORIES.index(series) & 1 == 1]
        return rows, hateful

    def size(self, rows: np.ndarray) -> int:
        return int(self.posts[rows].sum())

    def political(self, hateful: np.ndarray) -> int:
        return self.size(hateful[self.categories[hateful] == _POLITICAL])

    def largest_threads(self, rows: np.ndarray, limit: int) -> tuple[str, ...]:
        threads, place = np.unique(self.thread[rows], return_inverse=True)
        largest = np.argsort(-np.bincount(place, self.posts[rows]), kind="stable")[:limit]
        return tuple(self.threads[thread] for thread in threads[largest])


@dataclass(frozen=True)
class Window:
    groups: Groups
    hateful: list[Sighting]
    # The newest bin, which may not be over.
    last: int


def read_window(store: Store, start: int, end: int, live: bool) -> Window:
    since, until = time_of(start), time_of(end)
    with store.read() as connection:
        groups = Groups(count_groups(connection, since, until, BIN_SECONDS, live))
        return Window(groups, hateful_posts(connection, since, until, live, MOST_TEXTS), end - 1)


def read_histories(
    store: Store, scopes: Mapping[Scope, Collection[int]], start: int, end: int
) -> dict[Stream, History]:
    """From every dated post, live or not: a first pass or an import shortens the learning."""
    within = {id for ids in scopes.values() for id in ids}
    days: dict[Stream, list[History]] = {}
    for day in range(start, end, DAY):
        since, until = time_of(day), time_of(min(day + DAY, end))
        with store.read() as connection:
            counted = count_groups(connection, since, until, HOUR * BIN_SECONDS, False, within)
        groups = Groups(counted, HOUR)
        for stream, rows in groups.streams(scopes):
            days.setdefault(stream, []).append(History.of(groups.counts(rows)))
    return {stream: History.joined(parts) for stream, parts in days.items()}


@cache
def _bits(categories: str) -> int:
    return sum(1 << CATEGORIES.index(name) for name in unpack(categories) if name in CATEGORIES)
