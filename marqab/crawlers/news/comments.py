"""Readers' comments in the markup of WordPress, wpDiscuz, Drupal and schema.org."""

import re
from datetime import UTC, datetime

from lxml.html import HtmlElement

from marqab.crawlers.news.markup import first_of, has_class, has_property, lines_of
from marqab.crawlers.news.records import COMMENT_NUMBER, Comment
from marqab.crawlers.shapes import count_at, iso_time, unix_time
from marqab.post import now

_LIST = has_class("comment-list", "commentlist", "wp-block-comment-template", "wpd-thread-list")
# Wherever a theme puts comments, read or not.
AREAS = (
    f"//body//*[{_LIST} or @id='comments' or @id='wpdcom' or "
    f"{has_class('comments-area', 'comment-wrapper', 'wp-block-comments', 'field--type-comment')}]"
)
# wpDiscuz follows a comment's number with its parent's.
_ITEM_ID = re.compile(r"(?:li-|div-)?comment-(\d+)|(?:wpd|wc)-comm-(\d+)_(\d+)")
_SCHEMA_TYPE = re.compile(r"\b(schema\.org/|schema:)(User)?Comments?\b|^Comment$")
_ITEM_CLASSES = {"comment", "js-comment", "wpd-comment", "wc-comment"}
_BODIES = (
    has_property("text", "commentText"),
    has_class(
        "wpd-comment-text", "wc-comment-text", "field--name-comment-body", "field-name-comment-body"
    ),
    *map(
        has_class,
        ("comment-content", "wp-block-comment-content", "comment-text", "comment__content"),
    ),
    *map(has_class, ("content", "comment-body")),
)
_AUTHORS = (
    has_class(
        "fn", "wp-block-comment-author-name", "wpd-comment-author", "wc-comment-author", "username"
    ),
    has_property("author", "creator"),
    has_class("comment-author-name"),
    has_class("comment__author", "comment-author"),
    "(self::cite and not(ancestor::blockquote))",
)
_TIMES = has_property("dateCreated", "datePublished", "commentTime", "dc:date")
_DATE = has_class(
    *("comment-date", "commentmetadata", "wpd-comment-date", "comment__time", "comment-time"),
    *("comment_date", "datetime"),
)
# Hespress spells it so.
_REACTIONS = has_class("comment-recat-number", "wpd-vote-result")
# What a comment's markup holds besides its text.
_ABOUT = " or ".join(
    (
        *(*_AUTHORS, _TIMES, _DATE, _REACTIONS),
        "self::script or self::style or self::form or self::time",
        has_class("comment-meta", "comment-metadata", "comment__meta", "submitted"),
        has_class("reply", "comment-reply-link", "links", "says"),
    )
)
# Other articles' comments, in a side panel.
_LATEST = " or ".join(
    f"contains(translate(@class, '_', '-'), '{word}-comments')" for word in ("recent", "latest")
)
_PARENT = f"{has_class('parent', 'visually-hidden')} or {has_property('parentItem')}"
_SAYS = re.compile(r"\s*\w+\s?:\s*")
# A named month and a year: 03/04 is ambiguous, and "two hours ago" would move with each visit.
_FULL_DATE = re.compile(r"[^/]{3,40}\D\d{4}\D[^/]{3,30}")
# The months have different names in Morocco, in the Levant and in Algeria.
_LOCALES = (["ar-MA", "en", "fr"], ["ar-LB"], ["ar-DZ"])


def take_comments(tree: HtmlElement, zone: str) -> list[Comment]:
    """Removes the comments from the page. `zone` is its offset from UTC, for dates with none."""
    numbers: dict[HtmlElement, str | None] = {}
    outers: dict[HtmlElement, HtmlElement | None] = {}
    for element in filter(_is_item, tree.iter("li", "div", "article", "section")):
        outer = next((each for each in element.iterancestors() if each in numbers), None)
        number = _number(element)
        # Themes wrap one comment in several elements that each look like a comment.
        if outer is None or not _is_part(element, number, outer, numbers[outer]):
            numbers[element] = number
            outers[element] = _indented_under(element) if outer is None else outer
    # Replies are nested in their parent's markup, and must not be read as its text.
    for item in numbers:
        item.drop_tree()
    comments: dict[HtmlElement | None, Comment] = {}
    for item, number in numbers.items():
        parent = _named_parent(item) or comments.get(outers[item])
        comments[item] = _comment(item, number, parent, zone)
    return list(comments.values())


def count_pingbacks(tree: HtmlElement) -> int:
    """Notices of links from other sites, which WordPress counts among the comments."""
    return len(tree.xpath(f"//*[{_LIST}]//*[{has_class('pingback', 'trackback')}]"))


def _is_item(element: HtmlElement) -> bool:
    classes = set(element.get("class", "").split())
    if _SCHEMA_TYPE.search(element.get("itemtype") or element.get("typeof") or ""):
        return True
    if not (classes & _ITEM_CLASSES or _number(element)):
        return False
    if element.xpath(f"ancestor-or-self::*[{has_class('pingback', 'trackback')} or {_LATEST}]"):
        return False
    # The headline is inside it, so this is the article.
    if element.tag != "li" and not element.get("id") and element.find(".//h1") is not None:
        return False
    # Alone, the class may mark an opinion piece or a counter.
    listed = element.tag == "li" and element.xpath(f"ancestor::*[{_LIST}]")
    return bool(
        _number(element) or listed or first_of(element, *_BODIES[:-2], _BODIES[-1]) is not None
    )


def _number(item: HtmlElement) -> str | None:
    # Drupal 7 puts an empty anchor before the comment.
    before = item.getprevious()
    anchors = (
        [before] if before is not None and before.tag == "a" and "comment" in item.classes else []
    )
    inner = item[:1] if item.tag == "li" or _ITEM_CLASSES.intersection(item.classes) else []
    matches = (_ITEM_ID.fullmatch(each.get("id") or "") for each in (item, *anchors, *inner))
    return next((match[1] or match[2] for match in matches if match), None)


def _is_part(
    element: HtmlElement, number: str | None, outer: HtmlElement, outer_number: str | None
) -> bool:
    if number:
        return number == outer_number
    wraps = element.getparent() is outer and element.tag != outer.tag
    return element.tag != "li" and (wraps or bool(outer_number))


def _indented_under(item: HtmlElement) -> HtmlElement | None:
    """Drupal and some themes put replies after their parent, in a box of their own."""
    box = has_class("indented", "children")
    above = item.xpath(f"parent::*[{box}]/preceding-sibling::*[not(self::a or {box})][1]")
    return next(iter(above), None)


def _named_parent(item: HtmlElement) -> str | None:
    if (match := _ITEM_ID.fullmatch(item.get("id", ""))) and match[3]:
        return match[3] if int(match[3]) else None
    linked = COMMENT_NUMBER.search(" ".join(item.xpath(f".//*[{_PARENT}]//@href")))
    return linked[1] if linked else None


def _comment(
    item: HtmlElement, number: str | None, parent: Comment | str | None, zone: str
) -> Comment:
    author, body = first_of(item, *_AUTHORS), first_of(item, *_BODIES)
    if author is not None and (name := first_of(author, has_property("name"))) is not None:
        author = name
    reactions = count_at(_words(first_of(item, _REACTIONS)))
    comment = Comment("", number, parent, _words(author), _written(item, zone), reactions)
    body = item if body is None else body
    if author is not None and _SAYS.fullmatch(author.tail or ""):
        author.tail = None
    for about in body.xpath(f".//*[{_ABOUT}]"):
        about.drop_tree()
    comment.text = lines_of(body) or body.get("content", "")
    return comment


def _words(element: HtmlElement | None) -> str:
    if element is None:
        return ""
    return " ".join((element.text_content() or element.get("content", "")).split())


def _written(item: HtmlElement, zone: str) -> datetime | None:
    stated = item.xpath(f".//time/@datetime | .//*[{_TIMES}]/@content | .//*[{_TIMES}]/text()")
    shown = (*item.xpath(f".//*[{_DATE}]/@title"), _words(first_of(item, _DATE, "self::time")))
    return (
        next(filter(None, map(iso_time, stated)), None)
        or unix_time(item.xpath("string(.//@data-comment-timestamp)"))
        or next(filter(None, (_shown_time(each, zone) for each in shown)), None)
    )


def _shown_time(shown: str, zone: str) -> datetime | None:
    if not _FULL_DATE.fullmatch(shown):
        return None
    from dateparser import parse

    settings = {"STRICT_PARSING": True, "PARSERS": ["absolute-time"], "TIMEZONE": zone}
    settings |= {"RETURN_AS_TIMEZONE_AWARE": True}
    for locales in _LOCALES:
        if time := parse(shown, locales=locales, settings=settings):
            return time.astimezone(UTC) if time <= now() else None
    return None
