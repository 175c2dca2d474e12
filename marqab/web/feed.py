"""Follows newly stored posts for any number of viewers, with one poller between them."""

import asyncio
import logging
from collections.abc import AsyncIterator
from dataclasses import dataclass, field
from functools import cached_property
from time import monotonic
from typing import Any

import msgspec
from starlette.requests import Request

from marqab.storage.query.events import START, latest_cursor, posts_since
from marqab.storage.query.filters import Filters
from marqab.storage.query.posts import StoredPost
from marqab.storage.store import Store
from marqab.stream.logs import kind_of

POLL_SECONDS = 0.2
POSTS_A_READ = 500
# Proxies drop a silent connection, and a viewer who has been signed out must stop hearing.
CHECK_SECONDS = 5.0

log = logging.getLogger(__name__)
_encode = msgspec.json.Encoder().encode


@dataclass
class Arrival:
    """Posts that pass a viewer's filters. One with none only shows that the stream is alive."""

    cursor: str
    posts: list[StoredPost]
    # For whatever else the viewers would each make of it, such as cards in one language.
    shared: dict[Any, str] = field(default_factory=dict)

    @cached_property
    def events(self) -> bytes:
        """As server-sent events, encoded once for all the viewers who share this arrival."""
        events = [
            b"event: post\nid: %b\ndata: %b\n\n" % (post["cursor"].encode(), _encode(post))
            for post in self.posts
        ]
        return b"".join([*events, f"id: {self.cursor}\n\n".encode()])


class Feed:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._latest = START
        # Where each restore took the store back to.
        self._rewinds: list[str] = []
        self._viewers = 0
        self.closed = False
        self._poller: asyncio.Task[None] | None = None
        self._polled = asyncio.Event()
        self._reads: dict[tuple[Filters, str], asyncio.Future[Arrival]] = {}

    async def follow(
        self, request: Request, filters: Filters, cursor: str | None = None, skip: bool = False
    ) -> AsyncIterator[Arrival]:
        """Everything committed after `cursor` (default: now), in order.

        With `skip`, for a screen, posts are passed over when they come faster than they are read.
        """
        latest = await asyncio.to_thread(latest_cursor, self._store)
        # A cursor from the future belongs to a store that has since been restored or replaced.
        cursor = min(cursor or latest, latest, key=_place)
        self._join(latest)
        rewinds = len(self._rewinds)
        try:
            yield Arrival(cursor, [])
            checked = monotonic()
            while not self.closed:
                if rewinds < len(self._rewinds):
                    cursor, rewinds = self._rewinds[-1], len(self._rewinds)
                if monotonic() - checked > CHECK_SECONDS:
                    if not await _may_still_read(request):
                        return
                    yield Arrival(cursor, [])
                    checked = monotonic()
                elif _place(cursor) >= _place(self._latest):
                    await self._polled.wait()
                else:
                    latest, arrival = self._latest, await self._read(filters, cursor)
                    if arrival.cursor == cursor:
                        await self._polled.wait()
                    cursor = max(arrival.cursor, latest, key=_place) if skip else arrival.cursor
                    if arrival.posts:
                        yield arrival
        finally:
            self._viewers -= 1

    def close(self) -> None:
        self.closed = True
        self._polled.set()

    def _join(self, latest: str) -> None:
        self._viewers += 1
        if self._poller is None or self._poller.done():
            self._latest, self._polled = latest, asyncio.Event()
            self._poller = asyncio.create_task(self._poll())

    async def _poll(self) -> None:
        while self._viewers and not self.closed:
            await asyncio.sleep(POLL_SECONDS)
            try:
                latest = await asyncio.to_thread(latest_cursor, self._store)
                if _place(latest) < _place(self._latest):
                    self._rewinds.append(latest)
                self._latest = latest
            except Exception as error:
                log.warning("The event stream cannot reach the database: %s", kind_of(error))
                await asyncio.sleep(CHECK_SECONDS)
            self._reads = {key: read for key, read in self._reads.items() if not read.done()}
            polled, self._polled = self._polled, asyncio.Event()
            polled.set()

    async def _read(self, filters: Filters, cursor: str) -> Arrival:
        """Viewers who have the same filters and are at the same place share one query."""
        if (read := self._reads.get((filters, cursor))) is None:
            query = asyncio.to_thread(self._query, filters, cursor)
            read = self._reads[filters, cursor] = asyncio.ensure_future(query)
        return await asyncio.shield(read)

    def _query(self, filters: Filters, cursor: str) -> Arrival:
        posts, cursor = posts_since(self._store, cursor, POSTS_A_READ, filters)
        return Arrival(cursor, posts)


def _place(cursor: str) -> tuple[int, ...]:
    return tuple(map(int, cursor.split("-")))


async def _may_still_read(request: Request) -> bool:
    caller = await request.state.identify()
    return caller is not None and caller.can("read")
