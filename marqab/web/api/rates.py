"""Rates, and every other figure on the overview, as JSON or as a table to download."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from datetime import datetime
from functools import partial
from typing import Annotated, Any, Literal

import msgspec
from fastapi import APIRouter, Depends, Query, Response
from pydantic import BaseModel, Field

from marqab.files.output.writers import FORMATS, write_table
from marqab.jobs.rates import SPLITS, flattened, rate_report
from marqab.storage.collection.coverage import Gap
from marqab.storage.query.threads import hottest_threads
from marqab.storage.query.timeline import STEPS, best_step, time_span
from marqab.storage.query.trends import rising_terms
from marqab.web.access.guards import Guard
from marqab.web.dependencies import Audit, AuditDep, FiltersDep, StoreDep, ZoneDep, needs
from marqab.web.downloads import Format, download
from marqab.web.pages.figures import gaps_in, watches_in
from marqab.web.pages.view import ViewDep

router = APIRouter(prefix="/api/v1", tags=["rates"], dependencies=[needs("read")])

Split = Literal[SPLITS]  # type: ignore[valid-type]
_STEPS = tuple(STEPS)
Step = Literal[_STEPS]  # type: ignore[valid-type]
Limit = Annotated[int, Query(ge=1, le=100)]
Rows = Sequence[Mapping[str, Any]]


class Rate(BaseModel, extra="allow"):
    posts: int = Field(description="Those assessed, of which every rate is a share.")
    unassessed: int
    offensive: int
    hate: int = Field(description="`identity` and `political` together.")
    identity: int
    political: int
    hate_rate: float | None = Field(
        description="The share that the model flags; null for no posts."
    )
    low: float | None = Field(description="With `high`, the 95% interval.")
    high: float | None
    categories: dict[str, int]
    models: list[str] = Field(description="More than one means that the figure mixes models.")
    unvalidated: int = Field(0, description="Posts of a kind on which hate was never measured.")
    validated: bool = Field(True, description="False if those are half of `posts` or more.")
    corrected: dict[str, Any] | None = Field(None, description="The true rate, from an audit.")


class Point(Rate):
    start: datetime
    end: datetime


class HotThread(Rate):
    platform: str
    thread_id: str
    pk: int
    text: str


class Term(BaseModel):
    kind: Literal["terms", "hashtags"]
    term: str
    posts: int
    before: int
    lift: float
    estimated: bool = Field(description="The counts come from a sample.")


class Figures:
    """Answers with JSON, or with a file when the query names a `format`."""

    def __init__(self, audit: Audit, format: str | None) -> None:
        self._audit, self._format = audit, format

    def __call__(self, name: str, rows: Rows, single: bool = False) -> Response:
        if self._format is None:
            body = msgspec.json.encode(rows[0] if single else rows)
            return Response(body, media_type="application/json")
        request, flat = self._audit.request, list(map(flattened, rows))
        columns = list(dict.fromkeys(column for row in flat for column in row)) or [name]
        self._audit("export.figures", name, query=request.url.query)
        write = partial(write_table, rows=flat, columns=columns, format=self._format)
        file_name = f"{name}.{self._format}"
        return download(request.app.state.settings, file_name, FORMATS[self._format], write)


async def _figures(
    audit: AuditDep,
    format: Annotated[Format | None, Query(description="A file; needs the export scope.")] = None,
) -> Figures:
    if format not in (None, "json"):
        await Guard("export")(audit.request)
    return Figures(audit, None if format == "json" else format)


FiguresDep = Annotated[Figures, Depends(_figures)]


@router.get("/rates", response_model=list[Rate])
def rates(
    store: StoreDep, filters: FiltersDep, zone: ZoneDep, answer: FiguresDep, by: Split = "dialect"
) -> Response:
    """A row for each value of `by`. With `by=dialect`, `categories` is dialect by category."""
    return answer(f"rates-by-{by}", rate_report(store, filters, by, zone))


@router.get("/overview/totals", response_model=Rate)
def totals(store: StoreDep, filters: FiltersDep, answer: FiguresDep) -> Response:
    return answer("totals", rate_report(store, filters, "total"), single=True)


@router.get("/overview/timeline", response_model=list[Point])
def timeline(
    store: StoreDep,
    filters: FiltersDep,
    zone: ZoneDep,
    answer: FiguresDep,
    step: Annotated[Step | None, Query(description="Default: about 200 points at most.")] = None,
) -> Response:
    """Every step of the period. One with no posts has no rate."""
    if step is None:
        span = time_span(store, filters)
        step = best_step(filters.since or span[0], filters.until or span[1]) if span else "month"
    return answer("timeline", rate_report(store, filters, step, zone))


@router.get("/overview/threads", response_model=list[HotThread])
def hottest(
    store: StoreDep, filters: FiltersDep, answer: FiguresDep, limit: Limit = 10
) -> Response:
    """The threads with the most hate."""
    return answer("threads", hottest_threads(store, filters, limit))


@router.get("/overview/terms", response_model=list[Term])
def rising(store: StoreDep, filters: FiltersDep, answer: FiguresDep, limit: Limit = 15) -> Response:
    """Words and hashtags that more posts use at the end of the period than before."""
    found = rising_terms(store, filters, limit)
    return answer("terms", [{"kind": kind, **term} for kind in found for term in found[kind]])


@router.get("/overview/gaps", response_model=list[Gap])
def gaps(view: ViewDep, answer: FiguresDep) -> Response:
    """Times when a watch was not being collected, so that its figures may be missing posts."""
    found = gaps_in(view, watches_in(view), view.filters.since)
    return answer("gaps", list(map(asdict, found)))
