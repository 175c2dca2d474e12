"""What the official APIs' terms ask of stored posts: mirror deletions, or refresh them in time.

Clearing is for good, so a post is always looked up first, and is kept as long as the terms allow.
"""

import logging
import threading
from collections.abc import Iterable
from contextlib import closing
from datetime import datetime, timedelta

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
from marqab.storage.store import Store
from marqab.storage.upkeep import erasure
from marqab.stream.sinks import open_sink

EVERY_SECONDS = 3600
_BETWEEN_PASSES = timedelta(hours=23)
# 50 is the most ids that both APIs take at once.
_LOOKED_UP, _CLEARED = 50, 2000
# Temporary failures, which never lead to a post being cleared.
_PASSING = (Outcome.UNAVAILABLE, Outcome.INTERRUPTED, Outcome.RATE_LIMIT, Outcome.QUOTA)
# A missing or refused key is reported on this many days before any post is given up, even on a
# laptop that was off until its posts were overdue.
_DAYS_OF_WARNING = 5

log = logging.getLogger(__name__)


class _Checking(Collection):
    """Look-ups may take only half of the month's cap, or old posts would crowd out new ones."""

    def reserve(self, posts: int) -> int:
        store, platform = self.store, self.target.platform
        share = f"{platform} look-ups"
        most = (follow_up.monthly_posts(store.settings, platform) or 0) // 2
        allowed = pauses.reserve_posts(store, share, posts, most)
        granted = super().reserve(allowed)
        pauses.reserve_posts(store, share, granted - allowed, most)
        return granted


def keep_terms(store: Store, sink: Sink, stop: threading.Event) -> int:
    """Refresh what is due. Returns how many posts lost their text, link and author."""
    cleared = 0
    for name, platform in PLATFORMS.items():
        passed = store.get_state(f"looked up {name}")
        if passed and timedelta() <= now() - datetime.fromisoformat(passed) < _BETWEEN_PASSES:
            continue
        if platform.http and platform.http.rechecked:
            host = _Checking(store, sink, Target(name, "post", ""), stop=stop)
            visit = Visit(host.target, host, report=Report(official=True))
            cleared += _clear(store, name, _to_clear(store, platform.http, visit))
    if cleared:
        erasure.scrub(store)
        log.info("Cleared %d posts that were deleted, or could not be checked in time", cleared)
    return cleared


def posts_at_risk(store: Store) -> dict[str, int]:
    """By platform, how many posts will lose their text unless its key is made to work."""
    counts = {name: store.get_state(f"unchecked {name}", {}).get("posts") for name in PLATFORMS}
    return {name: count for name, count in counts.items() if count}


def _to_clear(store: Store, http: Http, visit: Visit) -> set[str]:
    platform, gone, failure = visit.target.platform, set[str](), None
    try:
        _look_up(store, http, visit, gone)
    except PlatformError as error:
        failure = error
        if error.outcome in _PASSING:
            follow_up.note_signal(
                store, platform, Report(error.outcome, error.message, error.until)
            )
        log.warning("Stored %s posts could not be checked: %s", platform, error)
    finally:
        if visit.report.requests:
            pauses.spend(store, platform, visit.report.requests)
    if visit.report.requests and not failure:
        store.set_state(f"looked up {platform}", now().isoformat())
    if not http.kept_for:
        return gone
    # A day early, as the next check is a day away and would come after the limit.
    overdue = api_posts.unchecked_since(store, platform, now() - http.kept_for + _BETWEEN_PASSES)
    if failure and failure.outcome in _PASSING:
        return overdue & gone
    unchecked = api_posts.unchecked_since(store, platform, now() - api_posts.LONGEST_WAIT) - gone
    return overdue if _has_warned(store, platform, unchecked, overdue) else overdue & gone


def _look_up(store: Store, http: Http, visit: Visit, gone: set[str]) -> None:
    """Stores each post that is still there, and adds the others to `gone`."""
    platform, often = visit.target.platform, http.mirrors_deletions
    if not (ids := api_posts.due_for_check(store, platform, often, "", _LOOKED_UP)):
        return
    with closing(http.client(store.settings)) as client:
        while ids:
            found = client.look_up(visit, ids)
            if present := [post for post in found.values() if post]:
                visit.host.deliver(present, visit.report)
            gone.update(id_ for id_, post in found.items() if not post)
            ids = api_posts.due_for_check(store, platform, often, ids[-1], _LOOKED_UP)


def _has_warned(store: Store, platform: str, unchecked: set[str], overdue: set[str]) -> bool:
    """Notes today's warning. Those from before a long absence were about other posts."""
    name, oldest = f"unchecked {platform}", f"{now() - api_posts.LONGEST_WAIT:%F}"
    before = store.get_state(name, {})
    days = sorted({f"{now():%F}", *(day for day in before.get("days", ()) if day > oldest)})
    has_warned = len(days) >= _DAYS_OF_WARNING
    at_risk = len(unchecked - overdue if has_warned else unchecked)
    after = {"days": days, "posts": at_risk} if unchecked else {}
    if after != before:
        store.set_state(name, after)
    if at_risk:
        log.warning("%d %s posts will lose their text unless they are checked", at_risk, platform)
    return has_warned and bool(unchecked)


def _clear(store: Store, platform: str, ids: Iterable[str]) -> int:
    cleared, waiting = 0, sorted(ids)
    for start in range(0, len(waiting), _CLEARED):
        with store.write(exclusive=True) as connection:
            pks = api_posts.release(connection, platform, waiting[start : start + _CLEARED])
            cleared += erasure.clear(connection, pks)
    return cleared


def run(store: Store, settings: Settings, stop: threading.Event) -> None:
    """The service in a `serve` that does not collect."""
    while not stop.is_set():
        with closing(open_sink(settings, store)) as sink:
            keep_terms(store, sink, stop)
        stop.wait(EVERY_SECONDS)
