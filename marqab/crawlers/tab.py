"""A page under a collector's control: it makes moves, and reads the responses that they cause."""

import re
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Literal

from playwright.sync_api import Error, Page, Request, Response

from marqab.crawlers.answers import Answer, name_of, read_answer
from marqab.crawlers.labels import Labels
from marqab.crawlers.outcomes import Outcome, PlatformError
from marqab.crawlers.visit import Visit
from marqab.translation import Message

# Seconds: for a response; for a page to show what its payload promised; for a click to be heard.
RESPONSE_TIMEOUT, PATIENCE, CLICK_TIMEOUT = 45.0, 6.0, 0.5
# The share of that patience given to what was not promised, but may be there.
BRIEFLY = 0.2
MOST_RETRIES = 3
_MOST_VAIN_CLICKS = 20
# The last search of a list is slower, in case it draws its rows a while after the scroll.
_MOST_REWINDS, _DWELL_SECONDS = 2, 0.2
_MOVE = Path(__file__).with_name("page.js").read_text("utf-8")
_ROUTE = "to => { history.pushState({}, '', to); dispatchEvent(new PopStateEvent('popstate')) }"
Scroll = Literal["top", "screen", "end", "nudge"]


class Tab:
    """One visit's use of a page. A platform's steps call `listen` before anything else."""

    def __init__(self, page: Page, visit: Visit, labels: Labels, visible: bool = False) -> None:
        self.page, self.visit, self.labels, self._visible = page, visit, labels, visible
        self._is_data = re.compile(labels.selectors["data"]).search
        self._pending: dict[Request, Response | None] = {}
        self._finished: deque[Response] = deque()
        self._begun = self._retries = self._vain_clicks = self._rewinds = 0
        self._failed = self._redrawing = self._draws_late = self._walled = False
        # The rows that the page holds, and the moves made on it.
        self.rows = self.moves = 0
        # The requests that the site says it will still answer.
        self.allowance: int | None = None
        # A button is clicked once a round, and a round ends when something comes of it.
        self.round = 0
        # The last passing failure, unless there has been progress since.
        self.trouble: PlatformError | None = None
        self._listeners = ExitStack()

    def listen(
        self,
        read: Callable[[Answer], bool],
        in_address: Callable[[str], PlatformError | None],
        matters: Callable[[Request], bool] = lambda request: True,
    ) -> None:
        """`read` says whether an answer was of use, and raises PlatformError if it is one.

        `matters` says whether losing a request leaves a gap.
        """
        self._read, self._in_address, self._matters = read, in_address, matters
        listeners: dict[Any, Callable[[Any], None]] = {
            "request": self._on_request,
            "response": self._on_response,
            "requestfinished": self._on_finished,
            "requestfailed": self._on_failed,
        }
        for event, listener in listeners.items():
            self.page.on(event, listener)
            self._listeners.callback(self.page.remove_listener, event, listener)

    def close(self) -> None:
        self._listeners.close()

    def _on_request(self, request: Request) -> None:
        is_page = request.is_navigation_request() and request.frame is self.page.main_frame
        if is_page or self._is_data(request.url):
            self._pending[request] = None
            self._begun += 1

    def _on_response(self, response: Response) -> None:
        if response.request in self._pending:
            self._pending[response.request] = response
        elif "json" in response.headers.get("content-type", ""):
            # If the site has moved its data to another address, this is how a report shows it.
            self.visit.record(name_of(response.request), [], response.status, used=False)

    def _on_finished(self, request: Request) -> None:
        response = self._pending.pop(request, None)
        if response and not 300 <= response.status < 400:
            self._finished.append(response)

    def _on_failed(self, request: Request) -> None:
        if request in self._pending:
            # The browser calls a refusal with no body a failure.
            if (response := self._pending.pop(request)) and response.status >= 400:
                self._finished.append(response)
            elif request.is_navigation_request() or self._matters(request):
                self._lose(Message("A request failed ({reason}).", reason=request.failure))

    def _lose(self, message: str) -> None:
        self.visit.report.gaps += 1
        self.retry(PlatformError(Outcome.UNAVAILABLE, message))

    def retry(self, error: PlatformError) -> None:
        """Let the next move try again. Requests that were sent together fail as one."""
        self.trouble = error
        if not self._failed:
            self._failed = True
            self._retries += 1
            self.next_round()

    def progress(self) -> None:
        self.trouble, self._failed, self._retries, self._vain_clicks = None, False, 0, 0
        self.next_round()

    def next_round(self) -> None:
        self.round += 1
        self._rewinds = 0

    def _permit(self) -> int:
        if self._failed:
            self._failed = False
            self.visit.host.sleep(2 ** min(self._retries, MOST_RETRIES) / 4)
        most = self.visit.permit()
        return min(most, self.allowance or most)

    def open(self, url: str) -> None:
        # The browser drops the bodies of the old page's responses, so they are read first.
        self.settle()
        self._permit()
        try:
            self.page.goto(url, wait_until="domcontentloaded", timeout=RESPONSE_TIMEOUT * 1000)
        except Error as error:
            # The response says more than the browser's error does.
            if "ERR_HTTP_RESPONSE_CODE_FAILURE" in error.message or "interrupted" in error.message:
                self.settle()
            if "interrupted" not in error.message:
                raise
        self.settle()

    def route_to(self, path: str) -> None:
        """Change view as the Back button does, which spares loading the whole site again."""
        self.settle()
        self._permit()
        self.page.evaluate(_ROUTE, path)

    def settle(self) -> None:
        """Read every response that is on its way."""
        while self._pending or self._finished:
            if self._finished:
                self._take(self._finished.popleft())
            elif not self._wait(lambda: self._finished or not self._pending, RESPONSE_TIMEOUT):
                self._pending.clear()
                self._lose(
                    Message("No answer came in {seconds} seconds.", seconds=round(RESPONSE_TIMEOUT))
                )
        if error := self._in_address(self.page.url):
            raise error

    def _take(self, response: Response) -> None:
        if error := self._in_address(response.url):
            raise error
        matters, used = self._matters(response.request), True
        if not (answer := read_answer(response)):
            if matters:
                self._lose(Message("A response could not be read."))
            return
        try:
            used = self._read(answer)
        except PlatformError as error:
            if error.outcome is not Outcome.UNAVAILABLE or answer.is_page:
                raise
            self._lose(error.message)
        else:
            if matters and answer.body and not answer.documents and not answer.is_page:
                self._lose(Message("A response was cut short."))
        finally:
            self.visit.record(answer.name, answer.documents, response.status, used)

    def move(
        self,
        wanted: Sequence[str] = (),
        scroll: Scroll | None = None,
        among: str = "button",
        single: bool = False,
        **matching: Any,
    ) -> bool:
        """Click buttons labelled as `wanted`, or else scroll. False if there was nothing to do."""
        most, begun = self._permit(), self._begun
        arguments = {"wanted": list(wanted), "among": among, "most": 1 if single else most}
        arguments |= {"selectors": self.labels.selectors, "never": self.labels.words["never"]}
        arguments |= {"round": self.round, "scroll": scroll, "visible": self._visible, **matching}
        try:
            done = self.page.evaluate(_MOVE, arguments)
        except Error as error:
            # The site has moved to another page, such as its sign-in form, which settling reads.
            if "navigat" not in error.message:
                raise
            done = {"clicks": 0, "scrolled": True, "rows": 0}
        self.rows, self._redrawing = done["rows"], done.get("redrawing", False)
        self._walled = done.get("walled", False)
        self.moves += 1
        self._vain_clicks += bool(done["clicks"])
        if done["clicks"] and among != "ordering":
            self._wait(lambda: self._begun > begun, CLICK_TIMEOUT)
        elif done["scrolled"] and self.visit.pace:
            self.page.wait_for_timeout(min(self.visit.pace, 0.25) * 1000)
        self.settle()
        return bool(done["clicks"] or done["scrolled"])

    def search(self, wanted: Sequence[str]) -> bool:
        """One move of a search through a list in which only the rows near the screen exist."""
        round_, slowly = self.round, self._draws_late or self._rewinds == _MOST_REWINDS
        if self.move(wanted, "screen"):
            if slowly:
                self._draws_late |= self.round > round_
                self.page.wait_for_timeout(_DWELL_SECONDS * 1000)
            return True
        if self._redrawing or self.round > round_ or self._rewinds == _MOST_REWINDS:
            return False
        self._rewinds += 1
        return self.move(scroll="top")

    def wait_for(self, condition: Callable[[], Any], patience: float = 1) -> bool:
        """Keep reading responses until the condition holds, for so many times `PATIENCE`."""

        def holds() -> bool:
            self.settle()
            return bool(condition())

        return self._wait(holds, PATIENCE * patience)

    def _wait(self, condition: Callable[[], Any], seconds: float) -> bool:
        # Only the pauses count, so that a busy machine, on which each look is slow, waits longer.
        waited = 0.0
        while not condition():
            if waited >= seconds:
                return False
            pause = min(max(waited / 4, 0.002), 0.2)
            self.page.wait_for_timeout(pause * 1000)
            waited += pause
        return True

    def work(
        self, move: Callable[[], bool], finished: Callable[[], bool], patience: float = 1
    ) -> bool:
        """Move until finished. False if the page runs out of moves first."""
        idle_moves = 0
        while not finished():
            round_ = self.round
            # A page that can be scrolled for ever, as a list of suggestions can, must still end.
            endless = idle_moves > 50 + 3 * len(self.visit.seen)
            if endless or self._retries > MOST_RETRIES or self._vain_clicks > _MOST_VAIN_CLICKS:
                return False
            if not self._wait_to_move(lambda: finished() or move(), patience):
                return finished()
            idle_moves = 0 if self.round > round_ else idle_moves + 1
        return True

    def _wait_to_move(self, move: Callable[[], bool], patience: float) -> bool:
        round_ = self.round

        def moved() -> bool:
            return self.round > round_ or move() or self.round > round_

        if self.wait_for(moved, min(patience, BRIEFLY)):
            return True
        if patience <= BRIEFLY or self._walled:
            return False
        # At the end of a list, only scrolling away and back makes the page ask again.
        self.move(scroll="nudge")
        return self.wait_for(moved, patience)

    def shows_sign_in(self) -> bool:
        return self.page.locator(self.labels.selectors["login"]).count() > 0

    def stuck(self, message: str) -> PlatformError:
        """The likeliest reason why the page did not give what its payload promised."""
        return self.obstacle() or PlatformError(Outcome.FORMAT_CHANGED, message)

    def obstacle(self, anywhere: bool = False) -> PlatformError | None:
        """Look `anywhere` only on a page with no posts, since a post may quote the same words."""
        headings = self.page.locator(
            "body" if anywhere else self.labels.selectors["heading"]
        ).all_inner_texts()
        shown = " ".join(headings).replace("’", "'").casefold()
        if any(words.casefold() in shown for words in self.labels.words["blocked"]):
            return PlatformError(Outcome.CHECKPOINT, "The site says that the account is blocked.")
        if self.shows_sign_in():
            return PlatformError(Outcome.LOGIN_WALL, "The site shows no more without a sign-in.")
        return self.trouble
