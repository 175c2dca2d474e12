"""Template filters: numbers, times and names as a reader of one language expects them."""

from datetime import UTC, date, datetime, timedelta
from typing import Any
from zoneinfo import ZoneInfo

from jinja2 import pass_context
from jinja2.runtime import Context

from marqab.facets import NO_LANGUAGE
from marqab.post import DATASET_PREFIX, now
from marqab.translation import N_, translations
from marqab.web.pages.names import NAMES

GAP = "–"
_NAMED_FACETS = ("dialect", "language", "script", "platform", "category", "label")
_MONTHS = N_("Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec")
_DAY = 86_400
_AGENTS = (
    (("Edg", "Edge"), ("Firefox", "Firefox"), ("Chrome", "Chrome"), ("Safari", "Safari")),
    [(name, name) for name in ("Android", "iPhone", "iPad", "Windows", "Mac", "Linux")],
)


class Formats:
    def __init__(self, language: str) -> None:
        self._catalogue = translations(language)
        self._gettext = self._catalogue.gettext
        self._months = self._gettext(_MONTHS).split()
        self._marks = str.maketrans({"fr": {",": "\u202f", ".": ","}}.get(language, {}))
        # In Arabic the year and the time would otherwise read as one run of digits.
        self._before_time = "، " if language == "ar" else " "
        self._percent_sign = "\u202f%" if language == "fr" else "%"

    def number(self, value: float | None, digits: int = 0) -> str:
        if value is None:
            return GAP
        return f"{value:,.{digits}f}".translate(self._marks)

    def percent(self, share: float | None, digits: int = 1) -> str:
        if share is None:
            return GAP
        smallest = 10.0**-digits
        # A few posts among very many must not read as none.
        if 0 < share * 100 < smallest / 2:
            return f"<{self.number(smallest, digits)}{self._percent_sign}"
        return self.number(share * 100, digits) + self._percent_sign

    def interval(self, low: float, high: float) -> str:
        return f"{self.number(low * 100, 1)}–{self.percent(high)}"

    def points(self, difference: float) -> str:
        size = self.number(abs(difference) * 100, 1)
        return size if round(difference, 3) == 0 else f"{'−' if difference < 0 else '+'}{size}"

    def name(self, value: str) -> str:
        kind, _, member = str(value).partition(":")
        if kind in NAMES and member in NAMES:
            return f"{self.name(kind)}: {self.name(member)}"
        known = NAMES.get(value)
        return self._gettext(known) if known else str(value).removeprefix(DATASET_PREFIX)

    def day(self, value: date, pattern: str = "d MMM y") -> str:
        parts = {"d": value.day, "MMM": self._months[value.month - 1], "y": value.year}
        return " ".join(str(parts[name]) for name in pattern.split())

    @pass_context
    def when(self, context: Context, moment: datetime | str | None) -> str:
        if not moment:
            return self._gettext("No date")
        local = _aware(moment).astimezone(ZoneInfo(context["tz"]))
        return f"{self.day(local)}{self._before_time}{local:%H:%M}"

    @pass_context
    def from_time(self, context: Context, moment: datetime) -> str:
        """The start of a period: a date alone, if it begins with that day."""
        local = moment.astimezone(ZoneInfo(context["tz"]))
        return self.day(local) if starts_day(local) else self.when(context, moment)

    @pass_context
    def to_time(self, context: Context, moment: datetime) -> str:
        """The end of a period: its last day, if it takes in the whole of that."""
        local = moment.astimezone(ZoneInfo(context["tz"]))
        last_day = local - timedelta(days=1)
        return self.day(last_day) if starts_day(local) else self.when(context, moment)

    @pass_context
    def value_name(self, context: Context, value: str, facet: str) -> str:
        """What to call a value of a filter or a split. A name that a team gave stays as it is."""
        if facet == "group":
            return context["group_names"]().get(value, value)
        if (facet, value) == ("language", NO_LANGUAGE):
            return self._gettext("No words")
        return self.name(value) if facet in _NAMED_FACETS else value

    def ago(self, moment: datetime | str | None) -> str:
        if not moment:
            return GAP
        ahead = (_aware(moment) - now()).total_seconds()
        wording = self._gettext("in %(time)s") if ahead > 0 else self._gettext("%(time)s ago")
        return wording % {"time": self.duration(abs(ahead), 0.85)}

    def duration(self, seconds: float, least: float = 1.5) -> str:
        """In the largest unit of which it is at least so many."""
        sizes = (365 * _DAY, 30 * _DAY, 7 * _DAY, _DAY, 3600, 60)
        size = next((each for each in sizes if seconds >= least * each), 1)
        n, ngettext = max(round(seconds / size), 1), self._catalogue.ngettext
        wordings = {
            1: ngettext("%(n)s second", "%(n)s seconds", n),
            60: ngettext("%(n)s minute", "%(n)s minutes", n),
            3600: ngettext("%(n)s hour", "%(n)s hours", n),
            _DAY: ngettext("%(n)s day", "%(n)s days", n),
            7 * _DAY: ngettext("%(n)s week", "%(n)s weeks", n),
            30 * _DAY: ngettext("%(n)s month", "%(n)s months", n),
            365 * _DAY: ngettext("%(n)s year", "%(n)s years", n),
        }
        return wordings[size] % {"n": n}

    def filters(self) -> dict[str, Any]:
        amounts = self.number, self.percent, self.interval, self.points
        times = self.day, self.when, self.from_time, self.to_time, self.ago, self.duration
        return {
            method.__name__: method for method in (*amounts, *times, self.name, self.value_name)
        }


def browser(user_agent: str) -> str:
    """As much of a user agent as tells one's own sessions apart."""
    found = (next((name for mark, name in kind if mark in user_agent), "") for kind in _AGENTS)
    return " · ".join(filter(None, found)) or user_agent


def starts_day(local: datetime) -> bool:
    # Where summer time begins at midnight, a day starts at one.
    before = (local.astimezone(UTC) - timedelta(microseconds=1)).astimezone(local.tzinfo)
    return before.date() != local.date()


def _aware(moment: datetime | str) -> datetime:
    parsed = datetime.fromisoformat(moment) if isinstance(moment, str) else moment
    return parsed if parsed.tzinfo else parsed.replace(tzinfo=UTC)
