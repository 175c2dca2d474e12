"""Rates as they are shown: with how far each can be trusted, and an audit's correction."""

from collections.abc import Mapping
from dataclasses import asdict
from datetime import UTC, tzinfo
from typing import Any

from marqab.classifiers.card import BUNDLED, ModelCard, load_card
from marqab.errors import MarqabError
from marqab.jobs.caveats import caveats
from marqab.labels import ARABIC_DIALECTS, ASSESSED_LANGUAGES, DIALECTS, SCRIPTS
from marqab.review.corrected import Audited
from marqab.storage.promotion import current_model
from marqab.storage.query.counts import Unmeasured
from marqab.storage.query.filters import Filters
from marqab.storage.query.rate import Rate, value_of
from marqab.storage.query.rates import Rates
from marqab.storage.store import Store
from marqab.stream.used_cards import used_cards

_MEASURED = {"dialect": DIALECTS, "script": ("arabic", "arabizi"), "language": ASSESSED_LANGUAGES}
MEASURED_KINDS = ("all", *(name for names in _MEASURED.values() for name in names))
# Version 0.1.0 stored no cards, so any model that has none is taken to be that version's.
_FIRST_RELEASE = ModelCard(
    "", "ngram", [], {"hate": ["arabic", "egyptian", "gulf", "levantine", "msa", "unsure"]}
)


class RateReport:
    """`Rates` that know where the model was measured, with `corrected` where there is an audit.

    A row is not validated when half its posts or more are of a kind on which hate was never
    measured, whether that is by a filter or because a watch follows such a page.
    """

    def __init__(self, store: Store, filters: Filters, zone: tzinfo = UTC) -> None:
        self._store, self._filters, self._cards = store, filters, known_cards(store)
        self._rates = Rates(store, filters, _unmeasured(self._cards), zone)
        self._audited = Audited(store, filters)

    def total(self) -> Rate:
        return self.by()[0]

    def by(self, *splits: str) -> list[Rate]:
        rows, own = self._rates.by(*splits), set(splits) - {"total"}
        if caveats(self._store, self._filters, own):
            for row in rows:
                row["partial"] = True
        if len(kinds := own & _MEASURED.keys()) == 1:
            self._add_measurements(rows, *kinds)
        for row, corrected in zip(rows, self._audited.for_rows(rows, splits), strict=True):
            if corrected:
                row["corrected"] = corrected
        return rows

    def _add_measurements(self, rows: list[Rate], split: str) -> None:
        """Only to a row that one model scored, since its figures say nothing of another's."""
        for row in rows:
            kind, card = value_of(row, split), self._cards.get("".join(row["models"][:1]))
            if not card or row["models"][1:] or kind not in _MEASURED[split]:
                continue
            if found := card.measured.get("identity_hate", {}).get(kind):
                row["measured"] = asdict(found)


def ranked(rows: list[Rate], figure: str | None) -> list[Rate]:
    """The rows with the highest of that figure first; with none, as they are."""
    if not (figure and rows):
        return rows
    figures = [
        name for name, value in rows[0].items() if value is None or type(value) in (int, float)
    ]
    if figure not in figures:
        raise MarqabError(
            "Rates cannot be sorted by {name!r}: choose from {choices}.",
            name=figure,
            choices=figures,
        )
    return sorted(rows, key=lambda row: -(value_of(row, figure) or 0))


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


def known_cards(store: Store) -> dict[str, ModelCard]:
    """By name, the cards of the models that may have scored the store's posts."""
    cards = (*used_cards(store), load_card(BUNDLED), current_card(store))
    return {card.name: card for card in cards}


def is_measured(card: ModelCard, result: Mapping[str, Any]) -> bool:
    """Whether the model's hate label was measured on texts such as this one."""
    return not any(result.get(kind) in names for kind, names in _never_measured(card).items())


def _unmeasured(cards: Mapping[str, ModelCard]) -> Unmeasured:
    named = ((None, _FIRST_RELEASE), *cards.items())
    return {model: _never_measured(card) for model, card in named}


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
