"""Finding posts for a review queue, and reading an audit's population."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from sqlalchemy import ColumnElement, Connection, Select, case, exists, func, select

from marqab.facets import SPLITS
from marqab.storage.query.counts import count
from marqab.storage.query.filters import Filters, conditions, has_label
from marqab.storage.review.projects import Project
from marqab.storage.review.tables import items
from marqab.storage.sql import among, raw
from marqab.storage.store import Store
from marqab.storage.tables import posts

BANDS = 5
_SCORES = {"hate": posts.c.hate_score, "offensive": posts.c.offensive_score}
_PRIME = 1_000_003

Query = Select[Any]


def eligible(project: Project, filters: Filters, shortest: int, longest: int | None) -> Query:
    """The keys of the posts that have text of that length and are not yet in the project."""
    new = ~exists().where(items.c.project == project.id, items.c.post == posts.c.pk)
    length = func.length(posts.c.text)
    query = select(posts.c.pk).where(*conditions(filters), new, length >= max(1, shortest))
    return query.where(length <= longest) if longest else query


def most_severe(query: Query, limit: int) -> Query:
    """Hate and threats weigh most; the offensive score orders the rest."""
    parts = ((posts.c.hate_score, 4), (posts.c.violence_score, 4), (posts.c.offensive_score, 1))
    severity = sum(func.coalesce(score, 0.0) * weight for score, weight in parts)
    return _first(query, -severity, limit)


def most_uncertain(query: Query, thresholds: Mapping[str, float], limit: int) -> Query:
    """Nearest first to the score at which the model's verdict would change."""
    hate, offensive = (
        func.coalesce(func.abs(score - thresholds[name]), 1.0) for name, score in _SCORES.items()
    )
    return _first(query, case((hate < offensive, hate), else_=offensive), limit)


def from_each_band(query: Query, score: str, limit: int) -> Query:
    """Random posts from equal bands of a score, taking the bands in turn."""
    edges = [(_SCORES[score] * BANDS >= band, band) for band in reversed(range(BANDS))]
    return _from_each(query.where(~has_label("unassessed")), [case(*edges)], limit)


def from_each_cell(query: Query, limit: int) -> Query:
    """Random posts of each dialect, class and set of categories, taking those in turn."""
    return _from_each(query, [posts.c.dialect, posts.c.label, raw(posts.c.categories)], limit)


def read_candidates(connection: Connection, ranked: Query) -> Sequence[Any]:
    found = ranked.subquery()
    columns = (posts.c[name] for name in ("pk", "text", "dialect", "label", "categories"))
    query = select(*columns).join(found, found.c.pk == posts.c.pk)
    return connection.execute(query.order_by(found.c.rank, posts.c.pk.desc())).all()


def ordinary_texts(store: Store, limit: int) -> list[str]:
    """A random sample of the posts that the model calls normal."""
    keys = select(posts.c.pk).where(has_label("normal")).order_by(func.random()).limit(limit)
    with store.read() as connection:
        return [
            text for text in read_texts(connection, [*connection.scalars(keys)]).values() if text
        ]


def read_population(connection: Connection, filters: Filters) -> Iterator[tuple[Any, ...]]:
    """The key, dialect, whether flagged as hate, and hate score of each assessed post."""
    columns = posts.c.pk, posts.c.dialect, posts.c.label == "hate", posts.c.hate_score
    query = select(*columns).where(*_assessed(filters)).order_by(posts.c.pk)
    for rows in connection.execute(query.execution_options(yield_per=10_000)).partitions():
        yield from map(tuple, rows)


def read_texts(connection: Connection, pks: Sequence[int]) -> dict[int, str]:
    rows = connection.execute(select(posts.c.pk, posts.c.text).where(among(posts.c.pk, pks)))
    return {row.pk: row.text for row in rows}


def population_counts(connection: Connection, filters: Filters) -> list[dict[str, Any]]:
    """The assessed posts and their flags by model and dialect. Rollups make this quick."""
    rows = []
    for (dialect,), counts in sorted(count(connection, filters, [SPLITS["dialect"]]).items()):
        if counts["posts"]:
            flags = {name: counts[name] for name in ("posts", "offensive", "hate")}
            rows.append({"dialect": dialect, "models": counts.models, **flags})
    return rows


def population_keys(connection: Connection, filters: Filters) -> list[int]:
    """Sums over the posts' keys, which tell apart two populations with the same counts."""
    key = posts.c.pk % _PRIME
    sums = select(func.sum(posts.c.pk), func.sum(key * key % _PRIME)).where(*_assessed(filters))
    return [int(total or 0) for total in connection.execute(sums).one()]


def _assessed(filters: Filters) -> list[ColumnElement[bool]]:
    return [*conditions(filters), ~has_label("unassessed")]


def _first(query: Query, rank: Any, limit: int) -> Query:
    return query.add_columns(rank.label("rank")).order_by("rank", posts.c.pk.desc()).limit(limit)


def _from_each(query: Query, groups: list[Any], limit: int) -> Query:
    turn = func.row_number().over(partition_by=groups, order_by=func.random())
    numbered = query.add_columns(turn.label("turn")).subquery()
    return select(numbered.c.pk, numbered.c.turn.label("rank")).where(numbered.c.turn <= limit)
