"""Joining replies that name only their parent into the conversations that they form."""

from collections.abc import Collection, Sequence

from sqlalchemy import CTE, Connection, Exists, Select, exists, select, union_all

from marqab.storage.sql import among, fetch_raw
from marqab.storage.tables import IS_CHAINED, posts

# All the chains are climbed together, so past this each is still joined over its nearest replies.
_MOST_LINKS = 50_000

Key = tuple[str, str]


def has_chains() -> Exists:
    """Most stores have no reply that names only its parent, and are spared the search."""
    return exists(select(posts.c.parent_id).where(IS_CHAINED).correlate(None))


def chain_threads(connection: Connection, parents: Collection[Key]) -> dict[Key, str]:
    """For each `(platform, id)`, the thread of a reply that names only that post.

    It is the first thread that a post above names, or else the id at the top of the chain.
    """
    if not parents:
        return {}
    own = select(*posts.c["platform", "id", "parent_id", "thread_id"])
    chain = own.where(among(posts.c.id, {id for _, id in parents})).cte(recursive=True)
    is_parent = (posts.c.id == chain.c.parent_id) & (posts.c.platform == chain.c.platform)
    chain = chain.union(own.join_from(chain, posts, is_parent).where(chain.c.thread_id.is_(None)))
    threads: dict[Key, str] = {}
    above: dict[Key, Key] = {}
    for platform, id, parent, thread in fetch_raw(connection, select(chain)):
        if thread or not parent:
            threads[platform, id] = thread or id
        else:
            above[platform, id] = platform, parent
    for key in sorted(parents):
        passed = []
        # Each link is used up, so posts that answer each other in a circle end the climb too.
        while key in above:
            passed.append(key)
            key = above.pop(key)
        threads.update(dict.fromkeys(passed, threads.setdefault(key, key[1])))
    return threads


def chained_replies(threads: Collection[str]) -> CTE:
    """The `pk` and `thread` of each reply that is in one of them only through its parents."""
    reply, member = posts.alias(), posts.alias()
    is_chained = reply.c.thread_id.is_(None) & reply.c.parent_id.is_not(None)
    own = reply.c["pk", "platform", "id"]
    direct = select(*own, reply.c.parent_id.label("thread"))
    direct = direct.where(is_chained, among(reply.c.parent_id, threads))
    answers = (reply.c.parent_id == member.c.id) & (reply.c.platform == member.c.platform)
    nested = select(*own, member.c.thread_id).join_from(member, reply, answers & is_chained)
    nested = nested.where(has_chains(), among(member.c.thread_id, threads))
    chain = select(direct.union(nested).subquery()).cte(recursive=True, nesting=True)
    answers = (reply.c.parent_id == chain.c.id) & (reply.c.platform == chain.c.platform)
    return chain.union(select(*own, chain.c.thread).join_from(chain, reply, answers & is_chained))


def thread_members(thread: str) -> Select:
    """The `pk` of the thread's opening post and of all its replies."""
    post = posts.alias()
    named = select(post.c.pk).where(post.c.thread_id == thread)
    opening = select(post.c.pk).where(post.c.id == thread, post.c.thread_id.is_(None))
    chained = select(select(chained_replies([thread]).c.pk).subquery())
    return select(union_all(named, opening, chained).subquery())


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
