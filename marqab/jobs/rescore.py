"""Scoring stored posts again with the model now in use."""

from collections.abc import Callable

from marqab.storage.query.filters import Filters
from marqab.storage.query.posts import texts_to_rescore
from marqab.storage.query.rates import rates
from marqab.storage.store import Store
from marqab.storage.write.writing import replace_results
from marqab.stream.process import Model


def rescore(
    store: Store,
    classifier: Model,
    filters: Filters | None = None,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> int:
    """Rescore the posts that have another model's result, and return how many there were.

    Each batch is committed with its rollups, so an interrupted run can simply be run again.
    """
    done = last = 0
    size, filters = store.settings.batch_size, filters or Filters()
    others = (row for row in rates(store, filters, "model") if row["model"] != classifier.name)
    total = sum(row["posts"] + row["unassessed"] for row in others)
    while texts := texts_to_rescore(store, filters, classifier.name, after=last, limit=size):
        results = classifier.classify(list(texts.values()))
        scored = dict(zip(texts, zip(texts.values(), results, strict=True), strict=True))
        with store.write() as connection:
            done += replace_results(connection, scored)
        last = max(texts)
        progress(done, max(done, total))
    return done
