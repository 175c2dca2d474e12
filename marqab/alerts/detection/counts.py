"""Posts and hate counted by thread and five-minute bin: all that the surge detector sees."""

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
# The rates that are followed. A dialect's is out of its own posts, a category's out of all posts.
SERIES = ("all", *ARABIC_DIALECTS, *CATEGORIES)


def bin_of(time: datetime) -> int:
    return int(time.timestamp()) // BIN_SECONDS


def time_of(bin: int) -> datetime:
    return datetime.fromtimestamp(bin * BIN_SECONDS, UTC)


@dataclass(frozen=True)
class Counts:
    """Rows in order of bin. `posts` and `hate` have a column for each of `SERIES`."""

    bin: Ints
    thread: Ints
    posts: Ints
    hate: Ints

    @classmethod
    def tally(
        cls, bin: Ints, thread: Ints, dialect: Ints, hate: Ints, categories: Ints, posts: Ints
    ) -> "Counts":
        """From groups of like posts.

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
        return Counts(self.bin[rows], self.thread[rows], self.posts[rows], self.hate[rows])

    def merged(self, width: int) -> "Counts":
        """One row for each thread in each stretch of `width` bins."""
        bin = self.bin // width * width
        order = np.lexsort((self.thread, bin))
        bin, thread = bin[order], self.thread[order]
        first = run_starts(bin, thread)
        posts, hate = (np.add.reduceat(x[order], first) for x in (self.posts, self.hate))
        return Counts(bin[first], thread[first], posts, hate)


def run_starts(*keys: Ints) -> Ints:
    """Where each run of rows with equal keys begins."""
    changed = np.zeros(len(keys[0]), bool)
    changed[:1] = True
    for key in keys:
        changed[1:] |= key[1:] != key[:-1]
    return np.flatnonzero(changed)
