"""Heavy requests wait in line, so that they never take the threads that every page needs."""

import asyncio
from collections.abc import AsyncIterator
from typing import Any

from fastapi import Depends, HTTPException, Request

from marqab.translation import Message

AT_ONCE, MOST_WAITING = 2, 32


class Queue:
    def __init__(self) -> None:
        self.turns = asyncio.Semaphore(AT_ONCE)
        self.length = 0


def queued(kind: str) -> Any:
    """A dependency for routes of one kind. List it after the guard."""

    async def wait(request: Request) -> AsyncIterator[None]:
        queue = request.app.state.runtime.queues[kind]
        if queue.length >= AT_ONCE + MOST_WAITING:
            message = Message("Too many requests are waiting; try again shortly.")
            raise HTTPException(429, message, {"Retry-After": "5"})
        queue.length += 1
        try:
            async with queue.turns:
                yield
        finally:
            queue.length -= 1

    return Depends(wait, scope="function")
