"""What hateful posts say, and the themes that analysts name."""

from typing import Annotated

from fastapi import APIRouter, Depends, Query, Response
from pydantic import BaseModel, Field

from marqab.storage.query.narratives import (
    MOST_THEMES,
    CountedTheme,
    MarkingTerm,
    Narratives,
    Peak,
    Theme,
    ThemeStep,
)
from marqab.storage.reporting import themes
from marqab.web.api.rates import FiguresDep, Limit
from marqab.web.dependencies import AddressZoneDep, AuditDep, FiltersDep, StoreDep, needs
from marqab.web.queues import queued

router = APIRouter(prefix="/api/v1", tags=["narratives"])

_READING = [needs("read"), queued("analysis")]


async def _narratives(store: StoreDep, filters: FiltersDep, zone: AddressZoneDep) -> Narratives:
    return Narratives(store, filters, zone)


NarrativesDep = Annotated[Narratives, Depends(_narratives)]
Previous = Annotated[
    str | None,
    Field(
        description="The words that this replaces, or empty. If others are saved, it is refused."
    ),
]


class NewTheme(BaseModel):
    name: str
    search: str = Field(description="Finds the theme's posts. It may use OR and brackets.")
    previous: Previous = None


@router.get("/narratives/terms", response_model=list[MarkingTerm], dependencies=_READING)
def marking_terms(found: NarrativesDep, answer: FiguresDep, limit: Limit = 15) -> Response:
    """The words, phrases and hashtags that hateful posts use more than other posts do."""
    return answer("terms", found.terms(limit))


@router.get("/narratives/themes", response_model=list[Theme], dependencies=_READING)
def found_themes(found: NarrativesDep, answer: FiguresDep, limit: Limit = MOST_THEMES) -> Response:
    """The hateful posts, grouped by the terms that they use together."""
    return answer("themes", found.themes(limit))


@router.get("/narratives/peaks", response_model=list[Peak], dependencies=_READING)
def peaks(found: NarrativesDep, answer: FiguresDep) -> Response:
    """The period's peaks of hate, each with what drove it."""
    return answer("peaks", found.peaks())


@router.get("/narratives/timeline", response_model=list[ThemeStep], dependencies=_READING)
def follow_theme(
    store: StoreDep,
    found: NarrativesDep,
    answer: FiguresDep,
    theme: Annotated[str, Query(description="A named theme.")],
) -> Response:
    """The theme's hateful `posts` in each step of the period, beside all `hate`."""
    return answer("theme", found.follow(themes.get_theme(store, theme).search))


@router.get("/themes", response_model=list[CountedTheme], dependencies=_READING)
def named_themes(found: NarrativesDep, answer: FiguresDep) -> Response:
    """The named themes, with their hateful posts that pass the filters."""
    return answer("named-themes", found.named_themes())


@router.post("/themes", dependencies=[needs("review")])
def save_theme(given: NewTheme, store: StoreDep, audit: AuditDep) -> themes.NamedTheme:
    """Name a theme, or replace its search."""
    theme = themes.save_theme(store, given.name, given.search, given.previous)
    audit("theme.save", theme.name)
    return theme


@router.delete("/themes/{name:path}", dependencies=[needs("review")], status_code=204)
def remove_theme(name: str, store: StoreDep, audit: AuditDep) -> None:
    themes.remove_theme(store, name)
    audit("theme.remove", name)
