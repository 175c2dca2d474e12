"""Which audit speaks for a row of rates."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

from marqab.review.standing_rates import StandingRates
from marqab.review.true_rates import TrueRates, audit_report, true_rates
from marqab.storage.query.filters import Filters
from marqab.storage.query.rates import Rates
from marqab.storage.review.projects import Project, find_standing
from marqab.storage.store import Store


class Audited:
    """The true rates of one view. Make a new one for each page or report."""

    def __init__(self, store: Store, filters: Filters) -> None:
        self._store, self._filters = store, filters

    def for_rows(
        self, rows: Sequence[Mapping[str, Any]], splits: Sequence[str]
    ) -> list[dict[str, Any] | None]:
        """For each row, the standing audit's figures or a one-off's: those with more labels."""
        splits = [name for name in dict.fromkeys(splits) if name != "total"]
        found = [self._standing.for_rows(rows, splits)] if self._standing else []
        if splits in ([], ["dialect"]) and (one_off := self._one_off):
            found.append([one_off.for_row(row.get("dialect"), row["posts"]) for row in rows])
        offers = ([own[n] for own in found if own[n]] for n in range(len(rows)))
        return [max(own, key=_worth, default=None) for own in offers]

    @cached_property
    def _standing(self) -> StandingRates | None:
        project = find_standing(self._store)
        return StandingRates(self._store, project, self._filters) if project else None

    @cached_property
    def _one_off(self) -> TrueRates | None:
        return true_rates(self._store, self._filters)


def report_of(store: Store, project: Project, filters: Filters) -> dict[str, Any]:
    """An audit's figures, in all and by dialect. Filters choose a view of the standing audit."""
    if not project.is_standing:
        return audit_report(store, project)
    rates, audit = Rates(store, filters), StandingRates(store, project, filters)
    total, rows = rates.total(), rates.by("dialect")
    by_dialect = zip(rows, audit.for_rows(rows, ["dialect"]), strict=True)
    return {
        "id": project.id,
        "audit": project.name,
        "model": ", ".join(total["models"]),
        "overall": audit.for_rows([total], [])[0],
        "dialects": {row["dialect"]: figures for row, figures in by_dialect if figures},
        "filters": filters.to_json(),
        **(project.audit or {}),
    }


def _worth(figures: Any) -> tuple[bool, bool, int]:
    return figures["enough"], not figures.get("outdated"), figures["labels"]
