"""X posts and cursors, found by shape in any payload."""

import re
from dataclasses import dataclass, field
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any

from marqab.crawlers.shapes import (
    Cursor,
    Node,
    Parsed,
    containers,
    count_at,
    dig,
    id_at,
    nodes_at,
    text_at,
)
from marqab.crawlers.target import Target
from marqab.crawlers.x.urls import post_url
from marqab.post import Capture

_NOT_ASKED_FOR = ("promoted", "relatedtweets", "youmightalsolike", "who-to-follow")
# Lists that are the reader's own, or X's suggestions, by their operation or their top key.
_PERSONAL = re.compile(
    "home|bookmark|notification|explore|sidebar|trend|likes|inbox|viewer|^dm|chat", re.IGNORECASE
)
# A deleted post leaves this empty.
_RESULTS = ("content", "itemContent", "tweet_results")
_FOR_A_FEW = ("trusted_friends_info_result", "exclusive_tweet_info", "exclusivityInfo")
_UNAVAILABLE = ("TweetTombstone", "TweetUnavailable")


@dataclass(slots=True)
class XPage(Parsed):
    # By post id, the part of the conversation that X put it in, such as LowQuality.
    sections: dict[str, str] = field(default_factory=dict)
    reposts: set[str] = field(default_factory=set)
    # Posts whose author has hidden some replies.
    moderated: set[str] = field(default_factory=set)
    # Posts that only their author's followers, circle or subscribers may read.
    protected: set[str] = field(default_factory=set)
    tombstones: int = 0
    is_timeline: bool = False
    # Entries that X names as posts, and whether it has said that nothing lies below them.
    entries: int = 0
    ended: bool = False


def tweet_capture(node: Node) -> Capture | None:
    """One tweet, wrapped or not, or None if it is a tombstone or has no id or text."""
    tweet = _unwrapped(node)
    # `id` is rounded by some tools, so only the string ids are used.
    tweet_id = id_at(tweet, "rest_id") or text_at(_field(tweet, "id_str"))
    text, clipped = _text(tweet)
    if not tweet_id or text is None:
        return None
    return Capture(
        platform="x",
        id=tweet_id,
        text=text,
        clipped=clipped,
        parent_id=id_at(_field(tweet, "in_reply_to_status_id_str")),
        thread_id=id_at(_field(tweet, "conversation_id_str")),
        created_at=_time(_field(tweet, "created_at")),
        url=post_url(tweet_id),
        reactions=count_at(_field(tweet, "favorite_count")),
        replies=count_at(_field(tweet, "reply_count")),
        # A repost shows the counts of its original, which must not be added up twice.
        shares=None if _reposted(tweet) else count_at(_field(tweet, "retweet_count")),
        views=None if _reposted(tweet) else count_at(tweet, "views", "count"),
        author_id=id_at(_user(tweet), "rest_id")
        or id_at(_field(tweet, "user_id_str"))
        or id_at(_user(tweet), "id_str"),
    )


def _unwrapped(node: Any) -> Any:
    for wrapper in ("result", "tweet"):
        if isinstance(inner := dig(node, wrapper), dict):
            node = inner
    return node


def _field(record: Any, name: str) -> Any:
    """X has been moving fields out of `legacy`, so look wherever they have gone before."""
    for part in ("legacy", "core", "details", "counts"):
        if (value := dig(record, part, name)) is not None:
            return value
    return dig(record, name)


def _user(tweet: Any) -> Any:
    return dig(_field(tweet, "user_results"), "result") or dig(tweet, "user")


def _reposted(tweet: Any) -> Any:
    return _unwrapped(_field(tweet, "retweeted_status_result") or dig(tweet, "retweeted_status"))


def _text(tweet: Any) -> tuple[str | None, bool]:
    """The whole text, and whether only a clipped one was there."""
    inner = _reposted(tweet)
    if inner and (text := _own_text(inner)):
        handle = text_at(_field(_user(inner), "screen_name")) or "user"
        return f"RT @{handle}: {text}", False
    text = _own_text(tweet)
    cut = text and text.startswith("RT @") and text.endswith("…")
    return text, bool(cut or (_field(tweet, "truncated") and not dig(tweet, "extended_tweet")))


def _own_text(tweet: Any) -> str | None:
    if note := text_at(tweet, "note_tweet", "note_tweet_results", "result", "text"):
        return note
    text = text_at(tweet, "extended_tweet", "full_text") or _field(tweet, "full_text")
    if not isinstance(text := dig(tweet, "text") if text is None else text, str):
        return None
    return "\n".join(
        [unescape_x(text), *_article(dig(tweet, "article", "article_results", "result"))]
    )


def unescape_x(text: str) -> str:
    # X escapes only these three, and html.unescape would also rewrite "&copy=1" in a link.
    return text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")


def _article(article: Any) -> list[str]:
    blocks = [text_at(block, "text") for block in nodes_at(article, "content_state", "blocks")]
    parts = [text_at(article, "title"), *(blocks or [text_at(article, "preview_text")])]
    return [part for part in parts if part]


def _time(value: Any) -> datetime | None:
    # Unlike strptime, this reads English month names in every locale.
    try:
        _, month, day, clock, zone, year = value.split()
        return parsedate_to_datetime(f"{day} {month} {year} {clock} {zone}").astimezone(UTC)
    except (AttributeError, ValueError, OverflowError):
        return None


def is_personal(name: str, documents: list[Any]) -> bool:
    tops = (dig(document, "data") for document in documents)
    keys = (key for top in tops if isinstance(top, dict) for key in top)
    return any(map(_PERSONAL.search, (name, *keys)))


def overheard(target: Target, name: str, documents: list[Any], threads: set[str]) -> list[Capture]:
    if is_personal(name, documents):
        return []
    page = parse(documents)
    posts = [post for post in page.captures.values() if post.id not in page.protected]
    if target.kind != "post":
        return posts if page.is_timeline else []
    threads.update(post.thread_id or post.id for post in posts if post.id == target.key)
    return [post for post in posts if (post.thread_id or post.id) in threads]


def parse(documents: list[Any]) -> XPage:
    page = XPage()
    stack: list[tuple[Any, str | None]] = [(documents, None)]
    while stack:
        value, section = stack.pop()
        if isinstance(value, list):
            stack.extend((inner, section) for inner in reversed(value))
        elif isinstance(value, dict) and not _take(page, value, section):
            details = dig(value, "clientEventInfo", "details", "conversationDetails")
            section = text_at(details, "conversationSection") or section
            stack.extend((inner, section) for _, inner in containers(value))
    if page.captures or page.tombstones:
        page.recognised = True
    else:
        page.unreadable = max(page.unreadable, page.entries)
    return page


def _take(page: XPage, node: Node, section: str | None) -> bool:
    """True if the node is dealt with, so that quotes and adverts inside it are not visited."""
    entry = (text_at(node, "entryId") or "").lower()
    if node.get("promotedMetadata") or any(word in entry for word in _NOT_ASKED_FOR):
        return True
    page.recognised |= isinstance(node.get("instructions"), list)
    page.is_timeline |= page.recognised or bool(entry) or "cursorType" in node
    page.entries += entry.startswith("tweet-") and dig(node, *_RESULTS) != {}
    if node.get("type") == "TimelineTerminateTimeline":
        page.ended |= "Bottom" in (text_at(node, "direction") or "")
    if node.get("hasModeratedReplies"):
        moderated = _unwrapped(node.get("tweet_results", node))
        page.moderated.add(id_at(moderated, "rest_id") or "")
    if (kind := text_at(node, "cursorType")) and (value := text_at(node, "value")):
        page.cursors.append(Cursor(kind, value, text_at(node, "displayTreatment", "actionText")))
    elif node.get("__typename") in _UNAVAILABLE:
        page.tombstones += 1
    elif node.get("__typename") == "Tweet" or (
        node.keys() & {"rest_id", "id_str"} and _field(node, "full_text") is not None
    ):
        _add_tweet(page, node, section)
    else:
        return False
    return True


def _add_tweet(page: XPage, tweet: Node, section: str | None) -> None:
    if not (capture := tweet_capture(tweet)):
        page.unreadable += 1
        return
    page.add(capture)
    locked = dig(_user(tweet), "privacy", "protected") or _field(_user(tweet), "protected")
    if locked or any(map(tweet.get, _FOR_A_FEW)):
        page.protected.add(capture.id)
    if section:
        page.sections[capture.id] = section
    if _reposted(tweet):
        page.reposts.add(capture.id)
