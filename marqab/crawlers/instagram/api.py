"""The posts and comments of the Instagram account that is linked to a team's Page."""

from collections.abc import Iterator

from marqab.crawlers.graph_api import GraphApi
from marqab.crawlers.instagram import parser
from marqab.crawlers.outcomes import Outcome, PlatformError, passing_over
from marqab.crawlers.shapes import Node, id_at, nodes_at, text_at
from marqab.crawlers.target import Found, Target
from marqab.crawlers.visit import Visit
from marqab.post import Capture

_LINKED = "instagram_business_account"
_POST = "id,caption,timestamp,permalink,username,like_count,comments_count"
_COMMENT = "id,text,timestamp,username,from,like_count"


class InstagramApi(GraphApi):
    account_fields = f"id,{_LINKED}{{id,username}}"

    def collect(self, visit: Visit) -> None:
        target = visit.target
        for page in (page for page in self.accounts(visit) if id_at(page, _LINKED, "id")):
            if target.kind == "post":
                if post := self._find(visit, page):
                    return self._thread(visit, page, post)
            elif (text_at(page, _LINKED, "username") or "").lower() == target.key:
                return self._list(visit, page)
        raise PlatformError(
            Outcome.GONE if target.kind == "post" else Outcome.REFUSED,
            "Only the Instagram account linked to a Page of MARQAB_META_TOKEN can be collected.",
        )

    def _posts(self, visit: Visit, page: Node) -> Iterator[Capture]:
        for answer in self.edge(visit, page, f"{page[_LINKED]['id']}/media", _POST, limit="50"):
            posts = parser.parse([answer]).captures.values()
            visit.report.gaps += len(answer["data"]) - len(posts)
            yield from posts

    def _list(self, visit: Visit, page: Node) -> None:
        visit.read_list((post, _thread_of(post)) for post in self._posts(visit, page))

    def _find(self, visit: Visit, page: Node) -> Capture | None:
        """A listed post has its id. One given by its address is looked for among the account's."""
        key = visit.target.key
        if key in visit.target.url:
            return next(
                (post for post in self._posts(visit, page) if post.url == visit.target.url), None
            )
        with passing_over(Outcome.GONE):
            return parser.parse([self.node(visit, page, key, _POST)]).captures.get(key)
        return None

    def _thread(self, visit: Visit, page: Node, post: Capture) -> None:
        visit.open_thread(post.id)
        visit.report.advertised, visit.report.ordering = post.replies, "newest"
        visit.keep([post])
        fields = f"{_COMMENT},replies{{{_COMMENT}}}"
        for answer in self.edge(visit, page, f"{post.id}/comments", fields, limit="50"):
            comments = parser.parse([answer], post).captures.values()
            visit.keep(comments)
            visit.note_newest(comment for comment in comments if comment.parent_id == post.id)
            for top in nodes_at(answer, "data"):
                if self.next_page(top.get("replies", {})):
                    for replies in self.edge(
                        visit, page, f"{top['id']}/replies", _COMMENT, limit="50"
                    ):
                        visit.keep(parser.parse([replies], post, str(top["id"])).captures.values())
            visit.report.collected = visit.comments
            if visit.caught_up():
                break
        visit.judge_thread()


def _thread_of(post: Capture) -> Found | None:
    return Found(Target("instagram", "post", post.url, post.id), post.replies) if post.url else None
