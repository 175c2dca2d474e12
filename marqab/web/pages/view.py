"""The posts that a page is about, and links that keep its filters."""

from dataclasses import dataclass, replace
from datetime import tzinfo
from functools import cached_property
from typing import Annotated, Any

from fastapi import Depends, Request
from fastapi.responses import RedirectResponse

from marqab.storage.collection.tags import tags_by_watch, watch_names
from marqab.storage.collection.watches import watch_addresses
from marqab.storage.query.filters import Filters, parse_time
from marqab.storage.query.rates import rates
from marqab.storage.query.subjects import list_subjects
from marqab.storage.query.timeline import time_span
from marqab.storage.store import Store
from marqab.web.dependencies import FiltersDep, StoreDep, ZoneDep
from marqab.web.pages.links import query_of, url
from marqab.web.pages.preferences import time_zones

PARAMETERS = (
    *("watch", "tag", "subject", "platform", "dialect", "script", "model", "category", "label"),
    *("q", "thread", "since", "until", "period", "tz"),
)


@dataclass(frozen=True)
class View:
    store: Store
    filters: Filters
    query: dict[str, Any]
    zone: tzinfo

    def to(self, path: str, **changes: Any) -> str:
        return url(path, self.query, **changes)

    def for_rates(self) -> "View":
        """With no filter on labels, under which a share would say nothing."""
        query = {name: value for name, value in self.query.items() if name != "label"}
        return replace(self, filters=replace(self.filters, labels=()), query=query)

    @cached_property
    def choices(self) -> dict[str, list[str]]:
        """What each filter offers."""
        store = self.store
        return {
            "watch": sorted({*watch_names(store), *watch_addresses(store)}),
            "platform": [row["platform"] for row in rates(store, Filters(), "platform")],
            "subject": [subject.name for subject in list_subjects(store)],
            "tag": sorted({tag for tags in tags_by_watch(store).values() for tag in tags}),
            "tz": ["UTC", *sorted(z for z in time_zones() if "/" in z and "Etc/" not in z)],
        }

    def opening(self, request: Request, *periods: str) -> RedirectResponse | None:
        """With no filters, go to the first recent period that has posts both in and before it."""
        if self.query.keys() - {"tz"} or not (span := time_span(self.store, self.filters)):
            return None
        fitting = (period for period in periods if span[0] < parse_time(period) < span[1])
        if period := next(fitting, None):
            return RedirectResponse(url(request.url.path, query_of(request), since=period))
        return None


async def _view(request: Request, store: StoreDep, filters: FiltersDep, zone: ZoneDep) -> View:
    query = {name: value for name, value in query_of(request).items() if name in PARAMETERS}
    return View(store, filters, query, zone)


ViewDep = Annotated[View, Depends(_view)]
