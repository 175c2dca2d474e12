"""The posts that a page is about, and links that keep its filters."""

from dataclasses import dataclass, replace
from datetime import tzinfo
from functools import cached_property
from typing import Annotated, Any

from fastapi import Depends, Request
from fastapi.responses import RedirectResponse

from marqab.facets import FACETS, SPLITS
from marqab.jobs.rates import RateReport
from marqab.storage.query.choices import choices
from marqab.storage.query.filters import Filters, parse_time
from marqab.storage.query.timeline import time_span
from marqab.storage.store import Store
from marqab.web.dependencies import FiltersDep, StoreDep, ZoneDep
from marqab.web.pages.links import query_of, url
from marqab.web.pages.preferences import time_zones

PARAMETERS = (*(facet.name for facet in FACETS), "q", "thread", "since", "until", "period", "tz")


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
    def rates(self) -> RateReport:
        return RateReport(self.store, self.filters, self.zone)

    @cached_property
    def choices(self) -> dict[str, list[str]]:
        """What each filter offers."""
        listed = ("watch", "platform", "subject", "tag")
        return {name: choices(self.store, SPLITS[name]) for name in listed} | {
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
