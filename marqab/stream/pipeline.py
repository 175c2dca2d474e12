"""Batches by size and time, several at once, each acknowledged only after its commit.

While one batch is tokenised, a second can be in the model and a third in the database. Whatever
order they finish in, messages are acknowledged in the order in which they came.
"""

import asyncio
import logging
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from time import monotonic

from marqab.post import Post
from marqab.storage.collection.dead_letters import Letter, keep_dead_letters
from marqab.storage.write.writing import Written
from marqab.stream.consumer import Delivery
from marqab.stream.logs import kind_of
from marqab.stream.message import unpack
from marqab.stream.metrics import count_batch
from marqab.stream.recovery import HaltError, Recovery

log = logging.getLogger(__name__)

BATCHES_AT_ONCE = 3
_MOST_BATCH_BYTES = 8 * 1024 * 1024


@dataclass
class _Batch:
    deliveries: list[Delivery] = field(default_factory=list)
    posts: list[Post] = field(default_factory=list)
    letters: list[Letter] = field(default_factory=list)
    size: int = 0

    def add(self, delivery: Delivery) -> None:
        message = delivery.message
        posts, letters = unpack(
            message.value, f"{message.topic}/{message.partition}/{message.offset}"
        )
        self.deliveries.append(delivery)
        self.posts += posts
        self.letters += letters
        self.size += len(message.value or b"")


class Pipeline:
    """Holds a fixed number of batches, so a backlog stays in Kafka and not in memory."""

    def __init__(self, recovery: Recovery, batch_size: int, batch_seconds: float) -> None:
        self._recovery = recovery
        self._batch_size, self._batch_seconds = batch_size, batch_seconds
        self._inbox: asyncio.Queue[Delivery] = asyncio.Queue(4)
        self._started: asyncio.Queue[tuple[_Batch, asyncio.Future[None]]] = asyncio.Queue()
        self._room = asyncio.Semaphore(BATCHES_AT_ONCE)
        self._threads = ThreadPoolExecutor(BATCHES_AT_ONCE, "batch")
        self.unconfirmed = 0
        # One value, since another thread reads it: the total so far, and when this rest began.
        self._idle: tuple[float, float | None] = 0.0, None

    def idle_seconds(self) -> float:
        """All the time so far in which no batch was being stored."""
        total, since = self._idle
        return total if since is None else total + monotonic() - since

    async def deliver(self, delivery: Delivery) -> None:
        self.unconfirmed += 1
        await self._inbox.put(delivery)

    async def run(self) -> None:
        """Ends only by raising, and then acknowledges nothing more."""
        await asyncio.gather(self._start_batches(), self._confirm_batches())

    async def _start_batches(self) -> None:
        loop = asyncio.get_running_loop()
        while True:
            batch = _Batch()
            batch.add(await self._inbox.get())
            filling = asyncio.create_task(self._fill(batch))
            await asyncio.wait([filling], timeout=self._batch_seconds)
            # It goes on filling meanwhile, so a worker that is behind gets larger, cheaper batches.
            await self._room.acquire()
            if not filling.cancel():
                filling.result()
            self._started.put_nowait(
                (batch, loop.run_in_executor(self._threads, self._store, batch))
            )

    async def _fill(self, batch: _Batch) -> None:
        while not self._is_full(batch):
            batch.add(await self._inbox.get())

    def _is_full(self, batch: _Batch) -> bool:
        records = max(len(batch.posts) + len(batch.letters), len(batch.deliveries))
        return records >= self._batch_size or batch.size >= _MOST_BATCH_BYTES

    async def _confirm_batches(self) -> None:
        while True:
            self._idle = self.idle_seconds(), monotonic()
            batch, stored = await self._started.get()
            self._idle = self.idle_seconds(), None
            await stored
            for delivery in batch.deliveries:
                delivery.confirm()
            self.unconfirmed -= len(batch.deliveries)
            self._room.release()

    def _store(self, batch: _Batch) -> None:
        start = monotonic()
        written, letters = self._process(batch.posts) if batch.posts else (Written(), [])
        if letters := batch.letters + letters:
            self._recovery.patiently(keep_dead_letters, self._recovery.processor.store, letters)
            log.warning("Set records aside as dead letters.", extra={"records": len(letters)})
        count_batch(written, monotonic() - start, len(letters))

    def _process(self, posts: list[Post]) -> tuple[Written, list[Letter]]:
        patiently, processor = self._recovery.patiently, self._recovery.processor
        try:
            classified = patiently(processor.classify, patiently(processor.prepare, posts))
            return patiently(processor.write, classified), []
        except HaltError:
            raise
        except Exception as error:
            log.warning("A batch failed; looking for the cause.", extra={"error": kind_of(error)})
        return self._recovery.sift(posts)
