"""Collecting the watches: a few threads that each take a job, visit it and report."""

import logging
import threading
import time
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing, suppress
from datetime import datetime
from functools import partial

from marqab.crawlers.collector import Collector
from marqab.crawlers.outcomes import Outcome
from marqab.crawlers.profiles import signed_in
from marqab.crawlers.registry import PLATFORMS
from marqab.crawlers.revisits import hourly_budget
from marqab.crawlers.visit import Report, Visit
from marqab.errors import MarqabError
from marqab.jobs import api_terms
from marqab.jobs.dispatch import GRANT, Desk, Job, LeaseEndedError, StoreDesk
from marqab.post import Capture, Sink
from marqab.settings import Settings
from marqab.storage.keys import pseudonymiser_for
from marqab.storage.store import Store
from marqab.stream.logs import kind_of
from marqab.stream.sinks import open_sink
from marqab.translation import Message

IDLE_SECONDS, WAIT_SECONDS, RENEW_SECONDS, ERROR_SECONDS = 2.0, 5.0, 20.0, 10.0
# A browser profile serves one process, but newspapers are many and some are slow.
_SITES_AT_ONCE = 3
# Each visit that has given way keeps a page open.
_MOST_WAITING_VISITS = 3

log = logging.getLogger(__name__)


class RefusedError(MarqabError):
    """Trying again cannot help, so the collector stops."""


def run(
    store: Store,
    settings: Settings,
    stop: threading.Event,
    sink: Sink | None = None,
    platforms: Sequence[str] = tuple(PLATFORMS),
    until_idle: bool = False,
    visible: bool = False,
) -> None:
    """Collect this store's watches until `stop` is set."""
    # A wrong key or budget is refused now, before anything is fetched.
    pseudonymiser_for(store)
    hourly_budget(settings, platforms[0])
    with ExitStack() as stack:
        if sink is None:
            sink = stack.enter_context(closing(open_sink(settings, store)))
        terms = threading.Thread(
            target=_keep_terms, args=[store, sink, stop, until_idle], daemon=True
        )
        terms.start()
        work(StoreDesk(store, settings, sink), settings, stop, platforms, until_idle, visible)
        terms.join()


def _keep_terms(store: Store, sink: Sink, stop: threading.Event, once: bool) -> None:
    while True:
        try:
            api_terms.keep_terms(store, sink, stop)
        except Exception as error:
            _log_failure(error)
        if once or stop.wait(api_terms.EVERY_SECONDS):
            return


def work(
    desk: Desk,
    settings: Settings,
    stop: threading.Event,
    platforms: Sequence[str],
    until_idle: bool = False,
    visible: bool = False,
) -> None:
    """Each platform has threads of its own, so that one that is stuck delays no other."""
    workers = [
        Worker(desk, Collector(settings, platform, visible), stop, until_idle)
        for platform in platforms
        for _ in range(_SITES_AT_ONCE if PLATFORMS[platform].any_site else 1)
    ]
    for worker in workers:
        worker.start()
    for worker in workers:
        # With a timeout, because Windows cannot interrupt an endless wait.
        while worker.is_alive():
            worker.join(1)
    if error := next((worker.error for worker in workers if worker.error), None):
        raise error


class Worker(threading.Thread):
    def __init__(
        self, desk: Desk, collector: Collector, stop: threading.Event, until_idle: bool
    ) -> None:
        super().__init__(name=f"collect {collector.platform}", daemon=True)
        self.desk, self.collector, self.stop, self.until_idle = desk, collector, stop, until_idle
        self.error: Exception | None = None
        self._sign_in: float | None = -1

    def run(self) -> None:
        with self.collector:
            while not self.stop.is_set():
                try:
                    if not self._take_one() and (self.until_idle or self.stop.wait(IDLE_SECONDS)):
                        return
                except Exception as error:
                    if self.until_idle or isinstance(error, RefusedError):
                        self.error = error
                        return
                    _log_failure(error)
                    self.stop.wait(ERROR_SECONDS)

    def _take_one(self) -> bool:
        # On the first round, and whenever someone has signed in again.
        sign_in = signed_in(self.collector.settings, self.collector.platform)
        if sign_in != self._sign_in:
            self.desk.start(self.collector.platform)
            self._sign_in = sign_in
        if not (job := self.desk.take(self.collector.platform)):
            # An idle browser would hold its memory, and keep `marqab login` out of the profile.
            self.collector.close()
            return False
        self._carry_out(job, None)
        return True

    def _give_way(self, waiting: "Lease") -> None:
        """Pause a long visit, with its page open, while other watches have a turn as long."""
        spent = Counter[str]()
        while waiting.depth < _MOST_WAITING_VISITS and max(spent.values(), default=0) < GRANT:
            waiting.await_grant()
            if not (job := self.desk.take(self.collector.platform)):
                return
            spent[job.watch] += max(1, self._carry_out(job, waiting).requests)

    def _carry_out(self, job: Job, waiting: "Lease | None") -> Report:
        host = Lease(self.desk, job.lease, self.stop, self._give_way, waiting)
        report = self._visit(job, host)
        with suppress(LeaseEndedError):
            self.desk.finish(job.lease, report.requests - host.counted, report)
        counts = {"posts": report.posts, "requests": report.requests, "gaps": report.gaps}
        level = logging.INFO if report.outcome.ok else logging.WARNING
        advice = "" if report.outcome.ok else report.outcome.advice(job.target.platform)
        summary = f"{job.watch}: {report.outcome}. {report.message} {advice}".strip()
        log.log(level, "%s", summary, extra=counts)
        return report

    def _visit(self, job: Job, host: "Lease") -> Report:
        visit = Visit(job.target, host, limit=job.limit, since=job.since)
        visit.recall = partial(self.desk.recall, job.lease)
        try:
            return self.collector.run(visit)
        except LeaseEndedError:
            visit.report.outcome = Outcome.INTERRUPTED
        except RefusedError:
            raise
        except Exception as error:
            # Reported as a failure, so that a job that always breaks is tried ever less often.
            _log_failure(error)
            self.collector.close()
            visit.report.outcome, visit.report.message = Outcome.UNAVAILABLE, _reason(error)
        # How much of it reached the store is not known, so no coverage is claimed.
        visit.report.thread_id, visit.report.collected, visit.report.found = None, 0, []
        return visit.report


def _reason(error: Exception) -> str:
    # Any other error's message may quote a post.
    if isinstance(error, MarqabError):
        return error.message
    return Message("It failed with {error}.", error=kind_of(error))


def _log_failure(error: Exception) -> None:
    log.error("Collecting: %s", _reason(error), exc_info=not isinstance(error, MarqabError))


class Lease:
    """A visit's host that keeps the job's lease alive and stays within the budget."""

    def __init__(
        self,
        desk: Desk,
        lease: str,
        stop: threading.Event,
        give_way: Callable[["Lease"], None],
        waiting: "Lease | None",
    ) -> None:
        self.desk, self.lease, self.stop = desk, lease, stop
        # `waiting` is the visit that gave way to this one, and its lease must not expire meanwhile.
        self._give_way, self._waiting = give_way, waiting
        self.depth: int = waiting.depth + 1 if waiting else 0
        self.counted = 0
        self._made = self._granted = self._turn_began = 0
        self._renewed_at = 0.0

    def deliver(self, captures: Sequence[Capture], report: Report) -> None:
        self.desk.send(self.lease, captures, report.official)

    def permit(self, report: Report) -> int:
        self._made = report.requests
        self.sleep(0)
        if self._made - self._turn_began >= GRANT:
            self._turn_began = self._made
            self._give_way(self)
            self.await_grant()
        elif self._made >= self.counted + self._granted:
            self.await_grant()
        return self.counted + self._granted - self._made

    def await_grant(self) -> None:
        while not self._renew():
            self.sleep(WAIT_SECONDS)

    def reserve(self, posts: int) -> int:
        return self.desk.reserve(self.lease, posts)

    def hold(self, until: datetime) -> None:
        # The store's pause runs to the reset, and no request is granted before it ends.
        while not self._renew(until):
            self.sleep(WAIT_SECONDS)

    def sleep(self, seconds: float) -> None:
        # The wall clock, since the other stands still while a laptop sleeps.
        end = time.time() + seconds
        while not self.stop.wait(min(max(0, end - time.time()), WAIT_SECONDS)):
            if time.time() - self._renewed_at > RENEW_SECONDS:
                self._renew()
            if time.time() >= end:
                return
        raise LeaseEndedError("The collector is stopping.")

    def _renew(self, limited_until: datetime | None = None) -> int:
        if self._waiting:
            with suppress(LeaseEndedError):
                self._waiting._renew()
        self._granted = self.desk.renew(self.lease, self._made - self.counted, limited_until)
        self.counted, self._renewed_at = self._made, time.time()
        return self._granted
