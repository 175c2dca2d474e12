"""Scoring stored posts again with the model now in use."""

from collections.abc import Callable, Mapping

from marqab.facets import SPLITS
from marqab.storage.groups import UNAPPLIED_SPELLINGS
from marqab.storage.query.counts import count
from marqab.storage.query.filters import Filters
from marqab.storage.query.posts import read_posts, texts_to_rescore
from marqab.storage.query.subjects import posts_with
from marqab.storage.store import Store, get_state, set_state
from marqab.storage.write.writing import replace_results
from marqab.stream.process import CurrentClassifier, Model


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
    total, _ = scored_by_others(store, filters, classifier.name)
    while texts := texts_to_rescore(store, filters, classifier.name, after=last, limit=size):
        done += _score(store, classifier, texts)
        last = max(texts)
        progress(done, max(done, total))
    return done


def scored_by_others(store: Store, filters: Filters, model: str) -> tuple[int, int]:
    """How many posts have another model's result: those with a text, and those cleared of it."""
    with store.read() as connection:
        found = count(connection, filters, [SPLITS["model"]])
    others = [counts for (name,), counts in found.items() if name != model]
    cleared = sum(counts["cleared"] for counts in others)
    return sum(counts.size for counts in others) - cleared, cleared


def apply_spellings(store: Store, current: Callable[[], Model] | None = None) -> int:
    """Score again the posts with a spelling that a group has gained or lost, and count them.

    It carries on after an interruption. Another model's posts wait for `rescore`.
    """
    current, size, done = current or CurrentClassifier(store), store.settings.batch_size, 0
    while waiting := store.get_state(UNAPPLIED_SPELLINGS):
        with store.read() as connection:
            pks = sorted(posts_with(connection, waiting))
        for start in range(0, len(pks), size):
            classifier = current()
            with store.read() as connection:
                found = read_posts(connection, pks[start : start + size])
            own = {post["pk"]: post["text"] for post in found if post["model"] == classifier.name}
            done += _score(store, classifier, own)
        with store.write(exclusive=True) as connection:
            now_waiting = get_state(connection, UNAPPLIED_SPELLINGS, [])
            if now_waiting[: len(waiting)] == waiting:
                set_state(connection, UNAPPLIED_SPELLINGS, now_waiting[len(waiting) :] or None)
    return done


def _score(store: Store, classifier: Model, texts: Mapping[int, str]) -> int:
    results = classifier.classify(list(texts.values()))
    scored = dict(zip(texts, zip(texts.values(), results, strict=True), strict=True))
    with store.write() as connection:
        return replace_results(connection, scored)
