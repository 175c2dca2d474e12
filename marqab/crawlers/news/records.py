"""A reader's comment, however the site gave it, and the sources that give it as JSON."""

import html
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from hashlib import sha256
from typing import Any
from urllib.parse import urlsplit

from lxml.html import document_fromstring

from marqab.crawlers.news.markup import lines_of
from marqab.crawlers.shapes import count_at, dig, id_at, iso_time, nodes_at, text_at
from marqab.post import Capture

COMMENT_NUMBER = re.compile(r"comment[-/_=](\d+)")
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


@dataclass(eq=False, slots=True)
class Comment:
    text: str
    # The site's own number for it, which is the same in its pages and in its API.
    number: str | None = None
    # The comment that it answers, or only that comment's number.
    parent: "Comment | str | None" = None
    author: str | None = None
    written: datetime | None = None
    reactions: int | None = None


def as_captures(comments: Sequence[Comment], url: str, thread_id: str) -> list[Capture]:
    # A tag of one word is masked like any handle, but a longer one must be known to be whole.
    full_names = {c.author for c in comments if c.author and " " in c.author}
    numbers: dict[Comment | str | None, str] = {}
    twins = Counter[str]()
    for comment in comments:
        # Some themes number nothing, and a comment's place in the list changes.
        digest = sha256(comment.text.encode(errors="replace")).hexdigest()[:12]
        twins[digest] += not comment.number
        numbers[comment] = comment.number or f"{digest}-{twins[digest]}"
    return [
        Capture(
            platform="news",
            id=f"{thread_id}-{numbers[c]}",
            text=c.text,
            parent_id=f"{thread_id}-{numbers.get(c.parent, c.parent)}" if c.parent else thread_id,
            thread_id=thread_id,
            created_at=c.written,
            url=(f"{url}#comment-{c.number}" if c.number else url) if url else None,
            reactions=c.reactions,
            # Anyone can type any name, so it stands for one writer only within one site.
            author_id=f"{urlsplit(url).hostname}/{c.author}" if c.author else None,
            names=tuple(n for n in full_names if f"@{n}" in c.text) if "@" in c.text else (),
        )
        for c in comments
    ]


def from_wordpress(records: Any) -> list[Comment]:
    """A page of `/wp/v2/comments`."""
    return [
        Comment(
            text=_plain(text_at(record, "content", "rendered")),
            number=id_at(record, "id"),
            parent=id_at(record, "parent") if record.get("parent") else None,
            author=html.unescape(text_at(record, "author_name") or ""),
            written=iso_time(record.get("date_gmt")),
        )
        for record in nodes_at(records)
        if id_at(record, "id") and "content" in record
    ]


def from_linked_data(root: Any) -> Iterator[Comment]:
    """schema.org's `Comment` in JSON-LD, where replies lie inside their parent."""
    stack: list[tuple[Any, Comment | None]] = [(root, None)]
    while stack:
        value, parent = stack.pop()
        if isinstance(value, dict):
            text = (
                text_at(value, "text")
                or text_at(value, "commentText")
                or text_at(value, "description")
            )
            if text and "Comment" in str(value.get("@type")):
                yield (parent := _linked(value, text, parent))
            value = [inner for key, inner in value.items() if key != "parentItem"]
        if isinstance(value, list):
            stack.extend((inner, parent) for inner in reversed(value))


def _linked(node: dict[str, Any], text: str, outer: Comment | None) -> Comment:
    author = node.get("author") or node.get("creator")
    times = (node.get(name) for name in ("dateCreated", "datePublished", "commentTime"))
    return Comment(
        text=_plain(text),
        number=_number(node),
        parent=_number(node.get("parentItem")) or outer,
        author=text_at(author, "name") or text_at(author),
        written=next(filter(None, map(iso_time, times)), None),
        reactions=count_at(node, "upvoteCount"),
    )


def _number(node: Any) -> str | None:
    match = COMMENT_NUMBER.search(f"{dig(node, '@id')} {dig(node, 'url')} {text_at(node)}")
    return match[1] if match else None


def _plain(markup: str | None) -> str:
    return lines_of(document_fromstring(f"<div>{_NOT_IN_XML.sub('', markup or '')}</div>"))
