"""Sources: watches and how each is doing, and files on their way in."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from marqab.crawlers.registry import PLATFORMS
from marqab.jobs.api_terms import posts_at_risk
from marqab.jobs.datasets import list_datasets
from marqab.jobs.watches import get_watch, list_watches, platform_pauses
from marqab.storage.collection.coverage import collection_runs
from marqab.storage.collection.tags import tags_by_watch
from marqab.storage.query.filters import Filters
from marqab.storage.query.rates import rates
from marqab.web.api.imports import Options
from marqab.web.dependencies import RuntimeDep, SettingsDep, StoreDep, needs
from marqab.web.pages.render import render

router = APIRouter(prefix="/sources")


@router.get("", dependencies=[needs("read")])
def sources(request: Request, runtime: RuntimeDep) -> Response:
    store = runtime.store
    return render(
        request,
        "sources/list.html",
        platforms=[name for name, platform in PLATFORMS.items() if not platform.any_site],
        watches=list_watches(store, runtime.settings),
        stored={row["watch"]: row for row in rates(store, Filters(), "watch")},
        has_posts=bool(rates(store, Filters(), "platform")),
        datasets=list_datasets(store),
        tags=tags_by_watch(store),
        pauses=platform_pauses(store),
        at_risk=posts_at_risk(store),
        uploads=runtime.uploads.recent(),
    )


@router.get("/watches/{name}", dependencies=[needs("read")])
def watch(request: Request, name: str, store: StoreDep, settings: SettingsDep) -> Response:
    return render(
        request,
        "sources/watch.html",
        watch=get_watch(store, settings, name),
        runs=collection_runs(store, name),
        tags=tags_by_watch(store).get(name, []),
    )


@router.get("/imports/{upload_id}", dependencies=[needs("manage")])
def upload(
    request: Request, upload_id: str, runtime: RuntimeDep, options: Annotated[Options, Query()]
) -> Response:
    found = runtime.uploads.get(upload_id)
    options.keep += request.query_params.getlist("keep[]")
    if found.state == "preview":
        runtime.uploads.preview(found, options.for_reading(runtime.settings))
    return render(request, "sources/import.html", upload=found, options=options)
