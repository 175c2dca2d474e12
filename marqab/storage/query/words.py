"""Texts as folded words, and the ways in which a word may be written.

Words are indexed as they stand, and a word that is looked for is widened to its other spellings
and prefixed forms. Stripping prefixes from the text would be slower, and would take the first
letter off words such as وطني.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from marqab import text
from marqab.errors import MarqabError
from marqab.storage.columns import pack, unpack

MAX_SPELLINGS, MAX_SPELLING_LENGTH = 200, 100
_ARTICLES = ("وبال", "وال", "بال", "فال", "كال", "ولل", "ال", "لل")
# A word before folding, with its diacritics.
WRITTEN_WORD = re.compile(r"[\w\u064b-\u0652]+")
_ARTICLE = re.compile(rf" (?:{'|'.join(_ARTICLES)})(?=\S{{3}})")
_PREFIXES = ("", "و", *_ARTICLES)
# Only before three letters or more: before two they too often spell another word, as ب and حر do.
_PARTICLES = (
    *("ب", "ل", "ف", "ك", "وب", "ول", "وك", "فب", "فل", "وكال", "فبال", "فلل"),
    *("يا", "ويا", "هال", "وهال", "بهال", "لهال", "عال", "وعال"),
)
# Before a word whose ال may be its own letters, as in ألمانيا and إلحاد.
_BEFORE_OWN_AL = ("ل", "ول", "ال", "وال", "بال", "لل")
_SHORTEST_STEM = 3
# Common words that only look like a particle and another word.
_LOOKALIKES = """
بعيد بدون بكره باين بديل بلاد بلدي بارد بسيط بشار بريد بيوت بيان بحرين برنامج لعنه لابد
لازم لسان لعبه فاهم فكره فتوي فعال فلان فقير فريق فرصه كامل كاين كلها كلهم كلنا كلام كلاب
كلمه كافر كريم كبير كتاب كحال
"""
_WHOLE_WORDS = frozenset(_LOOKALIKES.split())
# As folded: the seats of hamza in مسؤول, مسئول and رءيس, and a last hamza that is left off.
_HAMZAS = (
    (re.compile("(?<=.)[ويء]و(?=.)"), ("وو", "يو", "ءو")),
    (re.compile("(?<=.)[يء](?=ي.)"), ("ي", "ء")),
    (re.compile("(?<=...[اي])ء$|(?<=.ي)ء$"), ("",)),
)
# Where names such as نصر الله and عبد الرحمن are written with or without a space.
_NAME_GAP = re.compile(r"(?<=\S{3}) ?(?=الله )|(?<= عبد) ?(?=ال)")
# Folding makes one letter of three or more and leaves two alone. So a stretched double letter
# comes out single, and a letter that is stretched only a little comes out double.
_DOUBLE = re.compile(r"(?<=.)(.)\1")
_STRETCHABLE = re.compile("(?<=.)[اوي]|.$")
_MOST_VARIANTS = 12
_LONGEST_WORD = 200
_OVERLONG = re.compile(rf"(?<= )(\S{{{_LONGEST_WORD}}})\S+")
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


def stems(words: str) -> str:
    """`fold_words` without their articles, unless too little would be left, as of الله."""
    return _ARTICLE.sub(" ", words)


def phrases(spellings: Iterable[str]) -> list[Phrase]:
    """Each spelling as typed, and then with one of its words written in another way."""
    found: list[Phrase] = []
    spaced = (
        written
        for words in fold_words(list(spellings))
        for written in dict.fromkeys((words, _NAME_GAP.sub("", words), _NAME_GAP.sub(" ", words)))
    )
    for first, *rest in filter(None, map(str.split, spaced)):
        found.append(Phrase(forms := _forms(first), tuple(rest)))
        bare = stems(f" {first}")[1:]
        found += (Phrase(_forms(other), tuple(rest)) for other in _variants(bare))
        for place, word in enumerate(rest[:_MOST_VARIANTS]):
            found += (
                Phrase(forms, (*rest[:place], v, *rest[place + 1 :])) for v in _variants(word)
            )
    return list(dict.fromkeys(found))


def checked_spellings(spellings: Iterable[str]) -> tuple[str, ...]:
    """Those of a subject or a group, tidied and sorted."""
    tidied = unpack(pack(" ".join(spelling.split()) for spelling in spellings))
    if len(tidied) > MAX_SPELLINGS:
        raise MarqabError("There may be {most} spellings at most.", most=MAX_SPELLINGS)
    for spelling in tidied:
        if len(spelling) > MAX_SPELLING_LENGTH or not fold_words([spelling])[0].strip():
            raise MarqabError(
                "A spelling needs a word and at most {most} characters, unlike {text!r}.",
                most=MAX_SPELLING_LENGTH,
                text=spelling[:MAX_SPELLING_LENGTH],
            )
    return tidied


def _is_arabic(word: str) -> bool:
    return "\u0621" <= word[0] <= "\u06ff"


def _variants(word: str) -> list[str]:
    if not _is_arabic(word) or len(word) < _SHORTEST_STEM:
        return []
    found = [pattern.sub(seat, word) for pattern, seats in _HAMZAS for seat in seats]
    found += _stretched(word)
    return [other for other in dict.fromkeys(found) if other != word][:_MOST_VARIANTS]


def _stretched(word: str) -> Iterator[str]:
    if len(word) > _SHORTEST_STEM:
        yield from (
            word[: pair.start()] + word[pair.start() + 1 :] for pair in _DOUBLE.finditer(word)
        )
    for letter in _STRETCHABLE.finditer(word):
        if letter[0] * 3 not in (longer := word[: letter.end()] + word[letter.start() :]):
            yield longer


def _forms(word: str) -> tuple[str, ...]:
    if not _is_arabic(word):
        return (word,)
    bare = stems(f" {word}")[1:]
    forms = [prefix + bare for prefix in _PREFIXES]
    if word.startswith(("لل", "ولل")) and bare != word:
        # The article's ل may also be the word's own first letter, as in للاجئين.
        forms += [prefix + "ل" + bare for prefix in _PREFIXES]
    elif bare.startswith("ال"):
        forms += ["لل" + bare[2:], "ولل" + bare[2:]]
    elif word.startswith("ال"):
        forms += [prefix + word for prefix in _BEFORE_OWN_AL]
    if len(bare) >= _SHORTEST_STEM:
        forms += (form for each in _PARTICLES if (form := each + bare) not in _WHOLE_WORDS)
    return tuple(dict.fromkeys([word, *forms]))


def _indexable(words: str) -> str:
    # PostgreSQL refuses an index entry of more than about 2,700 bytes.
    return _OVERLONG.sub(r"\1", words) if len(words) > _LONGEST_WORD else words
