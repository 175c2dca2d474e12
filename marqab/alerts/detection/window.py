"""A stretch of stored posts, read once and then split among the streams that rules follow."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cache

import numpy as np

from marqab.alerts.detection.counts import BIN_SECONDS, DAY, HOUR, Counts, Ints, group_of, time_of
from marqab.groups import OTHER_GROUP
from marqab.labels import ARABIC_DIALECTS, CATEGORIES, is_political
from marqab.storage.alerts.posts import Cell, Scope, Sighting, count_cells, hateful_posts
from marqab.storage.columns import unpack
from marqab.storage.store import Store

MOST_TEXTS = 10_000
# The baseline and the start of the window move this often.
STEP = 12 * HOUR
_DIALECT_INDEX = {name: index for index, name in enumerate(ARABIC_DIALECTS)}


@dataclass(frozen=True)
class Stream:
    """The posts of one scope as scored by one model. Each stream has a baseline of its own."""

    scope: Scope
    model: str


class Cells:
    """Counted posts as arrays, a row for each `Cell`. Methods take and give arrays of rows.

    A thread, a model or a target is numbered by its place in `threads`, `models` or `targets`.
    """

    def __init__(self, cells: Sequence[Cell], width: int = 1) -> None:
        threads: dict[str, int] = {}
        models: dict[str, int] = {}
        targets: dict[tuple[str, str], int] = {}
        rows = [
            (
                *(bin * width, scope, models.setdefault(model, len(models))),
                *(threads.setdefault(thread, len(threads)), _DIALECT_INDEX.get(dialect, -1)),
                *(label == "hate", _bits(categories), posts),
                targets.setdefault((categories, groups), len(targets)),
            )
            for bin, scope, model, thread, dialect, label, categories, groups, posts in cells
        ]
        table = np.array(rows, np.int64).reshape(-1, 9).T.copy()
        self.bin, self.scope, self.model, self.thread, self.dialect = table[:5]
        self.hate, self.categories, self.posts, self.target = table[5:]
        self.threads, self.models = list(threads), list(models)
        # Each combination of categories and groups that some post has.
        self.targets = [(unpack(categories), unpack(groups)) for categories, groups in targets]

    def streams(self, scopes: Mapping[Scope, Collection[int]]) -> Iterator[tuple[Stream, Ints]]:
        """Each stream that has posts, with its rows. A scope's model in use comes last."""
        ids, place = np.unique(self.scope, return_inverse=True)
        numbers = {id: number for number, id in enumerate(ids.tolist())}
        for scope, within in scopes.items():
            chosen = np.zeros(len(ids), bool)
            chosen[[numbers[id] for id in within if id in numbers]] = True
            rows = np.flatnonzero(chosen[place])
            by_model = [rows[self.model[rows] == model] for model in np.unique(self.model[rows])]
            for own in sorted(by_model, key=lambda own: self.bin[own].max()):
                yield Stream(scope, self.models[self.model[own[0]]]), own

    def counts(self, rows: Ints) -> Counts:
        columns = (self.bin, self.thread, self.dialect, self.hate, self.categories, self.posts)
        return Counts.tally(*(column[rows] for column in columns))

    def group_counts(self, rows: Ints, counts: Counts, groups: Sequence[str]) -> tuple[Ints, Ints]:
        """The rows of `counts` that hold hate against the groups, and how much against each."""
        attacks = np.array([[name in own for name in groups] for _, own in self.targets], bool)
        rows = rows[attacks[self.target[rows]].any(axis=1)]
        keys = (counts.bin << 32) + counts.thread
        places = np.searchsorted(keys, (self.bin[rows] << 32) + self.thread[rows])
        places, place = np.unique(places, return_inverse=True)
        hate = np.zeros((len(places), len(groups)), np.int64)
        np.add.at(hate, place, attacks[self.target[rows]] * self.posts[rows, None])
        return places, hate

    def during(self, rows: Ints, start: int, last: int) -> Ints:
        return rows[(self.bin[rows] >= start) & (self.bin[rows] <= last)]

    def in_series(self, rows: Ints, series: str) -> tuple[Ints, Ints]:
        """The rows that a series counts, and those of them that it counts as hate."""
        if series in _DIALECT_INDEX:
            rows = rows[self.dialect[rows] == _DIALECT_INDEX[series]]
        hateful = rows[self.hate[rows] == 1]
        if series == "all" or series in _DIALECT_INDEX:
            return rows, hateful
        group = group_of(series)
        named = np.array([series in own or group in groups for own, groups in self.targets])
        return rows, hateful[named[self.target[hateful]]]

    def size(self, rows: Ints) -> int:
        return int(self.posts[rows].sum())

    def thread_size(self, rows: Ints) -> float:
        """How many of the posts are in the average post's thread."""
        sizes = np.bincount(self.thread[rows], self.posts[rows])
        return float(sizes @ sizes / sizes.sum())

    def political(self, hateful: Ints) -> int:
        political = np.array([is_political(list(categories)) for categories, _ in self.targets])
        return self.size(hateful[political[self.target[hateful]]])

    def attacked(self, rows: Ints) -> Counter[str]:
        """How many of the posts attack each named group."""
        sizes = np.bincount(self.target[rows], self.posts[rows], len(self.targets))
        found: Counter[str] = Counter()
        for target in np.flatnonzero(sizes):
            found.update(dict.fromkeys(self.targets[target][1], int(sizes[target])))
        del found[OTHER_GROUP]
        return found

    def largest_threads(self, rows: Ints, limit: int) -> tuple[str, ...]:
        threads, place = np.unique(self.thread[rows], return_inverse=True)
        largest = np.argsort(-np.bincount(place, self.posts[rows]), kind="stable")[:limit]
        return tuple(self.threads[thread] for thread in threads[largest])


@dataclass(frozen=True)
class Window:
    cells: Cells
    hateful: list[Sighting]
    # From this time on, no post is missing from `cells` or `hateful`.
    whole_since: datetime
    # The newest bin, which may not be over.
    last: int


def window_start(now: int) -> int:
    """The first bin that is recomputed: comments can arrive a day after they were written."""
    return now // STEP * STEP - DAY


def step_ends(start: int, end: int) -> list[int]:
    """Looking at these bins finds the same surges as looking at every bin, far sooner."""
    return [*range(start // STEP * STEP + STEP - 1, end - 1, STEP), end - 1]


def read_window(store: Store, start: int, end: int, live: bool) -> Window:
    since, until = time_of(start), time_of(end)
    with store.read() as connection:
        cells = Cells(count_cells(connection, since, until, BIN_SECONDS, live))
        hateful = hateful_posts(connection, since, until, live, MOST_TEXTS)
    return Window(cells, hateful, hateful[0].time if len(hateful) == MOST_TEXTS else since, end - 1)


@cache
def _bits(categories: str) -> int:
    return sum(1 << CATEGORIES.index(name) for name in unpack(categories) if name in CATEGORIES)
