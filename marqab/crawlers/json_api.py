"""What the official APIs' clients share: the key, retries and paging."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import Any

import httpx

from marqab.crawlers.outcomes import Outcome, PlatformError, passing_over, unreachable
from marqab.crawlers.shapes import Node, documents, nodes_at, text_at
from marqab.crawlers.visit import Visit
from marqab.settings import Settings

_ATTEMPTS = _PAGES_WITH_NOTHING_NEW = 3


def key_of(settings: Settings, setting: str) -> str:
    key = settings.key(setting)
    if not (key and key.isascii() and key.isprintable()):
        raise PlatformError(
            Outcome.NOT_SET_UP,
            "Set {name} to a key for the platform's official API.",
            name=f"MARQAB_{setting.upper()}",
        )
    return key


class JsonApi(ABC):
    """Keys go in headers, because addresses end up in logs. No answer's own words are repeated,
    because an error may quote the key."""

    title: str
    # Where a page has its records, and the parameter that asks for the next page.
    items: str
    page_parameter: str

    def __init__(self, address: str, headers: dict[str, str]) -> None:
        self._client = httpx.Client(base_url=address, headers=headers, timeout=30)

    def close(self) -> None:
        self._client.close()

    @abstractmethod
    def failure(self, found: list[Any], response: httpx.Response) -> PlatformError | None: ...

    @abstractmethod
    def next_page(self, page: Node) -> str | None: ...

    def ask(
        self, visit: Visit, path: str, headers: dict[str, str] | None = None, **query: str
    ) -> Node:
        for attempt in range(1, _ATTEMPTS):
            with passing_over(Outcome.UNAVAILABLE):
                return self._request(visit, path, headers, query)
            visit.host.sleep(attempt)
        return self._request(visit, path, headers, query)

    def pages(self, visit: Visit, ask: Callable[..., Node]) -> Iterator[Node]:
        """Calls `ask` with each page's token, until the list ends or stops advancing."""
        tokens: set[str] = set()
        shown: set[str] = set()
        fruitless, page = 0, ask()
        while True:
            yield page
            token = self.next_page(page)
            ids = {text_at(item, "id") or str(item) for item in nodes_at(page, self.items)}
            fruitless = fruitless + 1 if ids <= shown else 0
            shown |= ids
            if not token or token in tokens or fruitless >= _PAGES_WITH_NOTHING_NEW:
                visit.looped |= bool(token)
                return
            tokens.add(token)
            page = ask(**{self.page_parameter: token})

    def unreadable(self) -> PlatformError:
        return PlatformError(
            Outcome.FORMAT_CHANGED, "{site}'s answer could not be read.", site=self.title
        )

    def _request(
        self, visit: Visit, path: str, headers: dict[str, str] | None, query: dict[str, str]
    ) -> Node:
        visit.permit()
        visit.report.requests += 1
        try:
            response = self._client.get(path, params=query, headers=headers)
        except httpx.HTTPError as error:
            raise unreachable(self.title, type(error).__name__) from None
        found = documents(response.text)
        edge = path.rpartition("/")[2]
        visit.record(edge if edge.isalpha() else "", found, response.status_code)
        if failure := self.failure(found, response):
            raise failure
        if not (found and isinstance(found[0], dict)):
            raise self.unreadable()
        return found[0]
