"""The one place that sorts an X response into ok, limited, blocked or changed."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any
from urllib.parse import urlsplit

from marqab.crawlers.outcomes import Outcome, PlatformError, coded_error, http_error
from marqab.crawlers.shapes import count_at, dig, nodes_at, retry_after, text_at, unix_time

_CODES = {
    88: Outcome.RATE_LIMIT,
    214: Outcome.REFUSED,
    **dict.fromkeys((326, 37, 64), Outcome.CHECKPOINT),
    **dict.fromkeys((32, 89, 353), Outcome.LOGIN_WALL),
    **dict.fromkeys((144, 63, 50, 22, 179, 34), Outcome.GONE),
}
_STATUSES = {401: Outcome.LOGIN_WALL, 403: Outcome.FORBIDDEN, 429: Outcome.RATE_LIMIT}


def in_address(url: str) -> PlatformError | None:
    path = urlsplit(url).path.rstrip("/")
    if path == "/account/access":
        return PlatformError(Outcome.CHECKPOINT, "X has locked the account until it is verified.")
    if path == "/login" or path.startswith(("/i/flow/", "/i/jf/")):
        return PlatformError(Outcome.LOGIN_WALL, "X is asking for a sign-in.")
    return None


def remaining(headers: Mapping[str, str]) -> int | None:
    return count_at(headers, "x-rate-limit-remaining")


def spent_until(headers: Mapping[str, str]) -> datetime | None:
    """When the next request may be made, if this one was the last of its window."""
    return unix_time(headers.get("x-rate-limit-reset")) if remaining(headers) == 0 else None


def in_response(
    documents: list[Any], status: int = 200, headers: Mapping[str, str] | None = None
) -> PlatformError | None:
    """Ask only when the response held no data: errors beside data are partial ones."""
    headers = headers or {}
    reset = unix_time(headers.get("x-rate-limit-reset")) or retry_after(headers)
    errors = [error for document in documents for error in nodes_at(document, "errors")]
    for error in sorted(errors, key=lambda error: _code(error) not in _CODES):
        outcome = _CODES.get(_code(error)) or _STATUSES.get(status, Outcome.UNAVAILABLE)
        # Limited with requests to spare: the account is restricted, and waiting will not help.
        if outcome is Outcome.RATE_LIMIT and remaining(headers):
            outcome = Outcome.CHECKPOINT
        return coded_error(outcome, "X", f"{_code(error)} ({text_at(error, 'message')})", reset)
    if status >= 400:
        outcome = _STATUSES.get(status, Outcome.UNAVAILABLE)
        return http_error(outcome, "X", status, reset)
    if any(_no_such_account(dig(document, "data")) for document in documents):
        return PlatformError(Outcome.GONE, "X says that the account is missing or suspended.")
    return None


def _code(error: Any) -> int:
    return count_at(error, "code") or count_at(error, "extensions", "code") or 0


def _no_such_account(data: Any) -> bool:
    return dig(data, "user") == {} or dig(data, "user", "result", "__typename") == "UserUnavailable"
