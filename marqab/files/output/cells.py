"""Values as one cell of a written table holds them."""

from collections.abc import Iterable, Mapping
from datetime import date
from typing import Any

import msgspec

Rows = Iterable[Mapping[str, Any]]
_json = msgspec.json.Encoder(enc_hook=str).encode


def flat(value: Any) -> Any:
    if isinstance(value, (list, tuple)):
        try:
            return ", ".join(value)
        except TypeError:
            return _json(value).decode()
    if isinstance(value, date):
        return value.isoformat().replace("+00:00", "Z")
    return _json(value).decode() if isinstance(value, dict) else value
