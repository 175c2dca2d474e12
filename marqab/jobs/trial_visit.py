"""`marqab doctor --collect`: one small visit, step by step. It stores no post."""

import platform as machine
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from importlib.metadata import version
from typing import TextIO

from marqab.crawlers.collector import Collector
from marqab.crawlers.outcomes import Outcome, PlatformError
from marqab.crawlers.recording import Recorder
from marqab.crawlers.target import Target
from marqab.crawlers.visit import Report, Visit
from marqab.errors import MarqabError
from marqab.jobs import follow_up
from marqab.jobs.doctor import Finding
from marqab.post import Capture
from marqab.settings import Settings
from marqab.storage.opening import open_store
from marqab.stream.logs import kind_of

MOST_REQUESTS, _MOST_BOUGHT, _LISTED = 8, 40, 5
_STEPS = ("set-up", "connect", "access", "read", "more")
_FAILS_AT = {
    Outcome.NOT_SET_UP: "set-up",
    Outcome.BUSY: "set-up",
    Outcome.UNAVAILABLE: "connect",
    Outcome.FORMAT_CHANGED: "read",
}


@dataclass
class _Allowance:
    """A visit's host that keeps nothing, and ends the visit after a few requests."""

    settings: Settings
    platform: str
    posts_left: int = _MOST_BOUGHT

    def deliver(self, captures: Sequence[Capture], report: Report) -> None:
        pass

    def permit(self, report: Report) -> int:
        if report.requests >= MOST_REQUESTS:
            raise PlatformError(Outcome.LIMIT, "Stopped.")
        return 1

    def reserve(self, posts: int) -> int:
        """What a trial buys goes on the month's bill, which the store keeps."""
        wanted = min(posts, self.posts_left, _MOST_BOUGHT // 4)
        with open_store(self.settings) as store:
            granted = follow_up.reserve(store, self.settings, self.platform, wanted)
        self.posts_left -= granted
        return granted

    def hold(self, until: datetime) -> None:
        raise PlatformError(Outcome.RATE_LIMIT, "The rate limit lasts too long to wait.", until)

    def sleep(self, seconds: float) -> None:
        time.sleep(seconds)


def try_visit(settings: Settings, target: Target, file: TextIO) -> Iterator[Finding]:
    """Visits the target and, if it is a list, one of its threads. Stops at the first failure."""
    recorder = Recorder(file, anonymous=True)
    recorder.note(version=version("marqab"), system=machine.system(), kind=target.kind)
    yield Finding("address", "ok", f"{target.platform} {target.kind}: {target.url}")
    host = _Allowance(settings, target.platform)
    with Collector(settings, target.platform) as collector:
        for prefix in ("", "thread "):
            visit = Visit(target, host, limit=_LISTED, recorder=recorder)
            report = _run(collector, visit)
            if (
                report.outcome is Outcome.SPENDING_CAP
                and visit.seen
                and host.posts_left < _MOST_BOUGHT // 4
            ):
                report.outcome = Outcome.LIMIT
            for finding in _findings(visit):
                # A message can quote an address or a site's own words, so only its id is saved.
                said = getattr(report.message, "id", "") if finding.status != "ok" else ""
                recorder.note(
                    step=prefix + finding.check,
                    status=finding.status,
                    outcome=report.outcome,
                    message=said,
                )
                yield finding._replace(check=prefix + finding.check)
            if not (report.outcome.ok and report.found):
                return
            target = max(report.found, key=lambda found: found.replies or 0).target


def _run(collector: Collector, visit: Visit) -> Report:
    try:
        return collector.run(visit)
    except MarqabError as error:
        visit.report.outcome, visit.report.message = Outcome.NOT_SET_UP, error.message
    except Exception as error:
        # Its own message may quote a post.
        visit.report.outcome, visit.report.message = Outcome.FORMAT_CHANGED, kind_of(error)
    return visit.report


def _findings(visit: Visit) -> Iterator[Finding]:
    report, failed = visit.report, _failed_step(visit)
    ignored = f" Ignored: {', '.join(report.ignored)}." if report.ignored else ""
    details = {
        "set-up": "The official API." if report.official else "Ready.",
        "connect": "The site answers.",
        "access": "No sign-in wall, check or limit.",
        "read": f"{_fields(visit)}{ignored}",
        "more": _progress(report),
    }
    for step in _STEPS:
        if step == failed:
            advice = report.outcome.advice(visit.target.platform)
            advice = "" if report.outcome is Outcome.FORMAT_CHANGED else advice
            yield Finding(step, "failed", f"{report.outcome}: {report.message} {advice}".strip())
            return
        warns = step == "more" and report.message and report.outcome is not Outcome.LIMIT
        yield Finding(
            step,
            "note" if warns else "ok",
            f"{details[step]} {report.message}" if warns else details[step],
        )


def _failed_step(visit: Visit) -> str | None:
    outcome = visit.report.outcome
    if outcome.ok:
        # Requests ran out before anything could be read.
        return None if visit.seen or visit.report.found or outcome is not Outcome.LIMIT else "read"
    return "more" if visit.comments and visit.seen else _FAILS_AT.get(outcome, "access")


def _fields(visit: Visit) -> str:
    posts = visit.seen.values()
    if not posts:
        return f"{len(visit.report.found)} threads listed."
    text, dated, signed = (
        sum(bool(getattr(post, name)) for post in posts)
        for name in ("text", "created_at", "author_id")
    )
    return f"{len(posts)} posts: {text} with text, {dated} with a date, {signed} with an author."


def _progress(report: Report) -> str:
    ordering = f", ordered {report.ordering}" if report.ordering else ""
    total = "" if report.advertised is None else f" of {report.advertised}"
    got = (
        f"{report.collected}{total} comments"
        if report.thread_id
        else f"{len(report.found)} threads"
    )
    return f"{got} in {report.requests} requests{ordering}."
