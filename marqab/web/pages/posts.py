"""Posts: the feed and search, a post in its thread, and incidents."""

import json
from collections.abc import AsyncIterator
from dataclasses import replace

from fastapi import APIRouter, Request, Response

from marqab.errors import NotFoundError
from marqab.storage.collection.coverage import thread_coverage
from marqab.storage.query.events import latest_cursor
from marqab.storage.query.filters import LABEL_VALUES
from marqab.storage.query.listing import Sort, list_posts, list_size
from marqab.storage.query.posts import MOST_IN_THREAD, find_post, get_post, thread_posts
from marqab.storage.review.incidents import get_incident, list_incidents
from marqab.web.api.events import Cursor, EventStream
from marqab.web.dependencies import ClassifierDep, FiltersDep, RuntimeDep, StoreDep, needs
from marqab.web.feed import Arrival
from marqab.web.pages.preferences import preferences
from marqab.web.pages.render import render, render_text
from marqab.web.pages.review import correction_context
from marqab.web.pages.view import ViewDep

router = APIRouter(prefix="/posts", dependencies=[needs("read")])

PAGE = 40
# Nobody can read more than this at a time; the list catches up when it is next redrawn.
MOST_CARDS = 10


@router.get("")
def feed(
    request: Request, view: ViewDep, runtime: RuntimeDep, page: str = "", sort: Sort = "newest"
) -> Response:
    card = runtime.classifier().card
    labels = dict.fromkeys([*LABEL_VALUES, *card.thresholds])
    return render(
        request,
        "posts/feed.html",
        view=view,
        cursor=latest_cursor(view.store),
        found=list_posts(view.store, view.filters, page, PAGE, sort),
        size=list_size(view.store, view.filters),
        sort=sort,
        label_values=[
            value for value in labels if value.partition(":")[0] not in card.experimental
        ],
    )


@router.get("/live")
async def live(
    request: Request, runtime: RuntimeDep, filters: FiltersDep, cursor: Cursor = ""
) -> EventStream:
    """New posts as cards. An event with none still moves the cursor, so figures can be redrawn."""
    return EventStream(_events(request, runtime.feed.follow(request, filters, cursor, skip=True)))


@router.get("/thread")
def thread(
    request: Request, store: StoreDep, classifier: ClassifierDep, platform: str = "", id: str = ""
) -> Response:
    if (found := find_post(store, platform, id)) is None:
        raise NotFoundError("That post is not stored; it may have been erased.")
    post = get_post(store, found["pk"])
    # Words from another model would not be the ones that drove this score.
    explained = post["offensive"] and post["text"] and post["model"] == classifier.name
    posts = thread_posts(store, post)
    return render(
        request,
        "posts/thread.html",
        post=post,
        posts=posts,
        is_cut=len(posts) >= MOST_IN_THREAD,
        words=classifier.classify([post["text"]], explain=True)[0].get("words")
        if explained
        else [],
        incident=get_incident(store, platform, id),
        correction=correction_context(request, store, post["pk"]),
        coverage=thread_coverage(store, platform, post["thread_id"] or id),
    )


@router.get("/incidents")
def incidents(request: Request, store: StoreDep, status: str = "") -> Response:
    return render(request, "posts/incidents.html", incidents=list_incidents(store, status or None))


async def _events(request: Request, arrivals: AsyncIterator[Arrival]) -> AsyncIterator[str]:
    reader = replace(preferences(request), theme="")
    async for arrival in arrivals:
        if reader not in arrival.shared:
            posts = arrival.posts[-MOST_CARDS:]
            cards = render_text(request, "posts/cards.html", posts=posts)
            arrival.shared[reader] = json.dumps(cards.strip(), ensure_ascii=False)
        yield f"id: {arrival.cursor}\ndata: {arrival.shared[reader]}\n\n"
