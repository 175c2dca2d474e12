"""Sending what is in the outbox. A message leaves it only once its channel has accepted it."""

import logging
import threading
from datetime import timedelta
from typing import Any
from uuid import uuid4

import msgspec

from marqab.alerts.sending.channels import Channel, get_channel
from marqab.alerts.sending.digest import digest_text
from marqab.alerts.sending.notifiers import inert, notify
from marqab.alerts.sending.webhooks import send_webhook
from marqab.alerts.wording import Wording, as_json
from marqab.errors import MarqabError
from marqab.post import now
from marqab.settings import Settings
from marqab.storage.alerts import outbox as alert_outbox
from marqab.storage.alerts.alerts import Alert, attached_posts
from marqab.storage.query.filters import time_zone
from marqab.storage.store import Store

# If the sender dies, the message is due again after this long.
CLAIM = timedelta(seconds=30)
FIRST_RETRY, LONGEST_RETRY = timedelta(seconds=2), timedelta(minutes=15)
QUOTED_POSTS, QUOTED_LENGTH = 3, 300

log = logging.getLogger(__name__)


def drain(store: Store, name: str, stop: threading.Event) -> None:
    """Send what is due on one channel."""
    while not stop.is_set() and (delivery := alert_outbox.claim(store, name, CLAIM)):
        try:
            send(store, get_channel(store, name), delivery.payload)
        except Exception as error:
            # Any other error's message may hold the URL, and so a password.
            reason = str(error) if isinstance(error, MarqabError) else type(error).__name__
            log.warning("A message to %s will be tried again: %s", name, reason)
            alert_outbox.mark_failed(store, delivery.id, reason, back_off(delivery.attempts))
        else:
            alert_outbox.mark_delivered(store, delivery.id)


def back_off(attempts: int) -> timedelta:
    return min(FIRST_RETRY * 2 ** min(attempts - 1, 20), LONGEST_RETRY)


def send_test(store: Store, name: str) -> None:
    """At once and not through the outbox, so that a failure is raised to whoever asked."""
    head = {"id": f"msg_{uuid4().hex}", "type": "test", "timestamp": now(), "data": {}}
    send(store, get_channel(store, name), msgspec.to_builtins(head))


def send(store: Store, channel: Channel, payload: dict[str, Any]) -> None:
    title, lines, data = _compose(store, channel, payload)
    if channel.secret:
        message = payload | {"text": "\n".join([title, *lines]), "data": data}
        send_webhook(store.settings, channel.url, channel.secret, message)
    else:
        notify(store.settings, channel.url, payload["id"], title, "\n\n".join(lines))


def _compose(
    store: Store, channel: Channel, payload: dict[str, Any]
) -> tuple[str, list[str], dict[str, Any]]:
    wording = Wording(channel.language, time_zone(store.settings.timezone), inert)
    site = _site(store.settings)
    if payload["type"] == "test":
        return wording.say("test", "title"), [wording.say("test", "detail"), f"{site}/alerts"], {}
    if payload["type"] == "digest":
        title, lines = digest_text(payload, wording)
        return title, [*lines, site], payload["data"]
    alert = msgspec.convert(payload["data"], Alert)
    data = as_json(alert, wording, site, terms=channel.include_text)
    title = wording.say("message", payload["type"].removeprefix("alert."), title=data["title"])
    if channel.include_text:
        data["posts"] = _quoted(store, alert)
    quotes = [f"“{inert(post['text'][:QUOTED_LENGTH])}”" for post in data.get("posts", ())]
    return title, [*wording.summary(alert), *quotes, data["url"]], data


def _quoted(store: Store, alert: Alert) -> list[dict[str, Any]]:
    # Read only now, so that a post which was erased meanwhile is not sent.
    posts = [post for post in attached_posts(store, alert.id, QUOTED_POSTS) if post["text"]]
    return [{name: post[name] for name in ("platform", "id", "url", "text")} for post in posts]


def _site(settings: Settings) -> str:
    host = "localhost" if ":" in settings.host else settings.host.replace("0.0.0.0", "127.0.0.1")
    return (settings.public_url or f"http://{host}:{settings.port}").rstrip("/")
