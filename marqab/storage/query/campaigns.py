"""Campaigns: the clusters of near-identical posts among those that filters choose."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NotRequired

from pydantic import ConfigDict, with_config
from sqlalchemy import Connection, Row, Text, cast, func, select
from typing_extensions import TypedDict

from marqab.copies import MAX_LENGTH, near_identical
from marqab.counted import BITS
from marqab.errors import NotFoundError
from marqab.storage.query.counts import Counts, count_all
from marqab.storage.query.filters import Filters, conditions
from marqab.storage.query.posts import StoredPost, read_posts
from marqab.storage.query.search import matches
from marqab.storage.sql import among, fetch_raw
from marqab.storage.store import Store
from marqab.storage.tables import posts
from marqab.translation import Message

FEWEST_POSTS = 3
# A view with more posts is not read whole.
MOST_READ = 30_000
# In such a view, the largest campaigns are searched for reworded copies.
_MOST_SEARCHED, _MOST_FOUND = 30, 1000
_COUNTED = ("hate", "identity", "political", "offensive")
_DESCRIBED = ("pk", "text", "author", "watches", "groups", "marks", "created_at", "interactions")

TOO_MANY_TO_READ = Message(
    "With over {most:,} posts, only texts that repeat almost word for word are followed up, so "
    "small or much reworded campaigns may be missing. A shorter period compares every post.",
    most=MOST_READ,
)


@with_config(ConfigDict(use_attribute_docstrings=True))
class Campaign(TypedDict):
    id: int
    """The `pk` of its first post."""
    posts: int
    authors: int | None
    """How many different ones; null if no post names its author."""
    watches: list[str]
    """Those with most of its posts first."""
    first: datetime | None
    last: datetime | None
    text: str
    """Its most used wording."""
    hate: int
    identity: int
    political: int
    offensive: int
    groups: list[str]
    interactions: int
    partial: NotRequired[bool]
    """True if copies may be missing: the view is very large, or some texts are cleared."""


@dataclass(frozen=True)
class Campaigns:
    # Each campaign's posts by `pk`, the largest campaign first.
    members: list[list[int]]
    notes: list[Message]

    def largest(self, store: Store, limit: int) -> list[Campaign]:
        found = describe(store, self.members[:limit])
        for campaign in found if self.notes else ():
            campaign["partial"] = True
        return found

    def holding(self, pk: int) -> list[int]:
        if found := next((own for own in self.members if pk in own), None):
            return found
        raise NotFoundError("No campaign among these posts has the number {pk}.", pk=pk)


def find_campaigns(store: Store, filters: Filters, fewest: int = FEWEST_POSTS) -> Campaigns:
    with store.read() as connection:
        tests = conditions(filters)
        counts = count_all(connection, filters)
        is_small = counts.size <= MOST_READ
        texts = _texts(connection, *tests) if is_small else _likely_copies(connection, tests)
    members = [own for own in _grouped(texts) if len(own) >= fewest]
    return Campaigns(members, [TOO_MANY_TO_READ] * (not is_small) + unreadable(counts))


def unreadable(counts: Counts) -> list[Message]:
    note = Message(
        "Posts left out because retention has cleared their text: {n:,}.", n=counts["cleared"]
    )
    return [note] if counts["cleared"] else []


def describe(store: Store, members: Sequence[list[int]]) -> list[Campaign]:
    with store.read() as connection:
        query = select(*(posts.c[name] for name in _DESCRIBED)).order_by(posts.c.pk)
        found = (connection.execute(query.where(among(posts.c.pk, own))).all() for own in members)
        return [_campaign(rows) for rows in found if rows]


def labelled(store: Store, pks: Sequence[int], label: str) -> list[int]:
    """Those of the posts that have the label; with no label, all of them."""
    query = select(posts.c.pk).where(among(posts.c.pk, pks), *conditions(Filters(labels=(label,))))
    with store.read() as connection:
        return sorted(connection.scalars(query))


def campaign_posts(store: Store, pks: Sequence[int]) -> list[StoredPost]:
    with store.read() as connection:
        return read_posts(connection, pks)


def _campaign(rows: Sequence[Row[Any]]) -> Campaign:
    times = [row.created_at for row in rows if row.created_at]
    counts = {name: sum(bool(row.marks & BITS[name]) for row in rows) for name in _COUNTED}
    return {
        "id": rows[0].pk,
        "posts": len(rows),
        "authors": len({row.author for row in rows if row.author}) or None,
        "watches": _commonest(name for row in rows for name in row.watches),
        "first": min(times, default=None),
        "last": max(times, default=None),
        "text": _commonest(row.text for row in sorted(rows, key=lambda row: len(row.text)))[0],
        "hate": counts["hate"],
        "identity": counts["identity"],
        "political": counts["political"],
        "offensive": counts["offensive"],
        "groups": _commonest(name for row in rows for name in row.groups),
        "interactions": sum(row.interactions for row in rows),
    }


def _commonest(names: Iterator[str]) -> list[str]:
    return [name for name, _ in Counter(names).most_common()]


def _grouped(texts: dict[int, str]) -> list[list[int]]:
    pks = sorted(texts)
    groups = near_identical([texts[pk] for pk in pks])
    return sorted(([pks[index] for index in group] for group in groups), key=len, reverse=True)


def _texts(connection: Connection, *tests: Any, limit: int | None = None) -> dict[int, str]:
    query = select(posts.c.pk, func.substr(posts.c.text, 1, MAX_LENGTH)).where(*tests)
    return dict(fetch_raw(connection, query.limit(limit)))


def _likely_copies(connection: Connection, tests: list[Any]) -> dict[int, str]:
    """Posts whose stored wording repeats, and then those that have the same longest words."""
    size, members = func.count(), func.aggregate_strings(cast(posts.c.pk, Text), " ")
    repeated = select(members).where(*tests, posts.c.wording != 0).group_by(posts.c.wording)
    repeated = repeated.having(size > 1).order_by(size.desc(), posts.c.wording).limit(MOST_READ)
    pks: list[int] = []
    for own in connection.scalars(repeated).all():
        if len(pks) < MOST_READ:
            pks += map(int, own.split())
    texts = _texts(connection, among(posts.c.pk, pks))
    for group in _grouped(texts)[:_MOST_SEARCHED]:
        folded = connection.scalar(select(posts.c.words).where(posts.c.pk == group[0])) or ""
        words = sorted(filter(str.isalpha, dict.fromkeys(folded.split())), key=len, reverse=True)
        # Two pairs, since a copy may have changed one of the words.
        search = f"({' '.join(words[:2])}) OR ({' '.join(words[2:4])})"
        others = matches(search), ~among(posts.c.pk, group)
        texts |= _texts(connection, *tests, *others, limit=_MOST_FOUND)
    return texts
