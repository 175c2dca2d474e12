"""Posts and comments in the Graph API's answers, with the ids that the site itself uses."""

from typing import Any

from marqab.crawlers.facebook.urls import post_url
from marqab.crawlers.shapes import Node, Parsed, count_at, id_at, iso_time, nodes_at, text_at
from marqab.post import Capture


def parse(documents: list[Any], post_id: str | None = None) -> Parsed:
    """With `post_id`, the records are that post's comments."""
    page = Parsed()
    for document in documents:
        for record in nodes_at(document, "data") or nodes_at([document]):
            if id_at(record, "id") and "created_time" in record:
                page.add(_capture(record, post_id))
    return page


def _capture(record: Node, post_id: str | None) -> Capture:
    # A post's id follows its Page's, and a comment's follows its post's.
    above, _, own = str(record["id"]).rpartition("_")
    tags = (tag for tag in nodes_at(record, "message_tags") if tag.get("type", "user") == "user")
    names = [text_at(tag, "name") for tag in tags] + [text_at(record, "parent", "from", "name")]
    capture = Capture(
        platform="facebook",
        id=own,
        text=text_at(record, "message") or "",
        thread_id=own,
        created_at=iso_time(record.get("created_time")),
        url=post_url(own),
        reactions=count_at(record, "reactions", "summary", "total_count"),
        replies=count_at(record, "comments", "summary", "total_count"),
        shares=count_at(record, "shares", "count"),
        author_id=id_at(record, "from", "id"),
        names=tuple(name for name in names if name and name[0] != "#"),
    )
    if post_id or "like_count" in record:
        capture.thread_id = post_id = post_id or above
        capture.parent_id = (id_at(record, "parent", "id") or post_id).rpartition("_")[2]
        capture.url = post_url(post_id, own)
        capture.reactions = count_at(record, "like_count")
        capture.replies = count_at(record, "comment_count")
    return capture
