"""Starting a one-off audit: the population is frozen, and a stratified random sample is drawn."""

from collections.abc import Callable
from dataclasses import asdict
from typing import Any

import numpy as np

from marqab.classifiers.card import BUNDLED, load_card
from marqab.errors import MarqabError
from marqab.labels import DIALECTS
from marqab.review import design
from marqab.review.presets import PRESETS
from marqab.review.projects import project_values, summary
from marqab.review.standing import extend_standing
from marqab.storage.promotion import current_model
from marqab.storage.query.filters import Filters
from marqab.storage.review import sampling
from marqab.storage.review.projects import (
    Project,
    add_items,
    changing,
    get_project,
    insert_project,
    open_reserve,
    update_project,
)
from marqab.storage.review.tables import OPEN, RESERVE
from marqab.storage.store import Store

DEFAULT_SIZE = 300
# This many are drawn at the start, since the population cannot be sampled again once it changes.
MOST_LABELS = 5000
_POST = [
    ("pk", "i8"),
    ("dialect", f"U{max(map(len, DIALECTS))}"),
    ("flagged", "?"),
    ("score", "f8"),
]


def start_audit(
    store: Store,
    name: str,
    filters: Filters,
    size: int = DEFAULT_SIZE,
    reviewers: int = 1,
    seed: int | None = None,
) -> Project:
    values = project_values(name, PRESETS["categories"], reviewers, "")
    if not 1 <= size <= MOST_LABELS:
        raise MarqabError("An audit takes 1 to {limit:,} labels.", limit=MOST_LABELS)
    if filters.categories or filters.groups:
        raise MarqabError("An audit covers every category: leave out that filter.")
    with store.read() as connection:
        audit = _freeze(connection, filters)
        strata, order, pks = _sample(sampling.read_population(connection, filters), size, seed)
        texts = sampling.read_texts(connection, pks)
    if not any(texts.values()):
        raise MarqabError("Retention has cleared the text of these posts, so none can be labelled.")
    audit |= {"size": min(size, len(pks)), "strata": list(map(asdict, strata)), "order": order}
    was_trained_on = _training_test(store, audit["model"])
    items = [
        {"post": pk, "queue": "audit", "trained_on": was_trained_on(texts[pk])}
        | {"state": OPEN if position < size else RESERVE}
        for position, pk in enumerate(pks)
    ]
    with store.write() as connection:
        project = insert_project(connection, **values, audit=audit)
        add_items(connection, project, items)
    return project


def extend_audit(store: Store, which: int | str, more: int, filters: Filters | None = None) -> int:
    """Serve more of the sample, and return its new size. Filters are for the standing audit."""
    if (project := get_project(store, which)).is_standing:
        extend_standing(store, project, more, filters or Filters())
        return summary(store, project)["items"]
    if filters and filters.to_json():
        raise MarqabError("A one-off audit keeps the filters that it started with.")
    with changing(store, which) as (connection, project):
        audit = audit_of(project)
        if audit["size"] == len(audit["order"]):
            raise MarqabError("This audit has served every post that it drew.")
        size = min(audit["size"] + max(0, more), len(audit["order"]))
        open_reserve(connection, project, size)
        update_project(connection, project, audit={**audit, "size": size})
    return size


def audit_of(project: Project) -> dict[str, Any]:
    if project.audit is None:
        raise MarqabError(
            "{name} is not an audit, so its labels give no true rate.", name=project.name
        )
    return project.audit


def _freeze(connection: Any, filters: Filters) -> dict[str, Any]:
    counts = sampling.population_counts(connection, filters)
    models = sorted({model for row in counts for model in row["models"]})
    if not models:
        raise MarqabError("No assessed post passes these filters, so there is nothing to audit.")
    if len(models) > 1:
        raise MarqabError(
            "These posts were scored by several models ({choices}): rescore them, or filter "
            "on one model.",
            choices=list(models),
            cli="See marqab rescore.",
        )
    keys = sampling.population_keys(connection, filters)
    return {"filters": filters.to_json(), "model": models[0], "counts": counts, "keys": keys}


def _sample(
    population: Any, size: int, seed: int | None
) -> tuple[list[design.Stratum], list[int], list[int]]:
    posts = np.fromiter(population, _POST)
    random = np.random.default_rng(seed)
    strata, members = design.stratify(posts["dialect"], posts["flagged"], posts["score"], size)
    order = design.serving_order(strata, MOST_LABELS, random)
    return strata, order.tolist(), posts["pk"][design.draw(members, order, random)].tolist()


def _training_test(store: Store, model: str) -> Callable[[str], bool]:
    card = load_card(current_model(store))
    if card.name != model and (bundled := load_card(BUNDLED)).name == model:
        return bundled.was_trained_on
    # For a model that is no longer at hand, its successor has learnt all that it did.
    return card.was_trained_on
