"""Values as one cell of a written table holds them."""

from collections.abc import Iterable, Mapping
from datetime import date
from typing import Any

import msgspec

Rows = Iterable[Mapping[str, Any]]


def flat(value: Any) -> Any:
    if isinstance(value, list | tuple) and all(isinstance(item, str) for item in value):
        return ", ".join(value)
    if isinstance(value, list | tuple | dict):
        return msgspec.json.encode(value, enc_hook=str).decode()
    if isinstance(value, date):
        return value.isoformat().replace("+00:00", "Z")
    return value
