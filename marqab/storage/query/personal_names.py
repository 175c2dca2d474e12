"""Finding people's full names in a text, so that a published report can leave them out.

A name is a common given name with the words after it, the two words after a title, or a run of
capitalised Latin words. A given name alone leads to nobody, and is left.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from marqab.function_words import is_function_word
from marqab.storage.query.words import fold_words
from marqab.storage.write.mentions import Mentions
from marqab.text import normalise, normalise_many

_LETTERS = r"(?:[^\W_]|[\u064b-\u0652])+"
# A given name in two words, such as Abd Allah or Nur al-Din, counts as one.
_COMPOUND = re.compile(
    rf"[ولب]?(?:عبد[ _]ال{_LETTERS}|(?:نور|صلاح|عز|علاء|سيف|شمس|بدر|خير|جمال|كمال|بهاء|ضياء|حسام"
    r"|محيي?|نصر|زين|عماد|سعد|نجم|تقي)[ _]?الدين\b)"
)
_WORD = re.compile(f"{_COMPOUND.pattern}|{_LETTERS}")
# Within a name, in a sentence or in a hashtag.
_SPACE = re.compile(r"[ \xa0\u061c\u200e\u200f]+|[_-]")
_LINKS = frozenset(normalise("عبد أبو بن بنت ولد آل آيت ben bin ould abu abou el al").split())
_TITLES = frozenset(
    normalise(
        "اسمه اسمها المدعو المدعوة السيد السيدة الدكتور الدكتورة الأستاذ الأستاذة الشيخ الحاج "
        "الصحفي الصحفية الصحافي الصحافية الإعلامي الإعلامية الناشط الناشطة المحامي المحامية "
        "mr mrs dr mme monsieur madame"
    ).split()
)
# No term has a number in it, so none can reach across the gap.
_GAP = " 0 "


class _Word(NamedTuple):
    is_given: bool
    is_link: bool
    is_title: bool
    is_capitalised: bool
    can_follow: bool


def without_names(texts: Sequence[str], public: Iterable[str]) -> list[str]:
    """A name stays if it has one of the `public` spellings, other than a given name alone."""
    spellings = tuple(each for each in public if normalise(each) not in _given_names())
    followed = Mentions(tuple((each, ()) for each in spellings))
    written = list({word for text in texts for word in _WORD.findall(text)})
    kinds = dict(zip(written, map(_kind, written, normalise_many(written)), strict=True))
    names = [(n, *span) for n, text in enumerate(texts) for span in _names(text, kinds)][::-1]
    folded, left = fold_words([texts[n][start:end] for n, start, end in names]), list(texts)
    for (n, start, end), words in zip(names, folded, strict=True):
        if not followed.find(words):
            left[n] = left[n][:start] + _GAP + left[n][end:]
    return left


def _names(text: str, kinds: dict[str, _Word]) -> Iterator[tuple[int, int]]:
    found = list(_WORD.finditer(text))
    words, last = [kinds[each[0]] for each in found], -1
    for first in range(len(words) - 1):
        if first <= last:
            continue
        last = first
        while (
            last + 1 < len(words)
            and _goes_on(words, first, last)
            and _SPACE.fullmatch(text, found[last].end(), found[last + 1].start())
        ):
            last += 1
        if last > first:
            yield found[first].start(), found[last].end()


def _goes_on(words: Sequence[_Word], first: int, last: int) -> bool:
    """Whether the word after `last` belongs to a name that begins at `first`."""
    word, following = words[last], words[last + 1]
    return following.can_follow and (
        word.is_given
        or (word.is_link and last > first)
        or (words[first].is_title and last - first < 2)
        or (word.is_capitalised and following.is_capitalised)
    )


def _kind(written: str, plain: str) -> _Word:
    forms = {plain, plain[1:]} if plain[:1] in ("و", "ل", "ب") and len(plain) > 4 else {plain}
    is_given = not forms.isdisjoint(_given_names()) or plain.startswith(("عبدال", "abdel"))
    is_given |= bool(_COMPOUND.fullmatch(written))
    # Folded, this commonest of prepositions is the name Ali.
    is_given &= not written.endswith("على")
    is_link, is_telling = plain in _LINKS, not is_function_word(plain)
    is_capitalised = is_telling and written.istitle()
    return _Word(
        is_given, is_link, plain in _TITLES, is_capitalised, is_given or is_link or is_telling
    )


@cache
def _given_names() -> frozenset[str]:
    listed = Path(__file__).with_name("given_names.txt").read_text("utf-8")
    return frozenset(normalise(f"{listed} عبد").split())
