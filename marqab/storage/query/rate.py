"""One row of rates: its counts, their shares and the shares' intervals."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any, NamedTuple, NotRequired, cast

from pydantic import ConfigDict, with_config
from typing_extensions import TypedDict

from marqab.counted import COUNTS, RATED
from marqab.intervals import share
from marqab.labels import CATEGORIES
from marqab.storage.query.counts import Counts
from marqab.storage.query.design_effects import RowEffect

_COUNTED = [count.name for count in COUNTS if count.name not in CATEGORIES]
_FEWEST_COPIES, _LEAST_SHIFT, _LEAST_RELATIVE_SHIFT = 4, 0.002, 0.03


@with_config(ConfigDict(extra="allow", use_attribute_docstrings=True))
class Rate(TypedDict):
    """A row also has the value of each split, under the split's name.

    `identity`, `political`, `offensive` and `violence` each have a share of `posts` and its
    interval, as `identity_rate`, `identity_low` and `identity_high`.
    """

    start: NotRequired[datetime]
    end: NotRequired[datetime]
    watch: NotRequired[str]
    platform: NotRequired[str]
    dialect: NotRequired[str]
    model: NotRequired[str]
    posts: int
    """Those assessed, of which every rate is a share."""
    unassessed: int
    offensive: int
    """A group or a category narrows neither this nor `posts`. A group's row gives it no share."""
    hate: int
    """`identity` and `political` together."""
    identity: int
    political: int
    violence: int
    hate_rate: float | None
    """The share that the model flags; null for no posts."""
    low: float | None
    """With `high`, the 95% interval."""
    high: float | None
    interactions: int
    """The reactions, replies and shares of the assessed posts."""
    hate_interactions: int
    identity_interactions: int
    hate_interaction_share: float | None
    identity_interaction_share: float | None
    cleared: int
    """Posts whose text retention has removed."""
    categories: dict[str, int]
    models: list[str]
    """More than one means that the figure mixes models."""
    unvalidated: int
    """Posts of a kind on which hate was never measured."""
    validated: bool
    """False if those are half of `posts` or more."""
    copies_once: NotRequired[dict[str, Any]]
    """`posts` and each rate with every cluster of copies counted as one post, where that moves
    the rates that `moved` names. It is an estimate in a view of over 12,000 posts."""
    measured: NotRequired[dict[str, Any]]
    """By dialect, language or script: the model's precision and recall there, in percent."""
    partial: NotRequired[bool]
    """True if posts may be missing from it; `/overview/caveats` says why."""
    corrected: NotRequired[dict[str, Any]]
    """The true rate, from an audit."""


class Share(NamedTuple):
    """With no assessed posts, all but `flagged` are `None`."""

    flagged: int
    rate: Any
    low: Any
    high: Any


def rate_row(
    counts: Counts, effects: Mapping[str, RowEffect] | None = None, of_group: bool = False
) -> Rate:
    """Without `effects`, the posts are taken to be independent.

    Only hate names a group, so a group's row has no offensive share: it would be that of all posts.
    """
    rated = [name for name in RATED if not (of_group and name == "offensive")]
    posts, interactions = counts["posts"], counts["interactions"]
    # These come first in a table.
    row: dict[str, Any] = dict.fromkeys(("posts", "offensive", "hate", *_share_keys("hate")))
    row |= {name: counts[name] for name in (*_COUNTED, "unvalidated")}
    for name in RATED:
        size = posts if name in rated else 0
        figures = share(counts[name], size, effects[name].design if effects else 1)
        row |= zip(_share_keys(name), figures, strict=True)
    for name in ("hate", "identity"):
        part = counts[f"{name}_interactions"]
        row[f"{name}_interaction_share"] = part / interactions if interactions else None
    row["categories"] = {name: counts[name] for name in CATEGORIES}
    row["models"] = counts.models
    row["validated"] = not counts["unvalidated"] or 2 * counts["unvalidated"] < posts
    if effects and (moved := [n for n in rated if _is_moved(counts[n], posts, effects[n])]):
        row["copies_once"] = _counted_once({name: effects[name] for name in rated}) | {
            "moved": moved
        }
    return cast(Rate, row)


def share_of(row: Mapping[str, Any], label: str) -> Share:
    """The figures of one of the labels that have a rate."""
    return Share(row[label], *(row[key] for key in _share_keys(label)))


def value_of(row: Mapping[str, Any], split: str) -> Any:
    """A field whose name is known only at run time, such as a split's."""
    return row[split]


def _is_moved(part: int, posts: int, effect: RowEffect) -> bool:
    if posts - effect.posts_once < _FEWEST_COPIES:
        return False
    rate = part / posts
    shift = abs(rate - round(effect.part_once) / round(effect.posts_once))
    # A rare label never moves by that much, even when most of it is one text.
    is_largely_copies = part - effect.part_once >= max(_FEWEST_COPIES, part / 5)
    return is_largely_copies or shift >= max(_LEAST_SHIFT, _LEAST_RELATIVE_SHIFT * rate)


def _counted_once(effects: Mapping[str, RowEffect]) -> dict[str, Any]:
    row: dict[str, Any] = {"posts": round(effects["hate"].posts_once)}
    for name, effect in effects.items():
        row[name] = round(effect.part_once)
        figures = share(row[name], row["posts"], effect.of_threads)
        row |= zip(_share_keys(name), figures, strict=True)
    return row


def _share_keys(label: str) -> tuple[str, str, str]:
    prefix = "" if label == "hate" else f"{label}_"
    return f"{label}_rate", f"{prefix}low", f"{prefix}high"
