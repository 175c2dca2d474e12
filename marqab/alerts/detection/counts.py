"""Posts and hate counted by thread and five-minute bin: all that the surge detector sees."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

import numpy as np
from numpy.typing import NDArray

from marqab.labels import ARABIC_DIALECTS, CATEGORIES

Ints = NDArray[np.int64]
Floats = NDArray[np.float64]

BIN_SECONDS = 300
HOUR = 3600 // BIN_SECONDS
DAY = 24 * HOUR
# Alarms closer together than this are one event, unless the posts between them were clearly calm
# for `CALM` or longer.
QUIET, CALM = 2 * HOUR, 8
# The rates that are always followed. A dialect's is out of its own posts. A category's is out of
# all posts, and so is that of each group that is added to these.
SERIES = ("all", *ARABIC_DIALECTS, *CATEGORIES)


def group_series(group: str) -> str:
    # `gulf` is both a dialect and a group.
    return f"group:{group}"


def group_of(series: str) -> str | None:
    kind, _, group = series.partition(":")
    return group if kind == "group" else None


def bin_of(time: datetime) -> int:
    return int(time.timestamp()) // BIN_SECONDS


def time_of(bin: int) -> datetime:
    return datetime.fromtimestamp(bin * BIN_SECONDS, UTC)


@dataclass(frozen=True)
class Counts:
    """Rows in order of bin and thread. `posts` and `hate` have a column for each of `series`."""

    bin: Ints
    thread: Ints
    posts: Ints
    hate: Ints
    series: tuple[str, ...] = SERIES

    @classmethod
    def tally(
        cls, bin: Ints, thread: Ints, dialect: Ints, hate: Ints, categories: Ints, posts: Ints
    ) -> "Counts":
        """From rows that each count `posts` like posts.

        `dialect` is an index into `ARABIC_DIALECTS`, or -1, and bit i of `categories` stands for
        `CATEGORIES[i]`.
        """
        everything = np.ones((len(bin), 1), bool)
        in_dialect = dialect[:, None] == np.arange(len(ARABIC_DIALECTS))
        in_category = (categories[:, None] >> np.arange(len(CATEGORIES))) & 1
        out_of = np.hstack([everything, in_dialect, np.ones_like(in_category)])
        counted = np.hstack([everything, in_dialect, in_category])
        rows = cls(bin, thread, out_of * posts[:, None], counted * (posts * hate)[:, None])
        return rows.merged(1)

    def between(self, start: int, end: int) -> "Counts":
        rows = slice(*np.searchsorted(self.bin, [start, end]))
        posts, hate = self.posts[rows], self.hate[rows]
        return Counts(self.bin[rows], self.thread[rows], posts, hate, self.series)

    def with_groups(self, groups: Sequence[str], rows: Ints, hate: Ints) -> "Counts":
        """With a series for each group. Only `rows` hold hate against them: so much as `hate`."""
        against = np.zeros((len(self.bin), len(groups)), np.int64)
        against[rows] = hate
        posts = np.hstack([self.posts, self.posts[:, [0] * len(groups)]])
        hate = np.hstack([self.hate, against])
        return Counts(
            self.bin, self.thread, posts, hate, (*self.series, *map(group_series, groups))
        )

    def merged(self, width: int) -> "Counts":
        """One row for each thread in each stretch of `width` bins."""
        bin = self.bin // width * width
        order = np.lexsort((self.thread, bin))
        bin, thread = bin[order], self.thread[order]
        first = run_starts(bin, thread)
        posts, hate = (np.add.reduceat(x[order], first) for x in (self.posts, self.hate))
        return Counts(bin[first], thread[first], posts, hate, self.series)


def by_bin(values: np.ndarray, bin: Ints) -> Floats:
    """Row i is the sum of the rows of `values` whose `bin` is i."""
    width = values.shape[1]
    cells = bin[:, None] * width + np.arange(width)
    return np.bincount(cells.ravel(), values.ravel()).reshape(-1, width).astype(float, copy=False)


def run_starts(*keys: Ints) -> Ints:
    """Where each run of rows with equal keys begins."""
    changed = np.zeros(len(keys[0]), bool)
    changed[:1] = True
    for key in keys:
        changed[1:] |= key[1:] != key[:-1]
    return np.flatnonzero(changed)
