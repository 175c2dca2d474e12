"""Watchlist terms, found through the ways in which people vary or disguise a spelling.

`marqab.text` undoes hamza, diacritics, stretching, spaced letters and look-alikes. Beyond search,
which wants few false hits, a watchlist also allows endings, doubled vowels, marks pushed into a
word, letters with their dots left off, and Latin letters written as digits.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache

from marqab.text import is_dotless, normalise, normalise_many, skeleton

_PREFIX = "[وف]?(?:[بكه]?ال|لل|يا|[بلك])?"
_ENDING = "(?:[هيكا]|ه[امن]|كم|نا|ا[تن]|ي?[يو]ن|يه|يات)?"
# One letter added to a short word too often spells another word: ب and حر make بحر.
_SHORT_PREFIX = "(?:[وب]?ال|لل)?"
_SHORT = 3
_MARK = r"[^\w\s]?"
_LATIN = {"a": "[a@4]", "i": "[i1!]", "o": "[o0]", "e": "[e3]", "s": "[s$]"}
# What a spelling may gain or lose. The letters that remain must be there, in a row.
_LOOSE = re.compile(r"[\W\dاويهتٮaeios]")
_DOUBLED = re.compile(r"(.)\1+")
_CLUE = 3


def has_letters(term: str) -> bool:
    return bool(_words(term))


class Watchlist:
    """A term is a word or a phrase; with `*` at its end it matches whatever follows."""

    def __init__(self, terms: tuple[str, ...]) -> None:
        self._dotted, self._dotless = _Index(terms, str), _Index(terms, skeleton)

    def find(self, texts: Sequence[str]) -> list[tuple[str, ...]]:
        """For each text, the terms in it."""
        return [
            (self._dotless if is_dotless(text) else self._dotted).find(folded)
            for text, folded in zip(texts, normalise_many(texts), strict=True)
        ]


compiled_terms = lru_cache(maxsize=64)(Watchlist)


class _Index:
    """Terms by a few firm letters of each, so that only likely patterns are run on a text."""

    def __init__(self, terms: Sequence[str], shape: Callable[[str], str]) -> None:
        self._shape = shape
        self._by_clue: dict[str, list[tuple[str, str, str]]] = defaultdict(list)
        self._patterns: dict[str, re.Pattern[str]] = {}
        for term in terms:
            clue = _firm(shape(max(_words(term), key=len)))
            self._by_clue[clue[:_CLUE]].append((term, clue, _pattern(term)))

    def find(self, folded: str) -> tuple[str, ...]:
        text = self._shape(folded)
        firm = _firm(text)
        clues: Iterable[str] = self._by_clue
        if len(self._by_clue) > len(firm):
            own = {firm[i : i + size] for size in range(_CLUE + 1) for i in range(len(firm) + 1)}
            clues = own & self._by_clue.keys()
        likely = (entry for clue in clues if clue in firm for entry in self._by_clue[clue])
        found = (t for t, clue, p in likely if clue in firm and self._compiled(p).search(text))
        return tuple(sorted(found))

    def _compiled(self, pattern: str) -> re.Pattern[str]:
        if pattern not in self._patterns:
            self._patterns[pattern] = re.compile(self._shape(pattern))
        return self._patterns[pattern]


def _firm(text: str) -> str:
    return _DOUBLED.sub(r"\1", _LOOSE.sub("", text))


def _words(term: str) -> list[str]:
    """Without the article, which is put back as a prefix. In ألماني the hamza shows it is none."""
    bare = re.sub(r"(?<!\w)ال(?=\w{3})", "", term)
    return re.sub(r"[*#-]", " ", normalise(bare)).split()


def _pattern(term: str) -> str:
    *firsts, last = _words(term)
    parts = [_word(word) for word in firsts] + [_word(last, open_end=term.endswith("*"))]
    before = r"(?<!\w)" if (firsts or [last])[0][0].isalnum() else ""
    after = r"(?!\w)" if last[-1].isalnum() and not term.endswith("*") else ""
    return before + r"\W{0,3}".join(parts) + after


def _word(word: str, open_end: bool = False) -> str:
    letters = [_letter(letter) for letter in re.sub(r"([اويa-z])\1", r"\1", word)]
    if not "\u0621" <= word[0] <= "\u06ff":
        return _MARK.join(letters) + ("s?" if len(word) > _SHORT else "")
    if len(word) < _SHORT:
        return _SHORT_PREFIX + "".join(letters)
    if word.endswith("ه") and len(word) > _SHORT:
        # A final ة becomes ت before a pronoun and ات in the plural, and is often typed as ا.
        letters[-1] = "(?:[ها]|ا?ت)"
    return _PREFIX + _MARK.join(letters) + ("" if open_end else _ENDING)


def _letter(letter: str) -> str:
    may_double = letter in "اوي" or "a" <= letter <= "z"
    return _LATIN.get(letter, re.escape(letter)) + ("{1,2}" if may_double else "")
