"""Rules: what each kind takes, where it applies, and those that every watch starts with."""

import re
from collections.abc import Iterable, Mapping
from typing import Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from marqab.alerts.definitions import Definition, Name, Text, check_names
from marqab.alerts.detection.counts import SERIES
from marqab.alerts.detection.terms import has_letters
from marqab.storage.alerts import rules as alert_rules
from marqab.storage.alerts.alerts import Kind, Scope
from marqab.storage.alerts.posts import Membership
from marqab.storage.store import Store

# For the bundled model. `python benchmarks/surge.py threats` shows what each level costs.
THREAT_CONFIDENCE = 0.5
OPTIONS: dict[str, tuple[str, ...]] = {
    "surge": ("sensitivity", "only"),
    "threat": ("confidence",),
    "pile_on": ("replies", "authors"),
    "watchlist": ("terms",),
    "silence": ("hours",),
}


class Rule(Definition):
    """With no watch, tag or subject, a rule follows every watch, each on its own."""

    name: Name
    kind: Kind
    enabled: bool = True
    watch: Text | None = None
    tag: Text | None = Field(default=None, description="All watches with this tag, as one stream.")
    subject: Text | None = Field(default=None, description="The posts that mention this subject.")
    skip: tuple[Text, ...] = Field(default=(), max_length=1000, description="Watches to leave out.")
    sensitivity: Literal["low", "normal", "high"] = "normal"
    only: str | None = Field(default=None, description="Surge: one dialect or category, or `all`.")
    confidence: float = Field(
        default=THREAT_CONFIDENCE, ge=0.05, le=1, description="Threat: least score."
    )
    replies: int = Field(
        default=10, ge=3, le=100_000, description="Pile-on: hateful replies in an hour."
    )
    authors: int = Field(default=5, ge=2, le=100_000, description="Pile-on: authors of one text.")
    terms: tuple[Text, ...] = Field(
        default=(), max_length=2000, description="Watchlist: words, phrases."
    )
    hours: int = Field(
        default=6, ge=1, le=168, description="Silence: the shortest pause that counts."
    )

    @field_validator("terms", mode="before")
    @classmethod
    def _split_at_commas(cls, terms: Any) -> Any:
        # Taken as one phrase, a list typed on one line would never match.
        if not isinstance(terms, list | tuple) or not all(isinstance(term, str) for term in terms):
            return terms
        parts = (part.strip() for term in terms for part in re.split(r"[,;،؛\n\t]", term))
        return tuple(dict.fromkeys(filter(None, parts)))

    @model_validator(mode="after")
    def _fits_its_kind(self) -> Self:
        given = self.stored()
        for kind, options in OPTIONS.items():
            if kind != self.kind and (foreign := given.keys() & options):
                raise ValueError(f"Only a {kind.replace('_', '-')} rule takes {min(foreign)}")
        if self.only not in (None, *SERIES):
            raise ValueError(f"{self.only!r} is not one of {', '.join(SERIES)}")
        if self.kind == "watchlist" and not self.terms:
            raise ValueError("A watchlist needs at least one term")
        if empty := [term for term in self.terms if not has_letters(term)]:
            raise ValueError(f"The term {empty[0]!r} has nothing in it to match")
        if self.kind == "silence" and self.subject:
            raise ValueError("A silence rule follows watches or a tag, not a subject")
        return self

    @property
    def scope(self) -> Scope:
        return Scope(watch=self.watch, tag=self.tag, subject=self.subject)

    def covers(self, membership: Membership) -> bool:
        skipped = bool(membership.watches) and not self.watches_of([membership])
        return membership.within(self.scope) and not skipped

    def watches_of(self, memberships: Iterable[Membership]) -> tuple[str, ...]:
        names = {name for membership in memberships for name in membership.watches}
        return tuple(sorted(n for n in names if n not in self.skip and self.watch in (None, n)))

    def streams(self, memberships: Mapping[int, Membership]) -> dict[Scope, list[int]]:
        """Each stream of posts that has its own baseline, with the `scope` values of its posts."""
        streams: dict[Scope, list[int]] = {}
        for id, membership in memberships.items():
            if self.covers(membership):
                each = [Scope(watch=name) for name in self.watches_of([membership]) or ("",)]
                for scope in each if self.scope == Scope() else [self.scope]:
                    streams.setdefault(scope, []).append(id)
        return streams


DEFAULTS = [
    {"name": kind.replace("_", "-"), "kind": kind}
    for kind in ("surge", "threat", "pile_on", "silence")
]


def list_rules(store: Store) -> list[Rule]:
    return [Rule.parse(definition) for definition in alert_rules.read_rules(store, DEFAULTS)]


def active_rules(store: Store, *kinds: str) -> list[Rule]:
    return [rule for rule in list_rules(store) if rule.enabled and rule.kind in kinds]


def get_rule(store: Store, name: str) -> Rule:
    for rule in list_rules(store):
        if rule.name == name:
            return rule
    raise alert_rules.missing_rule(name)


def add_rule(store: Store, rule: Rule) -> Rule:
    # Reading them writes the defaults of a new store, whose names this rule must not take.
    list_rules(store)
    check_scope(store, rule)
    check_names(store, "watch", rule.skip)
    alert_rules.insert_rule(store, rule.stored())
    return rule


def change_rule(store: Store, name: str, changes: Mapping[str, Any]) -> Rule:
    before = get_rule(store, name)
    rule = before.changed({**changes, "name": name})
    if rule.scope != before.scope:
        check_scope(store, rule)
    check_names(store, "watch", set(rule.skip) - set(before.skip))
    alert_rules.update_rule(store, rule.stored())
    return rule


def remove_rule(store: Store, name: str) -> None:
    alert_rules.delete_rule(store, get_rule(store, name).name)


def check_scope(store: Store, rule: Rule) -> None:
    for part, name in vars(rule.scope).items():
        if name:
            check_names(store, part, [name])
