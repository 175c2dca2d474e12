"""How soon to come back: often while a thread is active, rarely once it is quiet."""

from datetime import datetime, timedelta

from marqab.crawlers.registry import PLATFORMS
from marqab.errors import MarqabError
from marqab.post import now
from marqab.settings import Settings

SHORTEST_INTERVAL = {
    "high": timedelta(minutes=5),
    "normal": timedelta(minutes=15),
    "low": timedelta(hours=1),
}
LONGEST_INTERVAL = timedelta(days=1)
RETIRED_AFTER = timedelta(days=14)
_BETWEEN_WHOLE_READS = timedelta(hours=6)


def hourly_budget(settings: Settings, platform: str) -> int:
    for name, requests in settings.request_budget.items():
        if name not in PLATFORMS or requests < 1:
            raise MarqabError(
                "MARQAB_REQUEST_BUDGET has {name}={requests}; it takes 1 or more requests "
                "an hour for any of {names}.",
                name=name,
                requests=requests,
                names=list(PLATFORMS),
            )
    return settings.request_budget.get(platform, PLATFORMS[platform].budget)


def stretch(settings: Settings, platform: str, demand: dict[str, float]) -> float:
    """How many times longer every interval must be for the platform's budget to hold."""
    return max(1.0, demand.get(platform, 0) / hourly_budget(settings, platform))


def thread_interval(priority: str, quiet_for: timedelta) -> timedelta:
    shortest = SHORTEST_INTERVAL[priority]
    return min(shortest * max(1.0, quiet_for / timedelta(hours=1)), LONGEST_INTERVAL)


def retry_interval(failures: int) -> timedelta:
    return min(timedelta(minutes=2 ** min(failures, 10)), timedelta(hours=6))


def is_whole_read_due(whole_at: datetime | None, active_at: datetime | None) -> bool:
    """Only a whole read finds edits and deep replies. A quiet thread gets one ever more rarely."""
    if not whole_at:
        return True
    return now() - whole_at > max(_BETWEEN_WHOLE_READS, whole_at - (active_at or whole_at))
