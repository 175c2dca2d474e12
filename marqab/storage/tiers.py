"""The tiers of `rollups`: the same counts, over longer or shorter times, in less or more detail.

A query reads the coarsest tier that can answer it. `benchmarks/dashboard.py --part gains` shows
what each one saves.
"""

from enum import IntEnum, auto
from typing import NamedTuple

QUARTER, HOUR, DAY = 900, 3600, 86400
# The `start` of posts with no date.
UNDATED = -1
EVERY_SCOPE = 0


class Detail(IntEnum):
    """Which posts a tier counts, and what it keeps apart. Each detail multiplies its rows."""

    # All posts, under `EVERY_SCOPE`.
    NONE = auto()
    # All posts, under the scope of their watches alone.
    WATCHES = auto()
    # Posts that mention a subject or have a kept column, under their whole scope.
    SCOPE = auto()
    # Hateful posts by their categories and groups, under `EVERY_SCOPE`.
    TARGETS = auto()
    # The same, under their whole scope.
    SCOPED_TARGETS = auto()


class Tier(NamedTuple):
    number: int
    seconds: int
    detail: Detail


TIERS = (
    WATCH_QUARTERS := Tier(0, QUARTER, Detail.WATCHES),
    WATCH_HOURS := Tier(1, HOUR, Detail.WATCHES),
    Tier(2, DAY, Detail.WATCHES),
    Tier(3, 8 * DAY, Detail.WATCHES),
    Tier(4, HOUR, Detail.NONE),
    WHOLE_DAYS := Tier(5, DAY, Detail.NONE),
    Tier(6, QUARTER, Detail.SCOPE),
    Tier(7, DAY, Detail.SCOPE),
    SCOPE_WEEKS := Tier(8, 8 * DAY, Detail.SCOPE),
    TARGET_WEEKS := Tier(9, 8 * DAY, Detail.TARGETS),
    Tier(10, 8 * DAY, Detail.SCOPED_TARGETS),
    Tier(11, 8 * DAY, Detail.NONE),
)
