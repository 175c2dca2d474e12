"""How soon to come back: often while a thread is active, rarely once it is quiet."""

from datetime import timedelta

from marqab.crawlers.registry import PLATFORMS
from marqab.errors import MarqabError
from marqab.settings import Settings

SHORTEST_INTERVAL = {
    "high": timedelta(minutes=5),
    "normal": timedelta(minutes=15),
    "low": timedelta(hours=1),
}
LONGEST_INTERVAL = timedelta(days=1)
RETIRED_AFTER = timedelta(days=14)


def hourly_budget(settings: Settings, platform: str) -> int:
    for name, requests in settings.request_budget.items():
        if name not in PLATFORMS or requests < 1:
            raise MarqabError(
                f"MARQAB_REQUEST_BUDGET has {name}={requests}; it takes 1 or more requests "
                f"an hour for any of {', '.join(PLATFORMS)}."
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
