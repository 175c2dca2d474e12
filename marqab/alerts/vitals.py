"""Whether this process's alert jobs are getting their work done. `/healthz` asks."""

from time import monotonic
from weakref import WeakKeyDictionary

from marqab.storage.store import Store, StoreUnavailableError

_OF_STORE: WeakKeyDictionary[Store, "Vitals"] = WeakKeyDictionary()


class Vitals:
    """The time by which each job must next have finished a round."""

    def __init__(self) -> None:
        self._deadlines: dict[str, float] = {}

    def done(self, job: str, next_within: float) -> None:
        self._deadlines[job] = monotonic() + next_within

    def expect(self, job: str, within: float) -> None:
        """Never puts a deadline off, so that starting again and again does not pass for work."""
        deadline = monotonic() + within
        self._deadlines[job] = min(deadline, self._deadlines.get(job, deadline))

    def excuse(self, *jobs: str) -> None:
        for job in jobs:
            self._deadlines.pop(job, None)

    def check(self) -> None:
        if any(deadline < monotonic() for deadline in list(self._deadlines.values())):
            raise StoreUnavailableError(
                "Alerts are not being checked or sent. Read the server's log, and restart it."
            )


def vitals(store: Store) -> Vitals:
    return _OF_STORE.setdefault(store, Vitals())
