"""Rates, and every other figure on the overview, as JSON or as a table to download."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from functools import partial
from typing import Annotated, Any, Literal

import msgspec
from fastapi import APIRouter, Depends, Query, Request, Response

from marqab.facets import SPLITS, STEPS
from marqab.files.output.writers import FORMATS, write_table
from marqab.jobs.caveats import caveats, future_posts
from marqab.jobs.rates import RateReport, flattened, ranked
from marqab.storage.collection.coverage import Gap
from marqab.storage.query.rate import Rate
from marqab.storage.query.threads import HotThread, hottest_threads
from marqab.storage.query.timeline import step_for
from marqab.storage.query.trends import Term, rising_terms
from marqab.web.access.guards import Guard
from marqab.web.dependencies import AddressZoneDep, Audit, AuditDep, FiltersDep, StoreDep, needs
from marqab.web.downloads import Format, download
from marqab.web.errors import translated
from marqab.web.pages.figures import gaps_in, watches_in
from marqab.web.pages.view import ViewDep

router = APIRouter(prefix="/api/v1", tags=["rates"], dependencies=[needs("read")])

_STEPS = tuple(STEPS)
Step = Literal[_STEPS]  # type: ignore[valid-type]
Limit = Annotated[int, Query(ge=1, le=100)]
Rows = Sequence[Mapping[str, Any]]
_BY = f"{', '.join((*SPLITS, *STEPS))}, total or a kept column. Give it twice for pairs."
By = Annotated[list[str], Query(default_factory=list, description=_BY)]


class Figures:
    """Answers with JSON, or with a file when the query names a `format`."""

    def __init__(self, audit: Audit, format: str | None) -> None:
        self._audit, self._format = audit, format

    def __call__(self, name: str, rows: Rows, single: bool = False) -> Response:
        if self._format is None:
            body = msgspec.json.encode(rows[0] if single else rows)
            return Response(body, media_type="application/json")
        request, flat = self._audit.request, [flattened(_dated(row, self._format)) for row in rows]
        columns = list(dict.fromkeys(column for row in flat for column in row)) or [name]
        self._audit("export.figures", name, query=request.url.query)
        write = partial(write_table, rows=flat, columns=columns, format=self._format)
        file_name = f"{name}.{self._format}"
        return download(request.app.state.settings, file_name, FORMATS[self._format], write)


def _dated(row: Mapping[str, Any], format: str) -> Mapping[str, Any]:
    """A workbook's times have no zone, so a step gets its local times and the zone's name."""
    if format != "xlsx" or not (zone := getattr(row.get("start"), "tzinfo", None)):
        return row
    on_the_clock = {
        name: row[name].astimezone(zone).replace(tzinfo=None) for name in ("start", "end")
    }
    return {**row, **on_the_clock, "time_zone": str(zone)}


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
    store: StoreDep,
    filters: FiltersDep,
    zone: AddressZoneDep,
    answer: FiguresDep,
    by: By,
    sort: Annotated[str, Query(description="A figure, such as `identity`: highest first.")] = "",
) -> Response:
    """A row for each value of `by`, which is `dialect` unless it is given."""
    rows = ranked(RateReport(store, filters, zone).by(*by or ["dialect"]), sort)
    # A kept column's name is anyone's text, and so stays out of the file's name.
    named = (name if name in (*SPLITS, *STEPS, "total") else "column" for name in by or ["dialect"])
    return answer(f"rates-by-{'-and-'.join(named)}", rows)


@router.get("/overview/totals", response_model=Rate)
def totals(store: StoreDep, filters: FiltersDep, answer: FiguresDep) -> Response:
    return answer("totals", RateReport(store, filters).by(), single=True)


@router.get("/overview/timeline", response_model=list[Rate])
def timeline(
    store: StoreDep,
    filters: FiltersDep,
    zone: AddressZoneDep,
    answer: FiguresDep,
    step: Annotated[Step | None, Query(description="Default: about 200 points at most.")] = None,
) -> Response:
    """Every step of the period. One with no posts has no rate."""
    step = step or step_for(store, filters)
    return answer("timeline", RateReport(store, filters, zone).by(step))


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
    return answer("terms", [*found["terms"], *found["hashtags"]])


@router.get("/overview/caveats")
def list_caveats(request: Request, store: StoreDep, filters: FiltersDep, by: By) -> list[str]:
    """Why figures with these filters and splits may leave posts out."""
    found = [*caveats(store, filters, by), future_posts(store, filters)]
    return [translated(request, note) for note in found if note]


@router.get("/overview/gaps", response_model=list[Gap])
def gaps(view: ViewDep, answer: FiguresDep) -> Response:
    """Times when a watch was not being collected, so that its figures may be missing posts."""
    found = gaps_in(view, watches_in(view), view.filters.since)
    return answer("gaps", list(map(asdict, found)))
