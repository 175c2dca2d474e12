"""Instagram posts and comments in the Graph API's answers."""

from typing import Any
from urllib.parse import urlsplit

from marqab.crawlers.instagram import urls
from marqab.crawlers.shapes import Node, Parsed, count_at, id_at, iso_time, nodes_at, text_at
from marqab.post import Capture


def parse(documents: list[Any], post: Capture | None = None, parent: str | None = None) -> Parsed:
    """With `post`, the records are its comments, or the replies to `parent`."""
    page = Parsed()
    for document in documents:
        for record in nodes_at(document, "data") or nodes_at([document]):
            if id_at(record, "id") and "timestamp" in record:
                page.add(capture := _capture(record, post, parent))
                page.captures |= parse([record.get("replies")], post, capture.id).captures
    return page


def _capture(record: Node, post: Capture | None, parent: str | None) -> Capture:
    own, permalink = str(record["id"]), text_at(record, "permalink") or ""
    link = urls.from_url(urlsplit(permalink)) if permalink.startswith(f"{urls.HOME}/") else None
    return Capture(
        platform="instagram",
        id=own,
        text=text_at(record, "text") or text_at(record, "caption") or "",
        parent_id=parent or (post.id if post else None),
        thread_id=post.id if post else own,
        created_at=iso_time(record.get("timestamp")),
        url=post.url if post else link.url if link else None,
        reactions=count_at(record, "like_count"),
        replies=count_at(record, "comments_count"),
        author_id=id_at(record, "from", "id") or text_at(record, "username"),
    )
