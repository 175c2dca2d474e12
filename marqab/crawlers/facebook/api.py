"""A team's own Page, through the Graph API."""

from collections.abc import Iterator
from urllib.parse import urlsplit

from marqab.crawlers.facebook import api_parser, urls
from marqab.crawlers.graph_api import GraphApi
from marqab.crawlers.shapes import Node, id_at, text_at
from marqab.crawlers.target import Found, path_parts, query_of
from marqab.crawlers.visit import Visit
from marqab.post import Capture

_POST = (
    "id,message,message_tags,created_time,from,shares,reactions.limit(0).summary(1),"
    "comments.filter(stream).limit(0).summary(1)"
)
_COMMENT = "id,message,message_tags,created_time,from,parent{id,from},like_count,comment_count"
_NEWEST_FIRST = "reverse_chronological"


class PageApi(GraphApi):
    account_fields = "id,username"

    def serves(self, visit: Visit) -> bool:
        return bool(self._own_page(visit))

    def collect(self, visit: Visit) -> None:
        page = self._own_page(visit)
        if visit.target.kind == "post":
            self._thread(visit, page)
        else:
            visit.read_list(self._listed(visit, page))

    def _own_page(self, visit: Visit) -> Node:
        url = urlsplit(visit.target.url)
        match path_parts(url):
            case ["profile.php" | "permalink.php"]:
                owner = query_of(url).get("id", "")
            case [owner] | [owner, "posts", _]:
                pass
            case _:
                return {}
        own = (
            page
            for page in self.accounts(visit)
            if owner.casefold() in (id_at(page, "id"), (text_at(page, "username") or "").casefold())
        )
        return next(own, {})

    def _listed(self, visit: Visit, page: Node) -> Iterator[tuple[Capture, Found]]:
        size = str(min(visit.limit, 100))
        for answer in self.edge(visit, page, f"{page['id']}/posts", _POST, limit=size):
            posts = api_parser.parse([answer]).captures.values()
            visit.report.gaps += len(answer["data"]) - len(posts)
            for post in posts:
                yield post, Found(urls.thread_target(post.id, None, visit.target.key), post.replies)

    def _thread(self, visit: Visit, page: Node) -> None:
        answer = self.node(visit, page, f"{page['id']}_{visit.target.key}", _POST)
        if not (post := next(iter(api_parser.parse([answer]).captures.values()), None)):
            raise self.unreadable()
        visit.open_thread(post.id)
        visit.report.advertised, visit.report.ordering = post.replies, _NEWEST_FIRST
        visit.keep([post])
        query = {"filter": "stream", "order": _NEWEST_FIRST, "limit": "100"}
        for listed in self.edge(visit, page, f"{answer['id']}/comments", _COMMENT, **query):
            comments = api_parser.parse([listed], post.id).captures.values()
            visit.keep(comments)
            visit.note_newest(comments)
            visit.report.collected = visit.comments
            if visit.caught_up():
                break
        visit.judge_thread()
