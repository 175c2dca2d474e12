"""A server's desk, reached over its API from a laptop that has a screen and a sign-in.

The laptop holds no store and no pseudonym key, so losing it gives away neither. Names are masked
here; an author's id travels, encrypted, as far as the server, which turns it into a pseudonym.
"""

import json
import logging
import threading
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any
from urllib.parse import urlsplit

import httpx
from pydantic import TypeAdapter, ValidationError
from pydantic_core import to_jsonable_python

from marqab.crawlers.known import Known
from marqab.crawlers.visit import Report
from marqab.errors import MarqabError
from marqab.jobs.dispatch import Job, LeaseEndedError
from marqab.jobs.scheduler import RefusedError
from marqab.post import Capture
from marqab.pseudonyms import Pseudonymiser
from marqab.settings import Settings
from marqab.translation import pack_message

RETRY_SECONDS = (1, 2, 5, 10, 20, 30, 30, 30)
# Under the server's limit on a request's size.
_MOST_BYTES = 2_000_000
_JOB: TypeAdapter[Job | None] = TypeAdapter(Job | None)
_KNOWN: TypeAdapter[Known | None] = TypeAdapter(Known | None)

log = logging.getLogger(__name__)


class RemoteDesk:
    def __init__(self, settings: Settings, server: str, stop: threading.Event) -> None:
        if not settings.token:
            raise MarqabError(
                "Set MARQAB_TOKEN to one from `marqab token add NAME --scope collect`."
            )
        token = settings.token.get_secret_value().strip()
        if not (token.isascii() and token.isprintable()):
            raise MarqabError("MARQAB_TOKEN is not a token; copy it again.")
        base = f"{_checked(server, settings)}/api/v1/collector"
        headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
        self._client = httpx.Client(base_url=base, headers=headers, timeout=60)
        self._stop = stop
        self._masker = Pseudonymiser("")

    def start(self, platform: str) -> None:
        self._post(f"/{platform}/start", retries=())

    def take(self, platform: str) -> Job | None:
        try:
            job = _JOB.validate_python(self._post(f"/{platform}/jobs"))
        except ValidationError:
            raise RefusedError("The server's job cannot be read; run the same version.") from None
        if job:
            self._masker = Pseudonymiser("", job.public)
        return job

    def renew(self, lease: str, requests: int, limited_until: datetime | None = None) -> int:
        body = {"requests": requests, "limited_until": limited_until}
        return int(self._post(f"/leases/{lease}/renew", body)["requests"])

    def recall(self, lease: str, thread_id: str) -> Known | None:
        return _KNOWN.validate_python(
            self._post(f"/leases/{lease}/known", {"thread_id": thread_id})
        )

    def reserve(self, lease: str, posts: int) -> int:
        # Not sent again: a refund that arrived twice would let the bill pass the cap.
        return int(self._post(f"/leases/{lease}/reserve", {"posts": posts}, retries=())["posts"])

    def send(self, lease: str, captures: Sequence[Capture], official: bool = False) -> None:
        # JSON spends six bytes on an Arabic letter.
        if len(captures) > 1 and sum(6 * len(c.text) + 600 for c in captures) > _MOST_BYTES:
            self.send(lease, captures[: len(captures) // 2], official)
            self.send(lease, captures[len(captures) // 2 :], official)
        else:
            masked = (
                replace(c, text=self._masker.mask(c.text, c.names), names=()) for c in captures
            )
            self._post(f"/leases/{lease}/posts", {"posts": list(masked), "official": official})

    def finish(self, lease: str, requests: int, report: Report) -> None:
        report = replace(report, message=pack_message(report.message))
        self._post(f"/leases/{lease}/finish", {"requests": requests, "report": report})

    def close(self) -> None:
        self._client.close()

    def _post(self, path: str, body: Any = None, retries: Sequence[float] | None = None) -> Any:
        """Waits out a lost connection, as after the lid was closed. Sending twice is harmless."""
        content = json.dumps(to_jsonable_python(body))
        for wait in (*(RETRY_SECONDS if retries is None else retries), None):
            try:
                response = self._client.post(path, content=content)
                if response.status_code < 500 and response.status_code != 429:
                    return _answer(response, path)
                problem = f"HTTP {response.status_code}"
            except httpx.HTTPError as error:
                problem = type(error).__name__
            if wait is None or self._stop.wait(wait):
                break
            log.warning("The server did not answer (%s); trying again", problem)
        raise MarqabError(f"The server at {self._client.base_url.host} did not answer ({problem}).")


def _answer(response: httpx.Response, path: str) -> Any:
    if response.status_code in (401, 403):
        raise RefusedError("The server refused MARQAB_TOKEN; it needs the collect scope.")
    if response.status_code == 404 and path.startswith("/leases/"):
        raise LeaseEndedError("The server has ended this job.")
    if response.is_success and "json" in response.headers.get("content-type", ""):
        return response.json()
    error = MarqabError if path.startswith("/leases/") else RefusedError
    raise error(f"The server answered with HTTP {response.status_code}; is it this Marqab version?")


def _checked(server: str, settings: Settings) -> str:
    server = server.strip() if "://" in server else f"https://{server.strip()}"
    try:
        url = urlsplit(server)
        valid = url.hostname and url.port != 0 and url.scheme in ("http", "https")
    except ValueError:
        valid = False
    if not valid:
        raise MarqabError(f"{server!r} is not a server's address.")
    local = url.hostname in ("localhost", "127.0.0.1", "::1") or settings.allow_private_addresses
    if url.scheme == "http" and not local:
        raise MarqabError("Use https:// for --server, since the token and the posts travel to it.")
    return server.rstrip("/")
