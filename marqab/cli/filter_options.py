"""The options that choose posts, shared by every command that takes `Filters`."""

from marqab.cli.option_groups import Command, Values, add_options, option
from marqab.facets import FACETS

# Field of `Filters`: its option, and what it chooses.
_SINGLES = {
    "since": ("--since", "From this date or time, or from 24h, 7d or 2w ago."),
    "until": ("--until", "Up to this time, or to the end of this date."),
    "search": ("--search", 'Only posts with these words; also "a phrase", -not and (a OR b).'),
    "thread_id": ("--thread", "Only the thread with this id."),
    "timezone": ("--timezone", "The zone of days and dates. Default: MARQAB_TIMEZONE."),
}


def with_filters(command: Command) -> Command:
    """Gives a command the options, as its `filters` and, if it has that parameter, its `zone`."""
    added = [option(f.field, list[str] | None, f.help, f.option or f"--{f.name}") for f in FACETS]
    added += [option(name, str | None, help, flag) for name, (flag, help) in _SINGLES.items()]
    return add_options(command, added, _gather, fills=("filters", "zone"))


def _gather(values: Values) -> Values:
    from marqab.settings import load_settings
    from marqab.storage.query.filters import Filters, parse_time, time_zone

    zone = time_zone(values.pop("timezone") or load_settings().timezone)
    for name in ("since", "until"):
        values[name] = values[name] and parse_time(values[name], zone, end=name == "until")
    return {"filters": Filters(**values), "zone": zone}
