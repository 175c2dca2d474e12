"""Reading a site's list of articles, or an article and its comments."""

import re
from urllib.parse import urlsplit

from marqab.crawlers.news import lists, records
from marqab.crawlers.news.fetcher import Fetcher, Page
from marqab.crawlers.news.parser import Article, parse_article
from marqab.crawlers.news.urls import article_id
from marqab.crawlers.outcomes import Outcome, PlatformError
from marqab.crawlers.shapes import count_at, documents
from marqab.crawlers.visit import Visit
from marqab.post import Capture
from marqab.settings import Settings
from marqab.translation import Message

_MOST_COMMENT_PAGES, _MOST_SITEMAPS, _API_PAGE = 200, 3, 100
_SHORTEST_FEED = 10
_COMMENT_PAGE = re.compile(r"/comment-page-\d+|[?&]cpage=\d+|[?&]page=\d+")
_FRONT_PATH = re.compile(r"(/(ar|fr|en|arabic))?(/home|/index\.(php|html?))?/?")
_LIST_ADDRESS = re.compile(
    r"(/(feeds?|rss2?|atom)|\.(xml|rss|atom)(\.gz)?)/?$|[?&]feed=|/(rss|feed)/[a-z]{1,12}/?$"
)


class NewsSites:
    def __init__(self, settings: Settings) -> None:
        self._fetcher = Fetcher(settings)

    def close(self) -> None:
        self._fetcher.close()

    def collect(self, visit: Visit) -> None:
        target = visit.target
        page = self._fetcher.get(visit, target.url)
        if target.kind != "post" and self._read_list(visit, page):
            return
        article = parse_article(page.markup, page.url)
        if _is_front_page(page.url) and target.kind == "post":
            raise PlatformError(Outcome.GONE, "The article's address leads to the front page.")
        is_index = _is_front_page(page.url) or (article.is_index and target.kind != "post")
        if is_index and not article.is_notice:
            self._follow_front_page(visit, page, article)
        elif target.kind == "list" or (target.kind != "post" and _LIST_ADDRESS.search(target.url)):
            raise PlatformError(
                Outcome.UNAVAILABLE, "The site sent another page instead of its feed."
            )
        elif article.is_notice:
            raise PlatformError(Outcome.UNAVAILABLE, "The site sent a notice instead of the page.")
        else:
            self._read_article(visit, article)

    def _follow_front_page(self, visit: Visit, page: Page, front: Article) -> None:
        fetcher = self._fetcher
        named = [front.feed] if front.feed else lists.news_first(fetcher.sitemaps(visit, page.url))
        if not (named and self._read_list(visit, fetcher.get(visit, named[0]))):
            raise PlatformError(
                Outcome.UNAVAILABLE if named or visit.target.kind == "list" else Outcome.REFUSED,
                "That front page names no feed; give a feed, a sitemap or an article.",
            )

    def _read_list(self, visit: Visit, page: Page) -> bool:
        items = self._sitemap_articles(visit, page)
        if items is None:
            feed = lists.parse_feed(page.body, page.url, page.headers.get("content-type", ""))
            if feed is None:
                return False
            items = [(item.target.written, item) for item in feed]
        for changed, item in items:
            visit.list_post(item.target.key, changed, item)
        # A feed holds only its latest few, so if all are new, others have dropped off its end.
        is_new = [visit.since and changed and changed > visit.since for changed, _ in items]
        if len(items) >= _SHORTEST_FEED and all(is_new):
            visit.report.outcome = Outcome.LIMIT
        return True

    def _sitemap_articles(self, visit: Visit, page: Page) -> list[lists.Listed] | None:
        if not (sitemap := lists.parse_sitemap(page.body, page.url)):
            return None
        articles, waiting = sitemap.articles, sitemap.parts
        for _ in range(_MOST_SITEMAPS):
            if waiting:
                part = self._fetcher.get(visit, waiting.pop(0))
                if not (inner := lists.parse_sitemap(part.body, part.url)):
                    raise PlatformError(
                        Outcome.UNAVAILABLE, "The site sent another page instead of its feed."
                    )
                articles, waiting = articles + inner.articles, inner.parts + waiting
        return lists.latest_first(articles)

    def _read_article(self, visit: Visit, article: Article) -> None:
        if not (post := article.post):
            raise PlatformError(
                Outcome.FORMAT_CHANGED, "The page is neither a feed nor an article."
            )
        report = visit.report
        visit.open_thread(post.id)
        report.advertised = article.advertised
        post.created_at = post.created_at or visit.target.written
        _keep(visit, [post, *article.comments])
        has_all = report.advertised is not None and report.collected >= report.advertised
        from_api = not has_all and self._read_api(visit, article, post)
        if not from_api:
            self._read_comment_pages(visit, article, post)
        unread = not article.comments and len(visit.seen) == 1
        if article.widget and (unread or report.collected < (report.advertised or 0)):
            report.outcome = Outcome.COMMENTS_ELSEWHERE
            report.message = Message(
                "Its comments are in {widget}'s widget, which Marqab cannot read.",
                widget=article.widget,
            )
        elif unread and article.has_unread_comments and report.advertised is None:
            report.outcome = Outcome.COMMENTS_ELSEWHERE
            report.message = Message("Its comments are in a form that Marqab cannot read.")
        else:
            visit.judge_thread()

    def _read_api(self, visit: Visit, article: Article, post: Capture) -> bool:
        """False if the site has no such API, or keeps it closed, as many do."""
        if not article.comments_api:
            return False
        for number in range(1, _MOST_COMMENT_PAGES + 1):
            address = f"{article.comments_api}&per_page={_API_PAGE}&page={number}"
            page = self._api_page(visit, address)
            listed = documents(page.body.decode(errors="replace")) if page else []
            if not (page and listed and isinstance(listed[0], list)):
                return False
            found = records.from_wordpress(listed[0])
            comments = records.as_captures(found, post.url or "", post.id)
            # The page's text and the API's can differ by a space, which must not look like an edit.
            _keep(visit, [comment for comment in comments if comment.id not in visit.seen])
            visit.note_newest(comments)
            total = count_at(page.headers, "x-wp-total")
            if total and total >= visit.report.collected:
                visit.report.advertised = max(total, article.advertised or 0)
            pages = count_at(page.headers, "x-wp-totalpages")
            if (number >= pages if pages else len(comments) < _API_PAGE) or visit.caught_up():
                return bool(comments)
        return False

    def _api_page(self, visit: Visit, url: str) -> Page | None:
        try:
            return self._fetcher.get(visit, url)
        except PlatformError as error:
            if error.outcome in (Outcome.GONE, Outcome.REFUSED, Outcome.UNAVAILABLE):
                visit.report.gaps += error.outcome is Outcome.UNAVAILABLE
                return None
            raise

    def _read_comment_pages(self, visit: Visit, article: Article, post: Capture) -> None:
        waiting, read = list(article.comment_pages), set[str]()
        report = visit.report
        while waiting and len(read) < _MOST_COMMENT_PAGES:
            missing = (report.advertised or 0) - report.collected
            if not report.whole and report.advertised and missing <= visit.known.shortfall:
                return
            link = waiting.pop()
            if link not in read and article_id(_COMMENT_PAGE.sub("", link)) == post.id:
                read.add(link)
                page = self._fetcher.get(visit, link)
                older = parse_article(page.markup, post.url or "", post.id)
                _keep(visit, older.comments)
                waiting += older.comment_pages


def _keep(visit: Visit, posts: list[Capture]) -> None:
    visit.keep(posts)
    visit.report.collected = visit.comments


def _is_front_page(url: str) -> bool:
    return not urlsplit(url).query and bool(_FRONT_PATH.fullmatch(urlsplit(url).path))
