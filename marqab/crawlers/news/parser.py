"""An article's page: its text, its comments, and where more of them are."""

import re
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

from lxml.html import HtmlElement

from marqab.crawlers.news.comments import AREAS, count_pingbacks, take_comments
from marqab.crawlers.news.markup import has_class, has_property
from marqab.crawlers.news.records import as_captures, from_linked_data
from marqab.crawlers.news.urls import absolute, article_id, from_url
from marqab.crawlers.shapes import count_at, documents, iso_time, text_at, walk
from marqab.post import MAX_TEXT_LENGTH, Capture

_ZONE = re.compile(r"[+-]\d\d:?\d\d$")
_WIDGETS = {
    "Disqus": "@id='disqus_thread' or contains(@src, '.disqus.com/embed')",
    "Facebook": f"{has_class('fb-comments')} or name()='fb:comments' or "
    "contains(@src, 'facebook.com/plugins/comments')",
    "OpenWeb": "@data-spotim-module='conversation' or contains(@src, 'launcher.spot.im')",
    "Vuukle": "@id='vuukle-comments'",
    "Viafoura": "name()='vf-conversations'",
    "Coral": "@id='coral_thread'",
    "Hyvor Talk": "name()='hyvor-talk-comments'",
    "GraphComment": "@id='graphcomment'",
}
# What a comment area says when it holds no comments.
_FURNITURE = " or ".join(
    (
        *(f"self::{tag}" for tag in ("form", "script", "style", "noscript", "nav", "h2", "h3")),
        "@id='respond'",
        has_class("comment-respond", "no-comments", "pingback", "trackback"),
        has_class("wpd-form-wrap", "wpd-thread-head", "wpd-thread-filter"),
    )
)
_UNREAD_LETTERS = 200
# A heading that is nothing but a count of comments, such as "التعليقات (14)".
_WORD = r"(?:ال)?تعليق\w*(?: القراء| الزوار)?|comments?|commentaires?|réactions?"
_COUNTED = re.compile(rf"(?:{_WORD})\W*(\d+)\W*|\W*(\d+)\W*(?:{_WORD})\W*", re.IGNORECASE)
_INDEXES = has_class("home", "archive", "front", "path-frontpage")
_NOTICE = re.compile(
    r"maintenance|back (soon|shortly)|temporarily unavailable|just a moment|your browser|not found"
    "|indisponible|introuvable|صيانة|سنعود|نعود قريب|غير متاح|غير موجود",
    re.IGNORECASE,
)
_LONGEST_NOTICE = 600


@dataclass(slots=True)
class Article:
    # None if the page has no text of its own.
    post: Capture | None
    comments: list[Capture] = field(default_factory=list)
    advertised: int | None = None
    comment_pages: list[str] = field(default_factory=list)
    # The address at which WordPress's REST API lists its comments.
    comments_api: str | None = None
    # The service that shows its comments in a frame of its own.
    widget: str | None = None
    # Its comment area holds text in a markup that is not known.
    has_unread_comments: bool = False
    # A short page that says the site is down, in the place of an article.
    is_notice: bool = False
    # A front page or a section's, as WordPress and Drupal mark them.
    is_index: bool = False
    feed: str | None = None


def parse_article(page: str | bytes, url: str = "", thread_id: str | None = None) -> Article:
    """A saved page has no `url`, and is then known by the address that it gives for itself."""
    import trafilatura

    if (tree := trafilatura.load_html(page)) is None:
        return Article(None)
    url = _own_address(tree, url)
    title = _first(tree, "//meta[@property='og:title']/@content", "//title/text()") or ""
    thread_id = thread_id or article_id(url or title)
    linked = [
        documents(each) for each in tree.xpath("//script[@type='application/ld+json']/text()")
    ]
    dated = (node for node in walk(linked, skip={"comment"}) if text_at(node, "datePublished"))
    facts = next((node for node in dated if "Comment" not in str(node.get("@type"))), {})
    written = _first(tree, "//meta[@property='article:published_time']/@content")
    article = Article(None, advertised=_advertised(tree, facts))
    zone = _zone(*(time for time in (written, facts.get("datePublished")) if iso_time(time)))
    article.comment_pages = _links(tree, url, "//a[contains(@href, 'comment-page-')]/@href")
    article.comment_pages += _links(tree, url, "//a[contains(@href, 'cpage=')]/@href")
    article.comment_pages += _links(tree, url, f"{AREAS}//a[contains(@href, 'page=')]/@href")
    feeds = "//link[contains(@type, 'rss+xml') or contains(@type, 'atom+xml')]/@href"
    named = [link for link in _links(tree, url, feeds) if "comments" not in link]
    # A section names the whole site's feed before its own.
    article.feed = min(named, key=lambda link: not link.startswith(url), default=None)
    article.widget = next(
        (name for name, mark in _WIDGETS.items() if tree.xpath(f"//*[{mark}]")), None
    )
    comments = take_comments(tree, zone) or list(from_linked_data(linked))
    article.comments = as_captures(comments, url, thread_id)
    # Comments with no number could not be matched with the API's, and would count twice.
    article.comments_api = _comments_api(tree, url) if all(c.number for c in comments) else None
    article.is_index = not (written or comments) and bool(tree.xpath(f"//body[{_INDEXES}]"))
    article.has_unread_comments = not comments and _shows_comments(tree)
    for area in tree.xpath(AREAS):
        area.drop_tree()
    body = trafilatura.extract(tree, include_comments=False, favor_recall=True) or ""
    is_bare = not (written or facts or comments) and len(body) < _LONGEST_NOTICE
    article.is_notice = is_bare and bool(_NOTICE.search(f"{title} {body}"))
    # A video's page may have comments and no text of its own.
    if body or article.comments:
        article.post = Capture(
            platform="news",
            id=thread_id,
            text=(body if body.startswith(title) else f"{title}\n{body}").strip()[:MAX_TEXT_LENGTH],
            thread_id=thread_id,
            created_at=iso_time(written) or iso_time(facts.get("datePublished")),
            url=url or None,
            replies=article.advertised,
        )
    return article


def _shows_comments(tree: HtmlElement) -> bool:
    headings = (each.text_content().strip() for each in tree.iter("h2", "h3", "h4", "h5"))
    counts = (_COUNTED.fullmatch(heading) for heading in headings if len(heading) < 40)
    left = tree.xpath(f"{AREAS}//text()[not(ancestor::*[{_FURNITURE}])]")
    return len("".join("".join(left).split())) > _UNREAD_LETTERS or any(
        int(count[1] or count[2]) for count in counts if count
    )


def _own_address(tree: HtmlElement, url: str) -> str:
    """The canonical address, unless it claims to be another site or the home page."""
    named = _first(tree, "//link[@rel='canonical']/@href", "//meta[@property='og:url']/@content")
    if not (address := absolute(url, named)):
        return url
    own, fetched = urlsplit(address), urlsplit(url or address)
    same_site = own.netloc.removeprefix("www.") == fetched.netloc.removeprefix("www.")
    return from_url(own).url if same_site and (own.path.strip("/") or own.query) else url


def _first(tree: HtmlElement, *paths: str) -> str | None:
    return next((str(found[0]).strip() for path in paths if (found := tree.xpath(path))), None)


def _links(tree: HtmlElement, url: str, path: str) -> list[str]:
    links = (absolute(url, link.partition("#")[0]) for link in tree.xpath(path))
    return list(dict.fromkeys(filter(None, links)))


def _comments_api(tree: HtmlElement, url: str) -> str | None:
    own = _first(tree, "//link[@type='application/json'][contains(@href, 'wp/v2/')]/@href") or ""
    root = absolute(
        url, _first(tree, "//link[@rel='https://api.w.org/']/@href") or own.partition("wp/v2/")[0]
    )
    clues = " ".join([own, *tree.xpath("//body/@class | //link[@rel='shortlink']/@href")])
    number = re.search(r"(?:wp/v2/(?:posts|pages)/|postid-|[?&]p=)(\d+)", clues)
    if not (root and number):
        return None
    return f"{root.rstrip('/')}/wp/v2/comments{'&' if '?' in root else '?'}post={number[1]}"


def _advertised(tree: HtmlElement, facts: dict[str, Any]) -> int | None:
    # The heading goes on to quote the headline, which may have numbers of its own.
    titles = has_class("comments-title", "wp-block-comments-title", "wpd-thread-info")
    heading = tree.xpath(f"normalize-space(//*[{titles}])")
    stated = _first(
        tree,
        f"//*[{has_class('wpd-thread-info')}]/@data-comments-count",
        f"//*[{has_property('commentCount')}]/@content",
    )
    shown = count_at([stated] if stated else re.findall(r"^\d+(?:[.,]\d{3})*", heading), 0)
    total = count_at(facts, "commentCount") if shown is None else shown
    return total and max(0, total - count_pingbacks(tree))


def _zone(*times: str | None) -> str:
    """Some plug-ins write UTC wherever the site is, so any other offset is the likelier."""
    offsets = (match[0].replace(":", "") for time in times if (match := _ZONE.search(time or "")))
    return next((offset for offset in offsets if int(offset)), "UTC")
