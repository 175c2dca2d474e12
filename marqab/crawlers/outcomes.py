"""Why a visit ended, and what to do next."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from enum import StrEnum

from marqab.errors import MarqabError


class Outcome(StrEnum):
    COMPLETE = "complete"
    PARTIAL = "partial"
    LOOPING = "looping"
    LIMIT = "limit"
    COMMENTS_OFF = "comments_off"
    LOGIN_WALL = "login_wall"
    CHECKPOINT = "checkpoint"
    RATE_LIMIT = "rate_limit"
    QUOTA = "quota"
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
_ADVICE = {
    Outcome.COMPLETE: "",
    Outcome.PARTIAL: "The site gave fewer than it advertises; the rest may be hidden or deleted.",
    Outcome.LOOPING: "The site kept sending the same page; a later visit may get further.",
    Outcome.LIMIT: "There are older posts; raise --posts, or the watch's priority, to get more.",
    Outcome.COMMENTS_OFF: "Comments are turned off, so there is nothing more to collect.",
    Outcome.LOGIN_WALL: "Sign in with `marqab login {platform}`.",
    Outcome.CHECKPOINT: (
        "Answer the check yourself with `marqab login {platform}`, "
        "then run `marqab watch resume --platform {platform}`."
    ),
    Outcome.RATE_LIMIT: "Wait for the reset; if it recurs, lower MARQAB_REQUEST_BUDGET.",
    Outcome.QUOTA: "The daily quota returns at midnight Pacific time; Google can raise it.",
    Outcome.GONE: "It was deleted or is not visible to this account; check the address.",
    Outcome.REFUSED: "Choose another address or other search words.",
    Outcome.FORMAT_CHANGED: "Run `marqab collect --record FILE` on it and report the change.",
    Outcome.UNAVAILABLE: "Check the connection and try again; a watch retries by itself.",
    Outcome.NOT_SET_UP: "`marqab doctor` checks the rest of the set-up.",
    Outcome.BUSY: "Wait for it to finish; if it is `marqab serve`, add a watch instead.",
    Outcome.INTERRUPTED: "What was collected is kept, and the next visit gets the rest.",
}


class PlatformError(MarqabError):
    """Ends a visit. What was collected before it is kept."""

    def __init__(self, outcome: Outcome, message: str, until: datetime | None = None) -> None:
        super().__init__(message)
        self.outcome = outcome
        self.until = until


@contextmanager
def passing_over(outcome: Outcome) -> Iterator[None]:
    try:
        yield
    except PlatformError as error:
        if error.outcome is not outcome:
            raise
