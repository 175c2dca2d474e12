"""How a share differs from that of an earlier period."""

from dataclasses import dataclass
from math import hypot

from marqab.storage.query.rate import Rate, share_of


@dataclass(frozen=True)
class Change:
    """A difference between two shares, with its 95% interval (Newcombe's method)."""

    value: float
    low: float
    high: float

    @property
    def is_clear(self) -> bool:
        return self.low > 0 or self.high < 0


def change(before: Rate | None, after: Rate, kind: str) -> Change | None:
    if not (before and before["posts"] and after["posts"]):
        return None
    (_, old, old_low, old_high), (_, new, new_low, new_high) = (
        share_of(r, kind) for r in (before, after)
    )
    below, above = hypot(new - new_low, old_high - old), hypot(new_high - new, old - old_low)
    return Change(new - old, new - old - below, new - old + above)
