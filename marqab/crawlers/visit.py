"""One visit to one target: what it has found, what it may still request, and how it ended."""

import random
import time
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Protocol

from marqab.crawlers.known import Known
from marqab.crawlers.outcomes import Outcome, PlatformError
from marqab.crawlers.recording import Recorder
from marqab.crawlers.registry import PLATFORMS
from marqab.crawlers.target import Found, Target
from marqab.post import MAX_TEXT_LENGTH, Capture
from marqab.translation import Message

FIRST_POSTS = 20
_FLUSH_POSTS, _FLUSH_SECONDS = 500, 1.0
# Pinned and ranked posts come out of order, so one old post does not mean the rest are old.
_OLD_IN_A_ROW, _OLD_IN_A_ROW_IF_RANKED, _KNOWN_IN_A_ROW = 10, 30, 5
# How far a revisit looks among known comments for new replies to them.
_REQUESTS_A_NEW_COMMENT, _LEAST_ALLOWANCE = 5, 10
_MOST_IGNORED = 20
RANKED = "ranked"
# Fewer posts than this may all be stickers or pictures.
_ENOUGH_TO_TELL = 8
_LACKING = {
    "author_id": Message("Most posts came with no author; that field may have moved."),
    "created_at": Message("Most posts came with no date; that field may have moved."),
}


@dataclass(slots=True)
class Report:
    outcome: Outcome = Outcome.COMPLETE
    message: str = ""
    until: datetime | None = None
    # None for a list, whose threads are in `found` and have reports of their own.
    thread_id: str | None = None
    advertised: int | None = None
    collected: int = 0
    ordering: str | None = None
    gaps: int = 0
    sections: dict[str, int] = field(default_factory=dict)
    posts: int = 0
    requests: int = 0
    newest: datetime | None = None
    found: list[Found] = field(default_factory=list)
    # The names of the responses that held nothing of use.
    ignored: list[str] = field(default_factory=list)
    # Read through the platform's official API.
    official: bool = False
    # False for a revisit that counted on what was known.
    whole: bool = True


class Host(Protocol):
    """Takes a visit's posts and rations its requests. Any method may raise to end the visit."""

    def deliver(self, captures: Sequence[Capture], report: Report) -> None:
        """Return once the posts are durable."""

    def permit(self, report: Report) -> int:
        """How many requests may be made now, after waiting if that is none."""

    def hold(self, until: datetime) -> None:
        """Wait out a rate limit."""

    def reserve(self, posts: int) -> int:
        """Pay for so many posts, or as many as the spending cap allows. Below 0 is a refund."""

    def sleep(self, seconds: float) -> None: ...


@dataclass(slots=True)
class Visit:
    target: Target
    host: Host
    pace: float = 0
    # A list is read until this many posts, or back to this time.
    limit: int = FIRST_POSTS
    since: datetime | None = None
    recorder: Recorder | None = None
    # Posts' own links, by target address. They name their writers, so they are never stored.
    links: dict[str, str] = field(default_factory=dict)
    recall: Callable[[str], Known | None] = lambda thread_id: None
    known: Known = field(default_factory=Known)
    report: Report = field(default_factory=Report)
    # The platform sent the same page again.
    looped: bool = False
    # Both of these take in what is known, as well as what was seen.
    parents: dict[str, str | None] = field(default_factory=dict)
    children: Counter[str | None] = field(default_factory=Counter)
    seen: dict[str, Capture] = field(default_factory=dict)
    _waiting: list[Capture] = field(default_factory=list)
    _flushed_at: float = 0
    _paced: int = 0
    _listed: set[str] = field(default_factory=set)
    _old_in_a_row: int = 0
    _known_in_a_row: int = 0

    @property
    def address(self) -> str:
        return self.links.get(self.target.url, self.target.url)

    @property
    def comments(self) -> int:
        return len(self.parents) - (self.report.thread_id in self.parents)

    def open_thread(self, thread_id: str) -> None:
        """Call before keeping any comment, so that those already stored are not looked for."""
        if not self.report.thread_id:
            self.report.thread_id = thread_id
            if (known := self.recall(thread_id)) and known.may_stop_early:
                self.count_on(known)

    def count_on(self, known: Known) -> None:
        self.known, self.report.whole = known, False
        self.parents.update(known.parents)
        self.children.update(known.parents.values())
        self.report.collected = self.comments

    def note_newest(self, comments: Iterable[Capture]) -> None:
        """Give each page of a list that runs from the newest comment to the oldest."""
        for comment in comments:
            if self._known_in_a_row < _KNOWN_IN_A_ROW:
                self._known_in_a_row = (
                    self._known_in_a_row + 1 if comment.id in self.known.parents else 0
                )

    def caught_up(self, count_is_whole: bool = True) -> bool:
        """The list has reached what is known, and going on is not worth its requests.

        `count_is_whole` says that the advertised count takes in replies at every depth.
        """
        known, advertised = self.known, self.report.advertised or 0
        if self._known_in_a_row < _KNOWN_IN_A_ROW:
            return False
        if count_is_whole and advertised - self.comments <= known.shortfall:
            return True
        new = max(self.comments, advertised - known.shortfall) - len(known.parents)
        return self.report.requests >= min(
            _REQUESTS_A_NEW_COMMENT * new, max(known.allowance, _LEAST_ALLOWANCE)
        )

    def keep(self, captures: Iterable[Capture]) -> int:
        """Queue whatever is new or changed for delivery, and return how many are new."""
        before = len(self.seen)
        for capture in captures:
            capture.text = capture.text[:MAX_TEXT_LENGTH]
            known = self.seen.get(capture.id)
            if known is None:
                self._count(capture)
            elif capture.replies in (None, known.replies) and capture.text in ("", known.text):
                continue
            self.seen[capture.id] = capture
            self._waiting.append(capture)
        self.report.posts = len(self.seen)
        overdue = time.monotonic() - self._flushed_at > _FLUSH_SECONDS
        if overdue or len(self._waiting) >= _FLUSH_POSTS:
            self.flush()
        return len(self.seen) - before

    def _count(self, capture: Capture) -> None:
        if capture.id not in self.parents:
            self.parents[capture.id] = capture.parent_id
            self.children[capture.parent_id] += 1
        times = filter(None, (self.report.newest, capture.created_at))
        self.report.newest = max(times, default=None)

    def flush(self) -> None:
        if self._waiting:
            self.host.deliver(self._waiting, self.report)
            self._waiting, self._flushed_at = [], time.monotonic()

    def record(self, name: str, documents: list[Any], status: int = 200, used: bool = True) -> None:
        ignored = self.report.ignored
        if not used:
            if name in ignored or len(ignored) >= _MOST_IGNORED:
                return
            ignored.append(name)
        if self.recorder:
            self.recorder.add(
                self.target.platform, documents, status, name, used, self.report.official
            )

    def permit(self) -> int:
        """Call before anything that may make a request. Returns how many may go at once."""
        if self.pace and self.report.requests > self._paced:
            owed, self._paced = self.report.requests - self._paced, self.report.requests
            self.flush()
            self.host.sleep(owed * self.pace * random.uniform(0.5, 1.5))
        allowed = self.host.permit(self.report)
        return 1 if self.pace else allowed

    def hold(self, until: datetime) -> None:
        self.flush()
        self.host.hold(until)

    def unseen_replies(self, capture: Capture) -> int:
        return max(0, (capture.replies or 0) - self.children[capture.id])

    def list_post(self, post_id: str, written: datetime | None, found: Found | None) -> bool:
        """Note a post in a list. False if it came before, or the list has been read far enough."""
        if post_id in self._listed or self.listed_enough:
            return False
        self._listed.add(post_id)
        old = self.since and written and written < self.since
        self._old_in_a_row = self._old_in_a_row + 1 if old else 0
        if found:
            self.report.found.append(found)
        if len(self._listed) >= self.limit and not old:
            self.report.outcome = Outcome.LIMIT
        return True

    def read_list(self, listed: Iterable[tuple[Capture, Found | None]]) -> None:
        """Keeps an API's posts, each with its thread, and asks for no more than are wanted."""
        for post, found in listed:
            if self.list_post(post.id, post.created_at, found):
                self.keep([post])
            if self.listed_enough:
                break
        self.judge_list()

    @property
    def listed_enough(self) -> bool:
        enough = _OLD_IN_A_ROW_IF_RANKED if self.report.ordering == RANKED else _OLD_IN_A_ROW
        return len(self._listed) >= self.limit or self._old_in_a_row >= enough

    def judge_list(self, looped: bool = False) -> None:
        gaps, posts = self.report.gaps, list(self.seen.values())
        # A few gaps may be requests that failed and were made again.
        if gaps and (not self._listed or gaps > max(len(self._listed), _ENOUGH_TO_TELL)):
            raise PlatformError(Outcome.FORMAT_CHANGED, "Most of the list could not be read.")
        self._check_fields(posts)
        if len(posts) >= _ENOUGH_TO_TELL and not any(post.text for post in posts):
            self.report.message = Message(
                "Every post came with no text; that field may have moved."
            )
        if looped or self.looped:
            self.report.outcome = Outcome.LOOPING

    def judge_thread(self, looped: bool = False, lacking: bool = False) -> None:
        """Running out of pages is not proof of having everything: the counts decide."""
        report, looped = self.report, looped or self.looped
        comments = [post for post in self.seen.values() if post.id != report.thread_id]
        if report.advertised and not (report.collected and comments):
            raise PlatformError(
                Outcome.FORMAT_CHANGED,
                "The thread advertises {count:,} comments and none could be read.",
                count=report.advertised,
            )
        if len(comments) >= _ENOUGH_TO_TELL and not any(comment.text for comment in comments):
            raise PlatformError(Outcome.FORMAT_CHANGED, "Every comment came with no text.")
        self._check_fields(comments)
        doubtful = report.advertised is None and (looped or report.gaps)
        if lacking or doubtful or report.collected < (report.advertised or 0):
            report.outcome = Outcome.LOOPING if looped else Outcome.PARTIAL

    def _check_fields(self, posts: list[Capture]) -> None:
        # Newspapers often show neither.
        if len(posts) < _ENOUGH_TO_TELL or PLATFORMS[self.target.platform].any_site:
            return
        for name, warning in _LACKING.items():
            if sum(not getattr(post, name) for post in posts) * 2 > len(posts):
                self.report.message = warning
