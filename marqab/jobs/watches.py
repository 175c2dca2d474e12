"""Managing watches, for the command line and the API alike."""

import re
from collections.abc import Container
from dataclasses import asdict, dataclass
from datetime import datetime, timedelta
from itertools import count
from urllib.parse import urlsplit

from marqab.crawlers import revisits
from marqab.crawlers.outcomes import Outcome
from marqab.crawlers.registry import named
from marqab.crawlers.target import Target
from marqab.crawlers.urls import parse_target
from marqab.errors import MarqabError
from marqab.post import now
from marqab.settings import Settings
from marqab.storage.collection import leases, pauses, watches
from marqab.storage.collection.tags import checked_name, tags_by_watch, watch_names
from marqab.storage.store import Store
from marqab.translation import Message

PRIORITIES = tuple(revisits.SHORTEST_INTERVAL)
_BY_HAND = "paused"
# A watch that is due may wait this long behind others, or longer if the budget stretches it.
_PATIENCE = timedelta(hours=1)
_NOT_RUNNING = {
    "status": "partial",
    "outcome": "not_running",
    "message": None,
    "advice": "Start `marqab serve`, or whichever collector takes this platform.",
}


@dataclass(frozen=True, slots=True, kw_only=True)
class WatchStatus:
    name: str
    platform: str
    kind: str
    url: str
    priority: str
    paused: bool
    # waiting, ok, partial (it is missing posts), blocked, failed or paused.
    status: str
    # running, queued, or None between visits.
    activity: str | None
    outcome: str | None
    message: str | None
    advice: str | None
    created_at: datetime
    last_run_at: datetime | None
    last_ok_at: datetime | None
    next_run_at: datetime | None
    # What the priority asks for, and what the platform's request budget allows.
    interval_seconds: int
    revisit_seconds: int
    threads: int
    advertised: int
    collected: int
    uncounted: int
    failing_threads: int
    coverage: float | None


@dataclass(frozen=True, slots=True)
class PlatformPause(pauses.Pause):
    advice: str


def add_watch(
    store: Store,
    settings: Settings,
    target: str,
    name: str | None = None,
    priority: str = "normal",
    platform: str | None = None,
) -> WatchStatus:
    parsed = parse_target(target, platform)
    if named(parsed.platform).any_site:
        from marqab.addresses import check_url

        check_url(parsed.url, settings)
    interval = _interval(priority)
    taken = watches.watch_addresses(store)
    if twin := next((other for other, url in taken.items() if _same(url, parsed)), None):
        raise MarqabError("That address is already watched as {name!r}.", name=twin)
    # Posts and tags go by name, so a name that has any is only for the address that it had.
    removed = watches.removed_watches(store, parsed.url)
    if not name:
        used = {*watch_names(store), *tags_by_watch(store), *removed}
        name = _free_name(parsed, {*taken, *(each for each in used if not removed.get(each))})
    elif (name := _valid(name)) not in taken and removed.get(name) is False:
        raise MarqabError(
            "The posts of a removed watch are stored as {name!r}; choose another name.", name=name
        )
    about = {"name": name, "priority": priority, "public_name": parsed.public_name}
    about |= {"platform": parsed.platform, "kind": parsed.kind, "url": parsed.url}
    watches.insert_watch(store, parsed.key, **about, interval_seconds=interval)
    return get_watch(store, settings, name)


def _same(url: str, target: Target) -> bool:
    # Handles and hashtags ignore case; ids, and a newspaper's paths, do not.
    caseless = target.kind in ("page", "group", "account", "hashtag")
    return url.casefold() == target.url.casefold() if caseless else url == target.url


def _valid(name: str) -> str:
    # The name is a part of the watch's address in the API.
    if "/" in name or not name.strip(" ."):
        raise MarqabError("A watch's name needs a letter or a digit, and may not have a slash.")
    return checked_name("watch", name)


def _free_name(target: Target, taken: Container[str]) -> str:
    host = (urlsplit(target.url).hostname or "").removeprefix("www.")
    words = (
        host
        if named(target.platform).any_site
        else f"{target.platform} {target.key or target.kind}"
    )
    base = re.sub(r"[^\w.]+", "-", words).strip("-")[:60]
    names = (base if number == 1 else f"{base}-{number}" for number in count(1))
    return next(name for name in names if name not in taken)


def _interval(priority: str) -> float:
    if priority not in PRIORITIES:
        raise MarqabError("The priority must be one of {names}.", names=PRIORITIES)
    return revisits.SHORTEST_INTERVAL[priority].total_seconds()


def list_watches(store: Store, settings: Settings, name: str | None = None) -> list[WatchStatus]:
    demand = leases.hourly_demand(store)
    held = {p.platform: p for p in platform_pauses(store) if p.collector == pauses.EVERYONE}
    return [
        _status(
            store,
            watch,
            revisits.stretch(settings, watch.platform, demand),
            held.get(watch.platform),
        )
        for watch in watches.read_watches(store, name)
    ]


def get_watch(store: Store, settings: Settings, name: str) -> WatchStatus:
    if not (found := list_watches(store, settings, name)):
        raise watches.missing(name)
    return found[0]


def _status(
    store: Store, watch: watches.Watch, stretch: float, pause: PlatformPause | None
) -> WatchStatus:
    facts = {k: v for k, v in asdict(watch).items() if k in WatchStatus.__dataclass_fields__}
    if watch.status == "ok" and watch.failing_threads:
        facts |= {"status": "partial", **watches.latest_loss(store, watch.name)}
    facts["advice"] = facts["outcome"] and Outcome(facts["outcome"]).advice(watch.platform)
    queued = watch.due_at and watch.due_at <= now() and not (watch.paused or pause)
    facts["activity"] = "running" if watch.running else "queued" if queued else None
    wanted = _interval(watch.priority)
    if queued and watch.due_at and watch.status == "ok" and not watch.running:
        waited = now() - max(watch.due_at, watch.served_at or watch.due_at)
        if waited > max(_PATIENCE, timedelta(seconds=wanted * stretch)):
            facts |= _NOT_RUNNING
    if watch.paused:
        facts |= {"status": "paused", "next_run_at": None, "advice": None}
    elif pause:
        facts |= {"outcome": pause.outcome, "message": pause.message, "advice": pause.advice}
        facts["status"] = "paused" if pause.outcome == _BY_HAND else "blocked"
        facts["next_run_at"] = pause.until and max(pause.until, watch.next_run_at or pause.until)
    facts |= {"interval_seconds": round(wanted), "revisit_seconds": round(wanted * stretch)}
    share = min(1.0, watch.collected / watch.advertised) if watch.advertised else None
    return WatchStatus(**facts, coverage=share)


def pause_watch(store: Store, name: str) -> None:
    watches.change_watch(store, name, paused=True)


def resume_watch(store: Store, name: str) -> None:
    """Also serves as "run now": its own address and its failed threads become due at once."""
    watches.change_watch(store, name, due=True, paused=False)


def set_priority(store: Store, name: str, priority: str) -> None:
    interval = _interval(priority)
    watches.change_watch(store, name, due=True, priority=priority, interval_seconds=interval)


def remove_watch(store: Store, name: str) -> None:
    """Stops collecting. The posts, and their rates under this name, stay."""
    watches.delete_watch(store, name, has_posts=name in watch_names(store))


def platform_pauses(store: Store) -> list[PlatformPause]:
    return [PlatformPause(**asdict(p), advice=_advice(p)) for p in pauses.read_pauses(store)]


def _advice(pause: pauses.Pause) -> str:
    if pause.outcome == _BY_HAND:
        return f"Run `marqab watch resume --platform {pause.platform}`."
    return Outcome(pause.outcome).advice(pause.platform)


def pause_platform(store: Store, platform: str) -> None:
    pauses.pause_platform(
        store,
        named(platform).name,
        _BY_HAND,
        Message("Collecting {platform} is paused.", platform=platform),
    )


def resume_platform(store: Store, platform: str) -> None:
    pauses.lift_pauses(store, named(platform).name)
