"""Any platform's raw payload, or saved page, as captures."""

import json
import re
from typing import Any

from marqab.crawlers.outcomes import Outcome, PlatformError
from marqab.crawlers.registry import PAYLOADS
from marqab.crawlers.shapes import documents
from marqab.post import Capture

_PLATFORM = re.compile("|".join(f'"(?P<{name}>{own.marks})' for name, own in PAYLOADS.items()))


def detect_platform(body: str) -> str | None:
    """Whose raw payload this is, or None. The first part of a body is usually enough."""
    match = _PLATFORM.search(body)
    return match.lastgroup if match else None


def parse_payload(payload: Any, platform: str | None = None) -> list[Capture]:
    """Every post in a body (text or bytes) or in decoded JSON, without adverts or repeats.

    Raises PlatformError if the payload is the platform's error, or holds no list of posts.
    An empty list is an empty page.
    """
    if isinstance(payload, bytes):
        payload = payload.decode(errors="replace")
    body = payload if isinstance(payload, str) else json.dumps(payload)
    if not (platform := platform or detect_platform(body)):
        raise PlatformError(Outcome.FORMAT_CHANGED, "This is not a Facebook, X or YouTube payload.")
    found = documents(body) if isinstance(payload, str) else [payload]
    return parse_response(platform, found, body=body)


def parse_response(
    platform: str, found: list[Any], status: int = 200, body: str = ""
) -> list[Capture]:
    page = PAYLOADS[platform].parse(found)
    if not page.captures:
        if error := PAYLOADS[platform].failure(found, status, body):
            raise error
        if page.unreadable or not page.recognised:
            raise PlatformError(Outcome.FORMAT_CHANGED, "The payload holds no readable posts.")
    return list(page.captures.values())
