"""The alert pages: the list, one alert with its posts, the rules and the channels."""

from fastapi import APIRouter, Request
from fastapi.responses import HTMLResponse

from marqab.alerts import rules
from marqab.alerts.detection.learning import read_progress
from marqab.alerts.lifecycle import reading
from marqab.alerts.sending import channels, feeds
from marqab.alerts.wording import posts_path
from marqab.storage.alerts.alerts import count_attached
from marqab.storage.alerts.posts import known_names
from marqab.web.api.alerts import WordingDep, page_of_posts
from marqab.web.dependencies import Id, StoreDep, needs, site_url
from marqab.web.pages.render import render

router = APIRouter(prefix="/alerts")
PAGE = 25
MOST_OPEN = 200
POSTS_SHOWN = 50


@router.get("", dependencies=[needs("read")])
def list_page(
    request: Request, store: StoreDep, wording: WordingDep, watch: str = "", before: Id = 0
) -> HTMLResponse:
    past = reading.list_alerts(store, True, watch, before, limit=PAGE + 1)
    return render(
        request,
        "alerts/list.html",
        wording=wording,
        current=[] if before else reading.open_alerts(store, watch, MOST_OPEN),
        past=past[:PAGE],
        older=past[PAGE - 1].id if len(past) > PAGE else None,
        watches=known_names(store)["watch"],
        baselines=[p for p in read_progress(store) if not watch or p.scope.watch == watch],
        has_channels=bool(channels.list_channels(store)),
        feed=site_url(request) + feeds.PATH,
    )


@router.get("/rules", dependencies=[needs("read")])
def rules_page(request: Request, store: StoreDep, wording: WordingDep) -> HTMLResponse:
    return render(
        request,
        "alerts/rules.html",
        rules=rules.list_rules(store),
        wording=wording,
        names=known_names(store),
    )


@router.get("/channels", dependencies=[needs("manage")])
def channels_page(request: Request, store: StoreDep) -> HTMLResponse:
    return render(
        request,
        "alerts/channels.html",
        channels=channels.describe_channels(store),
        blank=channels.ChannelOptions().model_dump(),
        watches=known_names(store)["watch"],
    )


@router.get("/{id}", dependencies=[needs("read")])
def alert_page(
    request: Request, id: Id, store: StoreDep, wording: WordingDep, before: Id = 0
) -> HTMLResponse:
    return render(
        request,
        "alerts/alert.html",
        wording=wording,
        alert=reading.get_alert(store, id),
        total=count_attached(store, id),
        posts_path=posts_path,
        **page_of_posts(store, id, before, POSTS_SHOWN),
    )
