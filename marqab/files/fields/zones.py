"""Time zones as files name them: Asia/Beirut, Arab Standard Time, توقيت شرق أوروبا الصيفي."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime, timedelta, timezone, tzinfo
from functools import cache, lru_cache
from statistics import mode
from zoneinfo import ZoneInfo, available_timezones

from marqab.files.records import RowError, quoted

_ZONE_WORD = re.compile(r"\btime\b|heure |توقيت|[a-z]{4}/[a-z]{3}")
_OFFSET = re.compile(r"\d ?(?:[ap]m )?(?:utc|gmt)? ?[+-]\d\d:?\d\d\b|(?:utc|gmt) ?[+-]\d")
_WINTER, _SUMMER = (datetime.fromisoformat(day) for day in ("2025-01-15", "2025-07-15"))
_CITIES = {"مكة": "Asia/Riyadh", "مكة المكرمة": "Asia/Riyadh", "السعودية": "Asia/Riyadh"}


def split_zone(text: str, usual: tzinfo) -> tuple[str, tzinfo | None]:
    """A lower-case date without the zone that it names in full, and that zone.

    `usual` settles a name that means two zones. An unknown name raises `ValueError`.
    """
    if not _ZONE_WORD.search(text):
        return text, None
    if _OFFSET.search(text):
        return re.sub(r"\(.*", "", text), None
    text = _plain(text)
    name = _longest_name(re.sub(r"\d+", "0", text))
    zones = _names()[name]
    if len({_WINTER.replace(tzinfo=zone) for zone in zones}) > 1:
        zones = [zone for zone in zones if zone.utcoffset(_WINTER) == usual.utcoffset(_WINTER)]
    if not zones:
        raise RowError(
            "{name} names two time zones; choose the one meant as the file's time zone",
            name=quoted(name),
            cli="(see --timezone)",
        )
    return re.sub(rf"[(\[ب]?{re.escape(name)}[)\]]?", " ", text).strip(), zones[0]


def _plain(name: str) -> str:
    return unicodedata.normalize("NFKC", name).lower().replace("’", "'")


@lru_cache(1024)
def _longest_name(text: str) -> str:
    return max((name for name in _names() if name in text), key=len)


@cache
def _names() -> dict[str, list[tzinfo]]:
    names = defaultdict(list)
    for name, zone in _every_name():
        names[_plain(name)].append(zone)
    return names


def _every_name() -> Iterator[tuple[str, tzinfo]]:
    from babel import Locale
    from babel.core import get_global

    known, locales = available_timezones(), [Locale(code) for code in ("en", "fr", "ar")]
    yield from ((key, ZoneInfo(key)) for key in known if "/" in key)
    for name, key in get_global("windows_zone_mapping").items():
        if key in known:
            yield from (
                (each, ZoneInfo(key)) for each in (name, name.replace("Standard", "Daylight"))
            )
    cities = {str(about.get("city")): key for key, about in locales[-1].time_zones.items()}
    cities |= _CITIES
    yield from ((f"توقيت {city}", ZoneInfo(key)) for city, key in cities.items() if key in known)
    regions = defaultdict(list)
    for key, region in get_global("meta_zones").items():
        if key in known:
            regions[region].append(ZoneInfo(key))
    for locale in locales:
        yield locale.time_zones["Etc/UTC"]["long"]["standard"], ZoneInfo("UTC")
    for region, zones in regions.items():
        forms = _forms(zones)
        for locale in locales:
            for form, name in locale.meta_zones.get(region, {}).get("long", {}).items():
                yield str(name), forms[form]


def _forms(zones: list[ZoneInfo]) -> dict[str, tzinfo]:
    """A region's time all year, in winter and in summer, as most of its places keep it."""
    offsets = [[zone.utcoffset(day) or timedelta() for day in (_WINTER, _SUMMER)] for zone in zones]
    usual = mode(map(tuple, offsets))
    return {
        "generic": zones[offsets.index(list(usual))],
        "standard": timezone(min(usual)),
        "daylight": timezone(min(usual) + timedelta(hours=1)),
    }
