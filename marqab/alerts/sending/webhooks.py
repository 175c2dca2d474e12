"""Webhooks, signed as the Standard Webhooks specification says."""

import hmac
import json
import secrets
import time
from base64 import b64decode, b64encode
from typing import Any

import httpx

from marqab.addresses import guarded_client
from marqab.errors import MarqabError
from marqab.settings import Settings

SECRET_PREFIX = "whsec_"
TIMEOUT = 10


def new_secret() -> str:
    return SECRET_PREFIX + b64encode(secrets.token_bytes(32)).decode()


def signature(secret: str, message_id: str, timestamp: str, body: bytes) -> str:
    key = b64decode(secret.removeprefix(SECRET_PREFIX))
    digest = hmac.digest(key, f"{message_id}.{timestamp}.".encode() + body, "sha256")
    return f"v1,{b64encode(digest).decode()}"


def send_webhook(settings: Settings, url: str, secret: str, message: dict[str, Any]) -> None:
    """Raises `MarqabError` unless the answer is 2xx. The error never holds the secret URL."""
    body = json.dumps(message, ensure_ascii=False).encode()
    timestamp = str(int(time.time()))
    headers = {
        "content-type": "application/json",
        "user-agent": "Marqab",
        "webhook-id": message["id"],
        "webhook-timestamp": timestamp,
        "webhook-signature": signature(secret, message["id"], timestamp, body),
    }
    try:
        with (
            guarded_client(settings, timeout=TIMEOUT) as client,
            client.stream("POST", url, content=body, headers=headers) as response,
        ):
            status = response.status_code
    except httpx.HTTPError as error:
        raise MarqabError(
            "The webhook could not be reached ({cause}).", cause=type(error).__name__
        ) from None
    if not 200 <= status < 300:
        raise MarqabError("The webhook answered with status {status}.", status=status)
