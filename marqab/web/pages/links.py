"""Addresses of pages, with their queries."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any
from urllib.parse import quote, urlencode

from fastapi import Request


def url(path: str, query: Mapping[str, Any] | None = None, /, **changes: Any) -> str:
    """`path` with the query and the changes to it. An empty value drops its parameter."""
    merged = {**(query or {}), **changes}
    parts = [
        _parameter(name, tuple(map(str, value)) if isinstance(value, list | tuple) else str(value))
        for name, value in merged.items()
        if value not in (None, "", [], ())
    ]
    return f"{path}?{'&'.join(parts)}" if parts else path


# A table or a chart has thousands of links, which share most of their parameters.
@lru_cache(maxsize=2048)
def _parameter(name: str, value: str | tuple[str, ...]) -> str:
    return urlencode({name: value}, doseq=True)


def segment(name: str) -> str:
    """A name as one part of a URL's path."""
    return quote(name, safe="")


def query_of(request: Request) -> dict[str, Any]:
    """The query's values that are not empty; a name that is repeated has a list."""
    given = request.query_params
    lists = {name: list(filter(None, given.getlist(name))) for name in given}
    return {name: found if found[1:] else found[0] for name, found in lists.items() if found}
