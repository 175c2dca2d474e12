"""Where alerts go: Apprise for each address that it knows, and a signed webhook for the rest."""

import hmac
import json
from collections.abc import Mapping
from contextlib import suppress
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

from pydantic import Field, StringConstraints, field_validator
from sqlalchemy import Connection

from marqab.alerts.definitions import Definition, Name, Text, check_names
from marqab.alerts.kinds.registry import KindName
from marqab.alerts.lifecycle.alert import Alert
from marqab.alerts.sending import mail
from marqab.alerts.sending.notifiers import (
    is_known_service,
    open_service,
    parsed_service,
    recipients_of,
)
from marqab.errors import MarqabError, NotFoundError
from marqab.storage.alerts import outbox as alert_outbox
from marqab.storage.keys import checked_key
from marqab.storage.sealing import seal_with_key, unseal_with_key
from marqab.storage.store import Store
from marqab.translation import Message

Language = Literal["en", "fr", "ar"]
# What became of a message for one recipient.
SENT, REFUSED, DEFERRED = "sent", "refused", "deferred"
_SECRETS = ("url", "secret", "recipients")
Url = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=2000)]


class ChannelOptions(Definition):
    language: Language = "en"
    kinds: tuple[KindName, ...] = Field(default=(), description="Default: every kind.")
    watches: tuple[Text, ...] = Field(
        default=(), max_length=1000, description="Default: every watch."
    )
    alerts: bool = True
    digest: bool = True
    include_text: bool = Field(default=False, description="Send a few posts' text with each alert.")

    def view_of(self, alert: Alert) -> Alert | None:
        """As much of the alert as this channel may be told."""
        return alert.limited_to(self.watches, self.kinds) if self.alerts else None


class Addressed(ChannelOptions):
    recipients: tuple[Text, ...] = Field(
        default=(), max_length=100, description="E-mail: in place of those in the URL."
    )

    @field_validator("recipients")
    @classmethod
    def _are_addresses(cls, recipients: tuple[str, ...]) -> tuple[str, ...]:
        return mail.checked_addresses(recipients)


class NewChannel(Addressed):
    name: Name
    url: Url = Field(description="A webhook's https:// URL, or an Apprise URL.")


class Channel(NewChannel):
    secret: str | None = None

    @property
    def is_webhook(self) -> bool:
        is_web = self.url.lower().startswith(("http://", "https://"))
        return is_web and not is_known_service(self.url)

    @property
    def is_mail(self) -> bool:
        return not self.is_webhook and mail.is_mail(parsed_service(self.url))

    def all_recipients(self) -> list[str]:
        """Each is sent a message of its own, so that one refusal repeats it to no other."""
        if self.is_webhook:
            return ["#1"]
        return list(self.recipients) or recipients_of(parsed_service(self.url))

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
        | _deliveries(store, channel.name, health.get(channel.name, alert_outbox.Health()))
        for channel in list_channels(store)
    ]


def recipient_digest(store: Store, recipient: str) -> str:
    """What the outbox calls a recipient, so that the store alone names nobody."""
    return hmac.new(checked_key(store).encode(), recipient.encode(), "sha256").hexdigest()[:16]


def refusal(recipients: list[str]) -> Message:
    return Message("The message was refused for {recipients}.", recipients=recipients)


def get_channel(store: Store, name: str) -> Channel:
    """Raises where the store's pseudonym key is not at hand."""
    stored = _find(store, name)
    if not (secrets := unseal_with_key(stored.sealed, checked_key(store))):
        raise MarqabError(
            "The address of {name!r} is damaged; remove it and add it again.", name=name
        )
    return Channel.parse(stored.model_dump(exclude={"service", "sealed"}) | json.loads(secrets))


def add_channel(store: Store, given: NewChannel) -> Channel:
    channel = _checked(store, Channel.parse(given.stored()))
    check_names(store, "watch", channel.watches)
    alert_outbox.insert_channel(store, _sealed(store, channel))
    return channel


def change_channel(store: Store, name: str, changes: Mapping[str, Any]) -> Channel:
    before = get_channel(store, name)
    # A new URL brings its own recipients.
    channel = before.changed({"recipients": None, **changes} if "url" in changes else changes)
    if channel.is_webhook != before.is_webhook:
        raise MarqabError("A webhook cannot become another service, or the reverse; add a channel.")
    if (channel.url, channel.recipients) != (before.url, before.recipients):
        channel = _checked(store, channel)
    check_names(store, "watch", set(channel.watches) - set(before.watches))
    alert_outbox.update_channel(store, _sealed(store, channel))
    return channel


def remove_channel(store: Store, name: str) -> None:
    alert_outbox.delete_channel(store, _find(store, name).name)


def _deliveries(store: Store, name: str, health: alert_outbox.Health) -> dict[str, Any]:
    recipients, refused = [], []
    # Without the key, the waiting messages' error says what is wrong.
    with suppress(MarqabError):
        channel = get_channel(store, name)
        everyone = channel.all_recipients()
        states = {each: health.recipients.get(recipient_digest(store, each)) for each in everyone}
        recipients = everyone if channel.is_mail else []
        if recipients or SENT in states.values():
            refused = [each for each, state in states.items() if state in (REFUSED, DEFERRED)]
    error = health.error or (refusal(refused) if refused else None)
    figures = {"waiting": health.waiting, "delivered_at": health.delivered_at, "error": error}
    return {"recipients": recipients, "refused": refused} | figures


def _find(store: Store, name: str) -> SealedChannel:
    for channel in list_channels(store):
        if channel.name == name:
            return channel
    raise NotFoundError(
        "There is no channel named {name!r}.",
        name=name,
        cli="`marqab alerts channel list` shows them.",
    )


def _sealed(store: Store, channel: Channel) -> dict[str, Any]:
    values = channel.stored()
    secrets = json.dumps({name: values.pop(name) for name in _SECRETS if name in values})
    sealed = seal_with_key(secrets, checked_key(store))
    return values | {"service": channel.service, "sealed": sealed}


def _checked(store: Store, channel: Channel) -> Channel:
    from marqab.addresses import check_url
    from marqab.alerts.sending.webhooks import new_secret

    if channel.recipients and not channel.is_mail:
        raise MarqabError("Only an e-mail channel has recipients.")
    if not channel.is_webhook:
        open_service(channel.url, store.settings)
        return channel
    check_url(channel.url, store.settings)
    return channel.changed({"secret": channel.secret or new_secret()})
