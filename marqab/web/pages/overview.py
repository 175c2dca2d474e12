"""The overview: whom hate is aimed at, where it happens, and whether it is rising."""

from dataclasses import replace
from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse

from marqab.alerts.lifecycle.reading import list_alerts, open_alerts
from marqab.jobs.rates import ranked
from marqab.storage.query.events import latest_cursor
from marqab.storage.query.listing import list_posts
from marqab.storage.query.rates import totals
from marqab.storage.query.threads import hottest_threads
from marqab.storage.query.trends import rising_terms
from marqab.web.api.alerts import WordingDep
from marqab.web.dependencies import needs
from marqab.web.pages.figures import main_figures, period_before
from marqab.web.pages.links import query_of, url
from marqab.web.pages.render import render
from marqab.web.pages.view import View, ViewDep

router = APIRouter(dependencies=[needs("read")])

SHOWN, RANKED, MOST_ROWS = 5, 8, 30


@router.get("/")
def overview(
    request: Request, view: ViewDep, wording: WordingDep, by: str = "platform"
) -> Response:
    view = view.for_rates()
    store, filters = view.store, view.filters
    if not (view.choices["platform"] or view.choices["watch"]):
        return RedirectResponse(url("/sources", query_of(request)))
    if by not in view.splits:
        by = "platform"
    return view.opening(request, "7d") or render(
        request,
        "overview/page.html",
        **_at_a_glance(view),
        wording=wording,
        by=by,
        split=view.rates.by(by),
        most_rows=MOST_ROWS,
        pages=ranked(view.rates.by("watch"), "identity"),
        furthest=list_posts(store, replace(filters, labels=("hate",)), None, 3, "engagement").posts,
        flagged=list_posts(store, replace(filters, labels=("offensive",)), limit=SHOWN).posts,
        threads=hottest_threads(store, filters, limit=SHOWN),
    )


@router.get("/wall")
def wall(request: Request, view: ViewDep, wording: WordingDep) -> Response:
    view = view.for_rates()
    return view.opening(request, "7d") or render(
        request, "overview/wall.html", **_at_a_glance(view), wording=wording
    )


def _at_a_glance(view: View) -> dict[str, Any]:
    store, filters = view.store, view.filters
    watch = filters.watches[0] if len(filters.watches) == 1 else None
    earlier = period_before(filters)
    return {
        # Read first, so that a post stored while the figures are counted prompts a redraw.
        "cursor": latest_cursor(store),
        **main_figures(view),
        "attacked": view.rates.by("group"),
        "ranked": RANKED,
        "before": totals(store, earlier) if earlier else None,
        "alerts": open_alerts(store, watch, SHOWN),
        "surges": [
            alert
            for alert in list_alerts(store, watch=watch, since=filters.since, limit=200)
            if "surge" in alert.kinds
        ],
        "rising": rising_terms(store, filters, limit=6),
    }
