"""The one description of a set of posts, shared by rates, lists, exports and audits."""

import re
from dataclasses import dataclass, fields
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from functools import lru_cache
from typing import Any, Self
from zoneinfo import ZoneInfo

from sqlalchemy import ColumnElement, FromClause, Select, and_, exists, or_, select, true

from marqab.errors import MarqabError
from marqab.labels import CATEGORIES, CHOICES, DIALECTS, FLAGS, LABELS, SCRIPTS, SETS
from marqab.post import now
from marqab.storage.columns import clean, pack
from marqab.storage.query.search import matches
from marqab.storage.sql import has_name, raw
from marqab.storage.tables import IS_HATE, posts, scopes, watch_tags

MAX_SEARCH_LENGTH = 300
MAX_VALUES = 200
LABEL_VALUES = (
    *LABELS,
    *("identity", "political"),
    *(flag for flag in FLAGS if flag != "hate"),
    *(f"{n}:{v}" for n, values in CHOICES.items() if n != "dialect" for v in values),
    *(f"emotions:{emotion}" for emotion in SETS["emotions"]),
)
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
    scripts: tuple[str, ...] = ()
    models: tuple[str, ...] = ()
    # In a rate this narrows which hate is counted, and leaves the number of posts alone.
    categories: tuple[str, ...] = ()
    # Any of `LABEL_VALUES`, or `name:value` for a label that a team's own model adds.
    labels: tuple[str, ...] = ()
    # `since <= created_at < until`. Either one leaves out the posts that have no date.
    since: datetime | None = None
    until: datetime | None = None
    search: str | None = None
    thread_id: str | None = None

    def __post_init__(self) -> None:
        for field in fields(self):
            object.__setattr__(self, field.name, _tidy(getattr(self, field.name), field.default))
        _check("dialect", self.dialects, DIALECTS)
        _check("script", self.scripts, SCRIPTS)
        _check("label", [label for label in self.labels if ":" not in label], LABEL_VALUES)
        if self.since and self.until and self.since >= self.until:
            raise MarqabError("The start of the period must come before its end.")
        if len(self.search or "") > MAX_SEARCH_LENGTH:
            raise MarqabError(f"A search may have {MAX_SEARCH_LENGTH} characters at most.")

    def to_json(self) -> dict[str, Any]:
        """The fields that are set."""
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        return {name: _jsonable(value) for name, value in values.items() if value}

    @classmethod
    def from_json(cls, values: dict[str, Any]) -> Self:
        times = {n: datetime.fromisoformat(values[n]) for n in ("since", "until") if values.get(n)}
        return cls(**{**values, **times})


def conditions(filters: Filters, *, indexed_search: bool = True) -> list[ColumnElement[bool]]:
    """The filters as conditions on the `posts` table."""
    tests = shared_conditions(filters, posts)
    if filters.since:
        tests.append(posts.c.created_at >= filters.since)
    if filters.until:
        tests.append(posts.c.created_at < filters.until)
    if filters.categories:
        tests.append(in_categories(filters.categories))
    if filters.labels:
        tests.append(or_(*map(has_label, filters.labels)))
    if filters.thread_id:
        tests.append(posts.c.thread_id == filters.thread_id)
    if filters.search:
        tests.append(matches(filters.search, indexed=indexed_search))
    return tests


def shared_conditions(filters: Filters, table: FromClause) -> list[ColumnElement[bool]]:
    """The conditions on columns that posts and rollups both have."""
    chosen = {
        "platform": filters.platforms,
        "dialect": filters.dialects,
        "script": filters.scripts,
        "model": filters.models,
    }
    tests: list[ColumnElement[bool]] = [table.c[n].in_(v) for n, v in chosen.items() if v]
    if filters.watches or filters.tags or filters.subjects:
        tests.append(in_scopes(table, _scopes_of(filters.watches, filters.tags, filters.subjects)))
    return tests


def in_scopes(table: FromClause, ids: Select) -> ColumnElement[bool]:
    test = table.c.scope.in_(ids)
    # As a join, PostgreSQL would read and sort every such post to find the newest few.
    return test.is_(true()) if table is posts else test


def has_label(label: str) -> ColumnElement[bool]:
    hate: ColumnElement[bool] = and_(IS_HATE)
    political = raw(posts.c.categories) == pack(["ideology"])
    special = {"hate": hate, "political": hate & political, "identity": hate & ~political}
    if label in special:
        return special[label]
    if label == "offensive":
        return posts.c.label.in_(("abusive", "hate"))
    return posts.c.label == label if label in LABELS else has_name(posts.c.traits, label)


def in_categories(categories: tuple[str, ...] = CATEGORIES) -> ColumnElement[bool]:
    return and_(IS_HATE, or_(*(has_name(posts.c.categories, name) for name in categories)))


def time_zone(name: str) -> tzinfo:
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise MarqabError(f"{name!r} is not a time zone: use one such as Asia/Beirut.") from None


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
            f"{text!r} is not a time: write it as 2026-01-31, 2026-01-31T18:00, 24h or 7d."
        ) from None


@lru_cache(maxsize=256)
def _scopes_of(
    watches: tuple[str, ...], tags: tuple[str, ...], subjects: tuple[str, ...]
) -> Select:
    query = select(scopes.c.id)
    for column, names in ((scopes.c.watches, watches), (scopes.c.subjects, subjects)):
        if names:
            query = query.where(or_(*(has_name(column, name) for name in names)))
    if tags:
        # Each combination of watches is looked through once, and not again with every subject.
        plain = scopes.alias("plain")
        tagged = watch_tags.c.tag.in_(tags), has_name(plain.c.watches, watch_tags.c.watch)
        sets = select(plain.c.watches).where(plain.c.subjects == (), exists().where(*tagged))
        query = query.where(scopes.c.watches.in_(sets))
    return query


def _tidy(value: Any, default: Any) -> Any:
    if isinstance(value, datetime):
        return value if value.tzinfo else value.replace(tzinfo=UTC)
    if default is None:
        return (clean(value).strip() or None) if value else None
    values = [value] if isinstance(value, str) else list(value or ())
    if len(values) > MAX_VALUES:
        raise MarqabError(f"A filter may have {MAX_VALUES} values at most.")
    return tuple(dict.fromkeys(clean(item) for item in values if item))


def _check(kind: str, values: Any, allowed: tuple[str, ...]) -> None:
    for value in values:
        if value not in allowed:
            choices = ", ".join(name for name in allowed if ":" not in name)
            raise MarqabError(f"{value!r} is not a {kind}: choose from {choices}.")


def _jsonable(value: Any) -> Any:
    if isinstance(value, datetime):
        return value.isoformat()
    return list(value) if isinstance(value, tuple) else value
