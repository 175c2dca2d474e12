"""Dates as people and programs write them."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo
from functools import lru_cache
from typing import Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from marqab.files.fields.zones import split_zone
from marqab.files.records import FileError, ReadOptions, RowError, quoted
from marqab.translation import Message

DAY_FIRST, MONTH_FIRST = "day-first", "month-first"
_YEARS = range(1971, 2100)
_EXCEL_EPOCH = date(1899, 12, 30)
# What programs write for a date that they do not have.
_ZEROS = (date(1970, 1, 1), date(1900, 1, 1), _EXCEL_EPOCH, date.min)
_PLAIN = str.maketrans("٠١٢٣٤٥٦٧٨٩۰۱۲۳۴۵۶۷۸۹٫،", "01234567890123456789. ", "\u200e\u200f\u061c")
_MISSING = frozenset(
    ("", "-", "—", "?", "؟", "n/a", "#n/a", "na", "nan", "nat", "null", "none", "unknown")
) | {"inconnu", "inconnue", "غير معروف", "غير متوفر", "لا يوجد"}
# Excel saves a long number as it shows it, and six digits of a Unix time are hours out.
_ROUNDED = re.compile(r"\d([.,]\d{0,6})?e\+?(0?9|1\d)")
_NUMBER = re.compile(r"\d+([.,]\d+)?(e\+?\d\d?)?")
_MERIDIEM = r"(?<![^\W\d])(?:[ap]\.?m\.?|صباح\S*|مساء\S*|ص|م)(?!\w)"
_CLOCK = re.compile(
    r"(?:(?<=\d)t|\bat |\bà |(?:في )?الساعة )?(?<!\d)(\d{1,2})[:h](\d\d)(?::(\d\d)(?:[.,](\d+))?)?"
    rf" ?({_MERIDIEM})? ?"
    r"\(?(z\b|(?:utc|gmt)? ?[+-]\d\d?(?::?\d\d)?(?![\d/.-])|[a-z]{2,4}t\b|utc|[a-z]{3,4}$)?\)?"
)
_YEAR_FIRST = re.compile(r"(\d{4}) ?[/.-] ?(\d\d?) ?[/.-] ?(\d\d?)")
_YEAR_LAST = re.compile(r"(?<![\d/.:-])(\d\d?) ?([/.-]) ?(\d\d?) ?\2 ?(\d{4}|\d\d)(?![\d:])")
_RELATIVE = re.compile(
    r"\d+ ?([smhdwyjسدي]|mins?|hrs?|sem|days?|weeks?|years?)|.*(ago|منذ|قبل|il y a|yesterday|أمس).*"
    r"|(today|just now|hier|aujourd.hui|اليوم|الآن)\b\D*(\d\d?[:h]\d\d\D*)?"
)
# Maghrebi and Levantine month names that dateparser lacks.
_MONTHS = {
    "jan": "جانفي|ك(?:انون)? ?(?:(?:ال)?ثان[يى]|2)",
    "feb": "فيفري|شباط",
    "mar": "[آا]ذار",
    "apr": "[أا]فريل|نيسان",
    "may": "ماي|[أا]يار",
    "jun": "جوان|حزيران",
    "jul": "جويلي[ةه]|يوليوز|تموز",
    "aug": "[أا]وت|غشت|[آا]ب",
    "sep": "شتنبر|[أا]يلول",
    "oct": "ت(?:شرين)? ?(?:(?:ال)?[أا]ول|1)",
    "nov": "نونبر|ت(?:شرين)? ?(?:(?:ال)?ثان[يى]|2)",
    "dec": "دجنبر|ك(?:انون)? ?(?:(?:ال)?[أا]ول|1)",
}
_MONTH = re.compile("|".join(rf"(?P<{month}>\b(?:{names})\b)" for month, names in _MONTHS.items()))


class RelativeDateError(RowError):
    """A date such as "3 days ago", which says nothing once the day of writing is unknown."""


class DateReader:
    """Reads one file's dates. `column` gives them all again, to settle what 03/04/2026 means."""

    def __init__(
        self,
        options: ReadOptions,
        column: Callable[[], Iterable[Any]] = tuple,
        in_utc: bool = False,
    ) -> None:
        if options.date_order not in (None, DAY_FIRST, MONTH_FIRST):
            raise FileError(
                "The date order is {day_first} or {month_first}.",
                "date_order",
                day_first=DAY_FIRST,
                month_first=MONTH_FIRST,
                cli="See --date-order.",
            )
        self._order, self._column = options.date_order, column
        self._is_told = options.date_order is not None
        try:
            self.zone: tzinfo = ZoneInfo(options.timezone) if options.timezone else UTC
        except (ZoneInfoNotFoundError, ValueError, OSError):
            message = Message(
                "{timezone} is not a zone such as Asia/Beirut.",
                timezone=quoted(options.timezone),
                cli="See --timezone.",
            )
            raise FileError(message, "timezone") from None
        self.assumed_zone, self._in_utc = False, in_utc
        self._cell_kinds: set[type] = set()

    def read(self, value: Any, clock: Any = None, zone: Any = None) -> datetime | None:
        """The moment in UTC. `clock` and `zone` are for parts that have columns of their own."""
        try:
            own_zone = _zone_in_cell(zone) if type(zone) is str else None
            own_zone = UTC if self._in_utc else own_zone
            moment = self._moment(value, own_zone or self.zone)
            if moment is None or (moment.date() in _ZEROS and moment.time() == time()):
                return None
            if clock and moment.time() == time():
                moment = _at_clock(moment, clock)
            if moment.year not in _YEARS:
                raise ValueError
        except (ValueError, OverflowError, OSError):
            raise RowError(
                "{value} is not a date", value=quoted(value), cli="(see --date-column)"
            ) from None
        if moment.tzinfo is None:
            self.assumed_zone |= own_zone is None
            moment = moment.replace(tzinfo=own_zone or self.zone)
        return moment.astimezone(UTC)

    def _moment(self, value: Any, usual: tzinfo) -> datetime | None:
        if type(value) is str and len(value) > 8 and value[4] == "-":
            try:
                return datetime.fromisoformat(value)
            except ValueError:
                pass
        if isinstance(value, date):
            self._saw(date)
            return value if isinstance(value, datetime) else datetime.combine(value, time())
        text = _tidy(value)
        if text in _MISSING:
            return None
        if _ROUNDED.fullmatch(text):
            raise RowError(
                "a spreadsheet rounded its date to {value}; import the original file", value=value
            )
        if len(text) == 14 and text.startswith("20") and text.isdecimal():
            return datetime.fromisoformat(f"{text[:8]}T{text[8:]}")
        if _NUMBER.fullmatch(text):
            return _from_number(float(text.replace(",", ".")))
        if _RELATIVE.fullmatch(text):
            raise RelativeDateError
        text, zone = split_zone(text, usual)
        clock, rest = _split_clock(text)
        return datetime.combine(self._day(rest), clock, clock.tzinfo or zone)

    def _day(self, text: str) -> date:
        if named := _MONTH.search(text):
            numbers = re.findall(r"\d+", f"{text[: named.start()]} {text[named.end() :]}")
            text = f" {named.lastgroup} ".join(numbers)
        if len(re.findall(r"\d+", text)) > 3:
            raise ValueError(text)
        if match := _YEAR_FIRST.search(text):
            return date(*map(int, match.groups()))
        if not (match := _YEAR_LAST.search(text)):
            return _named_day(text)
        first, second, year = int(match[1]), int(match[3]), int(match[4])
        self._saw(str)
        order = _evident_order(match)
        if order is None and first != second:
            order = self._order = self._order or self._settle(match[0])
        elif order and self._order not in (None, order):
            raise RowError(
                "{match} is not a {order} date",
                match=quoted(match[0]),
                order=self._order,
                cli="(see --date-order)",
            )
        day, month = (second, first) if order == MONTH_FIRST else (first, second)
        return date(year if year > 99 else year + (2000 if year < 70 else 1900), month, day)

    def _saw(self, kind: type) -> None:
        if kind not in self._cell_kinds:
            self._cell_kinds.add(kind)
            if len(self._cell_kinds) == 2 and not self._is_told and _is_swapped(self._column()):
                raise FileError(
                    "Excel seems to have swapped day and month in the dates up to the 12th, and "
                    "left the others as text; use the original file, or choose a date order to "
                    "take the dates as they are.",
                    "date_order",
                    (DAY_FIRST, MONTH_FIRST),
                    cli="See --date-order.",
                )

    def _settle(self, example: str) -> str:
        matches = (_YEAR_LAST.search(_tidy(value)) for value in self._column())
        orders = {_evident_order(match) for match in matches if match} - {None}
        # Nobody who writes the month first uses dots.
        if len(orders) == 1 or (not orders and "." in example):
            return str(next(iter(orders), DAY_FIRST))
        raise FileError(
            "the date {example} can be read two ways.",
            "date_order",
            (DAY_FIRST, MONTH_FIRST),
            example=quoted(example),
            cli=f"Pass --date-order {DAY_FIRST} or --date-order {MONTH_FIRST}.",
        )


def _tidy(value: Any) -> str:
    text = "" if value is None else unicodedata.normalize("NFKC", str(value)[:100])
    text = text.translate(_PLAIN).lower().replace("بتوقيت غرينتش", "gmt").replace("غرينتش", "gmt")
    return " ".join(text.split())


def _evident_order(match: re.Match[str]) -> str | None:
    first, second = int(match[1]), int(match[3])
    if first <= 12 < second <= 31:
        return MONTH_FIRST
    return DAY_FIRST if second <= 12 < first <= 31 else None


def _is_swapped(column: Iterable[Any]) -> bool:
    """Excel makes a date of 03/04 in its own order, and leaves 25/04 as text if that is not it."""
    cells, texts = set(), 0
    for value in column:
        if isinstance(value, date):
            cells.add((value.day, value.month))
        elif match := _YEAR_LAST.search(_tidy(value)):
            if not _evident_order(match):
                return False
            texts += 1
    return texts > 1 and len(cells) > 1 and max(cells)[0] <= 12


def _from_number(number: float) -> datetime | None:
    if number == 0:
        return None
    if 25_000 < number < 80_000:
        elapsed = timedelta(seconds=round(number * 86_400))
        return datetime.combine(_EXCEL_EPOCH, time()) + elapsed
    if 19e6 < number < 21e6:
        return datetime.fromisoformat(str(int(number)))
    # Seconds, milliseconds, microseconds or nanoseconds since 1970.
    while number > 1e11:
        number /= 1000
    return datetime.fromtimestamp(number, UTC)


def _at_clock(day: datetime, clock: Any) -> datetime:
    if isinstance(clock, float) and 0 < clock < 1:
        return day + timedelta(seconds=round(clock * 86_400))
    found, _ = _split_clock(_tidy(clock))
    return datetime.combine(day, found, found.tzinfo or day.tzinfo)


def _split_clock(text: str) -> tuple[time, str]:
    if not (match := _CLOCK.search(text)):
        return time(), text
    hour, minute, second, fraction, half, zone = match.groups()
    rest = f"{text[: match.start()]} {text[match.end() :]}"
    # Right-to-left programs may put the half of the day before the time.
    if not half and (stray := re.search(_MERIDIEM, text[: match.start()])):
        half, rest = stray[0], rest.replace(stray[0], " ", 1)
    hours = int(hour) % 12 + 12 * (half[0] in "pم") if half and int(hour) <= 12 else int(hour)
    micro = int(f"{fraction or 0:0<6}"[:6])
    clock = time(hours, int(minute), int(second or 0), micro, _zone(zone) if zone else None)
    return clock, rest.strip(" ,")


@lru_cache(256)
def _zone(name: str) -> tzinfo:
    if name in ("z", "utc", "gmt"):
        return UTC
    # Here it is Arabia's standard time, not the Atlantic's.
    if name == "ast":
        return timezone(timedelta(hours=3))
    if match := re.search(r"([+-])(\d\d?):?(\d\d)?$", name):
        offset = timedelta(hours=int(match[2]), minutes=int(match[3] or 0))
        return timezone(offset if match[1] == "+" else -offset)
    from dateparser.timezone_parser import pop_tz_offset_from_string

    if (zone := pop_tz_offset_from_string(f"12:00 {name}")[1]) is None:
        raise ValueError(name)
    return timezone(zone.utcoffset(None))


@lru_cache(256)
def _zone_in_cell(cell: str) -> tzinfo | None:
    text = _tidy(cell)
    try:
        return split_zone(text, UTC)[1] or (_zone(text) if text not in _MISSING else None)
    except (ValueError, RowError):
        return None


def _named_day(text: str) -> date:
    has_month_and_year = re.search(r"[^\W\d]{2}", text) and re.search(r"\d\D+\d", text)
    if day := has_month_and_year and _parse_day(text):
        return day
    raise ValueError(text)


@lru_cache(20_000)
def _parse_day(text: str) -> date | None:
    import dateparser

    settings: Any = {"STRICT_PARSING": True, "PARSERS": ["absolute-time"], "DATE_ORDER": "DMY"}
    moment = dateparser.parse(text, languages=["en", "ar", "fr"], settings=settings)
    return moment.date() if moment else None
