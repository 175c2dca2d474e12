"""Listening to a window in which a person reads. Nothing is clicked, scrolled or requested."""

import re
from collections import defaultdict, deque
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from playwright.sync_api import BrowserContext, Error, Page, Request

from marqab.crawlers.answers import Answer, read_answer
from marqab.crawlers.labels import Labels
from marqab.crawlers.outcomes import Outcome
from marqab.crawlers.registry import BROWSERS, PLATFORMS, owner_of
from marqab.crawlers.target import Audience, Target
from marqab.crawlers.visit import Report
from marqab.post import MAX_TEXT_LENGTH, Capture

BY_HAND = "by hand"
# A site may ask for a thread just before it shows that thread's address.
_MOST_EARLY = 8


@dataclass(slots=True)
class _Reading:
    """What one tab is showing."""

    target: Target | None = None
    threads: set[str] = field(default_factory=set)
    # Held only in memory, in case they turn out to belong to the next address.
    early: deque[Answer] = field(default_factory=lambda: deque(maxlen=_MOST_EARLY))


class Listener:
    def __init__(self, context: BrowserContext, platform: str, labels: Labels) -> None:
        self._context, self._platform = context, PLATFORMS[platform]
        self._is_data = re.compile(labels.selectors["data"]).search
        self._finished: deque[Request] = deque()
        self._tabs: dict[Page, _Reading] = {}
        self._opened: dict[str, set[str]] = {}
        # From every response, since a page of comments does not say who may read their post.
        self._audiences: dict[str, Audience] = defaultdict(lambda: Audience.UNSTATED)
        self._seen: dict[str, dict[str, Capture]] = defaultdict(dict)
        self._waiting: list[Capture] = []
        # By id, the threads that the person has opened.
        self.reports: dict[str, Report] = {}
        context.on("requestfinished", lambda request: self._finished.append(request))

    @property
    def posts(self) -> int:
        return sum(map(len, self._seen.values()))

    def take(self) -> list[Capture]:
        """What has passed since the last call."""
        self._tabs = {page: self._tabs.get(page) or _Reading() for page in self._context.pages}
        for page, reading in self._tabs.items():
            self._follow(page, reading)
        while self._finished:
            self._hear(self._finished.popleft())
        taken, self._waiting = self._waiting, []
        return taken

    def _hear(self, request: Request) -> None:
        wanted = request.is_navigation_request() or self._is_data(request.url)
        if not wanted or owner_of(urlsplit(request.url)) is not self._platform:
            return
        try:
            page, response = request.frame.page, request.response()
        except Error:
            return
        if response and (answer := read_answer(response)) and answer.documents:
            stated = BROWSERS[self._platform.name].audiences(answer.documents)
            for thread_id, audience in stated.items():
                self._audiences[thread_id] = max(self._audiences[thread_id], audience)
            self._follow(page, reading := self._tabs.setdefault(page, _Reading()))
            if not self._offer(reading, answer):
                reading.early.appendleft(answer)

    def _follow(self, page: Page, reading: _Reading) -> None:
        url = urlsplit(page.url)
        target = self._platform.from_url(url) if owner_of(url) is self._platform else None
        if target == reading.target:
            return
        reading.target = target
        reading.threads = self._opened.setdefault(target.url, set()) if target else set()
        if target and target.kind == "post":
            for answer in reading.early:
                # A whole page is about its own address, and no later one.
                if not answer.is_page or answer.response.url == page.url:
                    self._offer(reading, answer)
        reading.early.clear()

    def _offer(self, reading: _Reading, answer: Answer) -> bool:
        """Whether the answer belongs to the address being read, even if it may not be taken."""
        if not (target := reading.target):
            return False
        overheard = BROWSERS[target.platform].overheard
        heard = overheard(target, answer.name, answer.documents, reading.threads)
        posts = [post for post in heard if self._may_take(post, target)]
        for post in posts:
            post.text = post.text[:MAX_TEXT_LENGTH]
            self._seen[post.thread_id or post.id][post.id] = post
        self._waiting += posts
        for thread_id in {post.thread_id or post.id for post in posts}:
            # A post that only passed in a list has no coverage to speak of.
            if target.kind == "post" or thread_id in self.reports:
                self.reports[thread_id] = self._coverage(thread_id)
        return bool(heard)

    def _may_take(self, post: Capture, target: Target) -> bool:
        """What is known to be public, or is on a page or thread opened outside any group."""
        audience = self._audiences[post.thread_id or post.id]
        if audience is Audience.UNSTATED:
            return not BROWSERS[target.platform].may_be_closed(target)
        return audience is Audience.PUBLIC

    def _coverage(self, thread_id: str) -> Report:
        seen = self._seen[thread_id]
        advertised = seen[thread_id].replies if thread_id in seen else None
        if self._platform.replies_are_posts:
            advertised = sum(post.replies or 0 for post in seen.values())
        collected = len(seen) - (thread_id in seen)
        whole = advertised is not None and collected >= advertised
        return Report(
            Outcome.COMPLETE if whole else Outcome.PARTIAL,
            thread_id=thread_id,
            advertised=advertised,
            collected=collected,
            ordering=BY_HAND,
            posts=len(seen),
        )
