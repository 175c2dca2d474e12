"""Searches and conversations through X's API v2, which charges for each post that it returns."""

from collections.abc import Iterator, Sequence
from datetime import timedelta
from functools import partial
from typing import Any

import httpx

from marqab.crawlers.json_api import JsonApi, key_of
from marqab.crawlers.outcomes import Outcome, PlatformError, http_error, refused_key
from marqab.crawlers.shapes import Node, retry_after, text_at, unix_time
from marqab.crawlers.target import Found
from marqab.crawlers.visit import Visit
from marqab.crawlers.x import api_parser, urls
from marqab.post import Capture, now
from marqab.settings import Settings
from marqab.translation import Message

API = "https://api.x.com/2"
# No expansions are asked for, since each one may be charged as a post.
_FIELDS = "created_at,author_id,conversation_id,referenced_tweets,note_tweet,public_metrics,lang"
_SMALLEST_PAGE, _LARGEST_PAGE = 10, 100
_SEARCHABLE = timedelta(days=7) - timedelta(minutes=5)
_STATUSES = {400: Outcome.REFUSED, 429: Outcome.RATE_LIMIT}


class XApi(JsonApi):
    title, items, page_parameter = "X", "data", "next_token"

    def __init__(self, settings: Settings) -> None:
        super().__init__(API, {"Authorization": f"Bearer {key_of(settings, 'x_token')}"})
        self._cap = settings.x_monthly_cap

    def failure(self, found: list[Any], response: httpx.Response) -> PlatformError | None:
        status, headers = response.status_code, response.headers
        if status < 400:
            return None
        if status == 402 or (text_at(found, 0, "type") or "").endswith("usage-capped"):
            return PlatformError(
                Outcome.SPENDING_CAP,
                "The X developer account has no credit left, or has reached X's own cap.",
            )
        if status in (401, 403):
            return refused_key("X", "MARQAB_X_TOKEN", f"HTTP {status}")
        reset = unix_time(headers.get("x-rate-limit-reset")) or retry_after(headers)
        return http_error(
            _STATUSES.get(status, Outcome.UNAVAILABLE),
            "X",
            status,
            reset if status == 429 else None,
        )

    def next_page(self, page: Node) -> str | None:
        return text_at(page, "meta", "next_token")

    def collect(self, visit: Visit) -> None:
        visit.report.ordering = "Recency"
        self._thread(visit, visit.target.key) if visit.target.kind == "post" else self._list(visit)

    def look_up(self, visit: Visit, ids: Sequence[str]) -> dict[str, Capture | None]:
        answer = self._buy(visit, "tweets", len(ids), len(ids), ids=",".join(ids))
        gone = api_parser.withdrawn(answer)
        return api_parser.parse([answer]).captures | {id_: None for id_ in ids if id_ in gone}

    def _list(self, visit: Visit) -> None:
        target, own = visit.target, visit.target.kind == "account"
        replies = "" if target.url.endswith("/with_replies") else " -is:reply"
        query = f"from:{target.key} -is:retweet{replies}" if own else target.key
        visit.read_list(
            (post, Found(urls.post_target(post.id), post.replies) if own or post.replies else None)
            for post in self._search(visit, query, visit.limit)
        )

    def _thread(self, visit: Visit, root_id: str) -> None:
        report = visit.report
        # Posts cost money, so a revisit asks only for those written since the last.
        if visit.since and (known := visit.recall(root_id)):
            report.thread_id = root_id
            visit.count_on(known)
            self._keep(visit, f"conversation_id:{root_id}")
            missed = max(0, known.shortfall)
            if visit.since <= now() - _SEARCHABLE:
                # The search no longer reaches the last visit, so only the count shows a loss.
                root = self.look_up(visit, [root_id]).get(root_id)
                missed = max(missed, visit.unseen_replies(root) if root else 0)
            report.advertised = report.collected + missed
        else:
            visit.since = None
            self._whole_thread(visit, root_id)
        if report.collected < (report.advertised or 0):
            report.outcome = Outcome.LOOPING if visit.looped else Outcome.PARTIAL
            report.message = Message("X's API finds only the last seven days of replies.")

    def _whole_thread(self, visit: Visit, root_id: str) -> None:
        found = self.look_up(visit, [root_id])
        if root_id not in found:
            raise self.unreadable()
        if not (root := found[root_id]):
            raise PlatformError(Outcome.GONE, "X says that the post is not available.")
        visit.report.thread_id = root_id
        visit.keep([root])
        if root.thread_id == root_id:
            self._keep(visit, f"conversation_id:{root_id}")
        else:
            # The rest of the conversation was not asked for, and would have to be paid for.
            waiting = [root]
            while waiting:
                if (post := waiting.pop()).replies:
                    waiting += self._keep(visit, f"in_reply_to_tweet_id:{post.id}")
        visit.report.advertised = sum(post.replies or 0 for post in visit.seen.values())

    def _keep(self, visit: Visit, query: str) -> list[Capture]:
        new = []
        for post in self._search(visit, query, _LARGEST_PAGE):
            if visit.keep([post]):
                new.append(post)
            visit.report.collected = visit.comments
        return new

    def _search(self, visit: Visit, query: str, wanted: int) -> Iterator[Capture]:
        size = max(_SMALLEST_PAGE, min(wanted, _LARGEST_PAGE))
        ask = partial(self._buy, visit, "tweets/search/recent", _SMALLEST_PAGE, size, query=query)
        if visit.since and visit.since > now() - _SEARCHABLE:
            ask = partial(ask, start_time=f"{visit.since:%Y-%m-%dT%H:%M:%SZ}")
        for answer in self.pages(visit, ask):
            if not (page := api_parser.parse([answer])).recognised:
                raise self.unreadable()
            visit.report.gaps += page.unreadable
            yield from page.captures.values()

    def _buy(self, visit: Visit, path: str, least: int, most: int, **query: str) -> Node:
        """Pay first and take back the change, so that two collectors cannot pass the cap."""
        visit.permit()
        paid, answer = visit.host.reserve(most), {}
        try:
            if paid < least:
                raise PlatformError(
                    Outcome.SPENDING_CAP,
                    "This month's ${cap} for X is spent (MARQAB_X_MONTHLY_CAP).",
                    cap=f"{self._cap:g}",
                )
            size = {"max_results": str(paid)} if "query" in query else {}
            answer = self.ask(visit, path, None, **{"tweet.fields": _FIELDS}, **size, **query)
        finally:
            visit.host.reserve(len(api_parser.records_in(answer)) - paid)
        return answer
