"""Starting Chromium on a platform's own profile."""

import logging
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from playwright.sync_api import BrowserContext, BrowserType, Error, Page, sync_playwright

from marqab.crawlers.outcomes import Outcome, PlatformError
from marqab.crawlers.profiles import find_browser, note_sign_in, profile_folder
from marqab.crawlers.registry import BROWSERS
from marqab.settings import Settings

_VISITS_A_PAGE = 10
# Chromium builds its toolbar even with no screen, which doubles the work of starting.
_NO_TOOLBAR = "--app=data:,"
_NO_MEDIA_FLAGS = ["--blink-settings=imagesEnabled=false", "--disable-remote-fonts", "--mute-audio"]
# Both sites stream video through scripts, which only its address gives away.
_NO_MEDIA = [
    *({"resourceType": kind} for kind in ("Image", "Media", "Font")),
    *({"urlPattern": p} for p in ("*.mp4*", "*.m4s*", "*.m3u8*", "*://video*.fbcdn.net/*")),
]

log = logging.getLogger(__name__)


@contextmanager
def open_browser(
    settings: Settings, platform: str, visible: bool = False, media: bool = False
) -> Iterator[BrowserContext]:
    profile = profile_folder(settings, platform)
    with ExitStack() as stack:
        try:
            stack.enter_context(FileLock(profile.with_suffix(".lock"), timeout=3))
        except Timeout:
            message = f"Another Marqab command is using the {platform} browser profile."
            raise PlatformError(Outcome.BUSY, message) from None
        chromium = stack.enter_context(sync_playwright()).chromium
        context = _launch(
            chromium,
            user_data_dir=profile,
            executable_path=find_browser(settings) or _fetched(chromium),
            headless=not visible,
            args=([] if media else _NO_MEDIA_FLAGS) + ([] if visible else [_NO_TOOLBAR]),
            # A service worker's responses would pass unseen.
            service_workers="block",
            accept_downloads=False,
            handle_sigint=False,
            **({"no_viewport": True} if visible else {"viewport": {"width": 1280, "height": 1400}}),
        )
        try:
            yield context
        finally:
            with suppress(Exception):
                context.close()


def _launch(chromium: BrowserType, **options: Any) -> BrowserContext:
    # Pages are hostile, so the sandbox is on wherever it works: root and most containers lack it.
    sandbox = options.pop("sandbox", not hasattr(os, "geteuid") or os.geteuid() != 0)
    try:
        return chromium.launch_persistent_context(chromium_sandbox=sandbox, **options)
    except Error as error:
        if not options["headless"] and ("XServer" in error.message or "DISPLAY" in error.message):
            reason = "there is no screen here; sign in on a laptop and use `collect --server`"
        elif sandbox:
            context = _launch(chromium, **options, sandbox=False)
            log.warning("The browser runs with no sandbox, which this system does not allow it.")
            return context
        else:
            reason = first_line(error)
        raise PlatformError(Outcome.NOT_SET_UP, f"The browser did not start: {reason}.") from None


def _fetched(chromium: BrowserType) -> Path:
    path = Path(chromium.executable_path)
    if not path.exists():
        install = [sys.executable, "-m", "playwright", "install", "--no-shell", "chromium"]
        subprocess.run(install, stdout=sys.__stderr__, check=False)
    if not path.exists():
        message = "No browser was found or fetched: install Chrome, or set MARQAB_BROWSER."
        raise PlatformError(Outcome.NOT_SET_UP, message)
    return path


def first_line(error: Error) -> str:
    """The rest of Playwright's message is a call log, which can hold headers."""
    return error.message.partition("\n")[0].rstrip(".")


class Pages:
    """Lends a page that loads no images, video or fonts.

    Opening one costs more than reading a small thread, so it serves several visits. Only closing
    it frees all that it has read.
    """

    def __init__(self, context: BrowserContext) -> None:
        self._context = context
        self._page = _lighten(context.pages[0])
        self._visits = 0

    @contextmanager
    def lend(self) -> Iterator[Page]:
        if self._visits >= _VISITS_A_PAGE or self._page.is_closed():
            used, self._page, self._visits = self._page, _lighten(self._context.new_page()), 0
            used.close()
        self._visits += 1
        try:
            yield self._page
        finally:
            # Left open, the site would go on making requests that nothing counts.
            try:
                self._page.goto("about:blank")
            except Exception:
                self._visits = _VISITS_A_PAGE


def _lighten(page: Page) -> Page:
    # Unlike page.route, this leaves the cache on and does not delay the other requests.
    session = page.context.new_cdp_session(page)

    def refuse(event: dict[str, Any]) -> None:
        with suppress(Error):
            reply = {"requestId": event["requestId"], "errorReason": "BlockedByClient"}
            session.send("Fetch.failRequest", reply)

    session.on("Fetch.requestPaused", refuse)
    session.send("Fetch.enable", {"patterns": _NO_MEDIA})
    return page


def sign_in(settings: Settings, platform: str) -> bool:
    """Show the platform's site until the person closes it. True if they ended signed in."""
    home, cookie = BROWSERS[platform].home, BROWSERS[platform].cookie
    done = False
    with open_browser(settings, platform, visible=True, media=True) as context:
        with suppress(Error):
            context.pages[0].goto(home, wait_until="commit")
        while context.pages:
            with suppress(Error):
                done = any(found["name"] == cookie for found in context.cookies(home))
                context.pages[0].wait_for_timeout(250)
    note_sign_in(settings, platform, done)
    return done
