"""Sending what is in the outbox. A message is tried until someone has accepted it."""

import logging
import threading
from datetime import timedelta
from typing import Any
from uuid import uuid4

import msgspec

from marqab.alerts.sending.channels import (
    DEFERRED,
    REFUSED,
    SENT,
    Channel,
    get_channel,
    recipient_digest,
    refusal,
)
from marqab.alerts.sending.mail import RecipientError, RefusedError
from marqab.alerts.sending.messages import Content, compose
from marqab.alerts.sending.notifiers import notify
from marqab.alerts.sending.webhooks import send_webhook
from marqab.errors import MarqabError
from marqab.post import now
from marqab.storage.alerts import outbox
from marqab.storage.alerts.outbox import Delivery
from marqab.storage.store import Store
from marqab.translation import Message

# If the sender dies, the message is due again after this long.
CLAIM = timedelta(seconds=30)
FIRST_RETRY, LONGEST_RETRY = timedelta(seconds=2), timedelta(minutes=15)
# Once others have the message, a recipient who cannot take it is tried for about a day.
MOST_ATTEMPTS = 100

log = logging.getLogger(__name__)


def drain(store: Store, name: str, stop: threading.Event) -> None:
    """Send what is due on one channel."""
    while not stop.is_set() and (delivery := outbox.claim(store, name, CLAIM)):
        try:
            _deliver(store, get_channel(store, name), delivery)
        except Exception as error:
            # Any other error's message may hold the URL, and so a password.
            reason = error.message if isinstance(error, MarqabError) else type(error).__name__
            log.warning("A message to %s will be tried again: %s", name, reason)
            outbox.mark_failed(store, delivery.id, reason, back_off(delivery.attempts))
        else:
            outbox.mark_done(store, delivery.id)


def back_off(attempts: int) -> timedelta:
    return min(FIRST_RETRY * 2 ** min(attempts - 1, 20), LONGEST_RETRY)


def send_test(store: Store, name: str) -> None:
    """At once and not through the outbox, so that a failure is raised to whoever asked."""
    head = {"id": f"msg_{uuid4().hex}", "type": "test", "timestamp": now(), "data": {}}
    channel, payload = get_channel(store, name), msgspec.to_builtins(head)
    content, failures = compose(store, channel, payload), {}
    for recipient in (everyone := channel.all_recipients()):
        try:
            _send(store, channel, recipient, payload, content)
        except RecipientError as error:
            failures[recipient] = error.message
    if failures and not channel.is_mail and len(failures) == len(everyone):
        raise MarqabError(failures[everyone[0]])
    if failures:
        raise MarqabError(refusal(list(failures)))


def _deliver(store: Store, channel: Channel, delivery: Delivery) -> None:
    """Send it to each recipient who does not have it yet. Raises if it is to be tried again."""
    content, states = compose(store, channel, delivery.payload), dict(delivery.recipients)
    recipients = {recipient_digest(store, each): each for each in channel.all_recipients()}
    behind = {digest for own in delivery.earlier for digest in own if own[digest] == DEFERRED}
    settled = (SENT, REFUSED) if SENT in states.values() else ()
    failure = Message("A recipient has yet to accept an earlier message.")
    for digest, recipient in recipients.items():
        if states.get(digest) in settled:
            continue
        states[digest] = DEFERRED
        try:
            if digest not in behind:
                _send(store, channel, recipient, delivery.payload, content)
                states[digest] = SENT
        except RecipientError as error:
            states[digest] = REFUSED if isinstance(error, RefusedError) else DEFERRED
            failure = error.message
        outbox.note_recipients(store, delivery.id, states, states[digest] == SENT, CLAIM)
    deferred = any(states[digest] == DEFERRED for digest in recipients)
    if SENT not in states.values() or (deferred and delivery.attempts < MOST_ATTEMPTS):
        raise MarqabError(failure)


def _send(
    store: Store, channel: Channel, recipient: str, payload: dict[str, Any], content: Content | None
) -> None:
    if content is None:
        return
    title, lines, data = content
    if channel.is_webhook and channel.secret:
        message = payload | {"text": "\n".join([title, *lines]), "data": data}
        send_webhook(store.settings, channel.url, channel.secret, message)
    else:
        notify(store.settings, channel.url, recipient, payload["id"], title, "\n\n".join(lines))
