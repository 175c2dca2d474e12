"""Rows from the sentence frames in `phrases/`, in Arabic, French and English.

Real comments seldom deny hate, quote it to condemn it, or praise a group, so a model that learns
from them alone takes any harsh word beside a group's name for hate. The frames come in pairs that
differ in little but what they mean.
"""

import re
import tomllib
from functools import cache
from pathlib import Path
from random import Random
from typing import Any

from marqab.text import normalise_many
from marqab.training.heads import Example
from marqab.training.made import groups
from marqab.training.made.arabizi import transliterate
from marqab.training.made.rows import HARMLESS, crop, harms_of, hate_on, made_row

Made = tuple[str, Example]

_ALTERNATIVES = re.compile(r"\(([^()]*\|[^()]*)\)")
_PART = re.compile(r"\{(?!one|bare)(\w+)\}")
_QUOTES = ('"{}"', '"{}"', "«{}»", ": {}", "“{}”", "{}", "{}", "{}")
_ARABIZI_SHARE = 0.14


@cache
def phrases(name: str) -> dict[str, Any]:
    path = Path(__file__).with_name("phrases") / f"{name}.toml"
    return tomllib.loads(path.read_text(encoding="utf-8"))


def framed_rows(
    real: list[Example], language: str, count: int, random: Random, drills: bool = False
) -> list[Example]:
    """`real` rows in that language lend their words to some of these."""
    writer = _Writer(real, language, random, drills)
    kinds = {
        writer.statement: 47,
        writer.quotation: 19,
        # Half of the English and French corpora's mentions of a group are hate.
        writer.mention: 15 if language == "ar" else 28,
        writer.other_target: 7,
        # Arabic has its everyday sentences in `written.csv`.
        writer.literal: 4.5 if language == "ar" or drills else 34,
        writer.no_target: 6.5 if language == "ar" else 11,
        writer.statement_among_words: 3,
    }
    made = [make() for make in random.choices(list(kinds), list(kinds.values()), k=count)]
    texts = normalise_many([text.replace(" لال", " لل") for text, _ in made])
    if language == "ar":
        texts = [transliterate(t, random) if random.random() < _ARABIZI_SHARE else t for t in texts]
    tongue = {} if language == "ar" else {"dialect": "not_arabic", "language": language}
    return [
        made_row(text, **labels, **tongue) for text, (_, labels) in zip(texts, made, strict=True)
    ]


class _Writer:
    def __init__(self, real: list[Example], language: str, random: Random, drills: bool) -> None:
        self._phrases = phrases(language) | (phrases(f"{language}-drills") if drills else {})
        self._language, self._random = language, random
        # A frame with no harmless twin is a pair of one.
        self._twinned = {
            kind: [pair for pair in self._phrases[kind] if len(pair) > 1]
            for kind in ("stances", "threats")
        }
        short = [row for row in real if len(row["text"]) < 80]
        self._hateful = [row for row in short if row.get("hate")]
        self._calm = [row["text"] for row in short if row.get("offensive") == 0] or [""]

    def statement(self, hostile: bool | None = None) -> Made:
        random, group = self._random, groups.random_group(self._random)
        hostile = random.random() < 0.58 if hostile is None else hostile
        frame, violent = self._frame(hostile)
        many = groups.definite(group, random, self._language)
        one = groups.name(group, random, self._language, one=True)
        if hostile and random.random() < 0.08:
            many = one = groups.slur(group, random, self._language) or many
        labels = hate_on(group) | {"violence": int(violent)} if hostile else HARMLESS
        return self._fill(self._padded(frame), many, one), labels

    def quotation(self) -> Made:
        random = self._random
        text, labels = self.statement(hostile=True)
        if self._hateful and random.random() < 0.25:
            row = random.choice(self._hateful)
            text = row["text"]
            labels = harms_of(row)
        if random.random() < 0.1:
            return f"{self._any('denying').replace('{}', '')} {text}", HARMLESS
        condemns = random.random() < 0.68
        frame = self._any("condemning" if condemns else "endorsing")
        # With every word in place, the network would learn the frames by heart.
        frame = " ".join(word for word in frame.split() if "{}" in word or random.random() > 0.08)
        quoted = random.choice(_QUOTES).format(text)
        return self._fill(frame, quoted, ""), HARMLESS if condemns else labels

    def mention(self) -> Made:
        random, group = self._random, groups.random_group(self._random)
        frame = self._any(random.choice(("harmless", "harmless", "objecting")))
        one = groups.name(group, random, self._language, one=True)
        return self._fill(frame, groups.definite(group, random, self._language), one), HARMLESS

    def other_target(self) -> Made:
        """The same hostility, aimed at what is no identity."""
        kind = self._random.choice(("things", "callings", "camps"))
        (frame, violent), target = self._frame(hostile=True), self._any(kind)
        labels: dict[str, Example] = {
            "things": {"hate": 0, "violence": 0},
            "callings": {"offensive": 1, "hate": 0, "violence": int(violent)},
            "camps": {
                "offensive": 1,
                "hate": 1,
                "violence": int(violent),
                "categories": ["ideology"],
            },
        }
        return self._fill(frame, target, target), labels[kind]

    def literal(self) -> Made:
        """An everyday sentence in words that insults also use."""
        return self._fill(self._any("literal"), "", ""), HARMLESS

    def no_target(self) -> Made:
        labels: dict[str, Example] = {
            "swearing": {"hate": 0, "violence": 0},
            "rude": {"offensive": 1, "hate": 0, "violence": 0},
            "personal_threats": {"offensive": 1, "hate": 0, "violence": 1},
        }
        (kind,) = self._random.choices(list(labels), (1.5, 2, 2.5))
        return self._fill(self._any(kind), "", ""), labels[kind]

    def statement_among_words(self) -> Made:
        text, labels = self.statement()
        return " ".join(self._random.sample([text, self._random.choice(self._calm)], 2)), labels

    def _frame(self, hostile: bool) -> tuple[str, bool]:
        """A frame about `{}`, and whether it threatens them."""
        (kind,) = self._random.choices(("stances", "threats", "predicate"), (58, 32, 10))
        if kind == "predicate":
            denied = self._random.random() < (0.25 if hostile else 0.55)
            quality = "{bad}" if hostile != denied else "{good}"
            return f"{{}} {self._any('not' if denied else 'very')} {quality}", False
        pair = self._random.choice(self._phrases[kind] if hostile else self._twinned[kind])
        return self._spelt_out(pair[not hostile]), hostile and kind == "threats"

    def _padded(self, frame: str) -> str:
        """With a few calm words around it at times, so that no word keeps one place."""
        random = self._random
        before, after = (
            crop(random.choice(self._calm).split(), random.choice((0, 0, 0, 0, 1, 2, 4)), random)
            for _ in range(2)
        )
        return " ".join([*before, frame, *after])

    def _any(self, kind: str) -> str:
        return self._spelt_out(self._random.choice(self._phrases[kind]))

    def _spelt_out(self, frame: str) -> str:
        return _ALTERNATIVES.sub(lambda found: self._random.choice(found[1].split("|")), frame)

    def _fill(self, frame: str, many: str, one: str) -> str:
        while _PART.search(frame):
            frame = _PART.sub(lambda found: self._any(found[1]), frame)
        bare = many.removeprefix("ال").removeprefix("les ")
        return frame.replace("{one}", one).replace("{bare}", bare).replace("{}", many)
