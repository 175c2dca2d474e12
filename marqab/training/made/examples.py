"""Rows made from real ones, by changing the group, the script or the surroundings.

In real text a few groups draw nearly all the hate, naming them nearly always means hate, and few
rows are in Arabizi.
"""

import re
from collections.abc import Callable
from functools import cache
from random import Random

from marqab.text import normalise_many
from marqab.training.corpora.weak_labels import has_arabic
from marqab.training.heads import Example
from marqab.training.made import groups
from marqab.training.made.arabizi import transliterate
from marqab.training.made.frames import framed_rows, phrases
from marqab.training.made.rows import HARMLESS, MADE, crop, harms_of, hate_on, made_row
from marqab.training.made.written import written_rows

_FRAMED_SHARES = {"ar": 0.4, "en": 0.15, "fr": 0.16}
# Of the framed rows, those whose frames are built from parts.
_DRILLED_SHARE = 0.3
_WRITTEN_SHARE = 0.15
# Their commonest words, from jusText, are strung into rows in a language that is not assessed.
_OTHER_LANGUAGES = (
    *("Afrikaans", "Albanian", "Azerbaijani", "Catalan", "Croatian", "Czech", "Danish", "Dutch"),
    *("Finnish", "German", "German", "Hungarian", "Indonesian", "Italian", "Italian", "Kurdish"),
    *("Malay", "Persian", "Polish", "Portuguese", "Romanian", "Spanish", "Spanish", "Swahili"),
    *("Swedish", "Tagalog", "Turkish", "Urdu", "Vietnamese", "Western_Panjabi", "Yoruba"),
)


def made_rows(rows: list[Example], count: int, random: Random) -> list[Example]:
    """About `count` rows of every made-up kind. The real `rows` must have folded text."""
    maker = _Maker(rows, random)
    kinds: list[tuple[Callable[[Example], Example], list[Example], float]] = [
        (maker.swap, [row for row in maker.naming if row.get("groups")], 0.05),
        (maker.swap, [row for row in maker.naming if row.get("hate") == 0], 0.05),
        (maker.aim_at_group, maker.attacking_people, 0.015),
        (maker.mention_group, maker.mentioning_people, 0.015),
        (maker.among_calm_words, maker.short_harmful, 0.015),
        (maker.among_calm_words, maker.calm, 0.01),
        (maker.repeat, maker.calm, 0.003),
        (maker.shorten, [row for row in maker.calm if row.get("dialect") == "msa"], 0.015),
        (maker.other_language, rows, 0.025),
        (maker.mix_languages, maker.calm, 0.007),
        (maker.arabizi, maker.short_harmful, 0.03),
        (maker.arabizi, maker.arabic, 0.035),
    ]
    made = [
        make(row) | {"corpus": MADE}
        for make, sources, share in kinds
        if sources
        for row in random.choices(sources, k=round(count * share))
    ]
    texts = normalise_many([row["text"] for row in made])
    made = [row | {"text": text} for row, text in zip(made, texts, strict=True)]
    for language, share in _FRAMED_SHARES.items():
        real = _written_in(language, rows)
        for drills, part in ((False, 1 - _DRILLED_SHARE), (True, _DRILLED_SHARE)):
            made += framed_rows(real, language, round(count * share * part), random, drills)
    return made + written_rows(rows, round(count * _WRITTEN_SHARE), random)


def _written_in(language: str, rows: list[Example]) -> list[Example]:
    if language != "ar":
        return [row for row in rows if row.get("language") == language]
    return [
        row
        for row in rows
        if len(row["text"]) < 160 and row.get("dialect") != "not_arabic" and has_arabic(row["text"])
    ]


class _Maker:
    def __init__(self, rows: list[Example], random: Random) -> None:
        self._random = random
        self._people = _any_of(phrases("ar")["people"])
        self._them = _any_of(phrases("ar")["people"] + phrases("ar")["them"])
        self._foreign = [row["text"] for row in rows if row.get("language") in ("en", "fr")]
        self.arabic = _written_in("ar", rows)
        named = [groups.named_groups(row["text"]) for row in self.arabic]
        self.naming = [
            row
            for row, own in zip(self.arabic, named, strict=True)
            if len(own) == 1 and own == set(row.get("groups", own))
        ]
        unnamed = [row for row, own in zip(self.arabic, named, strict=True) if not own]
        self.attacking_people = [
            row
            for row in unnamed
            if row.get("offensive") and not row.get("groups") and self._them.search(row["text"])
        ]
        self.calm = [
            r for r in unnamed if r.get("offensive") == 0 and r.get("sentiment") != "negative"
        ]
        self.mentioning_people = [row for row in self.calm if self._people.search(row["text"])]
        self.short_harmful = [
            row
            for row in self.arabic
            if len(row["text"]) < 100 and (row.get("hate") or row.get("violence"))
        ]

    def swap(self, row: Example) -> Example:
        group = groups.random_group(self._random)
        text = groups.swapped(row["text"], group, self._random)
        return row | {"text": text} | (hate_on(group) if row.get("hate") else {})

    def aim_at_group(self, row: Example) -> Example:
        group = groups.random_group(self._random)
        name = groups.definite(group, self._random)
        text = self._them.sub(lambda found: (found[1] or "") + name, row["text"], 1)
        return made_row(text, **hate_on(group), violence=row.get("violence", 0))

    def mention_group(self, row: Example) -> Example:
        name = groups.definite(groups.random_group(self._random), self._random)
        text = self._people.sub(lambda found: (found[1] or "") + name, row["text"], 1)
        return made_row(text, **HARMLESS)

    def among_calm_words(self, row: Example) -> Example:
        """As a piece of an article with no punctuation would be."""
        random = self._random
        words = crop(
            random.choice(self.calm or [row])["text"].split(), random.randint(5, 14), random
        )
        words.insert(random.choice((0, len(words))), row["text"])
        labels = harms_of(row)
        return made_row(" ".join(words), **labels)

    def repeat(self, row: Example) -> Example:
        phrase = crop(row["text"].split(), self._random.randint(1, 4), self._random)
        return made_row(" ".join(phrase * self._random.randint(3, 10)), **HARMLESS)

    def shorten(self, row: Example) -> Example:
        words = crop(row["text"].split(), self._random.randint(2, 5), self._random)
        return made_row(" ".join(words), dialect=row["dialect"])

    def other_language(self, _: Example) -> Example:
        common = _common_words(self._random.choice(_OTHER_LANGUAGES))
        text = " ".join(self._random.choices(common, k=self._random.randint(2, 14)))
        return made_row(text, dialect="not_arabic", language="other")

    def mix_languages(self, row: Example) -> Example:
        random = self._random
        foreign = random.choice(self._foreign or [""]).split()[: random.randint(2, 12)]
        own = self.arabizi(row)["text"] if random.random() < 0.5 else row["text"]
        known = {key: row[key] for key in ("dialect", "region") if key in row}
        return made_row(" ".join(random.sample([own, " ".join(foreign)], 2)), **known)

    def arabizi(self, row: Example) -> Example:
        return row | {"text": transliterate(row["text"], self._random)}


def _any_of(names: list[str]) -> re.Pattern[str]:
    """Matches one of the names as a folded word, with or without و before it."""
    longest_first = sorted(normalise_many(names), key=len, reverse=True)
    return re.compile(rf"\b(و)?({'|'.join(longest_first)})\b")


@cache
def _common_words(language: str) -> list[str]:
    import justext

    return sorted(word for word in justext.get_stoplist(language) if word.isalpha())
