"""What a one-off audit says of its population: corrected rates, and how good the model is there."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from functools import lru_cache
from math import ceil
from typing import Any, NamedTuple

import numpy as np

from marqab.review.audits import audit_of
from marqab.review.design import Stratum
from marqab.review.estimates import Tally, estimate, fit_slope
from marqab.review.figures import (
    FEWEST_LABELS,
    RATES,
    Corrected,
    Interval,
    quality,
    to_halve,
    verdict_of,
)
from marqab.storage.query.filters import Filters
from marqab.storage.review.projects import Project, list_projects, read_items
from marqab.storage.review.sampling import population_counts, population_keys
from marqab.storage.review.tables import DECIDED, OPEN
from marqab.storage.store import Store

# The figures stand for a view whose posts have since changed in number by this share at most.
MOST_CHANGE = 0.05


@dataclass(frozen=True, slots=True)
class TrueRates:
    id: int
    audit: str
    model: str
    overall: Corrected
    dialects: dict[str, Corrected]
    # Whether the view's posts, or their scores, have changed since they were frozen.
    changed: bool = False

    def for_row(self, dialect: str | None = None, posts: int = 0) -> dict[str, Any] | None:
        """One dialect's figures, or those of the whole, for a row that now has so many posts."""
        if not (figures := self.overall if dialect is None else self.dialects.get(dialect)):
            return None
        source: dict[str, Any] = {"audit": self.audit, "audit_id": self.id}
        if not self.changed:
            return source | asdict(figures)
        change = abs(posts - figures.posts) / max(posts, figures.posts)
        if change > MOST_CHANGE:
            figures = replace(figures, enough=False, **dict.fromkeys(RATES))  # type: ignore[arg-type]
        figures = replace(figures, precision=None, recall=None).allowing_for(change)
        return source | asdict(figures) | {"changed": True, "outdated": change > MOST_CHANGE}


class _Outcome(NamedTuple):
    stratum: int
    # normal, abusive, identity or political; `None` if the item was served and not decided.
    verdict: str | None
    trained_on: bool


def true_rates(store: Store, filters: Filters) -> TrueRates | None:
    """The result of the best-labelled audit of these posts, or else of these filters, if any."""
    audits = [each for each in list_projects(store, only_audits=True) if not each.is_standing]
    if not audits or filters.categories or filters.groups:
        return None
    of_view = [each for each in audits if filters in (_filters_of(each), view_of(each))]
    with store.read() as connection:
        counts = population_counts(connection, filters)
        alike = [project for project in audits if audit_of(project)["counts"] == counts]
        if any(project not in of_view for project in alike):
            keys = population_keys(connection, filters)
            alike = [project for project in alike if audit_of(project)["keys"] == keys]
    results = [replace(audit_result(store, each), changed=not alike) for each in alike or of_view]
    return max(results, key=lambda result: result.overall.labels, default=None)


def view_of(project: Project) -> Filters:
    """The filters that chose the audit's posts. A period that was still open ends at the freeze."""
    filters = _filters_of(project)
    is_open = filters.since and not filters.until and filters.since < project.created_at
    return replace(filters, until=project.created_at) if is_open else filters


def audit_result(store: Store, project: Project) -> TrueRates:
    """The figures for the population as it was frozen, whatever has happened to it since."""
    audit = audit_of(project)
    strata = tuple(Stratum(**stratum) for stratum in audit["strata"])
    outcomes = _outcomes(read_items(store, project, text=False), audit["order"])
    dialects = {
        row["dialect"]: _correct(strata, outcomes, row["dialect"]) for row in audit["counts"]
    }
    overall = _correct(strata, outcomes, None)
    return TrueRates(project.id, project.name, audit["model"], overall, dialects)


def audit_report(store: Store, project: Project) -> dict[str, Any]:
    """An audit's result, with the population that it is about."""
    frozen = {"filters": audit_of(project)["filters"], "frozen_at": project.created_at}
    return asdict(audit_result(store, project)) | frozen


def _filters_of(project: Project) -> Filters:
    return Filters.from_json(audit_of(project)["filters"])


def _outcomes(items: Sequence[Any], order: Sequence[int]) -> tuple[_Outcome, ...]:
    """An item that is erased or cleared before its turn counts as skipped once that has passed."""
    reached = max((item.position for item in items if item.standing != OPEN), default=-1)
    by_position = {item.position: item for item in items}
    outcomes = []
    for position, stratum in enumerate(order[: reached + 1]):
        item = by_position.get(position)
        if item is not None and item.standing == DECIDED:
            outcomes.append(_Outcome(stratum, verdict_of(item.decision), item.trained_on))
        elif item is None or item.cleared or item.standing != OPEN:
            outcomes.append(_Outcome(stratum, None, item is not None and item.trained_on))
    return tuple(outcomes)


@lru_cache(maxsize=64)
def _correct(
    strata: tuple[Stratum, ...], outcomes: tuple[_Outcome, ...], dialect: str | None
) -> Corrected:
    chosen = np.array([dialect in (None, stratum.dialect) for stratum in strata])
    flagged = np.array([stratum.flagged for stratum in strata])
    tallies = {name: _tally(strata, outcomes, verdicts) for name, verdicts in RATES.items()}
    hate = tallies["hate"].only(chosen)
    posts, labels = int(hate.sizes.sum()), int(hate.answered.sum())
    enough = labels >= min(FEWEST_LABELS, posts)
    figures: dict[str, Any] = {}
    if enough:
        for name, tally in tallies.items():
            figures[name] = Interval.of(estimate(tally.only(chosen), fit_slope(tally)))
        unseen = _tally(strata, [o for o in outcomes if not o.trained_on], RATES["hate"])
        figures |= quality(unseen, chosen & flagged, chosen & ~flagged)
    pace = np.array([stratum.allocation for stratum in strata])
    wanted = to_halve(labels, posts) if enough else min(FEWEST_LABELS, posts) - labels
    left = sum(stratum.size for stratum in strata) - int(tallies["hate"].answered.sum())
    return Corrected(
        posts=posts,
        flagged=float(hate.sizes @ flagged[chosen]) / posts,
        labels=labels,
        skipped=int(hate.skipped.sum()),
        enough=enough,
        more_labels=min(left, ceil(wanted * pace.sum() / pace[chosen].sum())),
        **figures,
    )


def _tally(
    strata: Sequence[Stratum], outcomes: Sequence[_Outcome], positive: Sequence[str]
) -> Tally:
    def count(test: Callable[[str | None], bool]) -> Any:
        places = np.array([each.stratum for each in outcomes if test(each.verdict)], int)
        return np.bincount(places, minlength=len(strata)).astype(float)

    return Tally(
        sizes=np.array([stratum.size for stratum in strata], float),
        scores=np.array([stratum.score for stratum in strata]),
        answered=count(lambda verdict: verdict is not None),
        positive=count(lambda verdict: verdict in positive),
        skipped=count(lambda verdict: verdict is None),
    )
