"""Which rows of which tiers, and which stretches of posts, add up to a period or to its steps."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from marqab.storage.columns import SECOND
from marqab.storage.tiers import Tier

# A start and a stop, in microseconds.
Span = tuple[int, int]
# The steps to which a span is added (1), or from which it is taken (-1).
Shares = list[tuple[int, int]]


class Piece(NamedTuple):
    """A run of one tier's rows, or with no tier of posts, in microseconds, to add or take away."""

    tier: Tier | None
    start: int
    stop: int
    sign: int = 1


def cover(start: int, stop: int, tiers: Sequence[Tier], sign: int = 1) -> Iterator[Piece]:
    """The fewest rows that add up to a period: Beirut's day is UTC's, plus and minus two hours."""
    if start > stop:
        start, stop, sign = stop, start, -sign
    if start == stop:
        return
    if not tiers:
        yield Piece(None, start, stop, sign)
        return
    tier, *finer = tiers
    first, last = (_nearest(edge, tier.seconds * SECOND) for edge in (start, stop))
    if first == last or 2 * (stop - start) <= tier.seconds * SECOND:
        yield from cover(start, stop, finer, sign)
        return
    yield Piece(tier, first, last, sign)
    yield from cover(start, first, finer, sign)
    yield from cover(last, stop, finer, sign)


def to_read(edges: Sequence[int], tiers: Sequence[Tier]) -> dict[Tier | None, dict[Span, Shares]]:
    """What to read for the steps between the edges. Two neighbours often need the same span."""
    uses: dict[Tier | None, dict[Span, Shares]] = defaultdict(lambda: defaultdict(list))
    for step, (low, high) in enumerate(pairwise(edges)):
        for tier, start, stop, sign in cover(low, high, tiers):
            length = tier.seconds * SECOND if tier else stop - start
            for moment in range(start, stop, length):
                uses[tier][moment, moment + length].append((step, sign))
    return uses


def stretches(spans: Iterable[Span]) -> list[list[int]]:
    """The edges of each run of spans that follow one another, which one query can read."""
    found: list[list[int]] = []
    for start, stop in sorted(spans):
        if found and found[-1][-1] == start:
            found[-1].append(stop)
        else:
            found.append([start, stop])
    return found


def _nearest(moment: int, length: int) -> int:
    return (moment + length // 2) // length * length
