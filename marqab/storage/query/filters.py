"""The one description of a set of posts, shared by rates, lists, exports and audits."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, fields, replace
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from functools import lru_cache
from itertools import groupby
from typing import Any, Self
from zoneinfo import ZoneInfo

from sqlalchemy import ColumnElement, FromClause, Select, and_, exists, or_, select, true

from marqab.counted import BITS, COUNTS, TARGETS
from marqab.errors import MarqabError
from marqab.facets import FACETS, KEPT_SEPARATOR, Facet, kept_entry
from marqab.labels import CHOICES, FLAGS, LABELS, SETS
from marqab.post import now
from marqab.storage.columns import clean, micros
from marqab.storage.query.chains import thread_members
from marqab.storage.query.queries import parse_query
from marqab.storage.query.search import matches
from marqab.storage.sql import has_name, raw
from marqab.storage.tables import IS_HATE, posts, scopes, watch_tags

MAX_SEARCH_LENGTH = 300
MAX_VALUES = 200
LABEL_VALUES = (
    *LABELS,
    *("assessed", "identity", "political"),
    *(flag for flag in FLAGS if flag != "hate"),
    *(f"{n}:{v}" for n, values in CHOICES.items() if n != "dialect" for v in values),
    *(f"emotions:{emotion}" for emotion in SETS["emotions"]),
)
# The labels whose posts rollups count, and the name of each one's count.
COUNTED_LABELS = {"assessed": "posts"} | {c.name: c.name for c in COUNTS if c.name in LABEL_VALUES}
KINDS_OF_HATE = frozenset({"hate", "identity", "political"})
_TIME = raw(posts.c.created_at)
_RELATIVE = re.compile(r"(\d{1,4})\s*([hdw])")
_UNITS = {"h": timedelta(hours=1), "d": timedelta(days=1), "w": timedelta(weeks=1)}


@dataclass(frozen=True, kw_only=True)
class Filters:
    """A post must pass every field that is set, by matching any one of the field's values."""

    watches: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    subjects: tuple[str, ...] = ()
    platforms: tuple[str, ...] = ()
    dialects: tuple[str, ...] = ()
    languages: tuple[str, ...] = ()
    scripts: tuple[str, ...] = ()
    models: tuple[str, ...] = ()
    # In a rate these two narrow which hate is counted, and leave the number of posts alone.
    categories: tuple[str, ...] = ()
    groups: tuple[str, ...] = ()
    # As `region=Beirut`. Each column that is named is a field of its own.
    kept: tuple[str, ...] = ()
    # Any of `LABEL_VALUES`, or a flag or `name:value` that a team's own model adds.
    labels: tuple[str, ...] = ()
    # `since <= created_at < end`. Either one leaves out the posts that have no date.
    since: datetime | None = None
    until: datetime | None = None
    search: str | None = None
    thread_id: str | None = None

    def __post_init__(self) -> None:
        for field in fields(self):
            object.__setattr__(self, field.name, _tidy(getattr(self, field.name), field.default))
        object.__setattr__(self, "kept", tuple(map(_tidy_cell, self.kept)))
        for facet in FACETS:
            if facet.closed:
                check_values(facet, getattr(self, facet.field), facet.values)
        if self.since and self.until and self.since >= self.until:
            raise MarqabError("The start of the period must come before its end.")
        if len(self.search or "") > MAX_SEARCH_LENGTH:
            raise MarqabError(
                "A search may have {most} characters at most.", most=MAX_SEARCH_LENGTH
            )
        parse_query(self.search or "")

    @property
    def end(self) -> datetime | None:
        """A period that has only a start runs up to the present, and not on to mistyped dates."""
        present = horizon()
        return self.until or (present if self.since and self.since < present else None)

    @property
    def only_hate(self) -> bool:
        """Whether every post in a list with these filters is hateful."""
        kinds = set(self.labels)
        return bool(self.categories or self.groups or (kinds and kinds <= KINDS_OF_HATE))

    def without(self, *names: str) -> Self:
        """With none of these fields set."""
        unset: dict[str, Any] = dict.fromkeys(names)
        return replace(self, **unset) if any(getattr(self, name) for name in names) else self

    def to_json(self) -> dict[str, Any]:
        """The fields that are set."""
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        return {name: _jsonable(value) for name, value in values.items() if value}

    @classmethod
    def from_json(cls, values: dict[str, Any]) -> Self:
        times = {n: datetime.fromisoformat(values[n]) for n in ("since", "until") if values.get(n)}
        return cls(**{**values, **times})


def horizon() -> datetime:
    """The present, with room for a sender whose clock is ahead: the end of the next hour."""
    return now().replace(minute=0, second=0, microsecond=0) + timedelta(hours=2)


def conditions(
    filters: Filters, *, indexed_search: bool = True, time: ColumnElement[int] = _TIME
) -> list[ColumnElement[bool]]:
    """The filters as conditions on the `posts` table."""
    tests = shared_conditions(filters, posts)
    if filters.since:
        tests.append(time >= micros(filters.since))
    if end := filters.end:
        tests.append(time < micros(end))
    if filters.categories or filters.groups:
        tests.append(has_label("hate"))
    if filters.labels:
        tests.append(or_(*map(has_label, filters.labels)))
    if filters.thread_id:
        tests.append(posts.c.pk.in_(thread_members(filters.thread_id)))
    if filters.search:
        tests.append(matches(filters.search, indexed=indexed_search))
    return tests


def shared_conditions(filters: Filters, table: FromClause) -> list[ColumnElement[bool]]:
    """The conditions on columns that posts and rollups both have."""
    tests: list[ColumnElement[bool]] = []
    for facet in FACETS:
        if (values := getattr(filters, facet.field)) and facet.column not in ("", "scope"):
            column = table.c[facet.column]
            tests.append(_has_any(column, values) if facet.field in TARGETS else column.in_(values))
    if any(in_scope := (filters.watches, filters.tags, filters.subjects, filters.kept)):
        tests.append(in_scopes(table, _scopes_of(*in_scope)))
    return tests


def in_scopes(table: FromClause, ids: Select) -> ColumnElement[bool]:
    test = table.c.scope.in_(ids)
    # As a join, PostgreSQL would read and sort every such post to find the newest few.
    return test.is_(true()) if table is posts else test


def has_label(label: str) -> ColumnElement[bool]:
    # The `label` column is in every index, and `IS_HATE` lets the database use the smallest.
    if label in KINDS_OF_HATE:
        return and_(IS_HATE) if label == "hate" else and_(IS_HATE, _is_marked(label))
    if label in LABELS:
        return posts.c.label == label
    if label == "offensive":
        return posts.c.label.in_(("abusive", "hate"))
    if label == "assessed":
        return posts.c.label != "unassessed"
    return _is_marked(label) if label in COUNTED_LABELS else has_name(posts.c.traits, label)


def time_zone(name: str) -> tzinfo:
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise MarqabError(
            "{name!r} is not a time zone: use one such as Asia/Beirut.", name=name
        ) from None


def parse_time(text: str, zone: tzinfo = UTC, *, end: bool = False) -> datetime:
    """An ISO date or time, or `24h`, `7d`, `2w` ago. As an `end`, a date includes its whole day."""
    text = text.strip()
    if relative := _RELATIVE.fullmatch(text):
        moment = now() - int(relative[1]) * _UNITS[relative[2]]
        # Rollups are by the quarter hour, and so answer for such a start on their own.
        return moment.replace(minute=moment.minute // 15 * 15, second=0, microsecond=0)
    try:
        if len(text) <= len("2026-01-31"):
            moment = datetime.combine(date.fromisoformat(text) + timedelta(days=end), time())
        else:
            moment = datetime.fromisoformat(text)
        return moment.replace(tzinfo=moment.tzinfo or zone).astimezone(UTC)
    except (ValueError, OverflowError):
        raise MarqabError(
            "{text!r} is not a time: write it as 2026-01-31, 2026-01-31T18:00, 24h or 7d.",
            text=text,
        ) from None


def _is_marked(name: str) -> ColumnElement[bool]:
    return posts.c.marks.bitwise_and(BITS[name]) != 0


def _has_any(column: ColumnElement[Any], names: Iterable[str]) -> ColumnElement[bool]:
    return or_(*(has_name(column, name) for name in names))


@lru_cache(maxsize=256)
def _scopes_of(
    watches: tuple[str, ...],
    tags: tuple[str, ...],
    subjects: tuple[str, ...],
    kept: tuple[str, ...],
) -> Select:
    query = select(scopes.c.id)
    for column, names in ((scopes.c.watches, watches), (scopes.c.subjects, subjects)):
        if names:
            query = query.where(_has_any(column, names))
    for _, entries in groupby(sorted(kept), lambda entry: entry.partition(KEPT_SEPARATOR)[0]):
        query = query.where(_has_any(scopes.c.kept, entries))
    if tags:
        # Each combination of watches is looked through once, and not again with every subject.
        plain = scopes.alias("plain")
        tagged = watch_tags.c.tag.in_(tags), has_name(plain.c.watches, watch_tags.c.watch)
        alone = (plain.c.subjects == ()) & (plain.c.kept == ())
        sets = select(plain.c.watches).where(alone, exists().where(*tagged))
        query = query.where(scopes.c.watches.in_(sets))
    return query


def _tidy(value: Any, default: Any) -> Any:
    if isinstance(value, datetime):
        return value if value.tzinfo else value.replace(tzinfo=UTC)
    if default is None:
        return (clean(value).strip() or None) if value else None
    values = [value] if isinstance(value, str) else list(value or ())
    if len(values) > MAX_VALUES:
        raise MarqabError("A filter may have {most} values at most.", most=MAX_VALUES)
    return tuple(dict.fromkeys(clean(item) for item in values if item))


def _tidy_cell(entry: str) -> str:
    column, _, value = entry.partition(KEPT_SEPARATOR)
    if not (column.strip() and value.strip()):
        raise MarqabError("{text!r} needs a column and a value, as in region=Beirut.", text=entry)
    return kept_entry(column, " ".join(value.split()))


def check_values(facet: Facet, values: Any, allowed: tuple[str, ...]) -> None:
    for value in values:
        if value not in allowed:
            raise MarqabError(
                "{value!r} is not a {kind}: choose from {choices}.",
                kind=facet.noun,
                value=value,
                choices=[name for name in allowed if ":" not in name],
            )


def _jsonable(value: Any) -> Any:
    if isinstance(value, datetime):
        return value.isoformat()
    return list(value) if isinstance(value, tuple) else value
