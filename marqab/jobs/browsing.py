"""`marqab browse`: a person reads, and what passes is stored."""

import threading
from collections.abc import Iterator
from contextlib import suppress

from playwright.sync_api import Error

from marqab.crawlers.browser import open_browser
from marqab.crawlers.labels import load_labels
from marqab.crawlers.listener import Listener
from marqab.crawlers.visit import Report
from marqab.jobs import follow_up
from marqab.post import Sink
from marqab.storage.keys import pseudonymiser_for
from marqab.storage.store import Store

_LOOK_MILLISECONDS = 100


def browse(
    store: Store, sink: Sink, platform: str, address: str, watch: str | None, stop: threading.Event
) -> Iterator[tuple[int, dict[str, Report]]]:
    """Until the window is closed, yields the count so far and each opened thread's report."""
    protect, watches = pseudonymiser_for(store).protect, (watch,) if watch else ()
    labels = load_labels(platform, store.settings.labels_file)
    with open_browser(store.settings, platform, visible=True, media=True) as context:
        listener = Listener(context, platform, labels)
        with suppress(Error):
            context.pages[0].goto(address, wait_until="commit")
        while context.pages and not stop.is_set():
            # The person may close this very tab at any moment.
            with suppress(Error):
                context.pages[0].wait_for_timeout(_LOOK_MILLISECONDS)
            if captures := listener.take():
                sink.send([protect(capture, watches) for capture in captures])
                heard = {capture.thread_id for capture in captures}
                with store.write() as connection:
                    for thread, report in listener.reports.items():
                        if thread in heard:
                            follow_up.note_coverage(connection, platform, report)
                yield listener.posts, listener.reports
