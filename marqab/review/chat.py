"""One question to an OpenAI-compatible endpoint, with patience for its limits."""

import json
from collections.abc import Callable
from typing import Any

import httpx

from marqab.errors import MarqabError

PATH = "/chat/completions"
# A model on a laptop's processor can take minutes over its first post.
TIMEOUT = httpx.Timeout(300, connect=15)
TRIES, LONGEST_WAIT = 6, 120
_MOST_BYTES = 2**20
_BUSY = (408, 409, 429)
# About this one request: its options, its length, or a filter on its content.
_REJECTED = (400, 413, 422)


class Chat:
    """`wait(seconds)` is called between tries, and may raise to give up."""

    def __init__(
        self, client: httpx.Client, url: str, model: str, wait: Callable[[float], None]
    ) -> None:
        self._client, self._url, self._model, self._wait = client, url + PATH, model, wait
        self._takes_options = True

    def ask(self, instructions: str, message: str, schema: dict[str, Any]) -> str:
        """The reply, which is empty if the model or the service refused this message."""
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
        body = self._post(plain | options) if self._takes_options else None
        # Some endpoints take no schema, and some no temperature.
        if body is None and (body := self._post(plain)) is not None:
            self._takes_options = False
        try:
            content = json.loads(body or "")["choices"][0]["message"]["content"]
        except (ValueError, LookupError, TypeError, RecursionError):
            return ""
        return content if isinstance(content, str) else ""

    def _post(self, request: dict[str, Any]) -> bytes | None:
        for attempt in range(1, TRIES + 1):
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
            if 0 < status < 500 and status not in _BUSY:
                raise MarqabError(
                    "The endpoint answered {status}: check its address, the model's name and the "
                    "key.",
                    status=status,
                )
            if attempt == TRIES or pause > LONGEST_WAIT:
                break
            self._wait(pause)
        raise MarqabError(
            "The endpoint is busy, over its limit or out of reach. The labels so far are kept: "
            "send again later to go on."
        )


def _start_of(response: httpx.Response) -> bytes:
    body = b""
    for chunk in response.iter_bytes():
        if len(body := body + chunk) > _MOST_BYTES:
            break
    return body
