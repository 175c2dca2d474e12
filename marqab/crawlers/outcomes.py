"""Why a visit ended, and what to do next."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from enum import StrEnum
from typing import Any

from marqab.errors import MarqabError


class Outcome(StrEnum):
    COMPLETE = "complete"
    PARTIAL = "partial"
    LOOPING = "looping"
    LIMIT = "limit"
    RANKED = "ranked"
    COMMENTS_OFF = "comments_off"
    COMMENTS_ELSEWHERE = "comments_elsewhere"
    LOGIN_WALL = "login_wall"
    CHECKPOINT = "checkpoint"
    RATE_LIMIT = "rate_limit"
    QUOTA = "quota"
    SPENDING_CAP = "spending_cap"
    FORBIDDEN = "forbidden"
    GONE = "gone"
    REFUSED = "refused"
    FORMAT_CHANGED = "format_changed"
    UNAVAILABLE = "unavailable"
    NOT_SET_UP = "not_set_up"
    BUSY = "busy"
    INTERRUPTED = "interrupted"

    @property
    def ok(self) -> bool:
        """The collector took all that it was offered, or all that it was asked for."""
        return self in _OK

    def advice(self, platform: str) -> str:
        return _ADVICE[self].format(platform=platform)


_OK = {Outcome.COMPLETE, Outcome.PARTIAL, Outcome.LOOPING, Outcome.LIMIT, Outcome.COMMENTS_OFF}
_OK |= {Outcome.RANKED, Outcome.COMMENTS_ELSEWHERE}
_ADVICE = {
    Outcome.COMPLETE: "",
    Outcome.PARTIAL: "The site gave fewer than it advertises; the rest may be hidden or deleted.",
    Outcome.LOOPING: "The site kept sending the same page; a later visit may get further.",
    Outcome.LIMIT: "There are older posts; raise --posts, or the watch's priority, to get more.",
    Outcome.COMMENTS_OFF: "Comments are turned off, so there is nothing more to collect.",
    Outcome.RANKED: "Some new posts may not have been shown; a later visit may find them.",
    Outcome.COMMENTS_ELSEWHERE: "The article is kept; `marqab import` reads exports of comments.",
    Outcome.LOGIN_WALL: "Sign in with `marqab login {platform}`.",
    Outcome.CHECKPOINT: (
        "Answer the check yourself with `marqab login {platform}`, "
        "then run `marqab watch resume --platform {platform}`."
    ),
    Outcome.RATE_LIMIT: "Wait for the reset; if it recurs, lower MARQAB_REQUEST_BUDGET.",
    Outcome.QUOTA: "The daily quota returns at midnight Pacific time; Google can raise it.",
    Outcome.SPENDING_CAP: (
        "Raise the cap or add credit, then run `marqab watch resume --platform {platform}`."
    ),
    Outcome.FORBIDDEN: (
        "Marqab does not disguise itself: read by hand with `marqab browse {platform}`, "
        "or use the official API."
    ),
    Outcome.GONE: "It was deleted or is not visible to this account; check the address.",
    Outcome.REFUSED: "Choose another address or other search words.",
    Outcome.FORMAT_CHANGED: "Run `marqab doctor --collect ADDRESS` and send its recording.",
    Outcome.UNAVAILABLE: "Check the connection and try again; a watch retries by itself.",
    Outcome.NOT_SET_UP: "`marqab doctor` checks the rest of the set-up.",
    Outcome.BUSY: "Wait for it to finish; if it is `marqab serve`, add a watch instead.",
    Outcome.INTERRUPTED: "What was collected is kept, and the next visit gets the rest.",
}


class PlatformError(MarqabError):
    """Ends a visit. What was collected before it is kept."""

    def __init__(
        self, outcome: Outcome, message: str, until: datetime | None = None, **values: Any
    ) -> None:
        super().__init__(message, **values)
        self.outcome = outcome
        self.until = until


def http_error(outcome: Outcome, site: str, status: int, until: datetime | None) -> PlatformError:
    return PlatformError(
        outcome, "{site} answered with HTTP {status}.", until, site=site, status=status
    )


def unreachable(site: str, reason: str) -> PlatformError:
    return PlatformError(
        Outcome.UNAVAILABLE, "{site} could not be reached ({reason}).", site=site, reason=reason
    )


def refused_key(site: str, setting: str, reason: object) -> PlatformError:
    return PlatformError(
        Outcome.NOT_SET_UP,
        "{site} refused {name} ({reason}).",
        site=site,
        name=setting,
        reason=reason,
    )


def coded_error(
    outcome: Outcome, site: str, code: object, until: datetime | None = None
) -> PlatformError:
    return PlatformError(outcome, "{site} answered with error {code}.", until, site=site, code=code)


@contextmanager
def passing_over(outcome: Outcome) -> Iterator[None]:
    try:
        yield
    except PlatformError as error:
        if error.outcome is not outcome:
            raise
