"""What the hateful posts of a period say: their terms, their themes, and what drove each peak.

Terms are found in a sample, and then counted in every post, as a search for them would count.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from datetime import UTC, datetime, tzinfo
from functools import cached_property
from itertools import chain, islice, pairwise
from typing import Any, NamedTuple

from pydantic import ConfigDict, with_config
from sqlalchemy import func, select
from typing_extensions import TypedDict

from marqab.copies import near_identical
from marqab.counted import TARGETS
from marqab.errors import MarqabError
from marqab.facets import SPLITS
from marqab.storage.columns import unpack
from marqab.storage.query.campaigns import Campaign, describe, find_campaigns, unreadable
from marqab.storage.query.counts import Counts, count, count_all
from marqab.storage.query.filters import KINDS_OF_HATE, Filters, conditions, has_label
from marqab.storage.query.peaks import Step, find_peaks
from marqab.storage.query.personal_names import without_names
from marqab.storage.query.queries import both
from marqab.storage.query.subjects import list_subjects
from marqab.storage.query.terms import (
    READ_CHARACTERS,
    Kind,
    Marker,
    Terms,
    as_search,
    kind_of,
)
from marqab.storage.query.themes import Cluster, clusters
from marqab.storage.query.timeline import step_edges, step_for
from marqab.storage.reporting.themes import list_themes
from marqab.storage.sql import among, fetch_raw, raw
from marqab.storage.store import Store
from marqab.storage.tables import posts
from marqab.storage.write.mentions import Mentions
from marqab.translation import Message

SAMPLE, PEAK_SAMPLE = 8000, 2000
MOST_THEMES = 8
KINDS: tuple[Kind, ...] = ("word", "phrase", "hashtag")
# Leaves room for a search that the reader has made.
LONGEST_SEARCH = 200
_MOST_STEPS, _SHOWN_TERMS, _SHOWN_NAMES = 95, 5, 3
# A campaign, a group or a page with this share of a peak's hateful posts helped to drive it.
_DRIVING_SHARE = 0.1
_FEWEST_VOICES = 3
# A term is part of a name if so many of the posts that use it do so only within one.
_NAMING_SHARE = 1 / 3


@with_config(ConfigDict(use_attribute_docstrings=True))
class MarkingTerm(TypedDict):
    kind: Kind
    term: str
    posts: int
    """The hateful posts that `search` finds."""
    lift: float
    """How many times commoner it is in these posts than in those they are compared with."""
    search: str


@with_config(ConfigDict(use_attribute_docstrings=True))
class Theme(TypedDict):
    terms: list[str]
    posts: int
    """The hateful posts that `search` finds. A post can be in several themes."""
    share: float
    """Of all hateful posts."""
    groups: list[str]
    search: str


class CountedTheme(TypedDict):
    name: str
    search: str
    posts: int
    share: float


class ThemeStep(TypedDict):
    start: datetime
    end: datetime
    posts: int
    hate: int


@with_config(ConfigDict(use_attribute_docstrings=True))
class Peak(TypedDict):
    start: datetime
    end: datetime
    posts: int
    hate: int
    terms: list[MarkingTerm]
    """Compared with the hateful posts of the rest of the period."""
    groups: dict[str, int]
    watches: dict[str, int]
    campaigns: list[Campaign]


class _Sampled(NamedTuple):
    text: str
    created_at: datetime | None
    author: str | None
    # The same for copies of one text.
    wording: int


class Narratives:
    """Make a new one for each page or report. `to_publish` keeps only terms in common use,
    and none that is a person's name, unless the team follows them as a subject.
    """

    def __init__(
        self, store: Store, filters: Filters, zone: tzinfo = UTC, to_publish: bool = False
    ) -> None:
        self._store, self._zone, self._to_publish = store, zone, to_publish
        if not KINDS_OF_HATE.issuperset(filters.labels):
            raise MarqabError(
                "Narratives are found in hateful posts: choose a label from {choices}.",
                choices=sorted(KINDS_OF_HATE),
            )
        self.labels = filters.labels or ("hate",)
        self._all = filters.without("labels", *TARGETS)
        self.hateful = replace(filters, labels=self.labels)

    @cached_property
    def _counts(self) -> Counts:
        with self._store.read() as connection:
            return count_all(connection, self.hateful)

    @property
    def size(self) -> int:
        return self._counts.size

    @property
    def notes(self) -> list[Message]:
        return unreadable(self._counts)

    def number(self, filters: Filters) -> int:
        with self._store.read() as connection:
            return count_all(connection, filters).size

    def about(self, search: str) -> Filters:
        """The filters that choose the hateful posts of a term or a theme."""
        return replace(self.hateful, search=both(self.hateful.search, search))

    def terms(self, limit: int = 15) -> list[MarkingTerm]:
        """So many of each kind, against the period's posts that are not hate."""
        kinds = ([m for m in self._markers if kind_of(m.key) == kind] for kind in KINDS)
        chosen = chain(*(islice(_distinct(self._terms, own), limit) for own in kinds))
        return self._counted(self.hateful, self._terms, list(chosen))

    def themes(self, limit: int = MOST_THEMES) -> list[Theme]:
        found = clusters(self._terms, [marker.key for marker in self._markers])[:limit]
        searches = [self._search_of(cluster) for cluster in found]
        asked = {term for clauses in searches for clause in clauses for term in clause}
        mentions, themes = self._mentions(self.hateful, asked), []
        for cluster, clauses in zip(found, searches, strict=True):
            groups: Counter[str] = Counter()
            number = 0
            for (terms, attacked), size in mentions.items():
                if any(set(terms).issuperset(clause) for clause in clauses):
                    number += size
                    groups.update(dict.fromkeys(attacked, size))
            shown = islice(_unlike(cluster.keys), _SHOWN_TERMS)
            theme: Theme = {
                "terms": list(map(self._terms.as_written, shown)),
                "posts": number,
                "share": number / max(self.size, 1),
                "groups": [name for name, size in groups.most_common(2) if 4 * size >= number],
                "search": as_search(clauses),
            }
            themes.append(theme)
        return sorted((each for each in themes if each["posts"]), key=lambda each: -each["posts"])

    def named_themes(self) -> list[CountedTheme]:
        """The largest first."""
        sizes = [(each, self.number(self.about(each.search))) for each in list_themes(self._store)]
        return [
            {"name": each.name, "search": each.search, "posts": n, "share": n / max(self.size, 1)}
            for each, n in sorted(sizes, key=lambda entry: -entry[1])
        ]

    def follow(self, search: str) -> list[ThemeStep]:
        """A theme's hateful posts in each step of the period, beside all hateful posts."""
        own = self._by_step(self.about(search))
        return [
            {"start": step.start, "end": step.end, "posts": number, "hate": step.hate}
            for step, number in zip(self.steps, own, strict=True)
        ]

    def peaks(self) -> list[Peak]:
        return list(map(self._drivers, find_peaks(self.steps)))

    @cached_property
    def step(self) -> str:
        return step_for(self._store, self._all, _MOST_STEPS)

    @cached_property
    def steps(self) -> list[Step]:
        """The first and the last are cut to the period."""
        since, until = self._all.since, self._all.until
        sizes = zip(self._by_step(self._all, "posts"), self._by_step(self.hateful), strict=True)
        return [
            Step(max(start, since or start), min(end, until or end), *numbers)
            for (start, end), numbers in zip(pairwise(self._edges), sizes, strict=True)
        ]

    @cached_property
    def _edges(self) -> list[datetime]:
        with self._store.read() as connection:
            return step_edges(connection, self._all, self.step, self._zone)

    def _by_step(self, filters: Filters, name: str = "hate") -> list[int]:
        if not (edges := [int(edge.timestamp()) for edge in self._edges]):
            return []
        with self._store.read() as connection:
            found = count(connection, filters, edges=edges)
        return [found[n,][name] if (n,) in found else 0 for n in range(len(edges) - 1)]

    @cached_property
    def _sampled(self) -> list[_Sampled]:
        return _few_copies(self._sample(conditions(self.hateful), self.size, SAMPLE))

    @cached_property
    def _terms(self) -> Terms:
        return Terms([post.text for post in self._sampled])

    @cached_property
    def _markers(self) -> list[Marker]:
        rest = [*conditions(self._all), has_label("normal") | has_label("abusive")]
        others = self._sample(rest, self.number(self._all), SAMPLE)
        markers = self._terms.markers(self._terms.counts_in([p.text for p in others]), len(others))
        return self._allowed(markers, self._sampled, self._terms)

    def _allowed(
        self, markers: list[Marker], sampled: list[_Sampled], terms: Terms
    ) -> list[Marker]:
        """To publish, drop names, and terms of so few authors or texts that they quote them."""
        if not self._to_publish:
            return markers
        authors: dict[str, set[object]] = defaultdict(set)
        wordings: dict[str, set[int]] = defaultdict(set)
        keys = {marker.key for marker in markers}
        used, in_names = [own & keys for own in terms.of_text], Counter[str]()
        for place, nameless in self._without_names(sampled).items():
            in_names.update(used[place] - nameless)
        for place, (post, own) in enumerate(zip(sampled, used, strict=True)):
            for key in own:
                authors[key].add(post.author or place)
                # A hashtag is made to be pasted.
                wordings[key].add(place if kind_of(key) == "hashtag" else post.wording)
        voices = {key: min(len(authors[key]), len(wordings[key])) for key in keys}
        return [
            marker
            for marker in markers
            if voices[marker.key] >= _FEWEST_VOICES
            and in_names[marker.key] < _NAMING_SHARE * marker.texts
        ]

    def _without_names(self, sampled: list[_Sampled]) -> dict[int, set[str]]:
        """By place, the terms that are left of each post that names someone."""
        public = (
            name for each in list_subjects(self._store) for name in (each.name, *each.spellings)
        )
        texts = without_names([post.text for post in sampled], public)
        named = {place: text for place, text in enumerate(texts) if text != sampled[place].text}
        return dict(zip(named, Terms(list(named.values())).of_text, strict=True))

    def _sample(self, tests: list[Any], size: int, most: int) -> list[_Sampled]:
        chosen = select(posts.c.pk).where(*tests, posts.c.pk % (size // most + 1) == 0)
        with self._store.read() as connection:
            pks = [pk for (pk,) in fetch_raw(connection, chosen)]
            opening = func.substr(posts.c.text, 1, READ_CHARACTERS)
            query = select(opening, posts.c.created_at, posts.c.author, posts.c.pk)
            rows = connection.execute(query.where(among(posts.c.pk, pks)).order_by(posts.c.pk))
            return [_Sampled(*row) for row in rows if row[0]]

    def _mentions(
        self, filters: Filters, terms: Collection[str]
    ) -> Counter[tuple[tuple[str, ...], tuple[str, ...]]]:
        """The number of posts with each set of these terms and each set of attacked groups."""
        if not terms:
            return Counter()
        mentions = Mentions(tuple((term, (term,)) for term in terms))
        query = select(posts.c.words, raw(posts.c.groups)).where(*conditions(filters))
        with self._store.read() as connection:
            rows = connection.execute(query.execution_options(yield_per=5000))
            packed = Counter((mentions.find(words), groups) for words, groups in rows)
        return Counter({(unpack(own), unpack(groups)): n for (own, groups), n in packed.items()})

    def _counted(self, filters: Filters, terms: Terms, markers: list[Marker]) -> list[MarkingTerm]:
        written = [terms.as_written(marker.key) for marker in markers]
        numbers: Counter[str] = Counter()
        for (own, _), size in self._mentions(filters, written).items():
            numbers.update(dict.fromkeys(own, size))
        found: list[MarkingTerm] = [
            {
                "kind": kind_of(marker.key),
                "term": term,
                "posts": numbers[term],
                "lift": marker.lift,
                "search": as_search([(term,)]),
            }
            for marker, term in zip(markers, written, strict=True)
            if numbers[term]
        ]
        return sorted(found, key=lambda term: (KINDS.index(term["kind"]), -term["posts"]))

    def _search_of(self, cluster: Cluster) -> list[tuple[str, ...]]:
        clauses = [tuple(map(self._terms.as_written, clause)) for clause in cluster.clauses]
        while clauses[1:] and len(as_search(clauses)) > LONGEST_SEARCH:
            clauses.pop()
        return clauses

    def _drivers(self, peak: Step) -> Peak:
        during = replace(self.hateful, since=peak.start, until=peak.end)
        sampled = _few_copies(self._sample(conditions(during), peak.hate, PEAK_SAMPLE))
        terms = Terms([post.text for post in sampled])
        outside = [
            own
            for post, own in zip(self._sampled, self._terms.of_text, strict=True)
            if not (post.created_at and peak.start <= post.created_at < peak.end)
        ]
        others = Counter(chain.from_iterable(terms.counts.keys() & own for own in outside))
        markers = self._allowed(terms.markers(others, len(outside)), sampled, terms)
        markers = list(islice(_distinct(terms, markers), _SHOWN_TERMS))
        fewest = max(5, round(_DRIVING_SHARE * peak.hate))
        return {
            "start": peak.start,
            "end": peak.end,
            "posts": peak.posts,
            "hate": peak.hate,
            "terms": sorted(self._counted(during, terms, markers), key=lambda term: -term["posts"]),
            "groups": self._largest(during, "group", fewest),
            "watches": self._largest(during, "watch", fewest),
            "campaigns": describe(self._store, find_campaigns(self._store, during, fewest).members),
        }

    def _largest(self, filters: Filters, split: str, fewest: int) -> dict[str, int]:
        with self._store.read() as connection:
            found = count(connection, filters, [SPLITS[split]])
        sizes = Counter({name: counts.size for (name,), counts in sorted(found.items())})
        return {name: n for name, n in sizes.most_common(_SHOWN_NAMES) if n >= fewest}


def _few_copies(sampled: list[_Sampled]) -> list[_Sampled]:
    """Keep about log2(n) of n copies, or one pasted text would fill every list."""
    groups = near_identical([post.text for post in sampled])
    surplus = {index for group in groups for index in group[len(group).bit_length() :]}
    original = {index: sampled[group[0]] for group in groups for index in group}
    return [
        post._replace(wording=original.get(index, post).wording)
        for index, post in enumerate(sampled)
        if index not in surplus
    ]


def _distinct(terms: Terms, markers: Iterable[Marker]) -> Iterator[Marker]:
    """Less those that are a piece of a surer one, and mostly in the same posts."""
    shown: list[tuple[set[str], set[int]]] = []
    for marker in markers:
        words, using = _words(marker.key), set(terms.using(marker.key))
        if not any(words & own and 2 * len(using & same) > len(using) for own, same in shown):
            shown.append((words, using))
            yield marker


def _unlike(keys: Iterable[str]) -> Iterator[str]:
    """Those that share no word with an earlier one."""
    seen: set[str] = set()
    for key in keys:
        if seen.isdisjoint(words := _words(key)):
            seen |= words
            yield key


def _words(key: str) -> set[str]:
    return {word.removeprefix("ال") for word in key.split()}
