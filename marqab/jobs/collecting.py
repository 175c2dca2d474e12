"""Collecting one target once: its list if it is one, then each thread."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from marqab.crawlers.collector import Collector
from marqab.crawlers.outcomes import Outcome, PlatformError
from marqab.crawlers.recording import Recorder
from marqab.crawlers.registry import PLATFORMS
from marqab.crawlers.target import Target
from marqab.crawlers.visit import FIRST_POSTS, Report, Visit
from marqab.errors import MarqabError
from marqab.jobs import follow_up
from marqab.jobs.dispatch import GRANT
from marqab.jobs.watches import platform_pauses
from marqab.post import Capture, Sink, now
from marqab.storage.collection import pauses
from marqab.storage.keys import pseudonymiser_for
from marqab.storage.store import Store

# After any other failure the next thread would fare no better, or would put the account at risk.
_ONE_THREAD_ONLY = (Outcome.GONE, Outcome.REFUSED, Outcome.FORMAT_CHANGED, Outcome.UNAVAILABLE)


@dataclass(slots=True)
class Collection:
    """A person is waiting, so its requests count towards the budget but do not wait for it."""

    store: Store
    sink: Sink
    target: Target
    watch: str | None = None
    limit: int = FIRST_POSTS
    recorder: Recorder | None = None
    visible: bool = False
    # Setting it ends the visit at its next step, with what was collected kept.
    stop: threading.Event = field(default_factory=threading.Event)
    on_progress: Callable[[Report], None] = lambda report: None
    on_wait: Callable[[datetime], None] = lambda until: None

    def run(self) -> Iterator[tuple[Target, Report]]:
        pseudonymiser_for(self.store)
        self._obey_pause()
        with Collector(self.store.settings, self.target.platform, self.visible) as collector:
            first = self._visit(collector, self.target)
            yield self.target, first
            latest = first
            for found in first.found:
                if not (latest.outcome.ok or latest.outcome in _ONE_THREAD_ONLY):
                    return
                if found.replies != 0 or PLATFORMS[self.target.platform].any_site:
                    latest = self._visit(collector, found.target)
                    yield found.target, latest

    def _obey_pause(self) -> None:
        for pause in platform_pauses(self.store):
            if (pause.platform, pause.collector) == (self.target.platform, pauses.EVERYONE):
                if pause.until and follow_up.worth_waiting_for(pause.until):
                    return self.hold(pause.until)
                until = f"(until {pause.until:%Y-%m-%d %H:%M} UTC) " if pause.until else ""
                raise MarqabError("{message}", message=pause.message, cli=until + pause.advice)
        return None

    def _visit(self, collector: Collector, target: Target) -> Report:
        visit = Visit(target, self, limit=self.limit, recorder=self.recorder)
        report = collector.run(visit)
        pauses.spend(self.store, target.platform, report.requests)
        follow_up.note_signal(self.store, target.platform, report)
        with self.store.write() as connection:
            follow_up.note_coverage(connection, target.platform, report)
        return report

    def deliver(self, captures: Sequence[Capture], report: Report) -> None:
        public = filter(None, [self.target.public_name])
        protect = pseudonymiser_for(self.store, public).protect
        watches = (self.watch,) if self.watch else ()
        posts = [protect(capture, watches) for capture in captures]
        follow_up.store_posts(self.store, self.sink, posts, report.official)
        self.on_progress(report)

    def permit(self, report: Report) -> int:
        self.sleep(0)
        return GRANT

    def reserve(self, posts: int) -> int:
        return follow_up.reserve(self.store, self.store.settings, self.target.platform, posts)

    def hold(self, until: datetime) -> None:
        if not follow_up.worth_waiting_for(until):
            raise PlatformError(Outcome.RATE_LIMIT, "The rate limit lasts too long to wait.", until)
        follow_up.note_rate_limit(self.store, self.target.platform, until)
        self.on_wait(until)
        self.sleep(max(0, (until - now()).total_seconds()))

    def sleep(self, seconds: float) -> None:
        end = time.monotonic() + seconds
        # In short waits, because Windows cannot interrupt a long one.
        while not self.stop.wait(min(1, max(0, end - time.monotonic()))):
            if time.monotonic() >= end:
                return
        raise PlatformError(Outcome.INTERRUPTED, "Stopped.")
