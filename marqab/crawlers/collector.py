"""Carries out visits, keeping a browser or a client open from one to the next."""

from contextlib import ExitStack, closing
from typing import Any, Self

from marqab.crawlers.labels import load_labels
from marqab.crawlers.outcomes import Outcome, PlatformError
from marqab.crawlers.registry import BROWSERS, named
from marqab.crawlers.visit import Report, Visit
from marqab.settings import Settings

_MOST_LINKS = 5000


class Collector:
    """For one platform, in one thread. Nothing is started until the first visit."""

    def __init__(self, settings: Settings, platform: str, visible: bool = False) -> None:
        self.settings, self.platform, self.visible = settings, platform, visible
        self._stack = ExitStack()
        self._opened: Any = None
        self._links: dict[str, str] = {}

    def run(self, visit: Visit) -> Report:
        """Whatever the platform does is in the report. Only a failure to deliver is raised."""
        report, visit.links = visit.report, self._links
        while len(self._links) > _MOST_LINKS:
            del self._links[next(iter(self._links))]
        try:
            self._collect(visit)
        except PlatformError as error:
            report.outcome, report.message, report.until = error.outcome, str(error), error.until
        visit.flush()
        return report

    def _collect(self, visit: Visit) -> None:
        if not (http := named(self.platform).http):
            visit.pace = self.settings.pace
            return self._browse(visit)
        self._opened = self._opened or self._stack.enter_context(
            closing(http.client(self.settings))
        )
        return self._opened.collect(visit)

    def _browse(self, visit: Visit) -> None:
        from playwright.sync_api import Error

        from marqab.crawlers.browser import Pages, first_line, open_browser
        from marqab.crawlers.tab import Tab

        # Read for every visit, so that a correction needs no restart.
        labels = load_labels(self.platform, self.settings.labels_file)
        try:
            self._opened = self._opened or Pages(
                self._stack.enter_context(open_browser(self.settings, self.platform, self.visible))
            )
            with (
                self._opened.lend() as page,
                closing(Tab(page, visit, labels, self.visible)) as tab,
            ):
                BROWSERS[self.platform].steps(tab).run()
        except Error as error:
            # The browser may have crashed, so the next visit gets a new one.
            self.close()
            message = f"The browser failed: {first_line(error)}."
            raise PlatformError(Outcome.UNAVAILABLE, message) from None

    def close(self) -> None:
        """Frees the browser and its profile. The collector can still be used afterwards."""
        self._opened = None
        self._stack.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_error: object) -> None:
        self.close()
