"""Watchlist: a post uses one of the team's terms. Each rule has one alert in each watch."""

import re
from collections.abc import Iterator, Sequence
from typing import Annotated, Any, Literal, Self

import msgspec
from msgspec.structs import replace
from pydantic import Field, field_validator, model_validator

from marqab.alerts.definitions import Text
from marqab.alerts.detection.terms import compiled_terms, has_letters
from marqab.alerts.kinds.finding import CountedFinding, union
from marqab.alerts.kinds.rule import Match, Option, PostRule
from marqab.alerts.phrases import Phrases
from marqab.storage.alerts.posts import Sighting
from marqab.translation import N_, Message


class TermsFinding(CountedFinding, frozen=True, kw_only=True):
    kind, reason = "watchlist", "terms"

    terms: tuple[str, ...] = msgspec.field(name="parts")

    def merged(self, new: Self) -> Self:
        return replace(super().merged(new), terms=union(self.terms, new.terms))

    def facts(self) -> set[str]:
        return super().facts() | {f"term:{term}" for term in self.terms}

    def title(self, words: Phrases, scope: str) -> Message:
        rule = words.quote(self.rule)
        return Message("Watchlist “{rule}” matched in {scope}", rule=rule, scope=scope)

    def detail(self, words: Phrases) -> Sequence[Message]:
        return [Message("Posts that use a term on the list: {count:,}.", count=self.count)]

    def quoted_words(self) -> tuple[str, ...]:
        return self.terms

    def without_words(self) -> Self:
        return replace(self, terms=())


class WatchlistRule(PostRule):
    label = N_("Watchlist")
    purpose = N_("A post uses one of your terms, however it is spelt.")
    findings = (TermsFinding,)
    built_in = False

    kind: Literal["watchlist"]
    terms: Annotated[
        tuple[Text, ...],
        Option(
            N_("Terms"),
            hint=N_("One word or phrase on each line. End a term with * to match any ending."),
            flag="--term",
        ),
    ] = Field(default=(), max_length=2000, description="Words or phrases.")

    @field_validator("terms", mode="before")
    @classmethod
    def _split_at_commas(cls, terms: Any) -> Any:
        # Taken as one phrase, a list typed on one line would never match.
        if not isinstance(terms, list | tuple) or not all(isinstance(term, str) for term in terms):
            return terms
        parts = (part.strip() for term in terms for part in re.split(r"[,;،؛\n\t]", term))
        return tuple(dict.fromkeys(filter(None, parts)))

    @model_validator(mode="after")
    def _can_match(self) -> Self:
        if not self.terms:
            raise ValueError(Message("A watchlist needs at least one term."))
        if empty := [term for term in self.terms if not has_letters(term)]:
            raise ValueError(
                Message("The term {term!r} has nothing in it to match.", term=empty[0])
            )
        return self

    def find(self, posts: Sequence[Sighting]) -> Iterator[Match]:
        found = compiled_terms(self.terms).find([post.text for post in posts])
        for post, terms in zip(posts, found, strict=True):
            if terms:
                yield Match(post, f"terms/{self.name}", {"terms": terms})
