"""Meta's Graph API, which reaches a team's own Facebook Pages and Instagram accounts."""

from collections.abc import Iterator
from datetime import timedelta
from functools import partial
from typing import Any

import httpx

from marqab.crawlers.json_api import JsonApi, key_of
from marqab.crawlers.outcomes import (
    Outcome,
    PlatformError,
    coded_error,
    http_error,
    passing_over,
    refused_key,
)
from marqab.crawlers.shapes import Node, count_at, dig, documents, nodes_at, text_at, walk
from marqab.crawlers.visit import Visit
from marqab.post import now
from marqab.settings import Settings

API = "https://graph.facebook.com/v27.0"
_THROTTLED = (4, 17, 32, 613, 80001, 80002)
# A wrong field, or with this subcode a missing object.
_BAD_REQUEST, _MISSING = 100, 33


class GraphApi(JsonApi):
    title, items, page_parameter = "Meta", "data", "after"
    # What to ask about each Page.
    account_fields: str

    def __init__(self, settings: Settings) -> None:
        super().__init__(API, _bearer(key_of(settings, "meta_token")))
        self._accounts: list[Node] | None = None

    def failure(self, found: list[Any], response: httpx.Response) -> PlatformError | None:
        status, code = response.status_code, count_at(found, 0, "error", "code")
        if code is None:
            failed = http_error(Outcome.UNAVAILABLE, self.title, status, None)
            return failed if status >= 400 else None
        subcode = count_at(found, 0, "error", "error_subcode")
        reason = f"{code}/{subcode}" if subcode else code
        if code in (102, 190):
            return refused_key(self.title, "MARQAB_META_TOKEN", reason)
        # Meta says this of a deleted post too, which must not stop the rest of the platform.
        if code == 10 or 200 <= code < 300:
            return PlatformError(
                Outcome.GONE,
                "It was deleted, or {name} lacks a permission ({reason}).",
                name="MARQAB_META_TOKEN",
                reason=reason,
            )
        if code in _THROTTLED:
            usage = walk(documents(response.headers.get("x-business-use-case-usage", "")))
            waits = (count_at(each, "estimated_time_to_regain_access") or 0 for each in usage)
            until = now() + timedelta(minutes=wait) if (wait := max(waits, default=0)) else None
            return coded_error(Outcome.RATE_LIMIT, self.title, reason, until)
        if code == _BAD_REQUEST:
            outcome = Outcome.GONE if subcode == _MISSING else Outcome.FORMAT_CHANGED
            return coded_error(outcome, self.title, reason)
        return coded_error(Outcome.UNAVAILABLE, self.title, reason)

    def next_page(self, page: Node) -> str | None:
        # The `next` address holds the token, so it is never followed.
        return text_at(page, "paging", "cursors", "after") if dig(page, "paging", "next") else None

    def accounts(self, visit: Visit) -> list[Node]:
        """The Pages that a person's token manages, or the one Page that a Page's token is for."""
        if self._accounts is None:
            with passing_over(Outcome.FORMAT_CHANGED):
                pages = self.edge(visit, {}, "me/accounts", f"access_token,{self.account_fields}")
                self._accounts = [account for page in pages for account in nodes_at(page, "data")]
        if self._accounts is None:
            self._accounts = [self.ask(visit, "me", fields=self.account_fields)]
        return self._accounts

    def node(self, visit: Visit, account: Node, path: str, fields: str, **query: str) -> Node:
        token = text_at(account, "access_token")
        return self.ask(visit, path, _bearer(token) if token else None, fields=fields, **query)

    def edge(
        self, visit: Visit, account: Node, path: str, fields: str, **query: str
    ) -> Iterator[Node]:
        for page in self.pages(visit, partial(self.node, visit, account, path, fields, **query)):
            if not isinstance(page.get("data"), list):
                raise self.unreadable()
            yield page


def _bearer(token: str) -> dict[str, str]:
    return {"Authorization": f"Bearer {token}"}
