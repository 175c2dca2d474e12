"""Following posts as they are stored, from a cursor that can be kept and resumed.

A post appears when it is new, and again when its text, watches, date or thread change. The order
is that of the commits, so nothing is skipped when PostgreSQL's ids become visible out of order.
"""

import re

from sqlalchemy import Connection, func, select

from marqab.errors import MarqabError
from marqab.storage.query.filters import Filters, conditions
from marqab.storage.query.posts import StoredPost, read_posts
from marqab.storage.store import Store
from marqab.storage.tables import arrivals

START = "0-0"
_CURSOR = re.compile(r"([0-9]{1,18})-([0-9]{1,9})")
_ARRIVALS_A_READ = 100


def latest_cursor(store: Store) -> str:
    """The cursor that is past every post stored so far."""
    with store.read() as connection:
        return f"{(connection.scalar(select(func.max(arrivals.c.number))) or 0) + 1}-0"


def posts_since(
    store: Store, cursor: str, limit: int = 500, filters: Filters | None = None
) -> tuple[list[StoredPost], str]:
    """Those of the next `limit` posts that pass the filters, each with its own `cursor`.

    Also returns the cursor to go on from, which is unchanged only when nothing more is stored.
    """
    tests = conditions(filters, indexed_search=False) if filters else []
    with store.read() as connection:
        entries = arrivals_since(connection, cursor, limit)
        if not entries:
            return [], cursor
        cursors = dict(entries)
        in_order = [pk for pk, after in entries if cursors[pk] == after]
        found = read_posts(connection, in_order, *tests)
    for post in found:
        post["cursor"] = cursors[post["pk"]]
    return found, entries[-1][1]


def arrivals_since(connection: Connection, cursor: str, limit: int) -> list[tuple[int, str]]:
    """The next posts' `pk`, each with the cursor just past it."""
    if not (match := _CURSOR.fullmatch(cursor)):
        raise MarqabError("That is not an event cursor: pass one that this stream gave you.")
    first, skipped = int(match[1]), int(match[2])
    query = select(arrivals.c.number, arrivals.c.posts).where(arrivals.c.number >= first)
    entries: list[tuple[int, str]] = []
    with connection.execute(query.order_by(arrivals.c.number).limit(_ARRIVALS_A_READ)) as rows:
        for number, pks in rows:
            start = skipped if number == first else 0
            for place, pk in enumerate(pks[start : start + limit - len(entries)], start + 1):
                entries.append((pk, f"{number}-{place}" if place < len(pks) else f"{number + 1}-0"))
            if len(entries) == limit:
                break
    return entries
