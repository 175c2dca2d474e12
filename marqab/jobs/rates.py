"""Rates as they are shown: with how far each can be trusted, and an audit's correction."""

from collections.abc import Mapping
from datetime import UTC, tzinfo
from typing import Any

from marqab.classifiers.card import BUNDLED, ModelCard, load_card
from marqab.errors import MarqabError
from marqab.labels import DIALECTS, SCRIPTS
from marqab.review.true_rates import true_rates
from marqab.storage.promotion import current_model
from marqab.storage.query.counts import Unmeasured
from marqab.storage.query.filters import Filters
from marqab.storage.query.rates import BREAKDOWNS, Rate, rates, totals
from marqab.storage.query.timeline import STEPS, timeline
from marqab.storage.store import Store

SPLITS = (*BREAKDOWNS, *STEPS, "total")


def rate_report(
    store: Store, filters: Filters, by: str = "dialect", zone: tzinfo = UTC
) -> list[Rate]:
    """Rows of `rates`, `timeline` or `totals`, with `validated`, and `corrected` if audited.

    A row is not validated when half its posts or more are in a dialect or script on which hate
    was never measured, whether that is by a filter or because a watch follows an Algerian page.
    """
    if by not in SPLITS:
        raise MarqabError(f"Rates cannot be split by {by!r}: choose from {', '.join(SPLITS)}.")
    unmeasured = _unmeasured(store)
    if by in STEPS:
        rows = timeline(store, filters, by, zone, unmeasured)
    elif by == "total":
        rows = [totals(store, filters, unmeasured)]
    else:
        rows = rates(store, filters, by, unmeasured)
    audit = true_rates(store, filters) if by in ("dialect", "total") else None
    for row in rows:
        row["validated"] = not row["unvalidated"] or 2 * row["unvalidated"] < row["posts"]
        if audit and (corrected := audit.for_row(row.get("dialect"))):
            row["corrected"] = corrected
    return rows


def flattened(row: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """A row for a table, in which `categories` becomes `categories_origin` and so on."""
    flat: dict[str, Any] = {}
    for name, value in row.items():
        nested = isinstance(value, Mapping)
        flat |= flattened(value, f"{prefix}{name}_") if nested else {prefix + name: value}
    return flat


def _unmeasured(store: Store) -> Unmeasured:
    """A model whose card is no longer at hand is judged by the current one's."""
    bundled = load_card(BUNDLED)
    try:
        current = load_card(model) if (model := current_model(store)) else bundled
    except MarqabError:
        # Reading stored rates must work on a machine that lacks the workers' model folder.
        current = bundled
    cards: dict[str | None, ModelCard] = {None: current}
    if current.name != bundled.name:
        cards[bundled.name] = bundled
    return {
        model: [name for name in (*DIALECTS, *SCRIPTS) if not card.is_validated("hate", name)]
        for model, card in cards.items()
    }
