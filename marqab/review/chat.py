"""One question to an OpenAI-compatible endpoint, with patience for its limits."""

import json
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import httpx

from marqab.errors import MarqabError
from marqab.review.prompt import post_message

PATH = "/chat/completions"
# A model on a laptop's processor can take minutes over its first post.
TIMEOUT = httpx.Timeout(300, connect=15)
TRIES, LONGEST_WAIT = 6, 120
_MOST_BYTES = 2**20
_BUSY = (408, 409, 429)
# About this one request: its options, its length, or a filter on its content.
_REJECTED = (400, 413, 422)
# Either the key or the post is forbidden.
_FORBIDDEN = (403, 451)


class _Failed(Exception):
    """`status` is 0 if no answer came."""

    def __init__(self, status: int) -> None:
        self.status = status


class Chat:
    """`wait(seconds)` is called between tries, and may raise to give up."""

    def __init__(
        self, client: httpx.Client, url: str, model: str, wait: Callable[[float], None]
    ) -> None:
        self._client, self._url, self._model, self._wait = client, url + PATH, model, wait
        self._takes_options = True

    def ask(self, instructions: str, message: str, schema: dict[str, Any]) -> str:
        """The reply, which is empty if the model or the service refused this message."""
        try:
            return self._ask(instructions, message, schema, TRIES)
        except _Failed as failure:
            status = failure.status
        # Some services forbid a hateful post, or fail on it, every time. If this one answers an
        # empty post, the fault is the message's, and must not hold up those after it.
        with suppress(_Failed):
            may_be_the_post = status in (0, *_FORBIDDEN) or status >= 500
            if may_be_the_post and self._ask(instructions, post_message(""), schema, 1):
                return ""
        if _is_lasting(status):
            raise MarqabError(
                "The endpoint answered {status}: check its address, the model's name and the key.",
                status=status,
            )
        raise MarqabError(
            "The endpoint is busy, over its limit or out of reach. The labels so far are kept: "
            "send again later to go on."
        )

    def _ask(self, instructions: str, message: str, schema: dict[str, Any], tries: int) -> str:
        messages = [
            {"role": "system", "content": instructions},
            {"role": "user", "content": message},
        ]
        plain = {"model": self._model, "messages": messages}
        shape = {"name": "answers", "strict": True, "schema": schema}
        options = {
            "temperature": 0,
            "response_format": {"type": "json_schema", "json_schema": shape},
        }
        body = self._post(plain | options, tries) if self._takes_options else None
        # Some endpoints take no schema, and some no temperature.
        if body is None and (body := self._post(plain, tries)) is not None:
            self._takes_options = False
        try:
            content = json.loads(body or "")["choices"][0]["message"]["content"]
        except (ValueError, LookupError, TypeError, RecursionError):
            return ""
        return content if isinstance(content, str) else ""

    def _post(self, request: dict[str, Any], tries: int) -> bytes | None:
        for attempt in range(1, tries + 1):
            status, pause = 0, 2.0**attempt
            try:
                with self._client.stream("POST", self._url, json=request) as response:
                    if response.is_success:
                        return _start_of(response)
                    status, after = response.status_code, response.headers.get("retry-after", "")
                    pause = float(after) if after.isdecimal() else pause
            except (httpx.ConnectError, httpx.ConnectTimeout):
                if attempt > 1:
                    break
            except httpx.RequestError:
                pass
            if status in _REJECTED:
                return None
            if _is_lasting(status) or attempt == tries or pause > LONGEST_WAIT:
                break
            self._wait(pause)
        raise _Failed(status)


def _is_lasting(status: int) -> bool:
    return 0 < status < 500 and status not in _BUSY


def _start_of(response: httpx.Response) -> bytes:
    body = b""
    for chunk in response.iter_bytes():
        if len(body := body + chunk) > _MOST_BYTES:
            break
    return body
