"""A message from the outbox in words, as one channel is to get it."""

from typing import Any, NamedTuple

from marqab.alerts.lifecycle.alert import Alert
from marqab.alerts.sending.channels import Channel
from marqab.alerts.sending.digest import digest_text
from marqab.alerts.sending.notifiers import inert
from marqab.alerts.wording import Wording, as_json
from marqab.settings import Settings
from marqab.storage.alerts.alerts import attached_posts
from marqab.storage.query.filters import time_zone
from marqab.storage.store import Store
from marqab.translation import Message

QUOTED_POSTS, QUOTED_LENGTH = 3, 300


class Content(NamedTuple):
    title: str
    lines: list[str]
    # For a webhook.
    data: dict[str, Any]


def compose(store: Store, channel: Channel, payload: dict[str, Any]) -> Content | None:
    """None if the channel has since been limited to other alerts."""
    wording = Wording(store, channel.language, time_zone(store.settings.timezone), inert)
    site = _site(store.settings)
    if payload["type"] == "test":
        lines = [wording.say(Message("Alerts will arrive here.")), f"{site}/alerts"]
        return Content(wording.say(Message("Test message from Marqab")), lines, {})
    if payload["type"] == "digest":
        title, lines = digest_text(payload, wording)
        return Content(title, [*lines, site], payload["data"])
    if (alert := channel.view_of(Alert.parse(payload["data"]))) is None:
        return None
    data = as_json(alert, wording, site, words=channel.include_text)
    if channel.include_text:
        data["posts"] = _quoted(store, alert, channel)
    quotes = [f"“{inert(post['text'][:QUOTED_LENGTH])}”" for post in data.get("posts", ())]
    title = wording.title(alert, payload["type"].removeprefix("alert."))
    return Content(title, [*wording.summary(alert), *quotes, data["url"]], data)


def _quoted(store: Store, alert: Alert, channel: Channel) -> list[dict[str, Any]]:
    # Read only now, so that a post which was erased meanwhile is not sent.
    posts = attached_posts(store, alert.id, QUOTED_POSTS, watches=channel.watches)
    return [
        {"platform": post["platform"], "id": post["id"], "url": post["url"], "text": post["text"]}
        for post in posts
        if post["text"]
    ]


def _site(settings: Settings) -> str:
    host = "localhost" if ":" in settings.host else settings.host.replace("0.0.0.0", "127.0.0.1")
    return (settings.public_url or f"http://{host}:{settings.port}").rstrip("/")
