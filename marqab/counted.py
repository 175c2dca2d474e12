"""What rates count. Rollups, the label filter, rates, exports and pages all follow `COUNTS`.

To count another label, add it here, and add a migration that gives `rollups` its column.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from marqab.labels import CATEGORIES, is_political


class Verdict(NamedTuple):
    """As much of a stored post as decides what it counts as."""

    label: str
    categories: tuple[str, ...]
    # Its other labels, such as `violence` or `target:group`.
    traits: tuple[str, ...] = ()
    cleared: bool = False


@dataclass(frozen=True)
class Count:
    name: str
    test: Callable[[Verdict], bool]
    # The filters that narrow it. The number of posts is narrowed by neither, so that the rate of
    # hate against a group is a share of all posts.
    narrowed_by: frozenset[str] = frozenset()
    # Whether it is also given as a share of the assessed posts.
    has_rate: bool = False
    # Whether it adds up the posts' reactions, replies and shares, in place of counting them.
    adds_interactions: bool = False


def hate_kind(label: str, categories: list[str]) -> str | None:
    """`identity` or `political`, and `None` for what is not hate."""
    if label != "hate":
        return None
    return "political" if is_political(categories) else "identity"


def _is_assessed(post: Verdict) -> bool:
    return post.label != "unassessed"


def _is_hate(post: Verdict) -> bool:
    return post.label == "hate"


def _of_kind(kind: str) -> Callable[[Verdict], bool]:
    return lambda post: hate_kind(post.label, list(post.categories)) == kind


def _in_category(category: str) -> Callable[[Verdict], bool]:
    return lambda post: _is_hate(post) and category in post.categories


TARGETS = frozenset({"categories", "groups"})

COUNTS = (
    Count("posts", _is_assessed),
    Count("unassessed", lambda post: not _is_assessed(post)),
    Count("offensive", lambda post: post.label in ("abusive", "hate"), has_rate=True),
    Count("hate", _is_hate, TARGETS, has_rate=True),
    Count("identity", _of_kind("identity"), TARGETS, has_rate=True),
    Count("political", _of_kind("political"), TARGETS, has_rate=True),
    Count("vulgar", lambda post: "vulgar" in post.traits),
    Count("violence", lambda post: "violence" in post.traits, TARGETS, has_rate=True),
    Count("cleared", lambda post: post.cleared),
    *(Count(name, _in_category(name), frozenset({"groups"})) for name in CATEGORIES),
    Count("interactions", _is_assessed, adds_interactions=True),
    Count("hate_interactions", _is_hate, TARGETS, adds_interactions=True),
    Count("identity_interactions", _of_kind("identity"), TARGETS, adds_interactions=True),
)
RATED = tuple(count.name for count in COUNTS if count.has_rate)
# A post's `marks` has the bit of each count that it is in.
BITS = {count.name: 1 << place for place, count in enumerate(COUNTS)}


def marks_of(post: Verdict) -> int:
    return sum(BITS[count.name] for count in COUNTS if count.test(post))


@lru_cache(maxsize=8192)
def amounts(marks: int, posts: int, interactions: int) -> tuple[int, ...]:
    """What so many posts with these marks, and so many interactions in all, add to each count."""
    return tuple(
        (interactions if count.adds_interactions else posts) if marks & BITS[count.name] else 0
        for count in COUNTS
    )
