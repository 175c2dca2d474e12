"""The sink for one machine: no queue, and a send returns when its posts are committed."""

import threading
import time
from collections.abc import Sequence

from marqab.post import Post
from marqab.storage.write.writing import Written
from marqab.stream.metrics import count_batch
from marqab.stream.process import Processor


class DirectSink:
    """Safe to share between threads. `written` adds up everything sent so far."""

    def __init__(self, processor: Processor) -> None:
        self.processor = processor
        self.written = Written()
        self._lock = threading.Lock()

    def send(self, posts: Sequence[Post]) -> None:
        size = self.processor.store.settings.batch_size
        for start in range(0, len(posts), size):
            began = time.perf_counter()
            written = self.processor.process(posts[start : start + size])
            count_batch(written, time.perf_counter() - began)
            with self._lock:
                self.written += written

    def close(self) -> None:
        """Nothing is held back, so there is nothing to flush."""
