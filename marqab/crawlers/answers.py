"""A response that a browser received."""

import re
from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote, urlsplit

from playwright.sync_api import Error, Request, Response

from marqab.crawlers.shapes import documents

_OPERATION = re.compile(r"[A-Za-z][A-Za-z0-9_.]{1,100}")
# Away from the GraphQL address, the end of a path could as well be someone's handle.
_NO_HANDLE = re.compile(r"([A-Z][a-z]+){2,}\d?|\w+\.json")


@dataclass(frozen=True, slots=True)
class Answer:
    response: Response
    name: str
    body: str
    documents: list[Any]
    is_page: bool


def read_answer(response: Response) -> Answer | None:
    """None if the browser no longer has the body. A refusal needs none."""
    try:
        body = response.body().decode(errors="replace")
    except Error:
        if response.ok:
            return None
        body = ""
    request = response.request
    return Answer(
        response, name_of(request), body, documents(body), request.is_navigation_request()
    )


def name_of(request: Request) -> str:
    """The operation's name, with nothing that could say who or what was asked for."""
    if request.is_navigation_request():
        return "page"
    last = urlsplit(request.url).path.rstrip("/").rpartition("/")[2]
    name = request.headers.get("x-fb-friendly-name", last)
    form = _OPERATION if "graphql" in request.url else _NO_HANDLE
    return name if form.fullmatch(name) and not re.search(r"\d{5}", name) else "unnamed"


def asked(request: Request) -> str:
    """The address and the form, which hold the session's secrets: never keep or show this."""
    return unquote(f"{request.url}&{(request.post_data_buffer or b'').decode(errors='replace')}")
