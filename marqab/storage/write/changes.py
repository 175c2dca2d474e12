"""Adding, changing and removing posts, and updating the rollups and the search index to match.

Every writer locks in the same order: existing posts by `pk`, new posts by key, scopes, rollups,
and last the arrivals counter. So no two writers can each wait for the other.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from itertools import compress
from operator import ne

from msgspec.structs import astuple
from sqlalchemy import ColumnElement, Connection, delete, select

from marqab.storage.columns import unpack
from marqab.storage.query.choices import has_posts
from marqab.storage.query.search import index_words, unindex_words
from marqab.storage.sql import among, copy_rows, fetch_raw, is_postgres, raw, update_rows, upsert
from marqab.storage.tables import posts, scopes
from marqab.storage.write.derived import derive, scope_id, set_wordings
from marqab.storage.write.rollups import update_rollups
from marqab.storage.write.rows import PostRow

COLUMNS = PostRow.__struct_fields__
_RAW_ROWS = select(*(raw(posts.c[name]) for name in COLUMNS))

Change = tuple[PostRow, PostRow]


def load_rows(connection: Connection, which: ColumnElement[bool], *, lock: bool) -> list[PostRow]:
    query = _RAW_ROWS.where(which)
    if lock and is_postgres(connection):
        query = query.order_by(posts.c.pk).with_for_update(key_share=True)
    return [PostRow(*values) for values in fetch_raw(connection, query)]


def with_keys(keys: Collection[tuple[str, str]]) -> ColumnElement[bool]:
    """The posts with these `(platform, id)` keys, and any with one's platform and another's id."""
    these = among(posts.c.id, {id for _, id in keys})
    return these & among(posts.c.platform, {platform for platform, _ in keys})


def lock_rows(connection: Connection, pks: Iterable[int]) -> list[PostRow]:
    return load_rows(connection, among(posts.c.pk, pks), lock=True)


def apply_changes(
    connection: Connection,
    *,
    added: Sequence[PostRow] = (),
    changed: Sequence[Change] = (),
    removed: Sequence[PostRow] = (),
) -> None:
    """Write the rows: those added with their `wording`, and the rest as read under a lock."""
    before = [old for old, _ in changed] + list(removed)
    after = [new for _, new in changed] + list(added)
    reworded = [(old, new) for old, new in changed if old.words != new.words]
    for row in after:
        derive(row)
    set_wordings([new for old, new in changed if old.text != new.text and not new.cleared])
    unindex_words(connection, _entries([*removed, *(old for old, _ in reworded)]))
    if removed:
        connection.execute(delete(posts).where(among(posts.c.pk, (row.pk for row in removed))))
    rewrite_rows(connection, changed)
    _insert(connection, added)
    index_words(connection, [row.pk for row in added] + [new.pk for _, new in reworded])
    declare_scopes(connection, after)
    update_rollups(connection, before, after)
    if any(row.kept for row in removed):
        # Kept cells go with their last post. Removal is exclusive, so no writer is adding one.
        connection.execute(delete(scopes).where(scopes.c.kept != (), ~has_posts()))


def _entries(rows: Iterable[PostRow]) -> list[tuple[int, str]]:
    return sorted((row.pk, row.words) for row in rows)


def _insert(connection: Connection, rows: Sequence[PostRow]) -> None:
    if not rows:
        return
    for row, pk in zip(rows, _new_pks(connection, len(rows)), strict=True):
        row.pk = pk
    # SQLite has one writer, and is quickest when rows are appended.
    ordered = (
        sorted(rows, key=lambda row: (row.id, row.platform)) if is_postgres(connection) else rows
    )
    copy_rows(connection, posts, COLUMNS, map(astuple, ordered))


def _new_pks(connection: Connection, count: int) -> Sequence[int]:
    if is_postgres(connection):
        query = "SELECT array_agg(nextval('posts_pk_seq')) FROM generate_series(1, %s)"
        return connection.exec_driver_sql(query, (count,)).scalar_one()
    query = "SELECT seq FROM sqlite_sequence WHERE name = 'posts'"
    last = connection.exec_driver_sql(query).scalar() or 0
    return range(last + 1, last + 1 + count)


def rewrite_rows(connection: Connection, changed: Sequence[Change]) -> None:
    """Set only the columns that differ: most sightings change nothing but two times."""
    groups = defaultdict(list)
    for old, new in changed:
        values = astuple(new)
        differs = tuple(map(ne, astuple(old), values))
        groups[differs].append((*compress(values, differs), new.pk))
    for differs, rows in groups.items():
        if any(differs):
            update_rows(connection, posts, [*compress(COLUMNS, differs), "pk"], rows)


def declare_scopes(connection: Connection, rows: Iterable[PostRow]) -> None:
    combinations = {(row.watches, row.subjects, row.kept) for row in rows}
    combinations |= {(watches, "", "") for watches, _, _ in combinations}
    used = {scope_id(*each): each for each in combinations}
    known = set(fetch_raw(connection, select(scopes.c.id).where(among(scopes.c.id, used))))
    missing = [
        {"id": id, "watches": unpack(watches), "subjects": unpack(subjects), "kept": unpack(kept)}
        for id, (watches, subjects, kept) in sorted(used.items())
        if (id,) not in known
    ]
    upsert(connection, scopes, missing, update=())
