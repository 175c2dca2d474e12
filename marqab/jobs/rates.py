"""Rates as they are shown: with how far each can be trusted, and an audit's correction."""

from collections.abc import Mapping
from datetime import UTC, tzinfo
from functools import cached_property
from typing import Any

from marqab.classifiers.card import BUNDLED, ModelCard, load_card
from marqab.errors import MarqabError
from marqab.jobs.caveats import caveats
from marqab.labels import ARABIC_DIALECTS, ASSESSED_LANGUAGES, DIALECTS, SCRIPTS
from marqab.review.true_rates import TrueRates, true_rates
from marqab.storage.promotion import current_model
from marqab.storage.query.counts import Unmeasured
from marqab.storage.query.filters import Filters
from marqab.storage.query.rate import Rate, value_of
from marqab.storage.query.rates import Rates
from marqab.storage.store import Store


class RateReport:
    """`Rates` that know where the model was measured, with `corrected` where there is an audit.

    A row is not validated when half its posts or more are of a kind on which hate was never
    measured, whether that is by a filter or because a watch follows such a page.
    """

    def __init__(self, store: Store, filters: Filters, zone: tzinfo = UTC) -> None:
        self._store, self._filters = store, filters
        self._rates = Rates(store, filters, _unmeasured(store), zone)

    def total(self) -> Rate:
        return self.by()[0]

    def by(self, *splits: str) -> list[Rate]:
        rows, own = self._rates.by(*splits), set(splits) - {"total"}
        if caveats(self._store, self._filters, own):
            for row in rows:
                row["partial"] = True
        if own <= {"dialect"} and self._audit:
            for row in rows:
                if corrected := self._audit.for_row(value_of(row, "dialect") if own else None):
                    row["corrected"] = corrected
        return rows

    @cached_property
    def _audit(self) -> TrueRates | None:
        return None if self._filters.groups else true_rates(self._store, self._filters)


def flattened(row: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """A row for a table, in which `categories` becomes `categories_origin` and so on."""
    flat: dict[str, Any] = {}
    for name, value in row.items():
        nested = isinstance(value, Mapping)
        flat |= flattened(value, f"{prefix}{name}_") if nested else {prefix + name: value}
    return flat


def current_card(store: Store) -> ModelCard:
    try:
        return load_card(current_model(store) or BUNDLED)
    except MarqabError:
        # Reading stored rates must work on a machine that lacks the workers' model folder.
        return load_card(BUNDLED)


def _unmeasured(store: Store) -> Unmeasured:
    """A model whose card is no longer at hand is judged by the current one's."""
    bundled, current = load_card(BUNDLED), current_card(store)
    cards: dict[str | None, ModelCard] = {None: current}
    if current.name != bundled.name:
        cards[bundled.name] = bundled
    return {model: _never_measured(card) for model, card in cards.items()}


def _never_measured(card: ModelCard) -> dict[str, list[str]]:
    measured = {*card.measured.get("identity_hate", ()), *card.measured.get("hate", ())}
    kinds: dict[str, tuple[str, ...]]
    if measured:
        kinds = {"dialect": ARABIC_DIALECTS, "script": ("arabizi",), "language": ASSESSED_LANGUAGES}
    else:
        # An earlier card lists where it was measured, but has no figures and no languages.
        kinds = {"dialect": DIALECTS, "script": SCRIPTS}
    measured.update(card.validated.get("hate", ()))
    return {kind: [name for name in names if name not in measured] for kind, names in kinds.items()}
