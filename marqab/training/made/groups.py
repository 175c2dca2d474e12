"""Draws groups and their names, and swaps one group for another in folded text."""

import re
from functools import cache
from random import Random

from marqab.groups import Group, bundled_groups
from marqab.text import normalise_many

# Real text has little of these, or they are attacked everywhere. Others are drawn once as often.
_WEIGHTS = {"women": 10, "lgbt": 12, "black": 10, "migrants": 12, "disabled": 9, "jews": 6} | {
    **dict.fromkeys(("muslims", "christians", "syrians"), 4),
    **dict.fromkeys(("shia", "amazigh", "kurds", "arabs", "palestinians", "sudanese"), 2),
}
_PREFIX = re.compile("(و?(?:بال|ال|لل|يا)?)(.+)")
_INVENTED_NAMES, _INVENTED_SHARE = 12, 0.06
_SYLLABLES = {
    "ar": [a + b for a in "بتجحخدرزسشطعفقكلمنه" for b in ("", "", "ا", "و", "ي")],
    "en": [a + b for a in "bdfgklmnprstvz" for b in "aeiou"],
}


def random_group(random: Random) -> Group:
    groups = [group for group in bundled_groups().values() if group.many["ar"]]
    return random.choices(groups, [_WEIGHTS.get(group.id, 0.6) for group in groups])[0]


def name(group: Group, random: Random, language: str = "ar", one: bool = False) -> str:
    """A spelling with no article. The first listed are the commonest, and are drawn most."""
    if random.random() < _INVENTED_SHARE:
        invented = invented_names()[group.id]
        return random.choice(invented[language != "ar" :: 2])
    listed = (group.one[language] if one else None) or group.many[language] or [group.id]
    return random.choices(listed, [1 / (place + 1.5) for place in range(len(listed))])[0]


def definite(group: Group, random: Random, language: str = "ar") -> str:
    """The group as the subject of a sentence."""
    many = name(group, random, language)
    if language == "ar":
        article_on_first = " " not in many or many.endswith("جنسيا")
        return f"ال{many}" if article_on_first else many
    return f"les {many}" if language == "fr" else many


def slur(group: Group, random: Random, language: str) -> str | None:
    own = [
        word
        for where, listed in group.slurs.items()
        if where == language or (language == "ar" and where not in ("en", "fr"))
        for word in listed
    ]
    return random.choice(own) if own else None


@cache
def invented_names() -> dict[str, list[str]]:
    """Meaningless names, Arabic and Latin in turn. They stand for those that a team will add."""
    random = Random(0)
    return {
        group: [
            "".join(random.choices(syllables, k=4))
            for _ in range(_INVENTED_NAMES)
            for syllables in _SYLLABLES.values()
        ]
        for group in bundled_groups()
    }


def named_groups(text: str) -> set[str]:
    """The groups that the text names in one Arabic word for many people."""
    return {found[1] for word in text.split() if (found := _parse(word))}


def swapped(text: str, group: Group, random: Random) -> str:
    """The text with `group` in place of each of its `named_groups`."""
    new = normalise_many([name(group, random)])[0]
    return " ".join(found[0] + new if (found := _parse(w)) else w for w in text.split())


@cache
def _parse(word: str) -> tuple[str, str] | None:
    """The word's prefix, and the group that the rest of it names."""
    if word in _plurals():
        return "", _plurals()[word]
    parts = _PREFIX.fullmatch(word)
    return (parts[1], _plurals()[parts[2]]) if parts and parts[2] in _plurals() else None


@cache
def _plurals() -> dict[str, str]:
    groups = bundled_groups().values()
    return {word: group.id for group in groups for word in normalise_many(group.many["ar"])}
