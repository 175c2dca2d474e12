"""What an audit says of its population: corrected rates, and how good the model is there."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from functools import lru_cache
from math import ceil
from typing import Any, NamedTuple

import numpy as np

from marqab.labels import is_political
from marqab.review.audits import audit_of
from marqab.review.design import Stratum
from marqab.review.estimates import Estimate, Tally, estimate, fit_slope, share_found
from marqab.storage.query.filters import Filters
from marqab.storage.review.projects import Project, list_projects, read_items
from marqab.storage.review.sampling import population_counts, population_keys
from marqab.storage.review.tables import DECIDED, OPEN
from marqab.storage.store import Store

FEWEST_LABELS = 30
# Precision needs this many labels on flagged posts, and recall this many on hate.
FEWEST_FOR_A_SHARE = 5
_RATES = {
    "hate": ("identity", "political"),
    "identity_hate": ("identity",),
    "political": ("political",),
    "offensive": ("identity", "political", "abusive"),
}


@dataclass(frozen=True, slots=True)
class Interval:
    value: float
    low: float
    high: float


@dataclass(frozen=True, slots=True)
class Corrected:
    """Figures for a population or one dialect of it. With too few labels they are all `None`."""

    posts: int
    # The share that the model flags as hate.
    flagged: float
    labels: int
    skipped: int
    enough: bool
    # Further labels on the whole audit that would halve the interval, or give a first figure.
    more_labels: int
    hate: Interval | None = None
    identity_hate: Interval | None = None
    political: Interval | None = None
    offensive: Interval | None = None
    precision: Interval | None = None
    recall: Interval | None = None


@dataclass(frozen=True, slots=True)
class TrueRates:
    id: int
    audit: str
    model: str
    overall: Corrected
    dialects: dict[str, Corrected]

    def for_row(self, dialect: str | None = None) -> dict[str, Any] | None:
        """One dialect's figures, or those of the whole, ready for JSON."""
        figures = self.overall if dialect is None else self.dialects.get(dialect)
        return {"audit": self.audit, "audit_id": self.id, **asdict(figures)} if figures else None


class _Outcome(NamedTuple):
    stratum: int
    # normal, abusive, identity or political; `None` if the item was served and not decided.
    verdict: str | None
    trained_on: bool


def true_rates(store: Store, filters: Filters) -> TrueRates | None:
    """The result of the best-labelled audit of exactly these posts as now scored, if any."""
    audits = [] if filters.categories else list_projects(store, only_audits=True)
    if not audits:
        return None
    with store.read() as connection:
        counts = population_counts(connection, filters)
        alike = [project for project in audits if audit_of(project)["counts"] == counts]
        if any(audit_of(project)["filters"] != filters.to_json() for project in alike):
            keys = population_keys(connection, filters)
            alike = [project for project in alike if audit_of(project)["keys"] == keys]
    results = [audit_result(store, project) for project in alike]
    return max(results, key=lambda result: result.overall.labels, default=None)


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


def _outcomes(items: Sequence[Any], order: Sequence[int]) -> tuple[_Outcome, ...]:
    """An item that is erased or cleared before its turn counts as skipped once that has passed."""
    reached = max((item.position for item in items if item.standing != OPEN), default=-1)
    by_position = {item.position: item for item in items}
    outcomes = []
    for position, stratum in enumerate(order[: reached + 1]):
        item = by_position.get(position)
        if item is not None and item.standing == DECIDED:
            outcomes.append(_Outcome(stratum, _verdict(item.decision), item.trained_on))
        elif item is None or item.cleared or item.standing != OPEN:
            outcomes.append(_Outcome(stratum, None, item is not None and item.trained_on))
    return tuple(outcomes)


def _verdict(decision: dict[str, Any]) -> str:
    if decision["label"] != "hate":
        return str(decision["label"])
    return "political" if is_political(decision["categories"]) else "identity"


@lru_cache(maxsize=64)
def _correct(
    strata: tuple[Stratum, ...], outcomes: tuple[_Outcome, ...], dialect: str | None
) -> Corrected:
    chosen = np.array([dialect in (None, stratum.dialect) for stratum in strata])
    flagged = np.array([stratum.flagged for stratum in strata])
    tallies = {name: _tally(strata, outcomes, verdicts) for name, verdicts in _RATES.items()}
    hate = tallies["hate"].only(chosen)
    posts, labels = int(hate.sizes.sum()), int(hate.answered.sum())
    enough = labels >= min(FEWEST_LABELS, posts)
    figures: dict[str, Any] = {}
    if enough:
        for name, tally in tallies.items():
            figures[name] = _interval(estimate(tally.only(chosen), fit_slope(tally)))
        unseen = _tally(strata, [o for o in outcomes if not o.trained_on], _RATES["hate"])
        figures |= _quality(unseen, chosen & flagged, chosen & ~flagged)
    pace = np.array([stratum.allocation for stratum in strata])
    wanted = 4 * labels / (1 + 3 * labels / posts) if enough else min(FEWEST_LABELS, posts)
    left = sum(stratum.size for stratum in strata) - int(tallies["hate"].answered.sum())
    return Corrected(
        posts=posts,
        flagged=float(hate.sizes @ flagged[chosen]) / posts,
        labels=labels,
        skipped=int(hate.skipped.sum()),
        enough=enough,
        more_labels=min(left, ceil((wanted - labels) * pace.sum() / pace[chosen].sum())),
        **figures,
    )


def _quality(hate: Tally, flagged: Any, unflagged: Any) -> dict[str, Interval]:
    """The precision and recall of the hate flag, where there are labels enough."""
    slope, figures = fit_slope(hate), {}

    def hateful_posts(strata: Any) -> Estimate:
        if not strata.any():
            return Estimate(*np.zeros(3))
        return Estimate(*np.multiply(estimate(hate.only(strata), slope), hate.sizes[strata].sum()))

    if hate.answered[flagged].sum() >= FEWEST_FOR_A_SHARE:
        figures["precision"] = _interval(estimate(hate.only(flagged), slope))
    if hate.positive[flagged | unflagged].sum() >= FEWEST_FOR_A_SHARE:
        figures["recall"] = _interval(share_found(hateful_posts(flagged), hateful_posts(unflagged)))
    return figures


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


def _interval(figures: Estimate) -> Interval:
    return Interval(*(round(float(figure), 6) for figure in figures))
