"""The tables that other tools export, known by their columns."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from marqab.files.fields.columns import fold
from marqab.translation import Message


@dataclass(frozen=True)
class Layout:
    name: str
    # The columns that give the tool away.
    marks: str
    platform: str | None = None
    # For each role that the usual names get wrong, the tool's names for it, best first.
    preset: Mapping[str, str] = field(default_factory=dict)
    # Why a row is not a post, if it is not.
    fault: Callable[[Mapping[str, Any]], str | None] | None = None


def _apify_fault(values: Mapping[str, Any]) -> str | None:
    if error := values.get("error"):
        return Message("Apify reported an error ({error})", error=str(error)[:60])
    return None


def _facepager_fault(values: Mapping[str, Any]) -> str | None:
    kind = values.get("object_type")
    if kind in ("data", "unpacked"):
        return None
    return Message("it is a Facepager {kind} row, not a post", kind=kind)


MARQAB = Layout("Marqab export", "platform,model,label,clipped,cleared")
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
            "reactions": "statistics.reaction_count",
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
        "facebook",
        {"id": "object_id", "parent": ""},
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
    ),
    Layout(
        "twarc2 CSV",
        "id,conversation_id,author_id,public_metrics.like_count",
        "x",
        {
            "parent": "referenced_tweets.replied_to.id",
            "reactions": "public_metrics.like_count",
            "replies": "public_metrics.reply_count",
        },
    ),
    Layout("X API v1.1", "id_str,in_reply_to_status_id_str,retweet_count", "x"),
)


def find_layout(columns: Iterable[str]) -> Layout | None:
    names = {fold(column) for column in columns}
    return next((one for one in LAYOUTS if names >= set(map(fold, one.marks.split(",")))), None)
