"""Whether a worker is getting anywhere, judged by the offsets that Kafka holds for it."""

import logging
import os
import socket
import threading
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import suppress
from time import monotonic

from prometheus_client.core import GaugeMetricFamily
from sqlalchemy.exc import SQLAlchemyError

from marqab.errors import MarqabError
from marqab.storage.collection.heartbeats import beat
from marqab.storage.store import Store
from marqab.stream import broker
from marqab.stream.broker import Position

log = logging.getLogger(__name__)

LOOK_SECONDS = 5.0


class Progress:
    """Stalled means that messages wait in this worker's partitions and no offset has moved.

    Starved means that a partition has stood still although the worker had time for it. Then the
    fault is the Kafka client's, and a restart cures it.
    """

    def __init__(self, stall_seconds: float) -> None:
        self.positions: Mapping[int, Position] = {}
        self._stall_seconds = stall_seconds
        self._moved_at = self._seen_at = monotonic()
        self._idle_when_stopped: dict[int, float] = {}
        self.starved = False

    def observe(
        self, positions: Mapping[int, Position], assigned: Collection[int], idle_seconds: float
    ) -> None:
        # A worker that has dropped out of its group answers for all that nobody takes.
        own = [index for index in positions if index in assigned or not assigned]
        before = {index: self.positions[index] for index in own if index in self.positions}
        moved = {i for i, then in before.items() if then.committed != positions[i].committed}
        still = {i for i, then in before.items() if then.lag and i not in moved}
        self.positions, self._seen_at = positions, monotonic()
        if moved or not still:
            self._moved_at = self._seen_at
        self._idle_when_stopped = {i: self._idle_when_stopped.get(i, idle_seconds) for i in still}
        spare = idle_seconds - min(self._idle_when_stopped.values(), default=idle_seconds)
        self.starved = spare > self._stall_seconds and (bool(assigned) or self.stalled)

    def lose_contact(self) -> None:
        """An outage of the broker is no stall: the count starts again when it is back."""
        self._moved_at, self._idle_when_stopped = monotonic(), {}

    @property
    def lag(self) -> int:
        return sum(position.lag for position in self.positions.values())

    @property
    def stalled(self) -> bool:
        return self._seen_at - self._moved_at > self._stall_seconds

    @property
    def problem(self) -> str | None:
        if monotonic() - self._seen_at > self._stall_seconds:
            return "Kafka does not answer."
        return "Messages are waiting and none is being stored." if self.stalled else None

    def collect(self) -> Iterator[GaugeMetricFamily]:
        lag = GaugeMetricFamily(
            "marqab_partition_lag_messages", "Messages not yet stored.", labels=["partition"]
        )
        for index, position in self.positions.items():
            lag.add_metric([str(index)], position.lag)
        yield lag
        yield GaugeMetricFamily("marqab_worker_healthy", "As /healthz.", not self.problem)


class Monitor:
    """One thread asks Kafka and another tells the store, so that an outage stops only one."""

    def __init__(
        self, store: Store, stall_seconds: float, idle_seconds: Callable[[], float]
    ) -> None:
        self.progress = Progress(stall_seconds)
        self.assigned: Collection[int] = ()
        self._store, self._idle_seconds = store, idle_seconds
        self._name = f"{socket.gethostname()}-{os.getpid()}"
        self._interval = min(LOOK_SECONDS, stall_seconds / 4)
        self._stop, self._looked = threading.Event(), threading.Event()
        self._reporter = threading.Thread(target=self._keep_reporting, daemon=True)

    def start(self) -> None:
        threading.Thread(target=self._keep_looking, daemon=True).start()
        self._reporter.start()

    def stop(self) -> None:
        self._stop.set()
        self._reporter.join(timeout=3)

    def _keep_looking(self) -> None:
        settings = self._store.settings
        while not self._stop.is_set():
            try:
                with broker.connect(settings) as admin:
                    while not self._stop.is_set():
                        positions = broker.positions(admin, settings)
                        self.progress.observe(positions, self.assigned, self._idle_seconds())
                        self._looked.set()
                        self._stop.wait(self._interval)
            except MarqabError as error:
                # A new broker has no group coordinator for its first moments.
                if self._looked.is_set():
                    log.warning("%s", error)
            except Exception:
                log.exception("Could not measure the lag.")
            self.progress.lose_contact()
            self._stop.wait(self._interval)

    def _keep_reporting(self) -> None:
        self._looked.wait(1)
        last_problem = None
        while True:
            running, problem = not self._stop.is_set(), self.progress.problem
            if problem != last_problem:
                log.log(logging.ERROR if problem else logging.INFO, problem or "Healthy again.")
                last_problem = problem
            # The pipeline itself reports a database that is away.
            with suppress(SQLAlchemyError):
                beat(self._store, self._name, self.progress.lag, bool(problem), running)
            if not running:
                return
            self._stop.wait(self._interval)
