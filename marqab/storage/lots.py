"""Lots, by which a random sample of any size can be read straight from an index.

Every post draws a lot when it is stored. Half of all posts have a lot of 1 or more, a quarter 2 or
more, and so on. Flagged posts are few and tell the most, so they get a head start.
"""

from marqab.counted import BITS

# Lower lots are left out of the index.
LOWEST_INDEXED = 3
HIGHEST = 24


def lot_of(digest: int, marks: int) -> int:
    trailing_zeros = (digest & -digest).bit_length() - 1
    return min(trailing_zeros + head_start(marks), HIGHEST)


def head_start(marks: int) -> int:
    if marks & (BITS["hate"] | BITS["violence"]):
        return LOWEST_INDEXED
    return 1 if marks & BITS["offensive"] else 0


def stands_for(marks: int, lowest: int) -> int:
    """How many posts one with these marks stands for, in the sample from that lot upwards."""
    return 1 << max(0, lowest - head_start(marks))
