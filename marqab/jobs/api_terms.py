"""What the official APIs' terms ask: mirror deletions, and keep nothing unchecked past 30 days."""

import logging
import threading
from collections.abc import Collection as Ids
from contextlib import closing

from marqab.crawlers.outcomes import Outcome, PlatformError
from marqab.crawlers.platform import Http
from marqab.crawlers.registry import PLATFORMS
from marqab.crawlers.target import Target
from marqab.crawlers.visit import Report, Visit
from marqab.jobs import follow_up
from marqab.jobs.collecting import Collection
from marqab.post import Sink, now
from marqab.settings import Settings
from marqab.storage.collection import api_posts, pauses
from marqab.storage.review.decisions import scrub_posts
from marqab.storage.store import Store
from marqab.storage.upkeep import erasure
from marqab.storage.write.writing import clear_posts
from marqab.stream.sinks import open_sink

EVERY_SECONDS = 3600
# The most ids that both APIs take at once.
_LOOKED_UP, _CLEARED = 50, 2000
# Clearing is for good, so it waits out a laptop that is offline, or a limit that ends in hours.
_PASSING = (Outcome.UNAVAILABLE, Outcome.INTERRUPTED, Outcome.RATE_LIMIT, Outcome.QUOTA)

log = logging.getLogger(__name__)


def keep_terms(store: Store, sink: Sink, stop: threading.Event) -> int:
    """Refresh what is due. Returns how many posts lost their text, link and author."""
    cleared = 0
    for name, platform in PLATFORMS.items():
        if not (platform.http and platform.http.rechecked):
            continue
        host = Collection(store, sink, Target(name, "post", ""), stop=stop)
        visit = Visit(host.target, host, report=Report(official=True))
        try:
            cleared += _recheck(store, platform.http, visit)
        except PlatformError as error:
            follow_up.note_signal(store, name, Report(error.outcome, error.message, error.until))
            log.warning("Stored %s posts could not be checked: %s", name, error)
            if error.outcome in _PASSING:
                continue
        finally:
            if visit.report.requests:
                pauses.spend(store, name, visit.report.requests)
        cutoff = now() - api_posts.LONGEST_UNCHECKED
        while overdue := api_posts.unchecked_since(store, name, cutoff, _CLEARED):
            cleared += _clear(store, name, overdue)
    if cleared:
        erasure.scrub(store)
        log.info("Cleared %d posts that were deleted, or could not be checked for 30 days", cleared)
    return cleared


def _recheck(store: Store, http: Http, visit: Visit) -> int:
    platform, cleared = visit.target.platform, 0
    ids = api_posts.due_for_check(store, platform, "", _LOOKED_UP)
    if not (ids and http.has_key(store.settings)):
        return 0
    with closing(http.client(store.settings)) as client:
        while ids:
            found = client.look_up(visit, ids)
            if present := [post for post in found.values() if post]:
                visit.host.deliver(present, visit.report)
            cleared += _clear(store, platform, [id_ for id_, post in found.items() if not post])
            ids = api_posts.due_for_check(store, platform, ids[-1], _LOOKED_UP)
    return cleared


def _clear(store: Store, platform: str, ids: Ids[str]) -> int:
    if not ids:
        return 0
    with store.write(exclusive=True) as connection:
        pks = api_posts.release(connection, platform, ids)
        scrub_posts(connection, pks)
        erasure.owe_scrub(connection)
        return clear_posts(connection, pks)


def run(store: Store, settings: Settings, stop: threading.Event) -> None:
    """The service in a `serve` that does not collect."""
    while not stop.is_set():
        with closing(open_sink(settings, store)) as sink:
            keep_terms(store, sink, stop)
        stop.wait(EVERY_SECONDS)
