"""The columns that a user chose to store: each row's page, and others to filter and split by."""

import re
import unicodedata
from collections import defaultdict
from datetime import datetime, time
from typing import Any

from marqab.files.fields.columns import find_column, is_about_writers
from marqab.files.records import FileError, Reading, ReadOptions, Row, cell_text, clean_text, quoted

MAX_KEPT_COLUMNS = 10
# Each value has its own rates, so a column of ids or free text would swamp the store.
MAX_DIFFERENT_VALUES = 1000
_LONGEST = 80
_ROLES_OF_ONE_POST = ("text", "id", "parent", "url")
_INVISIBLE = re.compile(
    "[\0-\x08\x0e-\x1f\x7f\u061c\u200b\u200e\u200f\u202a-\u202e\u2066-\u2069\ufeff]"
)
_BLANKS = frozenset(("", "-", "n/a", "#n/a", "nan", "null"))


class ChosenColumns:
    def __init__(self, reading: Reading, options: ReadOptions) -> None:
        self._watch = reading.fields.get("watch")
        if options.watch_column and not self._watch:
            self._watch = find_column(reading.columns, options.watch_column, "watch_column")
        if self._watch:
            _refuse_writers(reading, self._watch, "watch_column")
        self._kept = dict(_kept_column(reading, wanted) for wanted in options.keep)
        if len(self._kept) > MAX_KEPT_COLUMNS:
            raise FileError("at most {limit} columns can be kept.", "keep", limit=MAX_KEPT_COLUMNS)
        self._spellings: dict[str, dict[str, str]] = defaultdict(dict)

    def read(self, row: Row) -> None:
        """Give the row its watch, and its capture the kept values."""
        if self._watch:
            row.watch = self._value(self._watch, row.values.get(self._watch), "watch_column")
        for column, name in self._kept.items():
            if row.capture and (value := self._value(column, row.values.get(column), "keep")):
                row.capture.kept[name] = value

    def _value(self, column: str, cell: Any, option: str) -> str | None:
        if isinstance(cell, datetime) and cell.time() == time():
            cell = cell.date()
        if isinstance(cell, list):
            cell = ", ".join(map(cell_text, cell))
        text = _tidy(clean_text(cell))
        if text.lower() in _BLANKS:
            return None
        # "Beirut" and "beirut" are one value, written as the file first has it.
        seen = self._spellings[column]
        text = seen.setdefault(text.casefold(), text)
        if len(seen) > MAX_DIFFERENT_VALUES:
            raise FileError(
                "{column} has over {limit:,} different values, too many to split by; "
                "choose a column such as page, region or party.",
                option,
                column=quoted(column),
                limit=MAX_DIFFERENT_VALUES,
            )
        return text if option == "watch_column" else shortened(text)


def shortened(name: str) -> str:
    return name if len(name) <= _LONGEST else f"{name[: _LONGEST - 1]}…"


def _tidy(text: str) -> str:
    return unicodedata.normalize("NFC", " ".join(_INVISIBLE.sub("", text[:2000]).split()))


def _kept_column(reading: Reading, wanted: str) -> tuple[str, str]:
    """The column, and the name to keep it under: as typed, which is the same for every file."""
    column = str(find_column(reading.columns, wanted, "keep"))
    _refuse_writers(reading, column, "keep")
    is_personal = column in map(reading.fields.get, _ROLES_OF_ONE_POST)
    if is_personal and column != reading.fields.get("watch"):
        raise FileError(
            "{column} holds the posts' texts, ids or links, so it cannot be kept.",
            "keep",
            column=quoted(column),
        )
    return column, shortened(_tidy(column if wanted.isdecimal() else wanted))


def _refuse_writers(reading: Reading, column: str, option: str) -> None:
    """Rates by its values would be a ranking of people, under their own names."""
    if is_about_writers(column) or column in map(reading.fields.get, ("author", "name")):
        raise FileError(
            "{column} names the posts' writers, whom Marqab never ranks. If it names only public "
            "pages, change its heading to “page”.",
            option,
            column=quoted(column),
        )
