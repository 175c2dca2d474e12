"""A report on a period, to print or to save as one file that needs no server."""

from dataclasses import replace

from fastapi import APIRouter, Request, Response
from markupsafe import Markup

from marqab.post import now
from marqab.storage.query.rates import totals
from marqab.web.dependencies import AuditDep, needs
from marqab.web.pages.figures import breakdown, gaps_in, main_figures, period_before
from marqab.web.pages.render import STATIC, render
from marqab.web.pages.view import View, ViewDep

router = APIRouter(prefix="/report")

_SHEETS = ("theme", "layout", "components", "charts")


@router.get("", dependencies=[needs("read")])
def report(request: Request, view: ViewDep) -> Response:
    return view.opening(request, "7d", "24h") or _render(request, "report/page.html", view)


@router.get("/download", dependencies=[needs("export")])
def download(request: Request, view: ViewDep, audit: AuditDep) -> Response:
    styles = "".join((STATIC / f"{sheet}.css").read_text("utf-8") for sheet in _SHEETS)
    # The file is passed on to outsiders, so it has no links to this server.
    response = _render(request, "report/file.html", view, styles=Markup(styles), unlinked=True)
    name = f"marqab-report-{now().astimezone(view.zone):%Y-%m-%d}.html"
    response.headers["Content-Disposition"] = f'attachment; filename="{name}"'
    audit("export.report", name, **view.filters.to_json())
    return response


def _render(request: Request, template: str, view: View, **context: object) -> Response:
    view = view.for_rates()
    figures = main_figures(view)
    if earlier := period_before(view.filters):
        rows = breakdown(replace(view, filters=earlier), "dialect")
        before = {None: totals(view.store, earlier)} | {row["dialect"]: row for row in rows}
        context |= {"earlier": earlier, "before": before}
    context |= {
        "made": now(),
        "platforms": breakdown(view, "platform"),
        "subjects": breakdown(view, "subject"),
        "gaps": gaps_in(view, figures["watches"], view.filters.since),
    }
    return render(request, template, 200, **figures, **context)
