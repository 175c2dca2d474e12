"""How far the evaluator has read in the store's numbered arrivals of posts."""

from datetime import datetime, timedelta

from sqlalchemy import Connection

from marqab.storage.alerts.posts import LIVE_FOR, Arrival, has_arrival, last_arrival
from marqab.storage.store import Store, get_state, set_state

_STATE = "alert_cursor"
# Reading a post again is harmless, so the cursor need not cost a write for every batch.
_SAVE_EVERY = timedelta(seconds=10)


class Cursor:
    """A restore gives the numbers to other arrivals, so the place is checked before each use."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._place = Arrival()
        self._saved: tuple[Arrival, datetime] | None = None

    def position(self, connection: Connection, now: datetime) -> int:
        """The number of the last arrival that has been read."""
        if not self._place.number or not has_arrival(connection, self._place):
            self._place, self._saved = _start(connection, now), None
        return self._place.number

    def move_to(self, arrival: Arrival | None) -> None:
        self._place = arrival or self._place

    def save(self, now: datetime) -> None:
        place, saved = self._place, self._saved
        if not place.number or (saved and (place == saved[0] or now - saved[1] < _SAVE_EVERY)):
            return
        with self._store.write() as connection:
            if has_arrival(connection, place):
                set_state(connection, _STATE, place.number)
        self._saved = place, now


def _start(connection: Connection, now: datetime) -> Arrival:
    saved = get_state(connection, _STATE)
    if saved is not None and saved <= last_arrival(connection).number:
        return last_arrival(connection, up_to=saved)
    return last_arrival(connection, before=now - LIVE_FOR)
