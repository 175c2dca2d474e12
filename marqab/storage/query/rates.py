"""Flagged shares with their counts and intervals, overall and broken down."""

from collections import defaultdict
from dataclasses import replace
from math import sqrt
from typing import Any

from sqlalchemy import Connection, select

from marqab.errors import MarqabError
from marqab.labels import CATEGORIES, DIALECTS, SCRIPTS
from marqab.storage.collection.tags import read_tags
from marqab.storage.columns import unpack
from marqab.storage.query.choices import all_categories
from marqab.storage.query.counts import Tally, Unmeasured, count
from marqab.storage.query.filters import Filters
from marqab.storage.sql import fetch_raw
from marqab.storage.store import Store
from marqab.storage.tables import COUNTS, COUNTS_AND_CATEGORIES, scopes
from marqab.storage.write.rollups import Detail

BREAKDOWNS = ("dialect", "platform", "watch", "category", "script", "model", "subject", "tag")
_Z = 1.959963984540054
_ORDERS = {"dialect": DIALECTS, "script": SCRIPTS}

Rate = dict[str, Any]


def totals(store: Store, filters: Filters, unmeasured: Unmeasured | None = None) -> Rate:
    return rate_row(_total(store, filters, unmeasured))


def rates(
    store: Store, filters: Filters, by: str = "dialect", unmeasured: Unmeasured | None = None
) -> list[Rate]:
    """A row for each value of `by` that has posts. A post counts in each of its watches."""
    if by not in BREAKDOWNS:
        raise MarqabError(f"Rates cannot be split by {by!r}: choose from {', '.join(BREAKDOWNS)}.")
    if by == "category":
        return _by_category(store, filters, unmeasured)
    with store.read() as connection:
        if by in ("watch", "subject", "tag"):
            tallies = _by_scope(connection, filters, by, unmeasured)
        else:
            found = count(connection, filters, [by], unmeasured)
            tallies = {name: tally for (name,), tally in found.items()}
    order = {name: place for place, name in enumerate(_ORDERS.get(by, ()))}
    names = sorted(tallies, key=lambda n: (order.get(n, len(order)), -tallies[n].size, n))
    return [{by: name, **rate_row(tallies[name])} for name in names]


def rate_row(tally: Tally) -> Rate:
    """Counts, then shares of `posts`. With no assessed posts a share is `None`, never 0."""
    counts = dict(zip(COUNTS_AND_CATEGORIES, tally.counts, strict=True))
    counts["identity"] = counts["hate"] - counts["political"]
    row: Rate = {name: counts[name] for name in ("posts", "offensive", "hate")}
    row["hate_rate"], row["low"], row["high"] = share(counts["hate"], counts["posts"])
    row |= {name: counts[name] for name in ("identity", *COUNTS)}
    row["unvalidated"] = tally.unvalidated
    for name in ("identity", "political", "offensive"):
        keys = f"{name}_rate", f"{name}_low", f"{name}_high"
        row |= zip(keys, share(counts[name], counts["posts"]), strict=True)
    row["categories"] = {name: counts[name] for name in CATEGORIES}
    row["models"] = sorted(model for model, number in tally.by_model.items() if number)
    return row


def share(part: int, whole: int) -> tuple[float, float, float] | tuple[None, None, None]:
    """A share and its 95% Wilson interval."""
    if not whole:
        return None, None, None
    centre = (part + _Z**2 / 2) / (whole + _Z**2)
    margin = _Z * sqrt(part * (whole - part) / whole + _Z**2 / 4) / (whole + _Z**2)
    low = 0.0 if part == 0 else centre - margin
    return part / whole, low, 1.0 if part == whole else centre + margin


def _total(store: Store, filters: Filters, unmeasured: Unmeasured | None) -> Tally:
    with store.read() as connection:
        return count(connection, filters, (), unmeasured).get((), Tally())


def _by_category(store: Store, filters: Filters, unmeasured: Unmeasured | None) -> list[Rate]:
    whole = _total(store, replace(filters, categories=()), unmeasured)
    if not whole.size:
        return []
    tallies = {
        name: whole.of_category(name)
        if name in CATEGORIES
        else _total(store, replace(filters, categories=(name,)), unmeasured)
        for name in filters.categories or all_categories(store)
    }
    return [{"category": name, **rate_row(tally)} for name, tally in tallies.items()]


def _by_scope(
    connection: Connection, filters: Filters, by: str, unmeasured: Unmeasured | None
) -> dict[str, Tally]:
    tags = read_tags(connection)
    members = {
        scope: unpack(subjects if by == "subject" else watches)
        for scope, watches, subjects in fetch_raw(connection, select(scopes))
    }
    chosen = {"watch": filters.watches, "subject": filters.subjects, "tag": filters.tags}[by]
    detail = Detail.SUBJECTS if by == "subject" else Detail.WATCHES
    tallies: dict[str, Tally] = defaultdict(Tally)
    for (scope,), tally in count(connection, filters, ["scope"], unmeasured, detail).items():
        names = members[scope]
        for name in {t for watch in names for t in tags.get(watch, ())} if by == "tag" else names:
            if name in chosen or not chosen:
                tallies[name].absorb(tally)
    return tallies
