"""The daily digest: each watch's figures, what was raised, and whether collection is alive."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Any

import msgspec

from marqab.alerts.rules import Rule
from marqab.alerts.sending.channels import ChannelOptions, list_channels
from marqab.alerts.silence import silences
from marqab.alerts.wording import Wording
from marqab.storage.alerts.alerts import list_alerts
from marqab.storage.alerts.outbox import enqueue
from marqab.storage.alerts.posts import live_memberships
from marqab.storage.collection.watches import read_watches
from marqab.storage.query.filters import Filters, time_zone
from marqab.storage.query.rates import rates, totals
from marqab.storage.store import Store, set_state

DIGEST_HOUR = 8
MOST_WATCHES = 30
_STATE = "alert_digest_day"
_FIGURES = ("posts", "hate", "identity", "political", "hate_rate", "low", "high")
_MOST_ALERTS = 10_000
# The digest vouches for collection even where the team has turned its silence rule off.
_ANY_SILENCE = Rule.parse({"name": "digest", "kind": "silence"})


def queue_digests(store: Store, now: datetime) -> None:
    """Once a day, at the first chance after `DIGEST_HOUR`, and first on the day after the start."""
    local = now.astimezone(time_zone(store.settings.timezone))
    day, last = (local - timedelta(hours=DIGEST_HOUR)).date().isoformat(), store.get_state(_STATE)
    if last and day <= last:
        return
    channels = [channel for channel in list_channels(store) if channel.digest and last]
    payloads = [digest_message(store, channel, now) for channel in channels]
    with store.write() as connection:
        for channel, payload in zip(channels, payloads, strict=True):
            enqueue(connection, channel.name, payload | {"id": f"digest_{day}"})
        set_state(connection, _STATE, day)


def digest_message(store: Store, channel: ChannelOptions | None, now: datetime) -> dict[str, Any]:
    only, since = channel.watches if channel else (), now - timedelta(days=1)
    filters = Filters(watches=only, since=since, until=now)

    def concerns(watches: Any) -> bool:
        return not (only and watches) or not set(only).isdisjoint(watches)

    raised = list_alerts(store, since=since, limit=_MOST_ALERTS)
    unresolved = list_alerts(store, resolved=False, limit=_MOST_ALERTS)
    silent = any(concerns(finding.watches) for finding in silences(store, [_ANY_SILENCE], now))
    watches = [watch for watch in _watches(store, filters) if concerns([watch["name"]])]
    total = totals(store, filters)
    runs = (watch["last_run_at"] for watch in watches if watch["status"] == "ok")
    # Imported posts say nothing about collection.
    live = any(concerns(each.watches or ("",)) for each in live_memberships(store, since, now))
    active = live or any(run and run >= since for run in runs)
    data = {
        "collecting": active and not silent,
        "alerts": sum(concerns(alert.watches) for alert in raised),
        "open": sum(concerns(alert.watches) for alert in unresolved),
        "total": {name: total[name] for name in _FIGURES},
        "watches": watches,
    }
    return msgspec.to_builtins({"type": "digest", "timestamp": now, "data": data})


def digest_text(payload: dict[str, Any], wording: Wording) -> tuple[str, list[str]]:
    data, time = payload["data"], datetime.fromisoformat(payload["timestamp"])
    lines = [
        wording.say("digest", "alive" if data["collecting"] else "attention"),
        wording.say("digest", "alerts", count=data["alerts"], open=data["open"]),
        _figures(wording.say("series", "all"), data["total"], wording),
        *(" ".join(_watch_lines(watch, wording)) for watch in data["watches"][:MOST_WATCHES]),
    ]
    if (more := len(data["watches"]) - MOST_WATCHES) > 0:
        lines.append(wording.say("digest", "more", count=more))
    return wording.say("digest", "title", time=wording.time(time)), lines


def _watches(store: Store, filters: Filters) -> list[dict[str, Any]]:
    """Those in trouble first, then the busiest."""
    found = {row["watch"]: row for row in rates(store, filters, "watch")}
    states = {
        watch.name: ("paused" if watch.paused else watch.status, watch.last_run_at)
        for watch in read_watches(store)
    }
    rows = [
        {"name": name}
        | dict(zip(("status", "last_run_at"), states.get(name, (None, None)), strict=True))
        | {figure: found.get(name, {}).get(figure) for figure in _FIGURES}
        for name in found | states
    ]
    return sorted(rows, key=lambda row: row["status"] not in ("blocked", "failed"))


def _watch_lines(watch: dict[str, Any], wording: Wording) -> Iterator[str]:
    yield _figures(wording.quote(watch["name"]), watch, wording)
    if watch["status"] in ("paused", "blocked", "failed"):
        yield wording.say("digest", "paused" if watch["status"] == "paused" else "failing")
    if run := watch["last_run_at"]:
        yield wording.say("digest", "last_run", time=wording.time(datetime.fromisoformat(run)))


def _figures(name: str, row: dict[str, Any], wording: Wording) -> str:
    if not row["posts"]:
        return wording.say("digest", "empty", name=name)
    counts = {figure: wording.number(row[figure]) for figure in _FIGURES[:4]}
    rate = wording.rate(row["hate"], row["posts"])
    return wording.say("digest", "watch", name=name, rate=rate, **counts)
