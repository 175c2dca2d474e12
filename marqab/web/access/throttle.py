"""Slows the guessing of passwords and codes."""

import math
import threading
from collections import deque
from collections.abc import Callable
from ipaddress import ip_network
from time import monotonic
from typing import NamedTuple

from starlette.exceptions import HTTPException

from marqab.translation import Message

WINDOW_SECONDS = 15 * 60
# The limit for a name alone is high, so that one stranger cannot lock its owner out.
PER_NAME_AND_ADDRESS, PER_ADDRESS, PER_NAME = 5, 30, 50


class _Attempt(NamedTuple):
    at: float
    name: str
    address: str


class Throttle:
    def __init__(self, clock: Callable[[], float] = monotonic) -> None:
        self._clock = clock
        self._attempts: deque[_Attempt] = deque()
        self._lock = threading.Lock()

    def attempt(self, name: str, address: str | None) -> None:
        """Count an attempt before it is checked, so that parallel guesses count too, or refuse."""
        this = _Attempt(self._clock(), name, _network(address))
        with self._lock:
            while self._attempts and self._attempts[0].at <= this.at - WINDOW_SECONDS:
                self._attempts.popleft()
            if wait := self._wait(this):
                message = Message("Too many attempts; wait 15 minutes and try again.")
                raise HTTPException(429, message, {"Retry-After": str(wait)})
            self._attempts.append(this)

    def forgive(self, name: str, address: str | None) -> None:
        """Forget the attempts of someone who has now shown who they are."""
        who = name, _network(address)
        with self._lock:
            self._attempts = deque(each for each in self._attempts if each[1:] != who)

    def _wait(self, this: _Attempt) -> int:
        by_name = [each for each in self._attempts if each.name == this.name]
        by_address = [each for each in self._attempts if each.address == this.address]
        by_both = [each for each in by_name if each.address == this.address]
        limits = (by_both, PER_NAME_AND_ADDRESS), (by_address, PER_ADDRESS), (by_name, PER_NAME)
        oldest = [attempts[-limit].at for attempts, limit in limits if len(attempts) >= limit]
        return math.ceil(max(oldest) + WINDOW_SECONDS - this.at) if oldest else 0


def _network(address: str | None) -> str:
    # One IPv6 subscriber holds a whole /64.
    try:
        return str(ip_network(f"{address}/64", strict=False))
    except ValueError:
        return address or ""
