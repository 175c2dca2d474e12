"""The daily digest: each watch's figures, what was raised, and whether collection is alive."""

from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta
from typing import Any

import msgspec

from marqab.alerts.kinds.silence import SilenceRule
from marqab.alerts.lifecycle.reading import list_alerts
from marqab.alerts.sending.channels import ChannelOptions, list_channels
from marqab.alerts.wording import Wording
from marqab.storage.alerts.outbox import enqueue
from marqab.storage.alerts.posts import live_memberships
from marqab.storage.collection.watches import read_watches
from marqab.storage.query.filters import Filters, time_zone
from marqab.storage.query.rates import rates, totals
from marqab.storage.store import Store, set_state
from marqab.translation import Message

DIGEST_HOUR = 8
MOST_WATCHES = 30
_STATE = "alert_digest_day"
_FIGURES = ("posts", "hate", "identity", "political", "hate_rate", "low", "high")
_MOST_ALERTS = 10_000
# The digest says whether collection is running even where the team has turned its silence rule off.
_ANY_SILENCE = SilenceRule(name="digest", kind="silence")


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
    reported = [f for alert in unresolved for f in alert.findings if not f.ended]
    silent = any(concerns(found.watches) for found in _ANY_SILENCE.check(store, now, reported))
    watches = [watch for watch in _watches(store, filters) if concerns([watch["name"]])]
    total = dict(totals(store, filters))
    runs = (watch["last_run_at"] for watch in watches if watch["status"] == "ok")
    # Imported posts say nothing about collection.
    live = any(concerns(each.watches or ("",)) for each in live_memberships(store, since, now))
    active = live or any(run and run >= since for run in runs)
    data = {
        "collecting": active and not silent,
        "alerts": sum(bool(alert.limited_to(only)) for alert in raised),
        "open": sum(not own.resolved_at for alert in unresolved if (own := alert.limited_to(only))),
        "total": {name: total[name] for name in _FIGURES},
        "watches": watches,
    }
    return msgspec.to_builtins({"type": "digest", "timestamp": now, "data": data})


def digest_text(payload: dict[str, Any], wording: Wording) -> tuple[str, list[str]]:
    data, time = payload["data"], datetime.fromisoformat(payload["timestamp"])
    alive, attention = Message("Collection is running."), Message("Collection needs attention.")
    lines: list[Iterable[Message]] = [
        [alive if data["collecting"] else attention],
        [
            Message(
                "Alerts raised: {alerts:,}. Still open: {open:,}.",
                alerts=data["alerts"],
                open=data["open"],
            )
        ],
        _figures(Message("All posts"), data["total"], wording),
        *(_watch_lines(watch, wording) for watch in data["watches"][:MOST_WATCHES]),
    ]
    if (more := len(data["watches"]) - MOST_WATCHES) > 0:
        lines.append([Message("Further watches: {count:,}.", count=more)])
    title = Message("Marqab digest: the 24 hours to {time}", time=wording.time(time))
    return wording.say(title), [wording.joined(line) for line in lines]


def _watches(store: Store, filters: Filters) -> list[dict[str, Any]]:
    """Those in trouble first, then the busiest."""
    found = {row["watch"]: dict(row) for row in rates(store, filters, "watch")}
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


def _watch_lines(watch: dict[str, Any], wording: Wording) -> Iterator[Message]:
    yield from _figures(wording.quote(watch["name"]), watch, wording)
    if watch["status"] == "paused":
        yield Message("It is paused.")
    elif watch["status"] in ("blocked", "failed"):
        yield Message("Its last run failed.")
    if run := watch["last_run_at"]:
        yield Message("Last run: {time}.", time=wording.time(datetime.fromisoformat(run)))


def _figures(name: str, row: dict[str, Any], wording: Wording) -> list[Message]:
    if not row["posts"]:
        return [Message("{name}: no posts were assessed.", name=name)]
    flagged = Message(
        "{name}: {hate:,} of {posts:,} posts flagged as hate ({rate}).",
        name=name,
        hate=row["hate"],
        posts=row["posts"],
        rate=wording.rate(row["hate_rate"], row["low"], row["high"]),
    )
    return [flagged, wording.kinds_of_hate(row["hate"], row["political"])]
