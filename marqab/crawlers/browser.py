"""Starting Chromium on a platform's own profile."""

import logging
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

from filelock import FileLock, Timeout
from playwright.sync_api import BrowserContext, BrowserType, Error, Page, sync_playwright

from marqab.crawlers.outcomes import Outcome, PlatformError
from marqab.crawlers.profiles import find_browser, has_screen, note_sign_in, profile_folder
from marqab.crawlers.registry import BROWSERS
from marqab.settings import Settings

_VISITS_A_PAGE = 10
# Chromium builds its toolbar even with no screen, which doubles the work of starting.
_NO_TOOLBAR = "--app=data:,"
# Playwright passes these, and cookies that were saved under another keychain are silently dropped.
_KEYCHAIN_FLAGS = ["--password-store=basic", "--use-mock-keychain"]
_SIGN_IN_FLAGS = ["--no-first-run", "--no-default-browser-check", "--disable-background-mode"]
_NO_SANDBOX = "The browser runs with no sandbox, which this system does not allow it."
_NO_MEDIA_FLAGS = ["--blink-settings=imagesEnabled=false", "--disable-remote-fonts", "--mute-audio"]
# Both sites stream video through scripts, which only its address gives away.
_NO_MEDIA = [
    *({"resourceType": kind} for kind in ("Image", "Media", "Font")),
    *({"urlPattern": p} for p in ("*.mp4*", "*.m4s*", "*.m3u8*", "*://video*.fbcdn.net/*")),
]

log = logging.getLogger(__name__)


@contextmanager
def _own_profile(settings: Settings, platform: str, visible: bool) -> Iterator[Path]:
    if visible and not has_screen():
        raise no_screen()
    profile = profile_folder(settings, platform)
    try:
        lock = FileLock(profile.with_suffix(".lock")).acquire(timeout=3)
    except Timeout:
        raise PlatformError(
            Outcome.BUSY,
            "Another Marqab command is using the {platform} browser profile.",
            platform=platform,
        ) from None
    with lock:
        yield profile


def no_screen() -> PlatformError:
    return PlatformError(
        Outcome.NOT_SET_UP,
        "This needs a browser window, and there is no screen here. Collect from a laptop, or "
        "through the platform's official API.",
        cli="See `marqab collect --server`, and MARQAB_X_TOKEN.",
    )


@contextmanager
def open_browser(
    settings: Settings, platform: str, visible: bool = False, media: bool = False
) -> Iterator[BrowserContext]:
    with ExitStack() as stack:
        profile = stack.enter_context(_own_profile(settings, platform, visible))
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
    sandbox = options.pop("sandbox", _may_have_sandbox())
    try:
        return chromium.launch_persistent_context(chromium_sandbox=sandbox, **options)
    except Error as error:
        if not options["headless"] and ("XServer" in error.message or "DISPLAY" in error.message):
            raise no_screen() from None
        if not sandbox:
            raise _did_not_start(first_line(error)) from None
    context = _launch(chromium, **options, sandbox=False)
    log.warning(_NO_SANDBOX)
    return context


def _may_have_sandbox() -> bool:
    # Pages are hostile, so the sandbox is on wherever it works: root and most containers lack it.
    return not hasattr(os, "geteuid") or os.geteuid() != 0


def _did_not_start(reason: str) -> PlatformError:
    return PlatformError(Outcome.NOT_SET_UP, "The browser did not start: {reason}.", reason=reason)


def _fetched(chromium: BrowserType) -> Path:
    path = Path(chromium.executable_path)
    if not path.exists():
        install = [sys.executable, "-m", "playwright", "install", "--no-shell", "chromium"]
        subprocess.run(install, stdout=sys.__stderr__, check=False)
    if not path.exists():
        raise PlatformError(
            Outcome.NOT_SET_UP,
            "No browser was found or fetched: install Chrome, or set MARQAB_BROWSER.",
        )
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
        self._lent = False

    @contextmanager
    def lend(self) -> Iterator[Page]:
        if self._lent:
            # A long visit has given way to another, and keeps its place on the page.
            with self._context.new_page() as extra:
                yield _lighten(extra)
            self._page.bring_to_front()
            return
        if self._visits >= _VISITS_A_PAGE or self._page.is_closed():
            used, self._page, self._visits = self._page, _lighten(self._context.new_page()), 0
            used.close()
        self._visits += 1
        self._lent = True
        try:
            yield self._page
        finally:
            self._lent = False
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
    """Show the site in an ordinary browser until the person quits it. True if they signed in.

    Nothing is attached to that browser: X's sign-in is reported to stall under automation.
    """
    with _own_profile(settings, platform, visible=True) as profile:
        if not (program := find_browser(settings)):
            with sync_playwright() as playwright:
                program = _fetched(playwright.chromium)
        command = [str(program), f"--user-data-dir={profile}", *_KEYCHAIN_FLAGS, *_SIGN_IN_FLAGS]
        command.append(BROWSERS[platform].home)
        failure = _run(command if _may_have_sandbox() else [*command, "--no-sandbox"])
        if "sandbox" in failure.lower():
            log.warning(_NO_SANDBOX)
            failure = _run([*command, "--no-sandbox"])
        # Playwright blocks new service workers, but not one that the site has just installed.
        shutil.rmtree(profile / "Default" / "Service Worker", ignore_errors=True)
        if "$DISPLAY" in failure:
            raise no_screen()
        if not (done := note_sign_in(settings, platform)) and failure:
            raise _did_not_start(failure.splitlines()[-1][:200])
        return done


def _run(command: list[str]) -> str:
    """What the browser said if it failed. Ctrl-C reaches it too, and it then saves its cookies."""
    with TemporaryFile("w+", errors="replace") as said:
        with subprocess.Popen(command, stdout=said, stderr=said) as browser:
            try:
                code = browser.wait()
            except KeyboardInterrupt:
                code = 0
                browser.wait()
        said.seek(0)
        return said.read().strip() or f"exit status {code}" if code else ""
