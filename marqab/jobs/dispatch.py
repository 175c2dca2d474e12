"""Hands out the watches' jobs, rations their requests and takes their results."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from math import ceil
from typing import Any, Protocol

import psutil

from marqab.crawlers import revisits
from marqab.crawlers.known import Known
from marqab.crawlers.outcomes import Outcome
from marqab.crawlers.profiles import signed_in
from marqab.crawlers.registry import PLATFORMS
from marqab.crawlers.target import Target
from marqab.crawlers.visit import FIRST_POSTS, Report
from marqab.errors import NotFoundError
from marqab.jobs import follow_up
from marqab.post import Capture, Sink, now
from marqab.settings import Settings
from marqab.storage.collection import coverage, leases, pauses
from marqab.storage.collection.watches import public_names
from marqab.storage.keys import pseudonymiser_for
from marqab.storage.store import Store

# The most requests granted at once, and the most new posts taken from a list in one visit.
GRANT, NEW_POSTS = 20, 1000
# Posts can reach a list a little after they are written.
_OVERLAP = timedelta(minutes=5)
_QUARTER_HOUR = timedelta(minutes=15)
_REMOTE_FOR = timedelta(days=7)


class LeaseEndedError(NotFoundError):
    """The job has gone to another collector, or its watch is no longer collected."""


@dataclass(frozen=True, slots=True)
class Job:
    lease: str
    watch: str
    target: Target
    limit: int
    since: datetime | None
    # Handles that are not masked in text.
    public: list[str]


class Desk(Protocol):
    """Where a collector gets its work: this store, or a server's API."""

    def start(self, platform: str) -> None:
        """A collector that starts may have been given the sign-in or key that it lacked."""

    def take(self, platform: str) -> Job | None: ...

    def renew(self, lease: str, requests: int, limited_until: datetime | None = None) -> int:
        """Count the requests made since the last call, and return how many may be made now."""

    def recall(self, lease: str, thread_id: str) -> Known | None:
        """What the job's watch has of a thread that it has read before."""

    def reserve(self, lease: str, posts: int) -> int:
        """As `Host.reserve`."""

    def send(self, lease: str, captures: Sequence[Capture], official: bool = False) -> None: ...

    def finish(self, lease: str, requests: int, report: Report) -> None: ...


@dataclass(frozen=True, slots=True)
class StoreDesk:
    store: Store
    settings: Settings
    sink: Sink
    collector: str = follow_up.THIS_MACHINE
    remote: bool = False

    def start(self, platform: str) -> None:
        pauses.lift_pauses(self.store, platform, self.collector)
        self._note_remote(platform)
        leases.end_abandoned_leases(self.store, _has_died)

    def take(self, platform: str) -> Job | None:
        if not leases.any_due(self.store, platform) or self._left_to_remote(platform):
            return None
        if not self._allowance(platform):
            return None
        holder = "remote" if self.remote else f"{follow_up.THIS_MACHINE}-{os.getpid()}"
        if not (job := leases.take_lease(self.store, platform, holder)):
            return None
        self._note_remote(platform)
        target = Target(platform, job.kind, job.url, job.key, job.written)
        since = job.visited_at and job.visited_at - _OVERLAP
        limit = NEW_POSTS if since else FIRST_POSTS
        return Job(job.lease, job.watch, target, limit, since, public_names(self.store))

    def renew(self, lease: str, requests: int, limited_until: datetime | None = None) -> int:
        job = self._held(lease, requests)
        if limited_until:
            follow_up.note_rate_limit(self.store, job.platform, limited_until)
        pause = pauses.pause_for(self.store, job.platform)
        if job.paused or (pause and not follow_up.worth_waiting_for(pause.until)):
            raise LeaseEndedError("Collection was paused.")
        return self._allowance(job.platform)

    def recall(self, lease: str, thread_id: str) -> Known | None:
        job = self._held(lease)
        rows = job.visited_at and coverage.stored_comments(
            self.store, job.platform, thread_id, job.watch
        )
        if not rows or all(row.id != thread_id for row in rows):
            return None
        return Known(
            parents={row.id: row.parent_id for row in rows if row.id != thread_id},
            replies={row.id: row.replies for row in rows if row.replies},
            advertised=job.advertised,
            allowance=job.requests,
            whole_read_due=revisits.is_whole_read_due(job.whole_at, job.active_at),
        )

    def reserve(self, lease: str, posts: int) -> int:
        return follow_up.reserve(self.store, self.settings, self._held(lease).platform, posts)

    def send(self, lease: str, captures: Sequence[Capture], official: bool = False) -> None:
        job = self._held(lease)
        protect = pseudonymiser_for(self.store).protect
        own = (replace(capture, platform=job.platform) for capture in captures)
        posts = [protect(capture, (job.watch,), not job.first_pass) for capture in own]
        follow_up.store_posts(self.store, self.sink, posts, official)

    def finish(self, lease: str, requests: int, report: Report) -> None:
        job = self._held(lease, requests)
        follow_up.note_signal(self.store, job.platform, report, self.collector)
        if report.outcome is Outcome.INTERRUPTED or report.outcome is Outcome.BUSY:
            with self.store.write() as connection:
                leases.end_lease(connection, lease, whole_at=None)
        else:
            follow_up.finish_job(self.store, self.settings, job, report)

    def _held(self, lease: str, requests: int = 0) -> Any:
        if not (job := leases.renew_lease(self.store, lease)):
            raise LeaseEndedError("That job is no longer this collector's.")
        if requests:
            pauses.spend(self.store, job.platform, requests)
        return job

    def _allowance(self, platform: str) -> int:
        if pauses.pause_for(self.store, platform, self.collector):
            return 0
        budget = revisits.hourly_budget(self.settings, platform)
        left = budget - pauses.spent(self.store, platform)
        if PLATFORMS[platform].needs_browser(self.settings):
            # Otherwise a backlog would spend the hour at once, and leave the rest of it unwatched.
            left = min(left, ceil(budget / 4) - pauses.spent(self.store, platform, _QUARTER_HOUR))
        return max(0, min(left, GRANT))

    def _note_remote(self, platform: str) -> None:
        if self.remote:
            self.store.set_state(f"remote collector {platform}", now().isoformat())

    def _left_to_remote(self, platform: str) -> bool:
        """A server with no sign-in would only fail at the jobs that a laptop is there for."""
        needs_browser = PLATFORMS[platform].needs_browser(self.settings)
        if self.remote or not needs_browser or signed_in(self.settings, platform):
            return False
        seen = self.store.get_state(f"remote collector {platform}")
        return bool(seen) and now() - datetime.fromisoformat(seen) < _REMOTE_FOR


def _has_died(holder: str) -> bool:
    machine, _, process = holder.rpartition("-")
    return machine == follow_up.THIS_MACHINE and not psutil.pid_exists(int(process))
