"""Finds and replaces the names of groups in folded text."""

import re
import tomllib
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import Any

from marqab.text import normalise_many

PHRASES: dict[str, Any] = tomllib.loads(
    Path(__file__).with_name("phrases.toml").read_text(encoding="utf-8")
)


@dataclass(frozen=True)
class Group:
    category: str
    # Its names with the article, without it, and for one person.
    forms: tuple[tuple[str, ...], ...]

    def name(self, random: Random, form: int = 0) -> str:
        return random.choice(self.forms[form])


_BY_CATEGORY = {
    category: [
        Group(category, tuple(tuple(normalise_many(names.split())) for names in forms))
        for forms in groups
    ]
    for category, groups in PHRASES["groups"].items()
}
_SHARES = {"origin": 0.38, "religion": 0.2, "gender": 0.28, "class": 0.04, "disability": 0.1}
_NAMED = {
    name: (group, form)
    for groups in _BY_CATEGORY.values()
    for group in groups
    for form, names in enumerate(group.forms)
    for name in names
}


def any_of(names: list[str]) -> re.Pattern[str]:
    """Matches one of the folded names as a word, with or without و or يا before it."""
    longest_first = sorted(normalise_many(names), key=len, reverse=True)
    return re.compile(rf"\b(و|يا)?({'|'.join(longest_first)})\b")


# These are more often a colour, a language or "like me" than a person.
_NAME = any_of(
    [name for name in _NAMED if name not in ("اسود", "مثلي", "عربي", "سني", "تركي", "معاق")]
)


def random_group(random: Random) -> Group:
    (category,) = random.choices(list(_SHARES), list(_SHARES.values()))
    return random.choice(_BY_CATEGORY[category])


def named_groups(text: str) -> set[Group]:
    return {_NAMED[match[2]][0] for match in _NAME.finditer(text)}


def swapped(text: str, group: Group, random: Random) -> str:
    """The text with `group` in place of every group that it names."""
    return _NAME.sub(lambda match: (match[1] or "") + group.name(random, _NAMED[match[2]][1]), text)
