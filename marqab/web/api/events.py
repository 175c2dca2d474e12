"""Posts as they are stored, as a stream or by polling. Both resume from a cursor."""

from collections.abc import AsyncIterator
from typing import Annotated

from fastapi import APIRouter, Header, Query, Request
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, Field

from marqab.storage.query.events import latest_cursor, posts_since
from marqab.storage.query.posts import StoredPost
from marqab.web.dependencies import RuntimeDep, StoreDep, UncheckedFiltersDep, needs

router = APIRouter(prefix="/api/v1", tags=["posts"], dependencies=[needs("read")])

CURSOR = r"^([0-9]{1,18}-[0-9]{1,9})?$"
Cursor = Annotated[
    str, Query(pattern=CURSOR, description="Where to go on from; `0-0` is the start. Default: now.")
]


class EventStream(StreamingResponse):
    media_type = "text/event-stream"

    def __init__(self, content: AsyncIterator[bytes | str], status_code: int = 200) -> None:
        # Without this header nginx holds events back until its buffer is full.
        super().__init__(content, status_code, {"X-Accel-Buffering": "no"})


class Changes(BaseModel):
    posts: list[StoredPost]
    cursor: str = Field(description="For the next call. Unchanged when nothing more is stored.")


@router.get("/events", response_class=EventStream)
async def stream_events(
    request: Request,
    runtime: RuntimeDep,
    filters: UncheckedFiltersDep,
    cursor: Cursor = "",
    last_event_id: Annotated[str, Header(pattern=CURSOR)] = "",
) -> EventStream:
    """Server-sent `post` events for new and changed posts, in the order that they were committed.

    After a break, send the last event's id as `Last-Event-ID`: nothing is skipped.
    """
    arrivals = runtime.feed.follow(request, filters, last_event_id or cursor)
    return EventStream(arrival.events async for arrival in arrivals)


@router.get("/changes")
def poll_changes(
    store: StoreDep,
    filters: UncheckedFiltersDep,
    cursor: Cursor = "",
    limit: Annotated[int, Query(ge=1, le=1000, description="How many to look through.")] = 500,
) -> Changes:
    """The same posts as the event stream, for a script that runs now and then."""
    posts, cursor = posts_since(store, cursor or latest_cursor(store), limit, filters)
    return Changes.model_validate({"posts": posts, "cursor": cursor})
