"""Expanding a Facebook thread, and reading down a page, group or hashtag."""

from collections import Counter
from urllib.parse import urlsplit

from marqab.crawlers.answers import Answer
from marqab.crawlers.facebook import parser, signals, urls
from marqab.crawlers.outcomes import Outcome, PlatformError, passing_over
from marqab.crawlers.tab import BRIEFLY, MOST_RETRIES, Scroll, Tab
from marqab.crawlers.target import Found, Target
from marqab.crawlers.visit import RANKED
from marqab.translation import Message

_REPEATED_CURSORS = 3
_PAGES_WITH_NOTHING_NEW = 8
# One or two comments may have only hidden replies.
_UNOPENED_THAT_TELL = 3
_UNFILTERED, _NEWEST_FIRST = "UNFILTERED", "REVERSE"
# Keys among a collector's links: the last address that was read, and the same once it has failed.
_LAST_READ, _LOST_TOO = "last read", "lost too"


class Paging:
    """Whether a list of comments, or a feed, has more pages that are worth asking for."""

    def __init__(self) -> None:
        # None until Facebook says.
        self.more: bool | None = None
        self.looped = False
        self.repeats = self._fruitless = self._move = 0
        self._cursors: set[str] = set()

    def note(self, cursor: str, new: int, move: int) -> None:
        repeated, same_move, self._move = cursor in self._cursors, move == self._move, move
        self._cursors.add(cursor)
        # A page that was asked for twice answers twice, which is no sign of a loop.
        if repeated and (same_move or self.more is False):
            return
        self._fruitless = 0 if new else self._fruitless + 1
        self.repeats = self.repeats + 1 if repeated and not new else 0
        stalled = self.repeats >= _REPEATED_CURSORS or self._fruitless >= _PAGES_WITH_NOTHING_NEW
        self.looped |= bool(cursor) and stalled
        self.more = bool(cursor) and not self.looped

    def give_up(self) -> None:
        """The page asks for no more. After a repeated cursor, that is the site's doing."""
        if self.more and self.repeats:
            self.more, self.looped = False, True


class FacebookVisit:
    def __init__(self, tab: Tab) -> None:
        visit = tab.visit
        self.tab, self.visit, self.report, self.words = tab, visit, visit.report, tab.labels.words
        tab.listen(self._read, signals.in_address)
        self.target = visit.target
        self.paging = Paging()
        self.orderings: dict[str, str] = {}
        # The ordering that was last chosen from the menu, until its list arrives.
        self.chosen: str | None = None
        self.opened_replies = self.signed_out = self.caught_up = self.probing = False

    def run(self) -> None:
        # An address that was stored earlier may since have been given a better form.
        address = (urls.from_url(urlsplit(self.visit.address)) or self.target).url
        try:
            self.tab.open(address)
        except PlatformError as error:
            raise (error.outcome is Outcome.GONE and self._block()) or error from None
        if not self.tab.wait_for(lambda: self.visit.seen or self.paging.more is not None):
            raise self._stuck(Message("The page holds no post that could be read."))
        self.visit.links[_LAST_READ] = address
        self.visit.links.pop(_LOST_TOO, None)
        self._expand() if self.target.kind == "post" else self._scroll_feed()

    def _block(self) -> PlatformError | None:
        """A temporary block has the same error page as a deleted post, but hides others too."""
        tab, self.probing = self.tab, True
        if self.signed_out:
            return signals.sign_in_needed()
        if tab.wait_for(lambda: tab.obstacle(anywhere=True), BRIEFLY / 2):
            return tab.obstacle(anywhere=True)
        links = self.visit.links
        control = links.get(_LAST_READ)
        if control and control != tab.page.url:
            if self._opens(control):
                links.pop(_LOST_TOO, None)
                return None
            # Once may be chance, since that one can have been deleted too.
            if links.pop(_LOST_TOO, None):
                del links[_LAST_READ]
                return signals.hides_everything()
            links[_LOST_TOO] = control
        return None if self._opens(urls.HOME) else signals.hides_everything()

    def _opens(self, address: str) -> bool:
        with passing_over(Outcome.GONE):
            self.tab.open(address)
            return True
        return False

    def _stuck(self, message: str) -> PlatformError:
        return signals.sign_in_needed() if self.signed_out else self.tab.stuck(message)

    def _read(self, answer: Answer) -> bool:
        page = parser.parse(answer.documents)
        if answer.is_page:
            self.signed_out = signals.is_signed_out(answer.body)
            self._note_landing(answer.response.url, page)
        usable = bool(page.captures)
        if self.target.kind == "post" and not self.report.thread_id and not self.probing:
            if subject := page.subject(self.target.key):
                self.visit.open_thread(subject)
            usable &= bool(subject)
        error = None
        if not usable:
            response = answer.response
            error = signals.in_response(
                answer.body, answer.documents, response.status, response.headers, self.signed_out
            )
        # The site also polls for chat and notifications, which is not ours to count.
        self.report.requests += bool(page.recognised or error or answer.is_page)
        self.report.gaps += page.unreadable
        if self.probing and not answer.is_page:
            return False
        if error and not (page.recognised and error.outcome is Outcome.UNAVAILABLE):
            raise error
        if page.recognised and not self.probing:
            self._read_thread(page) if self.target.kind == "post" else self._read_feed(page)
        return not self.probing and (page.recognised or answer.is_page)

    def _note_landing(self, address: str, page: parser.FacebookPage) -> None:
        """A share link or a bare number can lead to a post or to a list."""
        target = self.target
        if target.kind == "link" or not target.key:
            target = urls.from_url(urlsplit(address)) or target
        if target.kind == "link" and page.captures:
            is_list = page.is_feed and target.key not in page.captures
            target = Target("facebook", "page" if is_list else "post", target.url, target.key)
        self.target = target

    def _read_thread(self, page: parser.FacebookPage) -> None:
        report = self.report
        threads = {capture.thread_id for capture in page.captures.values()}
        if not report.thread_id and len(threads) == 1:
            self.visit.open_thread(threads.pop() or "")
        if not report.thread_id:
            return
        story = page.stories.get(report.thread_id) or parser.Story()
        if (unnamed := page.stories.get(parser.UNNAMED)) and threads <= {report.thread_id}:
            story.learn(cursor=unnamed.cursor, ordering=unnamed.ordering)
            story.learn(orderings=unnamed.orderings)
        if self.chosen and story.cursor is not None:
            report.ordering, self.chosen, self.paging = self.chosen, None, Paging()
        report.ordering = story.ordering or report.ordering
        self.orderings |= story.orderings or {}
        if story.advertised is not None:
            report.advertised = story.advertised
        posts = [c for c in page.captures.values() if c.thread_id == report.thread_id]
        new = self.visit.keep(posts)
        if story.cursor is not None and _NEWEST_FIRST in (report.ordering or ""):
            self.visit.note_newest(c for c in posts if c.parent_id == report.thread_id)
        report.collected = self.visit.comments
        self.opened_replies |= bool(new) and story.cursor is None
        self._advance(story.cursor, new)

    def _advance(self, cursor: str | None, new: int) -> None:
        if cursor is not None:
            self.paging.note(cursor, new, self.tab.moves)
        self.caught_up |= self.visit.caught_up()
        if self.caught_up:
            self.paging.more = False
        if new or (cursor is not None and self.paging.more):
            self.tab.progress()

    def _read_feed(self, page: parser.FacebookPage) -> None:
        listed = set()
        for post in (c for c in page.captures.values() if c.id == c.thread_id):
            found = Found(self._thread(post.id, page.stories[post.id]), post.replies)
            worth_a_visit = self.target.kind != "hashtag" or post.replies != 0
            if self.visit.list_post(post.id, post.created_at, found if worth_a_visit else None):
                listed.add(post.id)
        new = self.visit.keep(c for c in page.captures.values() if c.thread_id in listed)
        self._advance(next((cursor.value for cursor in page.cursors), None), new)

    def _thread(self, post_id: str, story: parser.Story) -> Target:
        kind, key = self.target.kind, self.target.key
        target = urls.thread_target(
            post_id,
            group=story.group or (key if kind == "group" else None),
            page=key if kind == "page" else None,
        )
        if link := urls.own_link(story.link or ""):
            self.visit.links[target.url] = link
        return target

    def _scroll_feed(self) -> None:
        def listed() -> bool:
            return self.paging.more is False or self.visit.listed_enough

        # Asking for a group's newest posts first has been linked to suspended accounts.
        if ranked := self.target.kind in ("group", "hashtag"):
            self.report.ordering = RANKED
        if not self.tab.work(lambda: self.tab.move(scroll="end"), listed):
            self.paging.give_up()
            if self.paging.more or self.signed_out or self.tab.obstacle():
                raise self._stuck(
                    Message("The feed has more posts, and scrolling did not bring them.")
                )
        self.visit.judge_list(self.paging.looped)
        if ranked:
            self.report.message = self.report.message or Message(
                "Facebook ranks this feed, so its posts are a sample and not the newest."
            )
            if self.paging.more and self.report.outcome is Outcome.COMPLETE:
                self.report.outcome = Outcome.RANKED

    def _expand(self) -> None:
        tab = self.tab
        # With no comment on the page, any button that opens some belongs to another post.
        if self.report.advertised == self.report.collected == 0 and not self.paging.more:
            return
        if self.paging.more is None and self.report.advertised != 0:
            self._open_comments()
        if not self.report.whole:
            # The comments that Facebook ranks first are the likeliest to have new replies.
            tab.work(lambda: self._move(self.words["replies"]), lambda: False, 0)
        if self.paging.more or self._short() or self.report.advertised is None:
            self._unfilter()
        if not tab.work(lambda: self._move(self._buttons(), "end"), lambda: not self.paging.more):
            self.paging.give_up()
        if self.report.whole:
            tab.work(self._search, lambda: not self.paging.more and not self._unopened())
            # Hidden comments have a button of their own, and counts can be too low.
            tab.work(self._search, lambda: not self._short(), BRIEFLY)
        tab.work(
            lambda: self._move(self._buttons()),
            lambda: False,
            0 if self.report.whole else BRIEFLY / 2,
        )
        self._judge()

    def _move(self, wanted: list[str], scroll: Scroll | None = None) -> bool:
        if self.report.whole:
            return self.tab.move(wanted, scroll)
        return self.tab.move(wanted, scroll, replies=self.words["replies"], under=self._changed())

    def _changed(self) -> list[str]:
        """Comments that are new or have new replies, and all that is shown under them."""
        known, changed = self.visit.known, set(self._unopened())
        for comment in self.visit.seen.values():
            grew = (comment.replies or 0) > known.replies.get(comment.id, 0)
            if comment.id != comment.thread_id and (grew or comment.parent_id in changed):
                changed.add(comment.id)
        return list(changed)

    def _judge(self) -> None:
        if self.paging.more and self.report.collected:
            raise self._stuck(
                Message("The thread has more comments, and no known button opened them.")
            )
        if (
            self.report.whole
            and len(self._unopened()) >= _UNOPENED_THAT_TELL
            and not self.opened_replies
        ):
            raise self._stuck(Message("Comments have replies, and no known button opened them."))
        if self._short() and (self.signed_out or self.tab.obstacle()):
            raise self._stuck("")
        self.visit.judge_thread(self.paging.looped, lacking=bool(self._unopened()))

    def _short(self) -> bool:
        return self.report.collected < (self.report.advertised or 0)

    def _unopened(self) -> list[str]:
        """Comments that count more replies than were seen, at any depth, below them."""
        seen, below = self.visit.seen, Counter[str | None]()
        # A reply is seen after its parent, so one pass from the end adds up every level.
        for comment_id, parent_id in reversed(self.visit.parents.items()):
            below[parent_id] += 1 + below[comment_id]
        comments = (comment for comment in seen.values() if comment.id != comment.thread_id)
        return [comment.id for comment in comments if (comment.replies or 0) > below[comment.id]]

    def _buttons(self) -> list[str]:
        return self.words["replies"] + (
            [] if self.paging.looped or self.caught_up else self.words["more_comments"]
        )

    def _search(self) -> bool:
        if self.tab.rows < self.report.collected and not self.paging.looped:
            return self.tab.search(self._buttons())
        return self.tab.move(self._buttons())

    def _open_comments(self) -> None:
        """A reel keeps its comments in a panel that starts closed."""
        wanted = self.words["open_comments"] if "/reel" in self.tab.page.url else []

        def opened() -> bool:
            self.tab.move(wanted, single=True, attribute="aria-label")
            self.tab.move(wanted, single=True)
            return self.paging.more is not None

        self.tab.wait_for(opened)

    def _unfilter(self) -> None:
        """The default ordering hides comments. The payload names the others in any language."""
        tab = self.tab
        # New comments do not shift the pages of oldest first, but a revisit is looking for them.
        tokens = sorted(
            self.orderings, key=lambda token: (_NEWEST_FIRST in token) == self.report.whole
        )
        token = next((token for token in tokens if _UNFILTERED in token), None)
        suits = _UNFILTERED if self.report.whole or not token else token
        if suits in (self.report.ordering or "") or (self.orderings and not token):
            return
        current = [*self.orderings.values(), *self.words["orderings"]]
        choice = [self.orderings[token]] if token else self.words["all_comments"]

        def choose() -> bool:
            self.chosen = token or _UNFILTERED
            if not tab.move(choice, among="menu_item", single=True, startsWith=True):
                self.chosen = None
                return False
            return True

        # The control is on the page before the site's scripts have made it work.
        for _ in range(MOST_RETRIES):
            tab.next_round()
            tab.trouble = None
            if not tab.wait_for(lambda: tab.move(current, among="ordering", single=True)):
                return
            if tab.wait_for(choose, 2 * BRIEFLY):
                tab.wait_for(lambda: not self.chosen or tab.trouble)
            self.chosen = None
            if suits in (self.report.ordering or ""):
                return
        if tab.trouble:
            raise tab.trouble
