"""Rates split in one or two ways, and how accurate the model behind them is."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from marqab.facets import STEPS
from marqab.jobs.rates import MEASURED_KINDS, current_card, known_cards, ranked
from marqab.web.dependencies import StoreDep, needs
from marqab.web.pages.render import render
from marqab.web.pages.view import ViewDep

router = APIRouter(dependencies=[needs("read")])

MOST_ROWS = 300


@router.get("/rates")
def rates(
    request: Request,
    view: ViewDep,
    by: Annotated[list[str], Query(default_factory=list)],
    sort: str = "",
) -> Response:
    view, by = view.for_rates(), list(dict.fromkeys(name for name in by if name)) or ["watch"]
    rows = ranked(view.rates.by(*by), sort)
    spelt = {name.casefold(): name for name in view.splits}
    by = [n if n in view.splits else spelt.get(n.casefold(), n) for n in by if n != "total"]
    return render(
        request,
        "rates.html",
        view=view,
        by=by,
        sort=sort,
        rows=rows[:MOST_ROWS],
        left_out=len(rows[MOST_ROWS:]),
        offered=[*view.splits, *(step for step in STEPS if STEPS[step] >= STEPS["hour"])],
    )


@router.get("/accuracy")
def accuracy(request: Request, store: StoreDep, model: str = "") -> Response:
    card = known_cards(store).get(model) or current_card(store)
    return render(request, "accuracy.html", card=card, kinds=MEASURED_KINDS)
