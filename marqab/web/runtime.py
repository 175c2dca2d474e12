"""What one running app shares between its requests."""

import threading
from collections import defaultdict
from collections.abc import Callable, Sequence
from time import monotonic
from typing import TYPE_CHECKING, cast

from starlette.requests import HTTPConnection

from marqab.jobs.rescore import apply_spellings
from marqab.labels import Result
from marqab.post import Sink
from marqab.settings import Settings
from marqab.storage.opening import open_store
from marqab.storage.query.subjects import apply_subjects
from marqab.storage.store import Store
from marqab.stream.process import Processor
from marqab.stream.sinks import open_sink
from marqab.web.access.callers import Callers
from marqab.web.access.throttle import Throttle
from marqab.web.batcher import Batcher
from marqab.web.feed import Feed
from marqab.web.queues import Queue
from marqab.web.uploads import Uploads

if TYPE_CHECKING:
    from marqab.classifiers.classifier import Classifier

# Looking for a promoted model costs as much as classifying several texts.
CHECK_MODEL_SECONDS = 1.0
MATCH_WAIT_SECONDS = 5.0


class Runtime:
    def __init__(self, settings: Settings, store: Store | None = None) -> None:
        self.settings = settings
        self.store = store or open_store(settings)
        self.callers = Callers(self.store)
        self.throttle = Throttle()
        self.batcher = Batcher(self._classify)
        self.feed = Feed(self.store)
        self.queues: dict[str, Queue] = defaultdict(Queue)
        self.uploads = Uploads(self.store, self.sink)
        self._closers = [self.uploads.close, self._close_sink]
        if store is None:
            self._closers.append(self.store.close)
        self._processor = Processor(self.store)
        self._recent: tuple[float, Classifier] | None = None
        self._sink: Sink | None = None
        self._lock, self._matching = threading.Lock(), threading.Lock()

    def classifier(self) -> "Classifier":
        """The model now in use. The first call loads it, so call this from a thread."""
        return cast("Classifier", self._processor.classifier())

    def sink(self) -> Sink:
        with self._lock:
            if self._sink is None:
                self._sink = open_sink(self.settings, self.store, self._processor)
            return self._sink

    def warm_up(self, store: Store, settings: Settings, stop: threading.Event) -> None:
        """A service: load the model before the first request, and finish any matching."""
        self.classifier()
        self.match_subjects()

    def match_subjects(self) -> None:
        """Match past posts to changed subjects and groups. If slow, it goes on in a thread."""

        def match() -> None:
            with self._matching:
                apply_subjects(self.store)
                apply_spellings(self.store, self.classifier)

        thread = threading.Thread(target=match, daemon=True)
        thread.start()
        thread.join(MATCH_WAIT_SECONDS)

    def on_close(self, stop: Callable[[], None]) -> None:
        """`stop` is called while the sink and the store are still open."""
        self._closers.insert(0, stop)

    def close(self) -> None:
        while self._closers:
            self._closers.pop(0)()

    def _close_sink(self) -> None:
        if self._sink:
            self._sink.close()

    def _classify(self, texts: Sequence[str]) -> list[Result]:
        if self._recent is None or monotonic() - self._recent[0] > CHECK_MODEL_SECONDS:
            self._recent = monotonic(), self.classifier()
        return self._recent[1].classify(texts)


def runtime_of(request: HTTPConnection) -> Runtime:
    return request.app.state.runtime
