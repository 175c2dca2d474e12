"""The one way in: classify what is new or edited, then write it all in one transaction."""

import logging
import threading
from collections.abc import Sequence
from typing import TYPE_CHECKING, Protocol

from marqab.labels import Result
from marqab.post import Post
from marqab.storage.groups import added_spellings
from marqab.storage.promotion import current_model
from marqab.storage.store import Store
from marqab.storage.write.writing import (
    Batch,
    UnclassifiedError,
    Written,
    prepare_batch,
    write_batch,
)
from marqab.stream.used_cards import remember_card

if TYPE_CHECKING:
    from marqab.classifiers.classifier import Classifier

log = logging.getLogger(__name__)


class Model(Protocol):
    @property
    def name(self) -> str: ...

    def classify(self, texts: Sequence[str]) -> list[Result]: ...


class CurrentClassifier:
    """Call it for the classifier now in use; it follows promotions and the groups' spellings."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._lock = threading.Lock()
        self._loaded: tuple[str | None, Classifier] | None = None

    def __call__(self) -> Model:
        wanted, spellings = current_model(self._store), added_spellings(self._store)
        with self._lock:
            if self._loaded is None or self._loaded[0] != wanted:
                from marqab.classifiers.classifier import Classifier

                classifier = Classifier(wanted, self._store.settings.device)
                remember_card(self._store, classifier.card)
                self._loaded = wanted, classifier
                log.info("Classifying with %s", self._loaded[1].name)
            self._loaded[1].use_spellings(spellings)
            return self._loaded[1]


class Processor:
    """`process` is `prepare`, `classify` and `write`, which may run in separate threads.

    Each step can be repeated after a failure, and nothing is stored until `write` returns.
    """

    def __init__(self, store: Store, classifier: Model | None = None) -> None:
        self.store = store
        self.classifier = CurrentClassifier(store) if classifier is None else lambda: classifier

    def process(self, posts: Sequence[Post]) -> Written:
        return self.write(self.classify(self.prepare(posts)))

    def prepare(self, posts: Sequence[Post]) -> Batch:
        """Find what is new or edited. Raises `BadPostError` for a post that can never be stored."""
        return prepare_batch(self.store, posts)

    def classify(self, batch: Batch) -> Batch:
        if batch.texts:
            batch.supply(self.classifier().classify(batch.texts))
        return batch

    def write(self, batch: Batch) -> Written:
        while True:
            try:
                return write_batch(self.store, batch)
            except UnclassifiedError:
                self.classify(batch)
