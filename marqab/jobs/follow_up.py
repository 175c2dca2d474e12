"""What follows from a visit: coverage, pauses, new jobs and the time of the next visit."""

import socket
from collections.abc import Sequence
from dataclasses import asdict
from datetime import datetime, timedelta
from math import ceil
from typing import Any

from sqlalchemy import Connection

from marqab.crawlers import revisits
from marqab.crawlers.known import WORTH_SPARING
from marqab.crawlers.outcomes import Outcome
from marqab.crawlers.registry import PLATFORMS
from marqab.crawlers.target import Target
from marqab.crawlers.urls import parse_target
from marqab.crawlers.visit import Report
from marqab.errors import MarqabError
from marqab.post import Post, Sink, now
from marqab.settings import Settings
from marqab.storage.collection import api_posts, coverage, leases, pauses
from marqab.storage.collection.watches import ROOT, TOO_FEW_TO_TELL
from marqab.storage.store import Store
from marqab.translation import Message

THIS_MACHINE = socket.gethostname()
# X's windows are a quarter of an hour. A visit waits that long, and gives way to anything longer.
_WORTH_WAITING = timedelta(minutes=20)
_UNKNOWN_RESET, _LONGEST_RESET = timedelta(hours=1), timedelta(hours=26)
_COLLECTOR_PAUSES = {
    Outcome.LOGIN_WALL: timedelta(minutes=30),
    Outcome.NOT_SET_UP: timedelta(minutes=30),
    Outcome.FORBIDDEN: timedelta(days=1),
    Outcome.BUSY: timedelta(seconds=30),
}
_LIMITS = (Outcome.RATE_LIMIT, Outcome.QUOTA, Outcome.SPENDING_CAP)
_BLOCKS = (*_LIMITS, Outcome.CHECKPOINT, Outcome.LOGIN_WALL, Outcome.NOT_SET_UP, Outcome.FORBIDDEN)
# A thread is given up only after so many failures over so long, since an outage can look like 404.
_MOST_FAILURES, _FAILING_FOR = 5, timedelta(days=3)
# The share of a whole read's requests that a revisit may spend looking for new replies.
_REVISIT_SHARE = 1 / 8
_FAILED_THREADS_THAT_TELL = 3


def worth_waiting_for(until: datetime | None) -> bool:
    return until is not None and until - now() <= _WORTH_WAITING


def note_rate_limit(store: Store, platform: str, until: datetime) -> None:
    message = Message("{site} has limited requests.", site=Message(PLATFORMS[platform].title))
    note_signal(store, platform, Report(Outcome.RATE_LIMIT, message, until))


def note_signal(store: Store, platform: str, report: Report, collector: str = "") -> None:
    """Pause the platform if the visit ended on a sign that going on would be unwise."""
    outcome, message = report.outcome, report.message
    if outcome is Outcome.CHECKPOINT:
        pauses.pause_platform(store, platform, outcome, message)
    elif outcome in _LIMITS and not PLATFORMS[platform].any_site:
        until = min(report.until or now() + _UNKNOWN_RESET, now() + _LONGEST_RESET)
        pauses.pause_platform(store, platform, outcome, message, until)
    elif outcome in _COLLECTOR_PAUSES and collector:
        until = now() + _COLLECTOR_PAUSES[outcome]
        pauses.pause_platform(store, platform, outcome, message, until, collector)


def monthly_posts(settings: Settings, platform: str) -> int | None:
    """How many posts the spending cap buys, if the platform has one."""
    http = PLATFORMS[platform].http
    return round(getattr(settings, http.cap) / http.price) if http and http.cap else None


def reserve(store: Store, settings: Settings, platform: str, posts: int) -> int:
    most = monthly_posts(settings, platform)
    return posts if most is None else pauses.reserve_posts(store, platform, posts, most)


def store_posts(store: Store, sink: Sink, posts: Sequence[Post], official: bool) -> None:
    # Noted first, so that no crash leaves a post that is never checked again.
    if official and posts and (http := PLATFORMS[posts[0].platform].http) and http.rechecked:
        api_posts.note_checked(store, posts[0].platform, posts)
    sink.send(posts)


def note_coverage(connection: Connection, platform: str, report: Report) -> None:
    if report.thread_id:
        facts = ("thread_id", "advertised", "collected", "outcome", "ordering", "gaps", "sections")
        row = {name: getattr(report, name) for name in facts}
        coverage.record_coverage(connection, row | {"platform": platform})


def finish_job(store: Store, settings: Settings, job: Any, report: Report) -> None:
    stretch = revisits.stretch(settings, job.platform, leases.hourly_demand(store))
    changes = (
        _after_success(job, report, stretch) if report.outcome.ok else _after_failure(job, report)
    )
    changes |= {"outcome": report.outcome, "message": report.message or None}
    if report.thread_id:
        changes["collected"] = max(report.collected, job.collected or 0)
        changes["advertised"] = job.advertised if report.advertised is None else report.advertised
    with store.write() as connection:
        # The watch first, as everywhere, so that two collectors cannot deadlock.
        leases.update_watch(connection, job.watch, last_run_at=now())
        leases.end_lease(connection, job.lease, **changes)
        note_coverage(connection, job.platform, report)
        if job.thread == ROOT:
            leases.add_threads(connection, job.watch, _threads(job, report))
        if state := _watch_state(connection, job, report, changes["due_at"]):
            leases.update_watch(connection, job.watch, **state)
        if job.thread == ROOT or not report.outcome.ok:
            run = {
                name: getattr(report, name) for name in ("outcome", "message", "posts", "requests")
            }
            run |= {"watch": job.watch, "started_at": job.leased_at, "ok": report.outcome.ok}
            coverage.record_run(connection, **run, next_due_at=changes["due_at"])


def _after_success(job: Any, report: Report, stretch: float) -> dict[str, Any]:
    # Comments with no date show that they are new only by being more.
    grew = job.collected is not None and report.collected > job.collected
    known = max(filter(None, (job.active_at, report.newest)), default=now())
    active_at = now() if grew or not report.thread_id else min(known, now())
    interval = revisits.thread_interval(job.priority, now() - active_at)
    retired = job.thread != ROOT and now() - active_at > revisits.RETIRED_AFTER
    changes: dict[str, Any] = {
        "due_at": None if retired else now() + interval * stretch,
        "interval_seconds": interval.total_seconds(),
        "visited_at": job.leased_at,
        "active_at": active_at,
        "requests": max(report.requests, 1),
        "first_pass": False,
        "failures": 0,
        "failing_since": None,
    }
    if report.thread_id and report.whole:
        changes["whole_at"] = job.leased_at
        if report.collected >= WORTH_SPARING:
            changes["requests"] = ceil(changes["requests"] * _REVISIT_SHARE)
    elif report.thread_id:
        changes["requests"] = max(job.requests, report.requests)
    elif PLATFORMS[job.platform].any_site:
        # From now on, a page that is no list at this address is an outage and not an article.
        changes |= {"kind": "list", "collected": None}
    return changes


def _after_failure(job: Any, report: Report) -> dict[str, Any]:
    if report.outcome in _BLOCKS and not PLATFORMS[job.platform].any_site:
        # The pause holds it back, and it is first in line afterwards.
        return {"due_at": job.due_at} | ({"whole_at": None} if report.thread_id else {})
    failures, since = job.failures + 1, job.failing_since or now()
    given_up = job.thread != ROOT and failures >= _MOST_FAILURES and now() - since >= _FAILING_FOR
    asked_for = min((report.until or now()) - now(), revisits.LONGEST_INTERVAL)
    wait = max(revisits.retry_interval(failures), asked_for)
    return {
        "due_at": None if given_up else now() + wait,
        "interval_seconds": max(wait, revisits.SHORTEST_INTERVAL[job.priority]).total_seconds(),
        "failures": failures,
        "failing_since": since,
        "whole_at": None,
        # A thread that always fails near its end has still been seen, so what is new in it is live.
        "first_pass": job.first_pass and not report.collected,
    }


def _watch_state(
    connection: Connection, job: Any, report: Report, due_at: datetime | None
) -> dict[str, Any]:
    outcome, is_root = report.outcome, job.thread == ROOT
    verdict: dict[str, Any] = {"outcome": outcome, "message": report.message or None}
    if outcome in _BLOCKS:
        return verdict | {"status": "blocked"}
    telling = (
        outcome is Outcome.FORMAT_CHANGED
        and (report.advertised or TOO_FEW_TO_TELL) >= TOO_FEW_TO_TELL
    )
    if (is_root and not outcome.ok) or telling:
        return verdict | {"status": "failed"}
    if not leases.list_is_read(connection, job.watch):
        return {}
    # A list that can still be read must not hide that its threads cannot.
    if failure := coverage.thread_failure(connection, job.watch, _FAILED_THREADS_THAT_TELL):
        return failure | {"status": "failed"}
    if is_root and due_at:
        interval = (due_at - now()).total_seconds()
        verdict |= {"status": "ok", "last_ok_at": now(), "interval_seconds": interval}
        if outcome is Outcome.LIMIT and job.visited_at:
            missed = Message("The list no longer reached back to the last visit.")
            verdict |= {"status": "partial", "message": missed}
        return verdict
    recovered = outcome.ok and job.status == "failed"
    return verdict | {"status": "ok", "last_ok_at": now()} if recovered else {}


def _threads(job: Any, report: Report) -> list[dict[str, Any]]:
    wait = revisits.SHORTEST_INTERVAL[job.priority]
    rows = {
        found.target.key: {
            **{name: value for name, value in asdict(found.target).items() if name != "platform"},
            "thread": found.target.key,
            "listed": found.replies,
            # A list shows all there is of a post with no comments yet, but a feed does not.
            "due_at": now() + wait
            if found.replies == 0 and not PLATFORMS[job.platform].any_site
            else now(),
            "interval_seconds": wait.total_seconds(),
            "first_pass": job.first_pass,
        }
        for found in report.found
        if _belongs(found.target, job.platform)
    }
    return list(rows.values())


def _belongs(target: Target, platform: str) -> bool:
    """A report may come from a remote collector, which must not steer a browser elsewhere."""
    if PLATFORMS[platform].any_site:
        return bool(target.key)
    try:
        parsed = parse_target(target.url)
        return bool(target.key) and (parsed.platform, parsed.url) == (platform, target.url)
    except MarqabError:
        return False
