"""The report as a page, with the forms by which an analyst adds to it."""

from dataclasses import replace

from fastapi import APIRouter, Request, Response

from marqab.storage.query.listing import list_posts
from marqab.storage.query.posts import StoredPost, get_post
from marqab.storage.reporting.events import list_events
from marqab.storage.reporting.texts import list_texts
from marqab.web.api.report import BriefDep, Sections, Title, document_for, report_file
from marqab.web.dependencies import needs
from marqab.web.pages.render import render
from marqab.web.queues import queued
from marqab.web.report.brief import Brief
from marqab.web.report.compose import SECTIONS

router = APIRouter(prefix="/report")
router.get("/download", dependencies=[needs("export"), queued("analysis")])(report_file)

_OFFERED = 5


@router.get("", dependencies=[needs("read"), queued("analysis")])
def report(
    request: Request,
    brief: BriefDep,
    section: Sections,
    title: Title = "",
    quote: int | None = None,
) -> Response:
    """`quote` is a post to offer as an example."""
    brief, view = replace(brief, linked=True), brief.view
    return view.opening(request, "30d", "7d", "24h") or render(
        request,
        "report/page.html",
        view=view,
        document=document_for(request, brief, section, title),
        own={"section": section, "title": title},
        sections=SECTIONS,
        texts=list_texts(view.store),
        events=list_events(view.store),
        examples=brief.examples,
        offered=_to_quote(brief, quote),
    )


def _to_quote(brief: Brief, pk: int | None) -> list[StoredPost]:
    store, hateful = brief.view.store, replace(brief.view.filters, labels=("hate",))
    if pk is None:
        found = list_posts(store, hateful, limit=_OFFERED, sort="engagement").posts
    else:
        found = [get_post(store, pk)]
    quoted = {example.post["pk"] for example in brief.examples}
    return [post for post in found if post["text"] and post["pk"] not in quoted]
