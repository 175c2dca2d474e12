"""A post as the database holds it, and the rule that merges two sightings of one post.

`merge` is commutative, associative and idempotent, so any order of arrival gives the same row.
"""

from copy import copy
from functools import lru_cache
from typing import Any

import msgspec

from marqab.errors import MarqabError
from marqab.facets import KEPT_SEPARATOR, kept_entry
from marqab.labels import CHOICES, Result
from marqab.post import MAX_TEXT_LENGTH, Post
from marqab.storage.columns import clean, micros, pack, unpack

MAX_ID_LENGTH = 400
_LARGEST_COUNT = 2**63 - 1
# The last day that every time zone can still write down.
_LAST_TIME = 253_402_128_000_000_000
_FIELDS = (
    *("parent_id", "thread_id", "created_at", "url", "author"),
    *("reactions", "replies", "shares", "views"),
)
_NOT_TRAITS = (
    *("label", "dialect", "script", "model", "categories", "groups", "language"),
    *("scores", "dialect_scores", "passages"),
)
_encode = msgspec.json.Encoder(enc_hook=float).encode

Stamp = tuple[int, int]
# Whole before clipped, then by edit time, then by capture time; the text settles a tie.
Version = tuple[bool, int, int, str]


class BadPostError(MarqabError):
    """This post can never be stored, however often it is tried."""


class PostRow(msgspec.Struct, gc=False):
    """The columns of `posts`, raw: times are microseconds and sets of names are packed."""

    pk: int
    platform: str
    id: str
    parent_id: str | None
    thread_id: str | None
    created_at: int | None
    edited_at: int | None
    captured_at: int
    first_seen: int
    last_seen: int
    url: str | None
    author: str | None
    reactions: int | None
    replies: int | None
    clipped: bool
    live: bool
    cleared: bool
    stamps: str | None
    watches: str
    subjects: str = ""
    scope: int = 0
    model: str = ""
    label: str = ""
    dialect: str = ""
    script: str = ""
    categories: str = ""
    traits: str = ""
    offensive_score: float | None = None
    hate_score: float | None = None
    violence_score: float | None = None
    text: str = ""
    words: str = ""
    result: str = ""
    shares: int | None = None
    views: int | None = None
    kept: str = ""
    groups: str = ""
    language: str = ""
    marks: int = 0
    interactions: int = 0
    conversation: int = 0
    wording: int = 0
    lot: int = 0

    @property
    def key(self) -> tuple[str, str]:
        return self.platform, self.id

    @property
    def version(self) -> Version:
        # An empty text is a missing one, and so replaces no other.
        whole = bool(self.text) and not self.clipped
        return whole, self.edited_at or 0, self.captured_at, self.text


def to_row(post: Post) -> PostRow:
    """One sighting of a post, not yet classified."""
    if len(post.text) > MAX_TEXT_LENGTH:
        raise BadPostError(
            "A post's text may have {most:,} characters at most.", most=MAX_TEXT_LENGTH
        )
    platform, identifier = _identifier(post.platform), _identifier(post.id)
    if not platform or not identifier:
        raise BadPostError("A post needs a platform and an id.")
    seen = micros(post.captured_at)
    return PostRow(
        0,
        platform,
        identifier,
        _identifier(post.parent_id),
        _identifier(post.thread_id),
        _time(post.created_at),
        _time(post.edited_at),
        seen,
        seen,
        seen,
        clean(post.url) if post.url else None,
        _identifier(post.author),
        _count(post.reactions),
        _count(post.replies),
        bool(post.clipped),
        bool(post.live),
        False,
        None,
        _packed(tuple(post.watches)),
        text=clean(post.text),
        shares=_count(post.shares),
        views=_count(post.views),
        kept=_kept(tuple(post.kept.items())) if post.kept else "",
    )


def merge(known: PostRow, seen: PostRow) -> PostRow:
    """The row after another sighting. Its labels are still those of `known`."""
    row = copy(known)
    if not known.cleared and _rank(seen) > _rank(known):
        row.text, row.clipped = seen.text, seen.clipped
        row.edited_at, row.captured_at = seen.edited_at, seen.captured_at
    _merge_fields(row, known, seen)
    if (seen.first_seen, not seen.live) < (known.first_seen, not known.live):
        row.first_seen, row.live = seen.first_seen, seen.live
    row.last_seen = max(known.last_seen, seen.last_seen)
    if seen.watches != known.watches:
        row.watches = _packed(unpack(known.watches) + unpack(seen.watches))
    if known.cleared:
        row.url = row.author = None
    return row


def set_result(row: PostRow, result: Result) -> None:
    kept: dict[str, Any] = dict(result)
    kept.pop("text", None)
    kept.pop("words", None)
    row.result = _encode(kept).decode()
    row.model, row.label = result["model"], result["label"]
    row.dialect, row.script = result["dialect"], result["script"]
    row.categories = _packed(tuple(result["categories"]))
    row.groups, row.language = _packed(tuple(kept.get("groups", ()))), kept.get("language") or ""
    for name in _NOT_TRAITS:
        kept.pop(name, None)
    row.traits = _traits(_encode(kept))
    scores = result["scores"]
    row.offensive_score, row.hate_score = scores.get("offensive"), scores.get("hate")
    row.violence_score = scores.get("violence")


def _rank(row: PostRow) -> tuple[bool, Version, bool]:
    return bool(row.text), row.version, not row.clipped


def _merge_fields(row: PostRow, *sources: PostRow) -> None:
    """Take each field from the latest version that knows it, and note which version that was."""
    latest: dict[str, tuple[Stamp, Any]] = {}
    for source in sources:
        usual, exceptions = _stamp(source), _stamps(source)
        for name, value in _fields(source):
            if value is not None:
                offer = exceptions.get(name, usual), value
                latest[name] = max(latest.get(name, offer), offer)
    for name in latest.keys() & _FIELDS:
        setattr(row, name, latest[name][1])
    row.kept = _packed(tuple(entry for name, (_, entry) in latest.items() if name not in _FIELDS))
    own = _stamp(row)
    stamps = {name: stamp for name, (stamp, _) in latest.items() if stamp != own}
    row.stamps = msgspec.json.encode(stamps, order="sorted").decode() if stamps else None


def _fields(row: PostRow) -> list[tuple[str, Any]]:
    """Each kept cell is a field of its own, so that a second import can add a column."""
    cells = ((e[: e.index(KEPT_SEPARATOR) + 1], e) for e in unpack(row.kept))
    return [*((name, getattr(row, name)) for name in _FIELDS), *cells]


def _stamp(row: PostRow) -> Stamp:
    return row.edited_at or 0, row.captured_at


def _stamps(row: PostRow) -> dict[str, Stamp]:
    return msgspec.json.decode(row.stamps, type=dict[str, Stamp]) if row.stamps else {}


def _identifier(value: str | None) -> str | None:
    if not value:
        return None
    if len(value) > MAX_ID_LENGTH:
        raise BadPostError("A post's ids may have {most} characters at most.", most=MAX_ID_LENGTH)
    # Not dropped, or two ids that differ only by a NUL would become one.
    return value if value.isprintable() else clean(value.replace("\0", "\ufffd"))


def _time(value: Any) -> int | None:
    # Exports write zero, or a spreadsheet's first day, for a date that they do not have.
    return time if value and 0 < (time := micros(value)) < _LAST_TIME else None


def _count(value: int | None) -> int | None:
    return value if value is not None and 0 <= value <= _LARGEST_COUNT else None


@lru_cache(maxsize=4096)
def _packed(names: tuple[str, ...]) -> str:
    return pack(names)


@lru_cache(maxsize=4096)
def _kept(cells: tuple[tuple[str, str], ...]) -> str:
    tidied = {kept_entry(column, ""): " ".join(value.split()) for column, value in cells}
    return pack(start + value for start, value in tidied.items() if value)


@lru_cache(maxsize=4096)
def _traits(labels: bytes) -> str:
    """The labels come as JSON, which is the quickest key to make for the cache."""
    traits: list[str] = []
    for name, value in msgspec.json.decode(labels).items():
        if isinstance(value, list):
            traits += (f"{name}:{member}" for member in value)
        elif value:
            traits.append(f"{name}:{value}" if name in CHOICES or type(value) is str else name)
    return pack(traits)
