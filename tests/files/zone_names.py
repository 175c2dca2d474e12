"""Writes `zone_names.json` from Unicode's CLDR, which Babel carries for a thousand locales.

Run it as `python -m tests.files.zone_names`.
"""

import json
from collections import defaultdict
from datetime import timedelta, timezone
from statistics import mode
from zoneinfo import ZoneInfo, available_timezones

from babel import Locale
from babel.core import get_global

from marqab.files.fields.zones import NAMES_FILE, SUMMER, WINTER

CITIES = {"مكة": "Asia/Riyadh", "مكة المكرمة": "Asia/Riyadh", "السعودية": "Asia/Riyadh"}


def every_name():
    known, locales = available_timezones(), [Locale(code) for code in ("en", "fr", "ar")]
    for name, key in get_global("windows_zone_mapping").items():
        if key in known:
            yield from (
                (each, ZoneInfo(key)) for each in (name, name.replace("Standard", "Daylight"))
            )
    cities = {str(about.get("city")): key for key, about in locales[-1].time_zones.items()}
    cities |= CITIES
    yield from ((f"توقيت {city}", ZoneInfo(key)) for city, key in cities.items() if key in known)
    regions = defaultdict(list)
    for key, region in get_global("meta_zones").items():
        if key in known:
            regions[region].append(ZoneInfo(key))
    for locale in locales:
        yield locale.time_zones["Etc/UTC"]["long"]["standard"], ZoneInfo("UTC")
    for region, zones in regions.items():
        forms = forms_of(zones)
        for locale in locales:
            for form, name in locale.meta_zones.get(region, {}).get("long", {}).items():
                yield str(name), forms[form]


def forms_of(zones):
    """A region's time all year, in winter and in summer, as most of its places keep it."""
    offsets = [[zone.utcoffset(day) or timedelta() for day in (WINTER, SUMMER)] for zone in zones]
    usual = mode(map(tuple, offsets))
    return {
        "generic": zones[offsets.index(list(usual))],
        "standard": timezone(min(usual)),
        "daylight": timezone(min(usual) + timedelta(hours=1)),
    }


if __name__ == "__main__":
    names = defaultdict(dict)
    for name, zone in every_name():
        is_fixed = isinstance(zone, timezone)
        names[f"{WINTER.replace(tzinfo=zone):%z}" if is_fixed else zone.key][name] = None
    lines = (
        f"{json.dumps(key)}: {json.dumps(list(own), ensure_ascii=False)}"
        for key, own in names.items()
    )
    NAMES_FILE.write_text("{\n" + ",\n".join(lines) + "\n}\n", "utf-8")
