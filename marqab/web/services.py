"""The work that `serve` does in the background, each service in a thread of its own."""

import logging
import threading
from collections.abc import Callable, Sequence
from pkgutil import resolve_name
from time import monotonic

from marqab.errors import MarqabError
from marqab.post import Sink
from marqab.settings import Settings
from marqab.storage.store import Store
from marqab.stream.logs import kind_of
from marqab.web.runtime import Runtime

Service = Callable[[Store, Settings, threading.Event], None]

HOUSEKEEPING = (
    "marqab.alerts.services:run_evaluator",
    "marqab.alerts.services:run_outbox",
    "marqab.jobs.erasing:run",
)
FIRST_RETRY_SECONDS, LONGEST_RETRY_SECONDS = 1.0, 60.0
STOP_SECONDS = 8.0

log = logging.getLogger(__name__)


def standard_services(collect: bool = True) -> list[Service]:
    services = [_imported_later(name) for name in HOUSEKEEPING]
    # Collecting includes the checks that the APIs' terms require.
    return [*services, collect_watches if collect else _imported_later("marqab.jobs.api_terms:run")]


def collect_watches(
    store: Store, settings: Settings, stop: threading.Event, sink: Sink | None = None
) -> None:
    from marqab.jobs import scheduler

    scheduler.run(store, settings, stop, sink)


class Services:
    """A service that fails is started again after a pause, and the others carry on."""

    def __init__(self, services: Sequence[Service], runtime: Runtime) -> None:
        self._runtime = runtime
        self._stop = threading.Event()
        self._threads = [
            threading.Thread(target=self._keep_running, args=[service], daemon=True)
            for service in services
        ]

    def start(self) -> None:
        for thread in self._threads:
            thread.start()

    def stop(self) -> None:
        """Wait a while for them. One that is cut off loses nothing: its work is in the store."""
        self._stop.set()
        deadline = monotonic() + STOP_SECONDS
        for thread in filter(threading.Thread.is_alive, self._threads):
            thread.join(max(0, deadline - monotonic()))

    def _keep_running(self, service: Service) -> None:
        name, pause = getattr(service, "__name__", "A service"), FIRST_RETRY_SECONDS
        while not self._stop.is_set():
            try:
                return self._run(service)
            except Exception as error:
                # Any other error's message may quote a post.
                known = isinstance(error, MarqabError)
                reason = error if known else kind_of(error)
                log.error("%s failed and will start again: %s", name, reason, exc_info=not known)
            self._stop.wait(pause)
            pause = min(2 * pause, LONGEST_RETRY_SECONDS)

    def _run(self, service: Service) -> None:
        arguments = self._runtime.store, self._runtime.settings, self._stop
        if service is collect_watches:
            # Through the app's own sink, so that the model is loaded only once.
            return collect_watches(*arguments, self._runtime.sink())
        return service(*arguments)


def _imported_later(name: str) -> Service:
    # In the service's own thread, so that the dashboard is up without waiting for its libraries.
    def service(store: Store, settings: Settings, stop: threading.Event) -> None:
        resolve_name(name)(store, settings, stop)

    service.__name__ = name
    return service
