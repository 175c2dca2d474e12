"""YouTube videos and comments, from the Data API or from the site's own responses."""

import html
import re
from datetime import datetime, time, timedelta
from typing import Any
from zoneinfo import ZoneInfo

from marqab.crawlers.outcomes import Outcome, PlatformError, coded_error, refused_key
from marqab.crawlers.shapes import (
    Cursor,
    Node,
    Parsed,
    count_at,
    dig,
    iso_time,
    nodes_at,
    text_at,
    walk,
)
from marqab.crawlers.youtube.urls import video_url
from marqab.post import Capture, now

_TAG = re.compile(r"<[^<>]*>")
_REASONS = {
    "commentsDisabled": Outcome.COMMENTS_OFF,
    **dict.fromkeys(("quotaExceeded", "dailyLimitExceeded"), Outcome.QUOTA),
    **dict.fromkeys(("rateLimitExceeded", "userRateLimitExceeded"), Outcome.RATE_LIMIT),
    **dict.fromkeys(("keyInvalid", "keyExpired", "accessNotConfigured"), Outcome.NOT_SET_UP),
    **dict.fromkeys(("accountSuspended", "accountDisabled", "accountDeleted"), Outcome.NOT_SET_UP),
    "ipRefererBlocked": Outcome.NOT_SET_UP,
}
_ABOUT_THE_PROJECT = re.compile("API_KEY|SERVICE_DISABLED|CONSUMER_|BILLING_|USER_PROJECT")
_SUSPENDED = re.compile(
    r"\b(consumer|project)\b.{0,200}\b(suspended|disabled|deleted)", re.IGNORECASE
)
_STATUSES = {403: Outcome.GONE, 404: Outcome.GONE, 429: Outcome.RATE_LIMIT}


def comment_capture(node: Node, video_id: str | None = None) -> Capture | None:
    """One Data API comment, or one `commentEntityPayload` from the site."""
    capture = _site_comment(node) if "properties" in node else _api_comment(node)
    if capture:
        capture.thread_id = text_at(node, "snippet", "videoId") or video_id
        top, dot, _ = capture.id.partition(".")
        capture.parent_id = capture.parent_id or (top if dot else capture.thread_id)
        capture.url = video_url(capture.thread_id, capture.id) if capture.thread_id else None
    return capture


def _api_comment(node: Node) -> Capture | None:
    snippet = node.get("snippet")
    if not (comment_id := text_at(node, "id")) or not isinstance(snippet, dict):
        return None
    shown = (text_at(snippet, "textDisplay") or "").replace("<br>", "\n")
    created, updated = iso_time(snippet.get("publishedAt")), iso_time(snippet.get("updatedAt"))
    return Capture(
        platform="youtube",
        id=comment_id,
        text=text_at(snippet, "textOriginal") or html.unescape(_TAG.sub("", shown)),
        parent_id=text_at(snippet, "parentId"),
        created_at=created,
        edited_at=updated if updated != created else None,
        reactions=count_at(snippet, "likeCount"),
        author_id=text_at(snippet, "authorChannelId", "value"),
    )


def _site_comment(node: Node) -> Capture | None:
    if not (comment_id := text_at(node, "properties", "commentId")):
        return None
    text = text_at(node, "properties", "content", "content") or ""
    # The site gives only "4 years ago", which would put the comment in the wrong hour: no date.
    return Capture(
        platform="youtube",
        id=comment_id,
        text=text,
        reactions=count_at(node, "toolbar", "likeCountNotliked"),
        replies=count_at(node, "toolbar", "replyCount"),
        author_id=text_at(node, "author", "channelId"),
        names=tuple(re.findall("\xa0@([^\xa0\n]{1,100})\xa0", text)),
    )


def _video(node: Node) -> Capture | None:
    if not (video_id := text_at(node, "id")):
        return None
    parts = (text_at(node, "snippet", "title"), text_at(node, "snippet", "description"))
    return Capture(
        platform="youtube",
        id=video_id,
        text="\n".join(filter(None, parts)),
        thread_id=video_id,
        created_at=iso_time(dig(node, "snippet", "publishedAt")),
        url=video_url(video_id),
        reactions=count_at(node, "statistics", "likeCount"),
        replies=count_at(node, "statistics", "commentCount"),
        views=count_at(node, "statistics", "viewCount"),
        author_id=text_at(node, "snippet", "channelId"),
    )


def parse(documents: list[Any], video_id: str | None = None) -> Parsed:
    """A page of replies does not say which video it belongs to, so `video_id` may."""
    page = Parsed()
    for document in documents:
        _read(page, list(walk(document)), video_id)
    page.recognised |= bool(page.captures)
    return page


def _read(page: Parsed, nodes: list[Node], video_id: str | None) -> None:
    # Links inside comments lead to other videos; a comment's own link carries `lc=`.
    links = (text_at(node, "webCommandMetadata", "url") or "" for node in nodes)
    own = (match[1] for link in links if (match := re.search(r"v=([\w-]{11})&lc=", link)))
    video_id = video_id or next(own, None)
    for node in nodes:
        page.recognised |= (text_at(node, "kind") or "").endswith("ListResponse")
        if token := text_at(node, "nextPageToken") or text_at(node, "continuationCommand", "token"):
            page.cursors.append(Cursor("next", token))
        if capture := _record(node, video_id):
            page.add(capture)


def _record(node: Node, video_id: str | None) -> Capture | None:
    if isinstance(top := dig(node, "snippet", "topLevelComment"), dict):
        if capture := comment_capture(top, text_at(node, "snippet", "videoId") or video_id):
            capture.replies = count_at(node, "snippet", "totalReplyCount")
        return capture
    if dig(node, "properties", "commentId") or any(
        dig(node, "snippet", name) is not None for name in ("textOriginal", "textDisplay")
    ):
        return comment_capture(node, video_id)
    return _video(node) if node.get("kind") == "youtube#video" else None


def failure(documents: list[Any], status: int = 200) -> PlatformError | None:
    error = dig(documents, 0, "error")
    status = count_at(error, "code") or status
    if status < 400:
        return None
    reason = text_at(error, "errors", 0, "reason") or f"HTTP {status}"
    # Google says "forbidden" of a private video, and also of a project that it has suspended.
    details = (text_at(detail, "reason") or "" for detail in nodes_at(error, "details"))
    if about_project := next(filter(_ABOUT_THE_PROJECT.match, details), None):
        return refused_key("YouTube", "MARQAB_YOUTUBE_KEY", about_project)
    if _SUSPENDED.search(text_at(error, "message") or ""):
        return refused_key("YouTube", "MARQAB_YOUTUBE_KEY", "CONSUMER_SUSPENDED")
    outcome = _REASONS.get(reason) or _STATUSES.get(status, Outcome.UNAVAILABLE)
    # With no error of Google's own, it is a proxy or a filter that refuses.
    if outcome is Outcome.GONE and not error:
        outcome = Outcome.UNAVAILABLE
    if outcome is Outcome.NOT_SET_UP:
        return refused_key("YouTube", "MARQAB_YOUTUBE_KEY", reason)
    return coded_error(
        outcome, "YouTube", reason, _quota_reset() if outcome is Outcome.QUOTA else None
    )


def _quota_reset() -> datetime:
    pacific = ZoneInfo("America/Los_Angeles")
    tomorrow = now().astimezone(pacific).date() + timedelta(days=1)
    return datetime.combine(tomorrow, time(), pacific)
