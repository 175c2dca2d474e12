"""Traces of a post that no foreign key leads to, because they are inside a document."""

import json
from collections.abc import Callable, Collection, Mapping
from typing import Any

from sqlalchemy import Connection, select

from marqab.storage.collection.dead_letters import dead_letters

# Given each erased post's `(platform, id)` by its `pk`, before the posts are deleted. Only an
# alert's kind knows what to leave of it, so callers pass the alerts' `erase_from_alerts`.
AlertEraser = Callable[[Connection, Mapping[int, tuple[str, str]]], None]


def erase_from_unread_letters(
    connection: Connection, keys: Collection[tuple[str, str]], authors: Collection[str]
) -> None:
    """A message that a worker could not read was kept whole, with no key beside it."""
    unread = select(*dead_letters.c["id", "payload"]).where(dead_letters.c.post_id.is_(None))
    for number, payload in connection.execute(unread).all():
        try:
            message = json.loads(payload)
            kept = [post for post in message["posts"] if not _is_erased(post, keys, authors)]
        except (ValueError, LookupError, TypeError, RecursionError):
            continue
        if kept != message["posts"]:
            rest = json.dumps(message | {"posts": kept}).encode()
            change = dead_letters.update().values(payload=rest) if kept else dead_letters.delete()
            connection.execute(change.where(dead_letters.c.id == number))


def _is_erased(post: Any, keys: Collection[tuple[str, str]], authors: Collection[str]) -> bool:
    if not isinstance(post, dict):
        return False
    platform, id, author = (str(post.get(name)) for name in ("platform", "id", "author"))
    return (platform, id) in keys or author in authors
