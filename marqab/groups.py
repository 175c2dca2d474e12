"""The groups that hate on identity can be aimed at, as `groups.toml` lists them."""

import tomllib
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

# Hate on identity against a group that is not listed, or that the model cannot tell.
OTHER_GROUP = "other"
_WRITINGS = ("ar", "en", "fr", "arabizi")


@dataclass(frozen=True)
class Group:
    id: str
    category: str
    # What pages call it, by language.
    names: dict[str, str]
    # Neutral spellings for many people and for one, by language or `arabizi`.
    many: dict[str, list[str]]
    one: dict[str, list[str]]
    places: list[str]
    # By the country or language that uses them.
    slurs: dict[str, list[str]]

    @property
    def spellings(self) -> list[str]:
        """Every neutral spelling."""
        return [word for form in (self.many, self.one) for own in form.values() for word in own]


@cache
def bundled_groups() -> dict[str, Group]:
    listed = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
    return {name: _group(name, entry) for name, entry in listed.items()}


def _group(name: str, entry: dict[str, Any]) -> Group:
    forms = {writing: entry.get(writing, "").partition("|") for writing in _WRITINGS}
    return Group(
        id=name,
        category=entry["category"],
        names=entry["names"],
        many={writing: _words(many) for writing, (many, _, _) in forms.items()},
        one={writing: _words(one) for writing, (_, _, one) in forms.items()},
        places=_words(entry.get("places", "")),
        slurs={where: _words(words) for where, words in entry.get("slurs", {}).items()},
    )


def _words(listed: str) -> list[str]:
    return [word.strip() for word in listed.split(",") if word.strip()]
