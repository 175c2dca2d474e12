"""Time zones as files name them: Asia/Beirut, Arab Standard Time, توقيت شرق أوروبا الصيفي."""

import json
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime, tzinfo
from functools import cache, lru_cache
from pathlib import Path
from zoneinfo import ZoneInfo, available_timezones

from marqab.files.records import RowError, quoted

_ZONE_WORD = re.compile(r"\btime\b|heure |توقيت|[a-z]{4}/[a-z]{3}")
_OFFSET = re.compile(r"\d ?(?:[ap]m )?(?:utc|gmt)? ?[+-]\d\d:?\d\d\b|(?:utc|gmt) ?[+-]\d")
WINTER, SUMMER = (datetime.fromisoformat(day) for day in ("2025-01-15", "2025-07-15"))
# Each zone's or offset's names in Unicode's CLDR. `tests/files/zone_names.py` writes it.
NAMES_FILE = Path(__file__).with_name("zone_names.json")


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
    if len({WINTER.replace(tzinfo=zone) for zone in zones}) > 1:
        zones = [zone for zone in zones if zone.utcoffset(WINTER) == usual.utcoffset(WINTER)]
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
    known = available_timezones()
    yield from ((key, ZoneInfo(key)) for key in known if "/" in key)
    for key, names in json.loads(NAMES_FILE.read_bytes()).items():
        if key in known or key[0] in "+-":
            zone = ZoneInfo(key) if key in known else datetime.strptime(key, "%z").tzinfo
            yield from ((name, zone) for name in names if zone)
