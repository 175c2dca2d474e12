"""Words and hashtags that more posts use now than did before."""

from collections import Counter
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from itertools import pairwise
from typing import Literal

from sqlalchemy import Connection, func, select
from typing_extensions import TypedDict

from marqab.storage.columns import MICROSECOND, unpack
from marqab.storage.query.counts import count_all
from marqab.storage.query.filters import Filters, conditions
from marqab.storage.query.queries import both
from marqab.storage.query.terms import READ_CHARACTERS, Terms, as_search, kind_of
from marqab.storage.query.timeline import time_span
from marqab.storage.sql import among, fetch_raw
from marqab.storage.store import Store
from marqab.storage.tables import posts
from marqab.storage.write.mentions import Mentions

SAMPLE = 1500
_SLICES = 6
_RECENT = timedelta(hours=24)
_BASELINE_LENGTHS = 3


class Term(TypedDict):
    kind: Literal["terms", "hashtags"]
    term: str
    posts: int
    before: int
    lift: float
    # Whether `before` comes from a sample.
    estimated: bool
    # These two filters open its `posts`.
    since: datetime
    q: str


@dataclass
class _Window:
    terms: Terms
    words: list[str]
    size: int

    def estimate(self, number: int) -> int:
        return round(number * self.size / len(self.words))


def rising_terms(store: Store, filters: Filters, limit: int = 15) -> dict[str, list[Term]]:
    """`terms` and `hashtags` in the period's last day, against the three days before that.

    A period of under four days has its last quarter compared with the rest. `posts` and `before`
    are `estimated` from an evenly spread sample where a window has more than `SAMPLE` posts.
    """
    if (span := time_span(store, filters)) is None:
        return {"terms": [], "hashtags": []}
    end = span[1] + MICROSECOND
    length = max(min(_RECENT, (end - span[0]) / (1 + _BASELINE_LENGTHS)), timedelta(seconds=1))
    start = _rounded(end - length, length)
    first = _rounded(start - _BASELINE_LENGTHS * length, length)
    with store.read() as connection:
        # No post is later than `end`, and leaving that end open lets the rollups do the counting.
        recent = _window(connection, replace(filters, since=start), start, end)
        before = _window(connection, replace(filters, since=first, until=start), first, start)
    markers = recent.terms.markers(before.terms.counts, len(before.words))
    words, hashtags = ([m for m in markers if kind_of(m.key) == k] for k in ("word", "hashtag"))
    written = {recent.terms.as_written(m.key): m for m in (*words[:limit], *hashtags[:limit])}
    # Counted as a search counts, so that a figure is the length of the list that it opens.
    mentions = Mentions(tuple((term, (term,)) for term in written))
    numbers = Counter(term for line in recent.words for term in unpack(mentions.find(line)))
    found: dict[str, list[Term]] = {"terms": [], "hashtags": []}
    for term, marker in written.items():
        row: Term = {
            "kind": "hashtags" if marker in hashtags else "terms",
            "term": term,
            "posts": recent.estimate(numbers[term]),
            "before": before.estimate(marker.others),
            "lift": marker.lift,
            "estimated": (len(recent.words), len(before.words)) != (recent.size, before.size),
            "since": start,
            "q": both(filters.search, as_search([(term,)])),
        }
        found[row["kind"]].append(row)
    return found


def _rounded(moment: datetime, length: timedelta) -> datetime:
    if length < timedelta(hours=1):
        return moment
    return moment.replace(minute=moment.minute // 15 * 15, second=0, microsecond=0)


def _window(connection: Connection, within: Filters, start: datetime, end: datetime) -> _Window:
    size = count_all(connection, within).size
    slices = 1 if size <= SAMPLE else _SLICES
    edges = [start + (end - start) * number / slices for number in range(slices + 1)]
    pks: list[int] = []
    for done, (since, until) in enumerate(pairwise(edges)):
        tests = conditions(replace(within, since=since, until=until))
        query = select(posts.c.pk).where(*tests).order_by(posts.c.created_at.desc())
        query = query.limit((SAMPLE - len(pks)) // (slices - done))
        pks += (pk for (pk,) in fetch_raw(connection, query))
    query = select(func.substr(posts.c.text, 1, READ_CHARACTERS), posts.c.words)
    rows = fetch_raw(connection, query.where(among(posts.c.pk, pks)))
    return _Window(Terms([text for text, _ in rows], longest=1), [own for _, own in rows], size)
