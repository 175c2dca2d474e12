"""The standing audit's draws, and the posts that they have sampled or missed."""

from collections.abc import Collection, Sequence
from datetime import datetime
from heapq import nsmallest
from typing import Any

from sqlalchemy import Connection, and_, case, delete, exists, func, or_, select, true, update

from marqab.facets import SPLITS
from marqab.post import now
from marqab.storage.query.filters import Filters, conditions, has_label
from marqab.storage.review.projects import STANDING, Project
from marqab.storage.review.tables import OPEN, RESERVE, draws, items, labels
from marqab.storage.sql import among, raw
from marqab.storage.store import Store
from marqab.storage.tables import posts

# How many posts are looked at to tell which share of a view no label speaks for.
PROBES = 3000
# A `position` is a share of its draw, out of this, so that all draws are served at one pace.
_PARTS = 10_000
# No model will ever assess a post without words, and nobody can label a cleared one.
_CAN_BE_DRAWN = (posts.c.script != "none") & ~posts.c.cleared
_SPLIT_COLUMNS = [
    raw(posts.c[name]).label(name)
    for name in dict.fromkeys(("created_at", "label", *(f.column for f in SPLITS.values())))
]


def position_of(rank: int, size: int) -> int:
    return rank * _PARTS // size


def rank_of(position: int, size: int) -> int:
    """How many posts were drawn before it, whether or not they have since been erased."""
    return -(-position * size // _PARTS)


def newest_post(store: Store) -> int:
    """Its key. Writers are waited for, so that no post can appear later with a lower one."""
    with store.write(exclusive=True) as connection:
        return connection.scalar(select(func.max(posts.c.pk))) or 0


def count_since(connection: Connection, pk: int) -> int:
    return connection.scalar(select(func.count()).where(posts.c.pk > pk)) or 0


def read_draws(connection: Connection, project: Project) -> list[Any]:
    query = select(draws).where(draws.c.project == project.id).order_by(draws.c.id)
    return list(connection.execute(query))


def strata_between(connection: Connection, after: int, last: int) -> dict[str, int]:
    query = select(posts.c.label, func.count()).where(_between(after, last), _CAN_BE_DRAWN)
    return dict(connection.execute(query.group_by(posts.c.label)).all())


def random_posts(connection: Connection, after: int, last: int, label: str, size: int) -> list[int]:
    query = select(posts.c.pk).where(_between(after, last), _CAN_BE_DRAWN, posts.c.label == label)
    return list(connection.scalars(query.order_by(func.random()).limit(size)))


def cleared_until(connection: Connection, after: int, last: int) -> datetime | None:
    query = select(func.max(_age())).where(_between(after, last), posts.c.cleared)
    return connection.scalar(query)


def insert_draw(connection: Connection, project: Project, **values: Any) -> int:
    statement = draws.insert().values(project=project.id, drawn_at=now(), **values)
    return connection.execute(statement.returning(draws.c.id)).scalar_one()


def is_begun(connection: Connection, project: Project, draw: int) -> bool:
    """Whether anybody has been shown one of its posts, or has asked for more of them."""
    own = items.c.project == project.id, items.c.state != RESERVE, items.c.draw == draw
    seen = (items.c.state != OPEN) | exists().where(labels.c.item == items.c.id)
    seen |= items.c.position >= _PARTS
    return connection.scalar(select(items.c.id).where(*own, seen).limit(1)) is not None


def delete_draw(connection: Connection, project: Project, draw: int) -> None:
    connection.execute(delete(items).where(items.c.project == project.id, items.c.draw == draw))
    connection.execute(delete(draws).where(draws.c.id == draw))


def serve_more(connection: Connection, project: Project, filters: Filters, more: int) -> int:
    """Serve so many more of the chosen posts, and all before them in their draws. Counts both.

    They come from the draws that have served the least share of their posts.
    """
    waiting = items.c.project == project.id, items.c.state == RESERVE
    made = {each.id: each for each in read_draws(connection, project)}
    query = select(items.c.draw, items.c.position).join(posts).where(*waiting, ~posts.c.cleared)
    chosen = nsmallest(
        more,
        connection.execute(query.where(*_in_view(filters))),
        key=lambda row: row.position * made[row.draw].size / sum(made[row.draw].strata.values()),
    )
    served = 0
    for draw, position in {row.draw: row.position for row in chosen}.items():
        turns = update(items).where(*waiting, items.c.draw == draw, items.c.position <= position)
        served += connection.execute(turns.values(state=OPEN)).rowcount
    return served


def read_served(connection: Connection, project: Project, filters: Filters) -> list[Any]:
    """Every served item in its draw's order, with its post's columns and `in_view`."""
    facts = (
        *items.c["draw", "position", "stratum", "decision"],
        STANDING,
        exists().where(labels.c.item == items.c.id).label("in_hand"),
        case((and_(true(), *_in_view(filters)), True), else_=False).label("in_view"),
    )
    query = select(*facts, *_SPLIT_COLUMNS).select_from(items.join(posts))
    query = query.where(items.c.project == project.id, items.c.state != RESERVE)
    return list(connection.execute(query.order_by(items.c.draw, items.c.position)))


def probe_missed(
    connection: Connection, filters: Filters, made: Sequence[Any], labelled: Collection[int]
) -> list[tuple[Any, float]]:
    """Evenly spaced posts of the view that no label speaks for, and how many each stands for.

    They came after the last draw, are in a draw with no label, or were cleared before theirs.
    """
    newest = connection.scalar(select(func.max(posts.c.pk))) or 0
    whole = [(each.after, each.last) for each in made if each.id not in labelled]
    whole.append((made[-1].last if made else 0, newest))
    partly = [each for each in made if each.id in labelled and each.cleared_until]
    was_cleared = (_between(d.after, d.last) & (_age() <= d.cleared_until) for d in partly)
    found = _probe(connection, whole, _in_view(filters))
    if partly:
        tests = [*_in_view(filters), posts.c.cleared, or_(*was_cleared)]
        found += _probe(connection, [(each.after, each.last) for each in partly], tests)
    return found


def _probe(
    connection: Connection, spans: list[tuple[int, int]], tests: list[Any]
) -> list[tuple[Any, float]]:
    step = 1 + sum(last - after for after, last in spans) // PROBES
    if not (pks := [pk for after, last in spans for pk in range(last, after, -step)]):
        return []
    query = select(*_SPLIT_COLUMNS).where(among(posts.c.pk, pks), *tests)
    return [(row, step) for row in connection.execute(query)]


def _in_view(filters: Filters) -> list[Any]:
    # A category or a group says which hate is counted, and leaves the posts alone.
    plain = filters.without("categories", "groups")
    return [has_label("assessed"), *conditions(plain, indexed_search=False)]


def _between(after: int, last: int) -> Any:
    return (posts.c.pk > after) & (posts.c.pk <= last)


def _age() -> Any:
    return func.coalesce(posts.c.created_at, posts.c.first_seen)
