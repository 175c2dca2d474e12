"""Expanding an X thread, and reading down an account, hashtag or search."""

import re
from collections import Counter, deque
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from playwright.sync_api import Request

from marqab.crawlers.answers import Answer, asked, name_of
from marqab.crawlers.outcomes import Outcome, PlatformError, passing_over
from marqab.crawlers.shapes import Cursor
from marqab.crawlers.tab import BRIEFLY, MOST_RETRIES, Tab
from marqab.crawlers.target import Found
from marqab.crawlers.x import parser, signals, urls
from marqab.post import now
from marqab.translation import Message

_PAGES_WITH_NOTHING_NEW = 3
_WINDOW = timedelta(minutes=15)
# X renames its operations, so these only help to tell whose error or empty list a response is.
_USUAL_NAMES = re.compile(
    "TweetDetail|SearchTimeline|ModeratedTimeline|UserByScreenName|UserTweets.*|User.*Timeline"
)
_ORDERING = re.compile(r'rankingMode\\?":\s*\\?"(\w{1,30})')
_NEWEST_FIRST = "Recency"
_ABOUT_THE_ACCOUNT = (Outcome.CHECKPOINT, Outcome.LOGIN_WALL)
_REFUSALS = (Outcome.FORBIDDEN, Outcome.RATE_LIMIT)


@dataclass(slots=True)
class View:
    """One address's list of posts."""

    # The post whose replies these are.
    focal: str | None = None
    loaded: bool = False
    shown: set[str] = field(default_factory=set)
    # Cursors by value: those still to follow, and all that were ever offered.
    waiting: dict[str, Cursor] = field(default_factory=dict)
    offered: set[str] = field(default_factory=set)
    # Pages in a row with no new post, and whether the last had no post at all.
    fruitless: int = 0
    empty: bool = False

    @property
    def promised(self) -> bool:
        """A list that has ended still offers a way down, to one empty page after another."""
        return any(c.kind != "Bottom" or not self.empty for c in self.waiting.values())


class XVisit:
    def __init__(self, tab: Tab) -> None:
        visit = tab.visit
        self.tab, self.visit, self.report, self.words = tab, visit, visit.report, tab.labels.words
        tab.listen(self._read, signals.in_address, self._asked_for)
        self.root = visit.target.key if visit.target.kind == "post" else None
        self.view = View()
        # The root and everything under it, and those of them that have yet to be looked into.
        self.thread: set[str] = set()
        self.unopened: deque[str] = deque()
        self.spent_until: datetime | None = None
        self.on_root = True
        self.routes = self.looped = self.moderated = False
        # Why a view was left with cursors still to follow.
        self.unfollowed: PlatformError | None = None
        # How X refused a request that could not be told to be ours.
        self.refusal: PlatformError | None = None
        self.tombstones = self.limits = 0
        # The labels of the buttons that a revisit leaves alone.
        self.spared: set[str | None] = set()

    def run(self) -> None:
        self._browse(
            urls.newest_first(self.root) if self.root else self.visit.target.url, self.root
        )
        if self.root:
            self._expand(self.root)
        elif self.unfollowed:
            raise self.unfollowed
        else:
            self.visit.judge_list(self.looped)

    def _expand(self, root: str) -> None:
        if root not in self.thread:
            if self.tombstones:
                raise PlatformError(Outcome.GONE, "X says that the post is not available.")
            raise self.tab.stuck(Message("X answered without the post that was asked for."))
        self.routes, self.on_root = True, False
        self._descend()
        if self.moderated:
            self._browse_part(f"{urls.post_url(root)}/hidden", root)
            self._descend()
        short = self.report.collected < (self.report.advertised or 0)
        if short and self.unfollowed:
            raise self.unfollowed
        if short and self.tombstones and not self.report.collected:
            self.report.outcome = Outcome.PARTIAL
        else:
            self.visit.judge_thread(self.looped)
        if short and self.report.ordering not in (None, _NEWEST_FIRST):
            self.report.message = Message(
                "X ranked the replies, so those collected are not a fair sample."
            )

    def _descend(self) -> None:
        """X shows a few replies to a reply; the rest are only on that reply's own page."""
        while self.unopened:
            reply = self.visit.seen[self.unopened.popleft()]
            if self.visit.unseen_replies(reply):
                self._browse_part(urls.newest_first(reply.id), reply.id)

    def _browse_part(self, url: str, focal: str) -> None:
        with passing_over(Outcome.GONE):
            self._browse(url, focal)

    def _browse(self, url: str, focal: str | None) -> None:
        """Read one view to its end. It is started again if a failure left the page stuck."""
        for _ in range(MOST_RETRIES):
            failures, seen = self.failures, len(self.visit.seen)
            self._load(url, focal)
            if self._follow_cursors():
                return
            if self.failures == failures or len(self.visit.seen) == seen:
                break
            self.routes = False
        self.unfollowed = self.tab.stuck(
            Message("X offers more posts, and no known button opened them.")
        )
        if self.unfollowed.outcome not in (Outcome.FORMAT_CHANGED, Outcome.UNAVAILABLE):
            raise self.unfollowed

    @property
    def failures(self) -> int:
        return self.report.gaps + self.limits

    def _follow_cursors(self) -> bool:
        view = self.view

        def enough() -> bool:
            if not self.root:
                return self.visit.listed_enough
            # The post counts only the replies made to itself.
            return self.on_root and self.visit.caught_up(count_is_whole=False)

        while view.waiting and not enough():
            if not self.tab.work(self._move, lambda: enough() or not view.promised):
                return False
            if not self.tab.work(
                self._move, lambda: enough() or view.promised or not view.waiting, BRIEFLY
            ):
                break
        return True

    def _load(self, url: str, focal: str | None) -> None:
        self.tab.settle()
        self._wait_for_reset()
        self.view, self.tab.trouble = View(focal), None
        if self.routes:
            self.tab.route_to(url.removeprefix(urls.HOME))
            self.tab.wait_for(lambda: self.view.loaded or self.tab.trouble, 2 * BRIEFLY)
            self.routes = bool(self.view.loaded or self.tab.trouble)
        for _ in range(MOST_RETRIES):
            if self.view.loaded:
                return
            self._wait_for_reset()
            self.tab.trouble = None
            self.tab.open(url)
            self.tab.wait_for(self._answered, 4)
            if not self.tab.trouble:
                break
        if not self.view.loaded:
            raise self.refusal or self.tab.stuck(
                Message("X sent no list of posts that could be read.")
            )

    def _answered(self) -> bool:
        return bool(self.view.loaded or self.tab.trouble or self.tab.shows_sign_in())

    def _wait_for_reset(self) -> None:
        if self.spent_until:
            until, self.spent_until = self.spent_until, None
            self.visit.hold(until)

    def _move(self) -> bool:
        self._wait_for_reset()
        buttons = [cursor for cursor in self.view.waiting.values() if cursor.kind != "Bottom"]
        if not buttons:
            return self.tab.move(scroll="end")
        named = sorted({cursor.label for cursor in buttons if cursor.label})
        return self.tab.search(named + [w for w in self.words["replies"] if w not in self.spared])

    def _asked_for(self, request: Request) -> bool:
        """The site also asks for trends, messages and more, which are no concern of ours."""
        words = asked(request)
        ours = self.view.waiting if self.view.loaded else [self.view.focal or self.visit.target.key]
        return bool(_USUAL_NAMES.fullmatch(name_of(request))) or (
            not parser.is_personal(name_of(request), [])
            and any(_is_named(each, words) for each in ours)
        )

    def _read(self, answer: Answer) -> bool:
        response = answer.response
        if answer.is_page and response.ok:
            return True
        if parser.is_personal(answer.name, answer.documents) and not self._asked_for(
            response.request
        ):
            return False
        page, error = parser.parse(answer.documents), None
        if not page.captures:
            error = signals.in_response(answer.documents, response.status, response.headers)
        fits = page.is_timeline and bool(
            self.view.focal in page.captures if self.root else page.captures
        )
        refused = error and (answer.is_page or error.outcome in _ABOUT_THE_ACCOUNT)
        if not (fits or refused or self._asked_for(response.request)):
            self.refusal = error if error and error.outcome in _REFUSALS else self.refusal
            return False
        self.report.requests += 1
        self.spent_until = signals.spent_until(response.headers) or self.spent_until
        self.tab.allowance = signals.remaining(response.headers)
        self.report.gaps += page.unreadable
        self.tombstones += page.tombstones
        request = asked(response.request)
        if error:
            self._note_error(error)
        elif page.is_timeline:
            if self.root and self.on_root and (ordering := _ORDERING.search(request)):
                self.report.ordering = ordering[1]
            self._read_thread(page) if self.root else self._read_list(page)
            self._note_cursors(page, request)
        elif answer.documents and any(_is_named(cursor, request) for cursor in self.view.waiting):
            self.report.gaps += 1
            self.tab.retry(PlatformError(Outcome.FORMAT_CHANGED, "X's answer was not a list."))
        return bool(error) or page.is_timeline

    def _note_error(self, error: PlatformError) -> None:
        if error.outcome is not Outcome.RATE_LIMIT:
            raise error
        self.spent_until = error.until = error.until or now() + _WINDOW
        self.limits += 1
        self.tab.retry(error)

    def _read_list(self, page: parser.XPage) -> None:
        # An account's posts will get replies; of a search's many, only those that have some count.
        own = self.visit.target.kind == "account"
        for post in page.captures.values():
            is_thread = post.id not in page.reposts and (own or post.replies)
            found = Found(urls.post_target(post.id), post.replies) if is_thread else None
            if self.visit.list_post(post.id, post.created_at, found):
                self.visit.keep([post])

    def _read_thread(self, page: parser.XPage) -> None:
        root = self.visit.seen.get(self.root or "") or page.captures.get(self.root or "")
        if not root:
            return
        self.visit.open_thread(root.id)
        self.moderated |= root.id in page.moderated
        posts = [post for post in page.captures.values() if post.thread_id == root.thread_id]
        self.visit.keep(posts)
        if self.on_root and self.report.ordering == _NEWEST_FIRST:
            self.visit.note_newest(post for post in posts if post.parent_id == root.id)
        # Under a conversation's first post everything is a reply, even if its parent is deleted.
        whole = root.thread_id == root.id
        sections = Counter(self.report.sections)
        for post in posts:
            if post.id not in self.thread and (
                whole or post.id == root.id or post.parent_id in self.thread
            ):
                self.thread.add(post.id)
                self.report.advertised = (self.report.advertised or 0) + (post.replies or 0)
                if post.id != root.id:
                    self.unopened.append(post.id)
                    sections[page.sections.get(post.id, "Other")] += 1
        self.report.collected, self.report.sections = len(self.thread) - 1, dict(sections)
        if not self.report.whole:
            unseen = sum(map(self.visit.unseen_replies, self.visit.seen.values()))
            self.report.collected = self.visit.comments
            self.report.advertised = self.visit.comments + max(self.visit.known.shortfall, unseen)

    def _note_cursors(self, page: parser.XPage, request: str) -> None:
        view = self.view
        followed = [value for value in view.waiting if _is_named(value, request)]
        for value in followed:
            del view.waiting[value]
        new = page.captures.keys() - view.shown
        view.shown |= new
        view.loaded, view.empty = True, not page.captures and not page.tombstones
        view.fruitless = 0 if new else view.fruitless + 1
        for cursor in page.cursors:
            if cursor.kind == "Top" or (cursor.kind == "Bottom" and page.ended):
                continue
            # A revisit opens only those replies whose counts show something new.
            if cursor.kind == "ShowMore" and not self.report.whole:
                self.spared.add(cursor.label)
            elif cursor.value in view.offered or view.fruitless >= _PAGES_WITH_NOTHING_NEW:
                self.looped |= bool(followed and page.captures)
            else:
                view.offered.add(cursor.value)
                view.waiting[cursor.value] = cursor
        if new or followed:
            self.tab.progress()


def _is_named(cursor: str, request: str) -> bool:
    """As a whole value, since one cursor can be the start of another."""
    return cursor in request and bool(re.search(rf'["=]{re.escape(cursor)}["\\&]', request))
