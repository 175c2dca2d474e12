"""Words and hashtags that more posts use now than did before."""

import re
from collections import Counter
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from itertools import chain, islice, pairwise
from math import log
from typing import Literal

from sqlalchemy import Connection, func, select
from typing_extensions import TypedDict

from marqab.storage.columns import MICROSECOND
from marqab.storage.query.counts import count_all
from marqab.storage.query.filters import Filters, conditions
from marqab.storage.query.timeline import time_span
from marqab.storage.query.words import WRITTEN_WORD, fold_words, stems
from marqab.storage.sql import among, fetch_raw
from marqab.storage.store import Store
from marqab.storage.tables import posts

SAMPLE = 1500
_SLICES = 6
_RECENT = timedelta(hours=24)
_BASELINE_LENGTHS = 3
_LEAST_POSTS, _LEAST_LIFT = 3, 2.0
# Chi-squared at p = 0.001: among thousands of words, a weaker test would list mere chance.
_LEAST_EVIDENCE = 10.83
# An article's first lines, and not all of it, weigh against one comment.
_READ_CHARACTERS = 1000
_SPELLING_POSTS = 10
_HASHTAG = re.compile(r"(?<![\w&/])#([\w\u064b-\u0652]{2,100})")
_LINK = re.compile(r"https?://\S+")
_COMMON = frozenset(
    fold_words(
        [
            "user في من على إلى عن مع هذا هذه ذلك التي الذي اللي كان لكن بعد قبل كل غير حتى إذا "
            "أنا أنت هو هي نحن هم إنه أنها ليس ولا وما وهو وهي كما لقد فيه فيها عليه عليها يعني "
            "لازم أصلا ليش ليه كده هيك هاد هذي دول هدول عشان علشان والله كتير وايد بزاف برشا كلش "
            "واش شنو إيه أنتو إحنا كلهم عندي عندنا يكون شيء ممكن لما لأن"
        ]
    )[0].split()
)


class Term(TypedDict):
    kind: Literal["terms", "hashtags"]
    term: str
    posts: int
    before: int
    lift: float
    # Whether `before` comes from a sample.
    estimated: bool


@dataclass
class _Window:
    texts: list[str]
    words: list[str]
    size: int

    def estimate(self, number: int) -> int:
        return round(number * self.size / len(self.texts))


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
    words = _rising("terms", recent, before)
    terms = [row for row in words if _is_telling(row["term"])][:limit]
    hashtags = _rising("hashtags", recent, before)[:limit]
    _as_written(terms, recent, WRITTEN_WORD, "")
    _as_written(hashtags, recent, _HASHTAG, "#")
    return {"terms": terms, "hashtags": hashtags}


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
    beginnings = (func.substr(posts.c[name], 1, _READ_CHARACTERS) for name in ("text", "words"))
    pairs = fetch_raw(connection, select(*beginnings).where(among(posts.c.pk, pks)))
    return _Window([text for text, _ in pairs], [words for _, words in pairs], size)


def _terms(window: _Window) -> Counter[str]:
    words = list(window.words)
    # Pieces of links and hashtags would crowd out the words.
    marked = [i for i, text in enumerate(window.texts) if "#" in text or "://" in text]
    plain = fold_words([_HASHTAG.sub(" ", _LINK.sub(" ", window.texts[i])) for i in marked])
    for place, folded in zip(marked, plain, strict=True):
        words[place] = folded
    return Counter(chain.from_iterable(set(stems(line).split()) for line in words))


def _is_telling(term: str) -> bool:
    return len(term) > 2 and term.isalpha() and _COMMON.isdisjoint((term, term.removeprefix("و")))


def _hashtags(window: _Window) -> Counter[str]:
    found = [_HASHTAG.findall(text) for text in window.texts if "#" in text]
    spelt = list({*chain.from_iterable(found)})
    folded = dict(zip(spelt, fold_words(spelt), strict=True))
    return Counter(chain.from_iterable({folded[tag] for tag in tags} for tags in found))


def _as_written(rising: list[Term], window: _Window, pattern: re.Pattern[str], mark: str) -> None:
    """Folding is for counting; show each term in the spelling most used."""
    places: set[int] = set()
    for term in (row["term"] for row in rising):
        using = (place for place, words in enumerate(window.words) if term in words)
        places.update(islice(using, _SPELLING_POSTS))
    spelt = Counter(pattern.findall(" ".join(window.texts[place] for place in places)))
    ranked = sorted(spelt, key=lambda word: (-spelt[word], word))
    best: dict[str, str] = {}
    for word, plain in zip(ranked, fold_words(ranked), strict=True):
        best.setdefault(plain if mark else stems(plain).strip(), word)
    for row in rising:
        row["term"] = mark + best.get(row["term"], row["term"].strip().replace(" ", "_"))


def _rising(kind: Literal["terms", "hashtags"], recent: _Window, before: _Window) -> list[Term]:
    if not recent.texts or not before.texts:
        return []
    now, then = map(_terms if kind == "terms" else _hashtags, (recent, before))
    sizes = len(recent.texts), len(before.texts)
    ranked = []
    for term, number in (entry for entry in now.items() if entry[1] >= _LEAST_POSTS):
        earlier = then[term]
        lift = (number / sizes[0]) / ((earlier + 0.5) / sizes[1])
        evidence = _evidence((number, earlier), sizes) if lift >= _LEAST_LIFT else 0
        if evidence >= _LEAST_EVIDENCE:
            ranked.append((-evidence, term, number, earlier, lift))
    return [
        {
            "kind": kind,
            "term": term,
            "posts": recent.estimate(number),
            "before": before.estimate(earlier),
            "lift": round(lift, 1),
            "estimated": sizes != (recent.size, before.size),
        }
        for _, term, number, earlier, lift in sorted(ranked)
    ]


def _evidence(used: tuple[int, int], sizes: tuple[int, int]) -> float:
    """The log-likelihood ratio G² that the two windows use a term at different rates."""
    pooled = sum(used) / sum(sizes)
    cells = [(k, n * pooled) for k, n in zip(used, sizes, strict=True)]
    cells += [(n - k, n * (1 - pooled)) for k, n in zip(used, sizes, strict=True)]
    return 2 * sum(seen * log(seen / expected) for seen, expected in cells if seen)
