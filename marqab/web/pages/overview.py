"""The overview: whom hate is aimed at, where it happens, and whether it is rising."""

from dataclasses import replace
from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse

from marqab.alerts.lifecycle.reading import list_alerts, open_alerts
from marqab.jobs.rates import ranked
from marqab.storage.query.counts import posts_around
from marqab.storage.query.events import latest_cursor
from marqab.storage.query.filters import horizon
from marqab.storage.query.listing import list_posts
from marqab.storage.query.rates import totals
from marqab.storage.query.threads import hottest_threads
from marqab.storage.query.trends import Term, rising_terms
from marqab.web.api.alerts import WordingDep
from marqab.web.dependencies import needs
from marqab.web.pages.figures import headline_figures, period_before
from marqab.web.pages.links import query_of, url
from marqab.web.pages.render import render
from marqab.web.pages.view import View, ViewDep

router = APIRouter(dependencies=[needs("read")])

SHOWN, RANKED, MOST_ROWS = 5, 8, 30
# With more posts in the period, the top of the page comes first and its redraw brings the rest.
MOST_AT_ONCE = 50_000


@router.get("/")
def overview(
    request: Request, view: ViewDep, wording: WordingDep, by: str = "platform"
) -> Response:
    view, by = view.for_rates(), by if by in view.splits else "platform"
    if not (view.choices["platform"] or view.choices["watch"]):
        return RedirectResponse(url("/sources", query_of(request)))
    if opening := view.opening(request, "7d"):
        return opening
    with view.store.read() as connection:
        is_large = posts_around(connection, view.filters, dated=True) > MOST_AT_ONCE
    is_brief = is_large and "x-redraw" not in request.headers
    return render(
        request,
        "overview/page.html",
        **_at_a_glance(view, is_brief),
        **({} if is_brief else _further_down(view, by)),
        pages=ranked(view.rates.by("watch"), "identity"),
        is_brief=is_brief,
        wording=wording,
        by=by,
    )


@router.get("/wall")
def wall(request: Request, view: ViewDep, wording: WordingDep) -> Response:
    view = view.for_rates()
    return view.opening(request, "7d") or render(
        request, "overview/wall.html", **_at_a_glance(view), rising=_rising(view), wording=wording
    )


def _further_down(view: View, by: str) -> dict[str, Any]:
    store, filters = view.store, view.filters
    hate, offensive = (replace(filters, labels=(label,)) for label in ("hate", "offensive"))
    if view.future():
        # They would head the newest posts until their dates came.
        offensive = replace(offensive, until=horizon())
    return {
        "split": view.rates.by(by),
        "most_rows": MOST_ROWS,
        "dialects": view.rates.by("dialect"),
        "rising": _rising(view),
        "furthest": list_posts(store, hate, limit=3, sort="engagement").posts,
        "flagged": list_posts(store, offensive, limit=SHOWN).posts,
        "threads": hottest_threads(store, filters, limit=SHOWN),
    }


def _rising(view: View) -> dict[str, list[Term]]:
    return rising_terms(view.store, view.filters, limit=6)


def _at_a_glance(view: View, is_brief: bool = False) -> dict[str, Any]:
    store, filters = view.store, view.filters
    watch = filters.watches[0] if len(filters.watches) == 1 else None
    earlier = None if is_brief else period_before(filters, view.zone)
    return {
        # Read first, so that a post stored while the figures are counted prompts a redraw.
        "cursor": latest_cursor(store),
        **({"view": view, "total": view.rates.total()} if is_brief else headline_figures(view)),
        "attacked": view.rates.by("group"),
        "ranked": RANKED,
        "before": totals(store, earlier) if earlier else None,
        "alerts": open_alerts(store, watch, SHOWN),
        "surges": [
            alert
            for alert in list_alerts(store, watch=watch, since=filters.since, limit=200)
            if "surge" in alert.kinds
        ],
    }
