"""The Campaigns and Narratives pages."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from marqab.storage.query.campaigns import campaign_posts, describe, find_campaigns, labelled
from marqab.web.api.posts import Pk
from marqab.web.dependencies import needs
from marqab.web.pages.preferences import preferences
from marqab.web.pages.render import render
from marqab.web.pages.view import View, ViewDep
from marqab.web.queues import queued
from marqab.web.report.brief import Brief
from marqab.web.report.sections import stories
from marqab.web.report.time_charts import theme_chart

router = APIRouter(dependencies=[needs("read"), queued("analysis")])

PAGE = 40
Skip = Annotated[int, Query(ge=0)]
_TERMS_OF_A_KIND, _MOST_CHARTS = 15, 3


@router.get("/campaigns")
def campaigns(request: Request, view: ViewDep, skip: Skip = 0) -> Response:
    if opening := view.opening(request, "30d"):
        return opening
    found = find_campaigns(view.store, view.filters)
    return render(
        request,
        "campaigns/list.html",
        view=view,
        brief=_brief(request, view),
        total=view.for_rates().rates.total(),
        notes=found.notes,
        campaigns=describe(view.store, found.members[skip : skip + PAGE]),
        next=skip + PAGE if found.members[skip + PAGE :] else None,
    )


@router.get("/campaigns/{pk}")
def campaign(request: Request, pk: Pk, view: ViewDep, skip: Skip = 0, only: str = "") -> Response:
    """`only` is a label. It is no filter: the campaign is found among all the view's posts."""
    members = find_campaigns(view.store, view.filters, fewest=2).holding(pk)
    shown = labelled(view.store, members, only)
    return render(
        request,
        "campaigns/posts.html",
        view=view,
        brief=_brief(request, view),
        pk=pk,
        campaigns=describe(view.store, [members]),
        posts=campaign_posts(view.store, shown[skip : skip + PAGE]),
        only=only,
        next=skip + PAGE if shown[skip + PAGE :] else None,
    )


@router.get("/narratives")
def narratives(request: Request, view: ViewDep, follow: str = "") -> Response:
    """The largest named themes are drawn over time, or else the one that `follow` names."""
    if opening := view.opening(request, "30d"):
        return opening
    brief = _brief(request, view)
    named = brief.named_themes
    drawn = [each for each in named if each["name"] == follow] or named[:_MOST_CHARTS]
    return render(
        request,
        "narratives.html",
        view=view,
        brief=brief,
        charts={each["name"]: theme_chart(brief, each["name"], each["search"]) for each in drawn},
        terms=list(stories.marking_terms(brief, _TERMS_OF_A_KIND)),
        peaks=list(stories.peaks(brief)),
    )


def _brief(request: Request, view: View) -> Brief:
    return Brief(view, preferences(request).lang, linked=True, to_publish=False)
