"""The tables that other tools export, known by their columns."""

import html
import re
from collections.abc import Iterable, Mapping
from typing import Any

from marqab.crawlers.x.parser import unescape_x
from marqab.files.fields.columns import fold
from marqab.files.records import Layout
from marqab.translation import Message


def _unescape_twarc(text: str) -> str:
    return unescape_x(re.sub(r"(?:\\r)?\\n|\\r", "\n", text))


def unescape_html(text: str) -> str:
    """YouTube's display text, which has tags for line breaks, links and emphasis."""
    lines = re.sub(r"<br ?/?>", "\n", text)
    return html.unescape(re.sub(r"</?[abis](?: [^<>]{0,2000})?>", "", lines))


def _cell(values: Mapping[str, Any], name: str) -> str:
    column = name if name in values else next((c for c in values if fold(c) == fold(name)), name)
    return str(values.get(column) or "")


def _facepager_platform(values: Mapping[str, Any]) -> str:
    """The module that fetched the row. Generic ones read any site, so their ids are nobody's."""
    module = (_cell(values, "query_type") or "Facebook").partition(":")[0]
    return "" if module in ("Generic", "Files") else module


def _apify_fault(values: Mapping[str, Any]) -> str | None:
    if error := values.get("error"):
        return Message("Apify reported an error ({error})", error=str(error)[:60])
    return None


def _facepager_fault(values: Mapping[str, Any]) -> str | None:
    kind = _cell(values, "object_type")
    if fold(kind) in ("data", "unpacked"):
        return None
    return Message("it is a Facepager {kind} row, not a post", kind=kind)


MARQAB = Layout("Marqab export", "platform,model,label,clipped,cleared", in_utc=True)
LAYOUTS = (
    MARQAB,
    Layout(
        "Apify Facebook comments",
        "facebookUrl,commentUrl",
        "facebook",
        {
            "text": "text",
            "id": "id,commentId",
            "parent": "replyToCommentId",
            "thread": "facebookId",
            "replies": "commentsCount",
        },
        _apify_fault,
    ),
    Layout(
        "Apify Facebook posts",
        "facebookUrl,postId",
        "facebook",
        {"text": "text", "id": "postId", "thread": "postId", "replies": "comments"},
        _apify_fault,
    ),
    # The library's ids are its own, so its posts cannot be matched with Facebook's.
    Layout(
        "Meta Content Library",
        "id,creation_time,mcl_url",
        "meta-content-library",
        {
            "text": "text",
            "id": "id",
            "author": "post_owner.id,owner.id",
            "url": "mcl_url",
            "replies": "statistics.comment_count",
        },
    ),
    Layout(
        "CrowdTangle",
        "Facebook Id,Post Created,URL,Message",
        "facebook",
        {
            "text": "Message",
            "date": "Post Created",
            "author": "Facebook Id",
            "url": "URL",
            "replies": "Comments",
        },
    ),
    Layout(
        "Facepager",
        "object_id,object_type,query_status",
        _facepager_platform,
        {"id": "object_id", "parent": "snippet.parentId,in_reply_to_status_id"},
        _facepager_fault,
    ),
    Layout(
        "exportcomments",
        "Comment,(view source)",
        None,
        {
            "text": "Comment",
            "name": "Name (click to view profile),Name",
            "author": "Profile ID,Name (click to view profile),Name",
            "url": "Comment URL,(view source)",
        },
    ),
    Layout(
        "YouTube Data Tools",
        "id,isReplyTo,authorName,publishedAt",
        "youtube",
        {"parent": "isReplyTo"},
        unescape=unescape_html,
    ),
    # Its `time_parsed` is worked out from "2 years ago", so it is no date to count at.
    Layout(
        "youtube-comment-downloader",
        "cid,votes,heart",
        "youtube",
        {"author": "channel,author", "reactions": "votes"},
    ),
    Layout(
        "Apify YouTube comments",
        "cid,videoId,voteCount",
        "youtube",
        {"parent": "replyToCid", "reactions": "voteCount"},
        _apify_fault,
    ),
    Layout(
        "Apify TikTok posts",
        "id,webVideoUrl",
        "tiktok",
        {"author": "authorMeta.id,authorMeta.name", "thread": "id", "replies": "commentCount"},
        _apify_fault,
    ),
    Layout(
        "Apify TikTok comments",
        "cid,videoWebUrl",
        "tiktok",
        {"author": "uid,uniqueId", "parent": "repliesToId", "replies": "replyCommentTotal"},
        _apify_fault,
    ),
    Layout(
        "CrowdTangle API",
        "platformId,platform,postUrl",
        None,
        {
            "text": "message,description",
            "id": "platformId",
            "author": "account.platformId",
            "replies": "statistics.actual.commentCount",
        },
        in_utc=True,
    ),
    Layout(
        "twarc2 CSV",
        "id,conversation_id,author_id,public_metrics.like_count",
        "x",
        {
            "parent": "referenced_tweets.replied_to.id",
            "reactions": "public_metrics.like_count",
        },
        unescape=_unescape_twarc,
    ),
    Layout(
        "X API v1.1", "id_str,in_reply_to_status_id_str,retweet_count", "x", unescape=unescape_x
    ),
)


def find_layout(columns: Iterable[str]) -> Layout | None:
    names = {fold(column) for column in columns}
    return next((one for one in LAYOUTS if names >= set(map(fold, one.marks.split(",")))), None)
