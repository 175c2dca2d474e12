"""The posts that a page is about, and links that keep its filters."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, tzinfo
from functools import cached_property
from typing import Annotated, Any

from fastapi import Depends, Request
from fastapi.responses import RedirectResponse

from marqab.counted import COUNTS, TARGETS
from marqab.facets import FACETS, KEPT, PARAMETER_OF, SPLITS, STEPS, Facet
from marqab.jobs.caveats import caveats, future_posts
from marqab.jobs.rates import RateReport
from marqab.storage.query.choices import choices, kept_values
from marqab.storage.query.counts import count_all
from marqab.storage.query.filters import COUNTED_LABELS, Filters, horizon, parse_time
from marqab.storage.query.rates import kept_splits
from marqab.storage.query.timeline import time_span
from marqab.storage.store import Store
from marqab.translation import Message
from marqab.web.dependencies import AddressZoneDep, FiltersDep, StoreDep
from marqab.web.pages.links import query_of, url
from marqab.web.pages.preferences import time_zones

PARAMETERS = (*PARAMETER_OF.values(), "period", "tz")
_LAST_TIME = datetime.max.replace(tzinfo=UTC)
_NARROWED_BY = {count.name: count.narrowed_by for count in COUNTS}


@dataclass(frozen=True)
class View:
    store: Store
    filters: Filters
    query: dict[str, Any]
    zone: tzinfo

    def to(self, path: str, **changes: Any) -> str:
        return url(path, self.query, **changes)

    def posts(
        self, label: str, row: Mapping[str, Any] | None = None, by: Sequence[str] = (), **more: Any
    ) -> str:
        """The list of the posts that are counted as `label`, in all or in a row of these splits."""
        query = self.within(row or {}, by) | {"label": label} | more
        ignored = TARGETS - _NARROWED_BY[COUNTED_LABELS[label]]
        return url("/posts", query | {f.name: None for f in FACETS if f.field in ignored})

    def within(self, row: Mapping[str, Any], by: Sequence[str]) -> dict[str, Any]:
        """The query that narrows this view to one row."""
        query = dict(self.query)
        for name in by:
            if name in STEPS:
                query |= self.period(row["start"], row["end"])
            elif (facet := SPLITS.get(name) or self.splits[name]).prefix:
                others = (
                    e for e in self.values(KEPT.name, query) if not e.startswith(facet.prefix)
                )
                query[KEPT.name] = [*others, facet.prefix + row[name]]
            else:
                query[name] = row[name]
        return query

    def period(self, start: datetime, end: datetime) -> dict[str, str]:
        """A step as parameters, cut to the period that its figures are for."""
        since, until = max(start, self.filters.since or start), min(end, self.filters.end or end)
        return {"since": since.isoformat(), "until": until.isoformat(), "period": ""}

    def values(self, name: str, query: Mapping[str, Any] | None = None) -> list[str]:
        given = (self.query if query is None else query).get(name, [])
        return [given] if isinstance(given, str) else given

    def for_rates(self) -> "View":
        """With no filter on labels, under which a share would say nothing."""
        query = {name: value for name, value in self.query.items() if name != "label"}
        return replace(self, filters=replace(self.filters, labels=()), query=query)

    def caveats(self, *by: str) -> list[Message]:
        return caveats(self.store, self.filters, by)

    def future(self) -> tuple[Message, str] | None:
        """What to say of posts with dates yet to come, and where they are listed."""
        if (note := future_posts(self.store, self.filters)) is None:
            return None
        return note, self.to("/posts", since=horizon().isoformat(), category=None, group=None)

    def undated(self) -> int:
        """How many of the assessed posts have no date."""
        if self.filters.since or self.filters.until:
            return 0
        plain = self.filters.without(*TARGETS)
        with self.store.read() as connection:
            every, dated = (
                count_all(connection, f) for f in (plain, replace(plain, until=_LAST_TIME))
            )
        return every["posts"] - dated["posts"]

    @cached_property
    def rates(self) -> RateReport:
        return RateReport(self.store, self.filters, self.zone)

    @cached_property
    def splits(self) -> dict[str, Facet]:
        """Every facet that rates can be split by, kept columns included."""
        return SPLITS | {facet.name: facet for facet in kept_splits(self.kept)}

    @cached_property
    def kept(self) -> dict[str, list[str]]:
        with self.store.read() as connection:
            return kept_values(connection)

    @cached_property
    def choices(self) -> dict[str, Any]:
        """What each filter offers. `kept` has each kept column's values."""
        listed = ("watch", "platform", "subject", "tag", "language")
        return {name: choices(self.store, SPLITS[name]) for name in listed} | {
            "kept": self.kept,
            "tz": ["UTC", *sorted(z for z in time_zones() if "/" in z and "Etc/" not in z)],
        }

    def opening(self, request: Request, *periods: str) -> RedirectResponse | None:
        """With no filters, go to the first of the periods that fits."""
        if self.query.keys() - {"tz"}:
            return None
        span = time_span(self.store, self.filters)
        for period in periods:
            if span and span[0] < parse_time(period) < span[1]:
                return RedirectResponse(url(request.url.path, query_of(request), since=period))
        return None


async def _view(
    request: Request, store: StoreDep, filters: FiltersDep, zone: AddressZoneDep
) -> View:
    query = {name: value for name, value in query_of(request).items() if name in PARAMETERS}
    return View(store, filters, query, zone)


ViewDep = Annotated[View, Depends(_view)]
