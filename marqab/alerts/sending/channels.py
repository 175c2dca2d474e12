"""Where alerts go: a signed webhook for an http(s) URL, and Apprise for any other."""

import json
from collections.abc import Mapping
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

from pydantic import Field, StringConstraints
from sqlalchemy import Connection

from marqab.alerts.definitions import Definition, Name, Text, check_names
from marqab.errors import MarqabError, NotFoundError
from marqab.storage.alerts import outbox as alert_outbox
from marqab.storage.alerts.alerts import Alert, Kind
from marqab.storage.keys import checked_key
from marqab.storage.sealing import seal_with_key, unseal_with_key
from marqab.storage.store import Store

Language = Literal["en", "fr", "ar"]
# These want their own form of message, and Apprise takes their URLs as they are.
_CHAT_HOOKS = (
    "https://hooks.slack.com/services/",
    "https://discord.com/api/webhooks/",
    "https://chat.googleapis.com/v1/",
)
Url = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=2000)]


class ChannelOptions(Definition):
    language: Language = "en"
    kinds: tuple[Kind, ...] = Field(default=(), description="Default: every kind.")
    watches: tuple[Text, ...] = Field(
        default=(), max_length=1000, description="Default: every watch."
    )
    alerts: bool = True
    digest: bool = True
    include_text: bool = Field(default=False, description="Send a few posts' text with each alert.")


class NewChannel(ChannelOptions):
    name: Name
    url: Url = Field(description="A webhook's https:// URL, or an Apprise URL.")


class Channel(NewChannel):
    secret: str | None = None

    @property
    def is_webhook(self) -> bool:
        url = self.url.lower()
        return url.startswith(("http://", "https://")) and not url.startswith(_CHAT_HOOKS)

    @property
    def service(self) -> str:
        """As much of the URL as is safe to show: the rest holds passwords and tokens."""
        scheme = self.url.partition("://")[0]
        return f"{scheme}://{urlsplit(self.url).hostname if scheme.startswith('http') else ''}…"


class SealedChannel(ChannelOptions):
    """A channel as it is stored. Only the pseudonym key opens its URL and signing secret."""

    name: Name
    service: str
    sealed: str

    def wants(self, alert: Alert) -> bool:
        # A backlog is in no watch and concerns them all.
        everyones = any(finding.reason == "behind" for finding in alert.findings)
        kind = not self.kinds or not set(self.kinds).isdisjoint(alert.kinds)
        watch = not self.watches or everyones or not set(self.watches).isdisjoint(alert.watches)
        return self.alerts and kind and watch


def channels_in(connection: Connection) -> list[SealedChannel]:
    return [SealedChannel.parse(each) for each in alert_outbox.read_channels(connection)]


def list_channels(store: Store) -> list[SealedChannel]:
    with store.read() as connection:
        return channels_in(connection)


def describe_channels(store: Store) -> list[dict[str, Any]]:
    """Each channel without its secrets, and how its deliveries are going."""
    health = alert_outbox.channel_health(store)
    return [
        {"name": channel.name, "service": channel.service}
        | channel.model_dump(mode="json", include=set(ChannelOptions.model_fields))
        | vars(health.get(channel.name, alert_outbox.Health()))
        for channel in list_channels(store)
    ]


def get_channel(store: Store, name: str) -> Channel:
    """Raises where the store's pseudonym key is not at hand."""
    stored = _find(store, name)
    if not (secrets := unseal_with_key(stored.sealed, checked_key(store))):
        raise MarqabError(f"The address of {name!r} is damaged; remove it and add it again.")
    return Channel.parse(stored.model_dump(exclude={"service", "sealed"}) | json.loads(secrets))


def add_channel(store: Store, given: NewChannel) -> Channel:
    channel = _checked(store, Channel.parse(given.stored()))
    check_names(store, "watch", channel.watches)
    alert_outbox.insert_channel(store, _sealed(store, channel))
    return channel


def change_channel(store: Store, name: str, changes: Mapping[str, Any]) -> Channel:
    before = get_channel(store, name)
    channel = before.changed(changes)
    if channel.is_webhook != before.is_webhook:
        raise MarqabError("A webhook cannot become another service, or the reverse; add a channel.")
    if channel.url != before.url:
        channel = _checked(store, channel)
    check_names(store, "watch", set(channel.watches) - set(before.watches))
    alert_outbox.update_channel(store, _sealed(store, channel))
    return channel


def remove_channel(store: Store, name: str) -> None:
    alert_outbox.delete_channel(store, _find(store, name).name)


def _find(store: Store, name: str) -> SealedChannel:
    for channel in list_channels(store):
        if channel.name == name:
            return channel
    raise NotFoundError(
        f"There is no channel named {name!r}; `marqab alerts channel list` shows them."
    )


def _sealed(store: Store, channel: Channel) -> dict[str, Any]:
    values = channel.stored()
    secrets = json.dumps({name: values.pop(name, None) for name in ("url", "secret")})
    sealed = seal_with_key(secrets, checked_key(store))
    return values | {"service": channel.service, "sealed": sealed}


def _checked(store: Store, channel: Channel) -> Channel:
    from marqab.addresses import check_url
    from marqab.alerts.sending.notifiers import open_service
    from marqab.alerts.sending.webhooks import new_secret

    if not channel.is_webhook:
        open_service(channel.url, store.settings)
        return channel
    check_url(channel.url, store.settings)
    return channel.changed({"secret": channel.secret or new_secret()})
