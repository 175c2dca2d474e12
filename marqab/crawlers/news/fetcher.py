"""Fetching a site's pages, as robots.txt allows and only from public addresses."""

import threading
import time
from dataclasses import dataclass
from urllib.parse import urljoin, urlsplit

import httpx
from protego import Protego

from marqab.addresses import PrivateAddressError, guarded_client
from marqab.crawlers.outcomes import Outcome, PlatformError, http_error, unreachable
from marqab.crawlers.shapes import retry_after
from marqab.crawlers.visit import Visit
from marqab.settings import Settings

AGENT = "Marqab"
MAX_BYTES = 10_000_000
_MAX_SECONDS, _MAX_REDIRECTS = 60, 8
_ROBOTS_SECONDS, _LONGEST_DELAY = 3600, 120
_STATUSES = {
    **dict.fromkeys((401, 402, 403, 451), Outcome.REFUSED),
    **dict.fromkeys((404, 410), Outcome.GONE),
    429: Outcome.RATE_LIMIT,
}


@dataclass(frozen=True, slots=True)
class Page:
    url: str
    body: bytes
    headers: httpx.Headers
    # Decoded where the server names the encoding; otherwise the page itself says.
    markup: str | bytes


@dataclass(slots=True)
class _Site:
    robots: Protego
    expires: float
    next_request: float = 0


# Shared by every fetcher in the process, so that together they keep to a site's delay.
_sites: dict[str, _Site] = {}
_turns = threading.Lock()


class Fetcher:
    def __init__(self, settings: Settings) -> None:
        self._client = guarded_client(settings, headers={"User-Agent": AGENT}, timeout=20)
        self._pace = settings.pace

    def close(self) -> None:
        self._client.close()

    def sitemaps(self, visit: Visit, url: str) -> list[str]:
        return list(self._site(visit, urljoin(url, "/robots.txt")).robots.sitemaps)

    def get(self, visit: Visit, url: str, obey: bool = True) -> Page:
        # Redirects are followed here, because each hop has its own robots.txt.
        for _ in range(_MAX_REDIRECTS):
            if obey:
                self._take_turn(visit, url)
            visit.permit()
            visit.report.requests += 1
            if isinstance(page := self._download(url, is_robots=not obey), Page):
                return page
            url = page
        raise PlatformError(Outcome.UNAVAILABLE, "The site redirects without end.")

    def _take_turn(self, visit: Visit, url: str) -> None:
        site = self._site(visit, urljoin(url, "/robots.txt"))
        if not site.robots.can_fetch(url, AGENT):
            raise PlatformError(Outcome.REFUSED, "The site's robots.txt forbids that address.")
        delay = max(site.robots.crawl_delay(AGENT) or 0, self._pace)
        with _turns:
            wait = max(0, site.next_request - time.monotonic())
            site.next_request = time.monotonic() + wait + min(delay, _LONGEST_DELAY)
        visit.host.sleep(wait)

    def _site(self, visit: Visit, robots_url: str) -> _Site:
        if (site := _sites.get(robots_url)) and site.expires > time.monotonic():
            return site
        try:
            rules = self.get(visit, robots_url, obey=False).body
        except PlatformError as error:
            # RFC 9309: a file that is refused allows everything, and an unreachable one nothing.
            if error.outcome is not Outcome.REFUSED:
                raise
            rules = b""
        robots = Protego.parse(rules.decode("utf-8-sig", "replace"))
        _sites[robots_url] = _Site(robots, time.monotonic() + _ROBOTS_SECONDS)
        return _sites[robots_url]

    def _download(self, url: str, is_robots: bool) -> Page | str:
        """The page, or where it has moved to."""
        try:
            with self._client.stream("GET", url) as response:
                if response.next_request:
                    return str(response.next_request.url)
                if not response.is_success:
                    status = response.status_code
                    outcome = _STATUSES.get(status, Outcome.UNAVAILABLE)
                    if is_robots and response.is_client_error:
                        outcome = Outcome.REFUSED
                    raise http_error(
                        outcome, response.url.host, status, retry_after(response.headers)
                    )
                body = _bounded(response)
        except PrivateAddressError as error:
            raise PlatformError(Outcome.REFUSED, error.message) from None
        except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
            raise unreachable(urlsplit(url).netloc, str(error) or type(error).__name__) from None
        named = response.charset_encoding and response.encoding
        return Page(url, body, response.headers, body.decode(named, "replace") if named else body)


def _bounded(response: httpx.Response) -> bytes:
    body, deadline = bytearray(), time.monotonic() + _MAX_SECONDS
    for chunk in response.iter_bytes():
        body += chunk
        if len(body) > MAX_BYTES:
            raise PlatformError(
                Outcome.REFUSED, "The page is over {size} MB.", size=MAX_BYTES // 10**6
            )
        if time.monotonic() > deadline:
            raise PlatformError(Outcome.UNAVAILABLE, "The site is too slow.")
    return bytes(body)
