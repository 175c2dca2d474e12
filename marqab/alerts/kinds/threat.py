"""Threat: a post threatens or calls for violence. Each thread has one alert."""

from collections.abc import Iterator, Sequence
from typing import Annotated, Literal, Self

import msgspec
from msgspec.structs import replace
from pydantic import Field

from marqab.alerts.kinds.finding import CountedFinding, Finding, Loss, main_groups
from marqab.alerts.kinds.rule import Match, Option, PostRule
from marqab.alerts.phrases import Phrases
from marqab.storage.alerts.posts import Condition, Sighting, violent
from marqab.translation import N_, Message


class ThreatFigures(msgspec.Struct, frozen=True):
    score: float
    confidence: float | None


class ThreatFinding(CountedFinding, frozen=True, kw_only=True):
    kind = reason = "threat"

    model: str | None
    figures: ThreatFigures

    def merged(self, new: Self) -> Self:
        figures = replace(new.figures, score=max(self.figures.score, new.figures.score))
        return replace(super().merged(new), figures=figures)

    def joins(self, other: Finding) -> bool:
        return self.threads == other.threads

    def after(self, loss: Loss) -> Self | None:
        # The replies that are left carry the thread's id in any case.
        left = super().after(loss)
        return left and replace(left, threads=self.threads)

    def title(self, words: Phrases, scope: str) -> Message:
        return Message("Threat of violence in {scope}", scope=scope)

    def detail(self, words: Phrases) -> Sequence[Message]:
        posts = Message(
            "Posts in one thread that the model reads as violent: {count:,}. "
            "The highest score is {score}.",
            count=self.count,
            score=words.number(self.figures.score, 2),
        )
        if (least := self.figures.confidence) is None:
            return [posts]
        return [posts, Message("The rule alerts from {score}.", score=words.number(least, 2))]


class ThreatRule(PostRule):
    label = N_("Threat")
    purpose = N_("The model flags a post as a threat or a call to violence.")
    findings = (ThreatFinding,)
    urgent = True

    kind: Literal["threat"]
    confidence: Annotated[
        float | None,
        Option(
            N_("Lowest score for violence"), hint=N_("Leave it empty to follow the model's flag.")
        ),
    ] = Field(default=None, ge=0.05, le=1, description="A lowest score, in place of the flag.")

    def candidates(self) -> Condition:
        return violent(self.confidence)

    def find(self, posts: Sequence[Sighting]) -> Iterator[Match]:
        for post in posts:
            score = post.violence_score or 0
            if post.violence if self.confidence is None else score >= self.confidence:
                figures = ThreatFigures(score, self.confidence)
                fields = {"against": main_groups([post]), "model": post.model, "figures": figures}
                yield Match(post, f"threat/{self.name}/{post.thread}", fields)
