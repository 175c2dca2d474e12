"""What people have decided about posts. It is kept apart from the model's result."""

import zlib
from collections import defaultdict
from collections.abc import Collection
from typing import Any

from sqlalchemy import ColumnElement, Connection, delete, select, update

from marqab.storage.review.tables import (
    CLAIMED,
    CORRECTIONS,
    DECIDED,
    RESERVE,
    items,
    labels,
    model_labels,
    projects,
)
from marqab.storage.sql import among
from marqab.storage.store import Store
from marqab.storage.tables import posts

# These describe one verdict, so a later decision on any of them replaces them all.
_VERDICT = ("label", "offensive", "hate")
_WITH_VERDICT = (*_VERDICT, "categories", "groups", "target", "dziriofn")

Decision = dict[str, Any]


def checksum(text: str) -> int:
    return zlib.crc32(text.encode(errors="replace"))


def decisions_for(connection: Connection, pks: Collection[int]) -> dict[int, Decision]:
    """The decided labels of those posts that have any, in the keys of a corpus row.

    `decided_at` is added, and `edited`: whether the post's text has changed since.
    """
    return {
        pk: {**labels, "decided_at": row.decided_at, "edited": _is_stale(row)}
        for pk, (row, labels) in _merged(connection, among(items.c.post, pks)).items()
    }


def decided_texts(store: Store) -> list[tuple[str, Decision]]:
    """Each text that is still stored as it was when it was decided, with its labels."""
    with store.read() as connection:
        found = _merged(connection, ~posts.c.cleared).values()
    return [(row.text, labels) for row, labels in found if not _is_stale(row)]


def audited_texts(store: Store) -> list[str]:
    """The texts that the standing audit has served."""
    query = (
        select(posts.c.text).join(items).where(items.c.draw.is_not(None), items.c.state != RESERVE)
    )
    with store.read() as connection:
        return list(connection.scalars(query))


def corrections_of(connection: Connection, pks: Collection[int]) -> dict[int, Any]:
    """By post, the item that holds the decision made on its own page."""
    query = select(items).join(projects).where(projects.c.name == CORRECTIONS)
    return {row.post: row for row in connection.execute(query.where(among(items.c.post, pks)))}


def superseded(earlier: Decision, later: Decision) -> Decision:
    """The later decision, with whatever it leaves standing of the earlier."""
    if any(key in earlier and key in later and earlier[key] != later[key] for key in _VERDICT):
        earlier = {key: value for key, value in earlier.items() if key not in _WITH_VERDICT}
    if "categories" in later and later["categories"] != earlier.get("categories"):
        earlier = {key: value for key, value in earlier.items() if key != "groups"}
    if later.get("offensive") == 0:
        earlier = earlier | dict.fromkeys(earlier.keys() & {"vulgar", "violence"}, 0)
    return earlier | later


def reviews_of(connection: Connection, pks: Collection[int]) -> dict[int, list[dict[str, Any]]]:
    """Each reviewer's answers on those posts, once the item is decided and so no longer blind."""
    query = select(items.c.post, projects.c.name, labels).select_from(
        items.join(labels).join(projects)
    )
    given = among(items.c.post, pks), items.c.state == DECIDED, labels.c.state != CLAIMED
    found = defaultdict(list)
    for row in connection.execute(query.where(*given).order_by(labels.c.at)):
        facts = {"project": row.name, "reviewer": row.reviewer, "note": row.note, "at": row.at}
        found[row.post].append({**(row.answers or {}), **facts, "state": row.state})
    return dict(found)


def scrub_posts(connection: Connection, pks: Collection[int]) -> None:
    """Remove what gives away a text that retention is clearing.

    A reviewer's note may quote it, and its checksum would confirm a guess at it.
    """
    of_posts = select(items.c.id).where(among(items.c.post, pks))
    connection.execute(update(labels).where(labels.c.item.in_(of_posts)).values(note=None))
    connection.execute(delete(model_labels).where(model_labels.c.item.in_(of_posts)))
    summed = of_posts.add_columns(*items.c["post", "checksum"]).where(items.c.checksum.is_not(None))
    # Items about one version of a text get one number, so that their decisions still merge.
    numbers: dict[tuple[int, int], int] = {}
    for id, post, old in connection.execute(summed).all():
        number = numbers.setdefault((post, old), id)
        connection.execute(update(items).where(items.c.id == id).values(checksum=number))


def _merged(connection: Connection, which: ColumnElement[bool]) -> dict[int, tuple[Any, Decision]]:
    """For each post, its latest decided item, and its labels from every project."""
    query = select(items, posts.c.text, posts.c.cleared).join(posts).order_by(items.c.decided_at)
    merged: dict[int, tuple[Any, Decision]] = {}
    for row in connection.execute(query.where(items.c.state == DECIDED, which)):
        before, earlier = merged.get(row.post, (row, {}))
        same_text = before.checksum == row.checksum
        merged[row.post] = row, superseded(earlier if same_text else {}, row.decision)
    return merged


def _is_stale(row: Any) -> bool:
    return not row.cleared and row.checksum != checksum(row.text)
