"""Reading JSON whose layout is someone else's, and may change."""

import json
import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, fields
from datetime import MAXYEAR, UTC, datetime, timedelta
from email.utils import mktime_tz, parsedate_tz
from typing import Any

from marqab.post import Capture, now

Node = dict[str, Any]
_SCRIPT_START = re.compile(r"<script\b[^<>]*application/json[^<>]*>")
_COUNT = re.compile(r"(\d{1,12}(?:[.,\s\u066b\u066c]\d{1,3}){0,4})\s?([km]?)", re.IGNORECASE)
_MERGED = [f.name for f in fields(Capture)]


@dataclass(frozen=True, slots=True)
class Cursor:
    kind: str
    value: str
    # The text of the button that follows it, where the payload says.
    label: str | None = None


@dataclass(slots=True)
class Parsed:
    """What one response held."""

    captures: dict[str, Capture] = field(default_factory=dict)
    cursors: list[Cursor] = field(default_factory=list)
    # The platform's list was there, even if empty. Without it, no captures means a failure.
    recognised: bool = False
    # Records that looked like posts and could not be read.
    unreadable: int = 0

    def add(self, capture: Capture) -> None:
        """A record that comes twice is merged, and a known value is never lost to a blank."""
        known = self.captures.setdefault(capture.id, capture)
        if known is not capture:
            for name in _MERGED:
                if getattr(known, name) in (None, "", (), {}):
                    setattr(known, name, getattr(capture, name))


def documents(body: str) -> list[Any]:
    """The JSON in a body: one document, one a line, or the data scripts of a page."""
    body = body.lstrip("\ufeff \t\r\n").removeprefix("for (;;);")
    if body.startswith("<"):
        pieces = [piece.partition("</script>")[0] for piece in _SCRIPT_START.split(body)[1:]]
    elif (whole := _decoded(body)) is not None:
        return [whole]
    else:
        # Not splitlines(), which also splits at U+2028 inside a comment.
        pieces = body.split("\n")
    return [document for piece in pieces if (document := _decoded(piece)) is not None]


def _decoded(text: str) -> Any:
    try:
        return json.loads(text, strict=False)
    except (ValueError, RecursionError):
        return None


def walk(root: Any, skip: Collection[str] = ()) -> Iterator[Node]:
    """Every object in document order, except those under a key in `skip`."""
    stack = [root]
    while stack:
        value = stack.pop()
        if isinstance(value, dict):
            yield value
            stack.extend(inner for key, inner in containers(value) if key not in skip)
        elif isinstance(value, list):
            stack.extend(reversed(value))


def containers(node: Node) -> list[tuple[str, Any]]:
    """The members that can hold more objects, last first, ready for a stack."""
    return [item for item in reversed(node.items()) if isinstance(item[1], (dict, list))]


def dig(value: Any, *path: str | int) -> Any:
    try:
        for step in path:
            value = value[step]
    except (LookupError, TypeError):
        return None
    return value


def text_at(value: Any, *path: str | int) -> str | None:
    found = dig(value, *path)
    return found if isinstance(found, str) and found else None


def id_at(value: Any, *path: str | int) -> str | None:
    found = dig(value, *path)
    return str(found) if type(found) is int else text_at(found)


def nodes_at(value: Any, *path: str | int) -> list[Node]:
    found = dig(value, *path)
    return [node for node in found if isinstance(node, dict)] if isinstance(found, list) else []


def count_at(value: Any, *path: str | int) -> int | None:
    """A number, or a display string such as 1.2K, 19.924 or ٣."""
    found = dig(value, *path)
    if isinstance(found, str) and (match := _COUNT.fullmatch(found.strip())):
        whole, *groups = re.split(r"\D", match[1])
        scale = {"k": 1e3, "m": 1e6}.get(match[2].lower())
        digits = "".join(groups)
        found = round(float(f"{whole}.{digits}") * scale) if scale else int(whole + digits)
    return found if type(found) is int and 0 <= found < 2**31 else None


def unix_time(value: Any) -> datetime | None:
    try:
        return datetime.fromtimestamp(int(value), UTC) if value else None
    except (ValueError, TypeError, OverflowError, OSError):
        return None


def retry_after(headers: Mapping[str, str] | None) -> datetime | None:
    """The header holds a number of seconds, or a date."""
    if (seconds := count_at(headers, "retry-after")) is not None:
        return now() + timedelta(seconds=seconds)
    date = parsedate_tz(text_at(headers, "retry-after") or "")
    return unix_time(mktime_tz(date)) if date and date[0] <= MAXYEAR else None


def iso_time(value: Any) -> datetime | None:
    try:
        moment = datetime.fromisoformat(value)
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except (ValueError, TypeError, OverflowError):
        return None
