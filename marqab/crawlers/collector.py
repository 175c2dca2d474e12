"""Carries out visits, keeping a browser or a client open from one to the next."""

from contextlib import ExitStack, closing
from typing import Any, Self

from marqab.crawlers.labels import load_labels
from marqab.crawlers.outcomes import Outcome, PlatformError
from marqab.crawlers.registry import BROWSERS, named
from marqab.crawlers.visit import Report, Visit
from marqab.settings import Settings
from marqab.translation import Message

_MOST_LINKS = 5000


class Collector:
    """For one platform, in one thread. Nothing is started until the first visit."""

    def __init__(self, settings: Settings, platform: str, visible: bool = False) -> None:
        self.settings, self.platform, self.visible = settings, platform, visible
        self._stack = ExitStack()
        self._client: Any = None
        self._pages: Any = None
        self._links: dict[str, str] = {}

    def run(self, visit: Visit) -> Report:
        """Whatever the platform does is in the report. Only a failure to deliver is raised."""
        report, visit.links = visit.report, self._links
        while len(self._links) > _MOST_LINKS:
            del self._links[next(iter(self._links))]
        try:
            self._collect(visit)
        except PlatformError as error:
            report.outcome, report.message, report.until = error.outcome, error.message, error.until
        if report.outcome is Outcome.FORMAT_CHANGED and report.ignored:
            report.message = Message(
                "{message} These responses were ignored: {names}.",
                message=report.message,
                names=report.ignored,
            )
        visit.flush()
        return report

    def _collect(self, visit: Visit) -> None:
        platform = named(self.platform)
        if (http := platform.http) and (http.has_key(self.settings) or not platform.browser):
            self._client = self._client or self._stack.enter_context(
                closing(http.client(self.settings))
            )
            visit.report.official = bool(http.key)
            if not (platform.browser and http.own_only) or self._client.serves(visit):
                return self._client.collect(visit)
        visit.pace, visit.report.official = self.settings.pace, False
        return self._browse(visit)

    def _browse(self, visit: Visit) -> None:
        from playwright.sync_api import Error

        from marqab.crawlers.browser import Pages, first_line, open_browser
        from marqab.crawlers.tab import Tab

        # Read for every visit, so that a correction needs no restart.
        labels = load_labels(self.platform, self.settings.labels_file)
        visible = self.visible or BROWSERS[self.platform].needs_screen
        try:
            self._pages = self._pages or Pages(
                self._stack.enter_context(open_browser(self.settings, self.platform, visible))
            )
            with (
                self._pages.lend() as page,
                closing(Tab(page, visit, labels, visible)) as tab,
            ):
                BROWSERS[self.platform].steps(tab).run()
        except Error as error:
            # The browser may have crashed, so the next visit gets a new one.
            self.close()
            raise PlatformError(
                Outcome.UNAVAILABLE, "The browser failed: {reason}.", reason=first_line(error)
            ) from None

    def close(self) -> None:
        """Frees the browser and its profile. The collector can still be used afterwards."""
        self._client = self._pages = None
        self._stack.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_error: object) -> None:
        self.close()
