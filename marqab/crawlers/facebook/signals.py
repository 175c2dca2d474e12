"""The one place that sorts a Facebook response into ok, limited, blocked or changed."""

import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit

from marqab.crawlers.outcomes import Outcome, PlatformError, coded_error, http_error
from marqab.crawlers.shapes import count_at, nodes_at, retry_after, text_at

_CODES = {
    1675004: Outcome.RATE_LIMIT,
    1357001: Outcome.LOGIN_WALL,
    1357053: Outcome.CHECKPOINT,
    1390008: Outcome.CHECKPOINT,
}
_SIGNED_OUT = re.compile(r'"USER_ID":\s*"0"')
_STATUSES = {403: Outcome.RATE_LIMIT, 429: Outcome.RATE_LIMIT, 404: Outcome.GONE}


def in_address(url: str) -> PlatformError | None:
    first = urlsplit(url).path.strip("/").partition("/")[0]
    if first in ("checkpoint", "two_step_verification"):
        return PlatformError(Outcome.CHECKPOINT, "Facebook is asking to verify the account.")
    if first in ("login", "login.php"):
        return PlatformError(Outcome.LOGIN_WALL, "Facebook is asking for a sign-in.")
    return None


def is_signed_out(page: str) -> bool:
    return bool(_SIGNED_OUT.search(page))


def sign_in_needed() -> PlatformError:
    return PlatformError(Outcome.LOGIN_WALL, "Facebook shows no more without a sign-in.")


def hides_everything() -> PlatformError:
    return PlatformError(
        Outcome.RATE_LIMIT, "Facebook hides other pages too, which means a temporary block."
    )


def in_response(
    body: str,
    documents: list[Any],
    status: int = 200,
    headers: Mapping[str, str] | None = None,
    signed_out: bool = False,
) -> PlatformError | None:
    """Ask only when the response held no data: errors beside data are partial ones."""
    for document in documents:
        errors = [
            (count_at(e, "code"), text_at(e, "message")) for e in nodes_at(document, "errors")
        ]
        if code := count_at(document, "error"):
            errors.append((code, text_at(document, "errorSummary")))
        for code, message in sorted(errors, key=lambda error: error[0] not in _CODES):
            outcome = _CODES.get(code or 0, Outcome.UNAVAILABLE)
            # Signed out, this code is a refusal that no wait will lift.
            if signed_out and outcome is Outcome.RATE_LIMIT:
                return sign_in_needed()
            return coded_error(outcome, "Facebook", f"{code} ({message})")
    if status >= 400:
        outcome = _STATUSES.get(status, Outcome.UNAVAILABLE)
        return http_error(outcome, "Facebook", status, retry_after(headers))
    if "caa_login_form_data" in body:
        return PlatformError(Outcome.LOGIN_WALL, "Facebook sent its sign-in form instead.")
    if "CometErrorRoot.react" in body:
        return PlatformError(Outcome.GONE, "Facebook says that this content is not available.")
    return None
