"""Joining replies that name only their parent into the conversations that they form."""

from collections.abc import Sequence

from sqlalchemy import Connection, select

from marqab.storage.sql import among, fetch_raw
from marqab.storage.tables import IS_CHAINED, posts

# All the chains are climbed together, so past this each is still joined over its nearest replies.
_MOST_LINKS = 50_000


def whole_conversations(connection: Connection, conversations: Sequence[int]) -> list[int]:
    """Such a reply is stored with its parent's number. This gives a whole chain the same one."""
    above: dict[int, int] = {}

    def top(number: int) -> int:
        passed = []
        while number in above:
            passed.append(number)
            number = above[number]
        above.update(dict.fromkeys(passed, number))
        return number

    for reply, parent in _links(connection, set(conversations)):
        # A file's rows can answer each other in a circle.
        if (low := top(reply)) != (high := top(parent)):
            above[low] = high
    return list(map(top, conversations) if above else conversations)


def _links(connection: Connection, conversations: set[int]) -> list[tuple[int, int]]:
    """The numbers of a reply and of its parent, for these replies and all those above them."""
    own = posts.c["conversation", "platform", "parent_id", "thread_id"]
    first = select(posts.c.conversation.label("below"), *own)
    chain = first.where(IS_CHAINED, among(posts.c.conversation, conversations)).cte(recursive=True)
    is_parent = (posts.c.id == chain.c.parent_id) & (posts.c.platform == chain.c.platform)
    parents = select(chain.c.conversation, *own).join_from(chain, posts, is_parent)
    chain = chain.union(parents.where(chain.c.thread_id.is_(None)))
    return fetch_raw(connection, select(chain.c.below, chain.c.conversation).limit(_MOST_LINKS))
