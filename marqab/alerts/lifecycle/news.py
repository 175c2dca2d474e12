"""What each channel is told: its view of an alert, against the last message that it was sent."""

from collections.abc import Sequence
from datetime import datetime
from uuid import uuid4

import msgspec
from sqlalchemy import Connection

from marqab.alerts.lifecycle.alert import Alert
from marqab.alerts.sending.channels import SealedChannel
from marqab.storage.alerts.outbox import enqueue, last_messages


def announce(
    connection: Connection, alert: Alert, channels: Sequence[SealedChannel], now: datetime
) -> None:
    """Queue a message for each channel to which the alert now holds news."""
    if alert.muted or not channels:
        return
    last, id = last_messages(connection, alert.id), f"msg_{uuid4().hex}"
    for channel in channels:
        if view := channel.view_of(alert):
            told = Alert.parse(last[channel.name]["data"]) if channel.name in last else None
            if news := _news(told and channel.view_of(told), view):
                head = {"id": id, "type": f"alert.{news}", "timestamp": now}
                payload = msgspec.to_builtins(head | {"data": view.stored()})
                enqueue(connection, channel.name, payload, alert.id)


def _news(told: Alert | None, view: Alert) -> str | None:
    if view.resolved_at:
        return "resolved" if told and not told.resolved_at else None
    if told is None:
        return "opened"
    doubled = _size(view) >= 2 * _size(told) > 0 and not view.acknowledged_by
    return "updated" if told.resolved_at or doubled or _facts(view) - _facts(told) else None


def _facts(alert: Alert) -> set[str]:
    return {fact for finding in alert.findings for fact in finding.facts()}


def _size(alert: Alert) -> int:
    return max(finding.size for finding in alert.findings)
