"""The evaluator and the outbox, as `marqab serve` runs them. Any number of servers may."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from uuid import uuid4

from marqab.alerts.evaluator import Evaluator
from marqab.alerts.sending.delivery import drain
from marqab.alerts.sending.digest import queue_digests
from marqab.alerts.vitals import Vitals, vitals
from marqab.errors import MarqabError
from marqab.post import now
from marqab.settings import Settings
from marqab.storage.alerts.alerts import drop_delivered
from marqab.storage.alerts.outbox import channels_with_work
from marqab.storage.locks import release_lease, take_lease
from marqab.storage.store import Store

POLL_SECONDS = 0.2
WINDOW_SECONDS, STATUS_SECONDS = 10.0, 30.0
LEASE, LEASE_SECONDS = "alert_evaluator", 10.0
# A job waits at least this many times as long as it took, so that it cannot slow down ingest.
REST = 8
# `/healthz` fails once a job has been failing, or one round of it has been running, for so long.
FAILING_SECONDS, STUCK_SECONDS = 30.0, 180.0
_POSTS, _WINDOW, _STATUS, _OUTBOX = "posts", "window", "status", "outbox"
KEEP_DELIVERED = timedelta(days=30)

log = logging.getLogger(__name__)


class _Job:
    """Only a job with a `name` bears on the server's health."""

    def __init__(self, work: Callable[[], object], seconds: float, name: str = "") -> None:
        self._work, self._seconds, self._name, self._due = work, seconds, name, 0.0

    def run_if_due(self, health: Vitals) -> None:
        if (began := time.monotonic()) < self._due:
            return
        worked = _logged(self._work)
        pause = max(self._seconds, REST * (time.monotonic() - began))
        self._due = began + pause
        if self._name and worked:
            health.done(self._name, pause + STUCK_SECONDS)
        elif self._name:
            health.expect(self._name, pause + FAILING_SECONDS)


def run_evaluator(store: Store, settings: Settings, stop: threading.Event) -> None:
    """Waits for the lease, and evaluates for as long as it holds it."""
    holder, health = uuid4().hex, vitals(store)
    try:
        with _watched(health, _POSTS):
            while not stop.is_set():
                if take_lease(store, LEASE, holder, LEASE_SECONDS):
                    _lead(store, holder, stop)
                # Another server has the lease, and answers for the checks.
                health.excuse(_WINDOW, _STATUS)
                health.done(_POSTS, STUCK_SECONDS)
                stop.wait(1)
    finally:
        release_lease(store, LEASE, holder)


def run_outbox(store: Store, settings: Settings, stop: threading.Event) -> None:
    """Each channel has a thread of its own, so a slow one holds up no other."""
    senders: dict[str, threading.Thread] = {}
    with _watched(vitals(store), _OUTBOX):
        while not stop.is_set():
            senders = {name: thread for name, thread in senders.items() if thread.is_alive()}
            for name in set(channels_with_work(store)) - senders.keys():
                senders[name] = _started(_logged, drain, store, name, stop)
            vitals(store).done(_OUTBOX, STUCK_SECONDS)
            stop.wait(POLL_SECONDS)
    for thread in senders.values():
        thread.join()


@contextmanager
def _watched(health: Vitals, job: str) -> Iterator[None]:
    health.expect(job, STUCK_SECONDS)
    try:
        yield
    except BaseException:
        health.expect(job, FAILING_SECONDS)
        raise
    health.excuse(job)


def _lead(store: Store, holder: str, stop: threading.Event) -> None:
    # The slower checks have their own thread, so that a long one never delays a threat.
    evaluator, deposed = Evaluator(store), threading.Event()
    for job in (_WINDOW, _STATUS):
        vitals(store).expect(job, STUCK_SECONDS)
    jobs, renewed = _started(_run_jobs, store, evaluator, deposed), time.monotonic()
    try:
        while not stop.is_set():
            if time.monotonic() - renewed > LEASE_SECONDS / 3:
                if not take_lease(store, LEASE, holder, LEASE_SECONDS):
                    return
                renewed = time.monotonic()
            if not evaluator.check_posts(now()):
                stop.wait(POLL_SECONDS)
            vitals(store).done(_POSTS, STUCK_SECONDS)
    finally:
        deposed.set()
        jobs.join()


def _run_jobs(store: Store, evaluator: Evaluator, stop: threading.Event) -> None:
    jobs = [
        _Job(lambda: evaluator.check_window(now()), WINDOW_SECONDS, _WINDOW),
        _Job(lambda: evaluator.check_status(now()), STATUS_SECONDS, _STATUS),
        _Job(lambda: queue_digests(store, now()), 60),
        _Job(lambda: drop_delivered(store, now() - KEEP_DELIVERED), 3600),
    ]
    while not stop.is_set():
        for job in jobs:
            job.run_if_due(vitals(store))
        stop.wait(POLL_SECONDS)


def _started(work: Callable[..., object], *arguments: object) -> threading.Thread:
    thread = threading.Thread(target=work, args=arguments, daemon=True)
    thread.start()
    return thread


def _logged(work: Callable[..., object], *arguments: object) -> bool:
    """False if it failed."""
    try:
        work(*arguments)
    except Exception as error:
        # Any other error's message may quote a post.
        known = isinstance(error, MarqabError)
        reason = error if known else type(error).__name__
        log.error("An alert job failed and will run again: %s", reason, exc_info=not known)
        return False
    return True
