"""Texts and queries as folded words.

Words are indexed as they stand and a query is widened to its prefixed forms. Stripping prefixes
from the text would be slower, and would take the first letter off words such as وطني.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from marqab import text

_ARTICLES = ("وبال", "وال", "بال", "فال", "كال", "ولل", "ال", "لل")
# A word before folding, with its diacritics.
WRITTEN_WORD = re.compile(r"[\w\u064b-\u0652]+")
_ARTICLE = re.compile(rf" (?:{'|'.join(_ARTICLES)})(?=\S{{3}})")
_PREFIXES = ("", "و", *_ARTICLES)
# One letter before a short word too often spells another word: ب and حر make بحر.
_PREPOSITIONS = ("ب", "ل", "وب", "ول")
_LONGEST_WORD = 200
_OVERLONG = re.compile(rf"(?<= )(\S{{{_LONGEST_WORD}}})\S+")
_QUERY_PART = re.compile(r'(?<!\S)(-?)["“«]([^"”»]*)["”»]?|(-?)(\S+)')
_SPACE = ord(" ")


@dataclass(frozen=True)
class Phrase:
    """Words in a row. The first may take any of several forms."""

    forms: tuple[str, ...]
    rest: tuple[str, ...]

    @property
    def needles(self) -> list[str]:
        return [f" {' '.join((form, *self.rest))} " for form in self.forms]


def fold_words(texts: Sequence[str]) -> list[str]:
    """Each text's words and emoji, with one space on each side of each."""
    codes = text.fold(texts)
    kinds = text.kinds(codes)
    emoji = (kinds == text.SYMBOL) & (codes > 0x2000)
    codes = np.where((kinds >= text.DIGIT) | (kinds == text.END) | emoji, codes, np.uint32(_SPACE))
    places = np.flatnonzero(emoji)
    codes = np.insert(codes, np.concatenate([places, places + 1]), _SPACE)
    repeated = np.zeros(len(codes), bool)
    repeated[1:] = (codes[1:] == _SPACE) & (codes[:-1] == _SPACE)
    lines = codes[~repeated].tobytes().decode("utf-32-le").split("\n")[:-1]
    return [_indexable(f" {line.strip()} ") for line in lines]


def phrase(spelling: str) -> Phrase | None:
    words = fold_words([spelling])[0].split()
    return Phrase(_forms(words[0]), tuple(words[1:])) if words else None


def stems(words: str) -> str:
    """`fold_words` without their articles, unless too little would be left, as of الله."""
    return _ARTICLE.sub(" ", words)


def phrases(spellings: Iterable[str]) -> list[Phrase]:
    return [found for spelling in spellings if (found := phrase(spelling))]


def parse_query(query: str) -> tuple[list[Phrase], list[Phrase]]:
    """The phrases that a post must have, and those after a minus sign that it must not."""
    parts = [(a or b, quoted or word) for a, quoted, b, word in _QUERY_PART.findall(query)]
    wanted = phrases(part for minus, part in parts if not minus)
    return wanted, phrases(part for minus, part in parts if minus)


def _forms(word: str) -> tuple[str, ...]:
    if not "\u0621" <= word[0] <= "\u06ff":
        return (word,)
    bare = stems(f" {word}")[1:]
    forms = [prefix + bare for prefix in _PREFIXES + (_PREPOSITIONS if len(bare) >= 4 else ())]
    if word.startswith(("لل", "ولل")) and bare != word:
        # The article's ل may also be the word's own first letter, as in للاجئين.
        forms += [prefix + "ل" + bare for prefix in _PREFIXES]
    elif bare.startswith("ال"):
        forms += ["ب" + bare, "ف" + bare, "لل" + bare[2:], "ولل" + bare[2:]]
    return tuple(dict.fromkeys([word, *forms]))


def _indexable(words: str) -> str:
    # PostgreSQL refuses an index entry of more than about 2,700 bytes.
    return _OVERLONG.sub(r"\1", words) if len(words) > _LONGEST_WORD else words
