"""Finds the groups that a batch of texts names, and marks each mention for the model.

A mark is an extra token that says what sort of word came before it, such as a slur for a religious
group. The model learns from the marks, so what it learns of one group holds for the others, and for
spellings that a team adds later.
"""

import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cache
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from marqab.classifiers.tokens import Integers, Tokens, content, find_keys, tokenise
from marqab.groups import bundled_groups
from marqab.labels import IDENTITY_CATEGORIES

_NEXT_WORD = np.uint64(0x9E3779B97F4A7C15)
_BEFORE_NOUN = ("", "و", "ب", "ل", "يا", "ويا")
_ARTICLES = ("ال", "وال", "بال", "وبال", "فال", "كال", "هال", "لل", "ولل", "يال", "عال", "لهال")
_LATIN_ARTICLES = ("l", "el", "al", "wel", "lel")


class Form(IntEnum):
    """How a text names a group, from the weakest sign that it is the one attacked."""

    PLACE = 1
    ONE = 2
    MANY = 3
    SLUR = 4


# A group's id, the form, the spelling, and whether it takes Arabizi's articles.
_Spelling = tuple[str, Form, str, bool]


@dataclass
class Mentions:
    """For each mention: its text, first and last token in the batch, group and form."""

    texts: Integers
    firsts: Integers
    lasts: Integers
    groups: Integers
    forms: Integers


class GroupList:
    """The bundled groups, with a team's `added` spellings by group id, which may be a new one."""

    def __init__(self, added: Mapping[str, Sequence[str]] | None = None) -> None:
        bundled, added = bundled_groups(), added or {}
        self.ids = list(dict.fromkeys([*bundled, *added]))
        categories = [bundled[name].category if name in bundled else "origin" for name in self.ids]
        self._categories = np.array([IDENTITY_CATEGORIES.index(name) for name in categories])
        own = self._entries(_added_spellings(added))
        entries = own + self._entries(_bundled_spellings())
        tokens = tokenise([written for written, _, _ in entries])
        usable = np.flatnonzero(tokens.counts)
        starts, counts, keys = tokens.starts[usable], tokens.counts[usable], tokens.token_keys
        hashes, openings = keys[starts], []
        self._first_words = np.unique(hashes)
        for size in range(1, counts.max()):
            longer = counts > size
            openings.append(hashes[longer])
            hashes[longer] = hashes[longer] * _NEXT_WORD + keys[starts[longer] + size]
        self._openings = np.unique(np.concatenate(openings))
        # Of two groups with one spelling, the first keeps it; a team's own come first.
        self._hashes, first, same = np.unique(hashes, return_index=True, return_inverse=True)
        groups, forms = np.array([entries[index][1:] for index in usable]).T
        self._groups, self._forms = groups[first], forms[first]
        # A known slur that a team adds again must not become a neutral name.
        weakened = (usable[first] < len(own))[same] & (forms == Form.SLUR)
        self._forms[same[weakened]] = Form.SLUR

    def _entries(self, spellings: Iterator[_Spelling]) -> list[tuple[str, int, Form]]:
        return [
            (written, self.ids.index(name), form)
            for name, form, spelling, latin_article in spellings
            for written in _with_prefixes(spelling, latin_article)
        ]

    def find(self, tokens: Tokens) -> Mentions:
        """Where spellings overlap, the longest counts."""
        keys, ends = tokens.token_keys, tokens.counts.cumsum()
        entries, sizes = np.full(len(keys), -1), np.zeros(len(keys), np.int64)
        # Most words begin no spelling, and are ruled out once each instead of at every use.
        known = find_keys(self._first_words, tokens.word_keys)[1]
        firsts = np.flatnonzero(known[tokens.words])
        hashes, size = keys[firsts], 1
        limits = np.repeat(ends, tokens.counts)
        while len(firsts):
            places, found = find_keys(self._hashes, hashes)
            entries[firsts[found]], sizes[firsts[found]] = places[found], size
            going = find_keys(self._openings, hashes)[1] & (firsts + size < limits[firsts])
            firsts = firsts[going]
            hashes, size = hashes[going] * _NEXT_WORD + keys[firsts + size], size + 1
        firsts = np.flatnonzero(sizes)
        lasts = firsts + sizes[firsts] - 1
        apart = firsts > np.append(-1, np.maximum.accumulate(lasts))[:-1]
        firsts, lasts = firsts[apart], lasts[apart]
        texts, own = np.searchsorted(ends, firsts, "right"), entries[firsts]
        return Mentions(texts, firsts, lasts, self._groups[own], self._forms[own])

    def marked(self, tokens: Tokens, mentions: Mentions) -> Tokens:
        kinds = np.column_stack([mentions.forms, self._categories[mentions.groups]])
        return tokens.with_marks(mentions.texts, mentions.lasts, kinds)

    def strongest_forms(self, mentions: Mentions, texts: int) -> NDArray[np.int8]:
        """A row for each text and a column for each of `ids`: a `Form`, or 0 where not named."""
        forms = np.zeros((texts, len(self.ids)), np.int8)
        np.maximum.at(forms, (mentions.texts, mentions.groups), mentions.forms.astype(np.int8))
        return forms


@cache
def bundled_list() -> GroupList:
    return GroupList()


def tokenise_marked(texts: Sequence[str]) -> Tokens:
    tokens = tokenise(texts)
    return bundled_list().marked(tokens, bundled_list().find(tokens))


def _added_spellings(added: Mapping[str, Sequence[str]]) -> Iterator[_Spelling]:
    for name, spellings in added.items():
        plain = [_as_typed(spelling) for spelling in spellings]
        # With no word of its own, a spelling would match every bare article.
        worded = compress(plain, tokenise(plain).counts) if plain else ()
        yield from ((name, Form.MANY, spelling, True) for spelling in worded)


def _as_typed(pasted: str) -> str:
    """Without the direction marks, vowel signs and hash that would hide its script or article."""
    letters = unicodedata.normalize("NFKC", content(pasted)).replace("ـ", "")
    bare = "".join(c for c in letters if unicodedata.category(c) not in ("Cf", "Mn"))
    return bare.strip().lstrip("#")


def _bundled_spellings() -> Iterator[_Spelling]:
    for name, group in bundled_groups().items():
        for form, lists in (
            (Form.SLUR, group.slurs),
            (Form.MANY, group.many),
            (Form.ONE, group.one),
        ):
            for writing, own in lists.items():
                yield from ((name, form, word, writing not in ("en", "fr")) for word in own)
        yield from ((name, Form.PLACE, place, False) for place in group.places)


def _with_prefixes(spelling: str, latin_article: bool) -> list[str]:
    if not "\u0600" <= spelling[:1] <= "\u06ff":
        return [spelling, *(article + spelling for article in _LATIN_ARTICLES * latin_article)]
    bare = spelling.removeprefix("ال")
    definite = [article + bare for article in _ARTICLES]
    return definite + [prefix + spelling for prefix in _BEFORE_NOUN]
