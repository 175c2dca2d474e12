"""What the reader is told, and what it gives back."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from marqab.errors import MarqabError
from marqab.post import MAX_TEXT_LENGTH, Capture, now
from marqab.translation import N_, Message, at

# The limits that stop a whole file. Each is far above what people's files hold.
MAX_LINE_LENGTH = 8_000_000
MAX_DOCUMENT_LENGTH = 64_000_000
MAX_COLUMNS = 16_384

CELL_ERRORS = ("#NAME?", "#NOM?", "#VALUE!", "#VALEUR!", "#ERROR!")
_NEEDS_CARE = re.compile("[\r\0\ud800-\udfff]")
_UNDECODED = re.compile("[\udc80-\udcff]")
_SURROGATE = re.compile("[\ud800-\udfff]")
_PLACES = {"line": N_("line {number}"), "row": N_("row {number}")}


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """A column is given by its name or its number from 1; `none` means that there is none."""

    text_column: str | None = None
    id_column: str | None = None
    date_column: str | None = None
    author_column: str | None = None
    parent_column: str | None = None
    thread_column: str | None = None
    url_column: str | None = None
    # The column that names each row's page, and so its watch.
    watch_column: str | None = None
    # The columns to store as they are, to filter and split by.
    keep: tuple[str, ...] = ()
    platform: str | None = None
    sheet: str | None = None
    encoding: str | None = None
    input_format: str | None = None
    date_order: str | None = None
    timezone: str | None = None
    header: bool = True
    # The number of the line or row that names the columns. Those above it are passed over.
    header_row: int | None = None


class FileError(MarqabError):
    """The whole file cannot be read. `option` names the `ReadOptions` field that would help."""

    def __init__(
        self, message: str, option: str | None = None, choices: Iterable[str] = (), /, **values: Any
    ) -> None:
        super().__init__(message, **values)
        self.option, self.choices = option, list(choices)


class RowError(MarqabError):
    """One row cannot be read. The message is a clause that says why; the other rows go on."""


@dataclass(slots=True)
class Row:
    """One row of a file. It is rejected if it has a `problem`, and else empty if it has no text."""

    place: int
    text: str = ""
    values: Mapping[str, Any] = field(default_factory=dict)
    problem: str | None = None
    capture: Capture | None = None
    watch: str | None = None
    # A chat's message, as its lines stand in the file.
    lines: Sequence[str] = ()


@dataclass(frozen=True)
class Layout:
    """What is known about the tables that one tool writes."""

    name: str
    # The columns that give the tool away.
    marks: str = ""
    # The platform of every row, or how to tell it from a row.
    platform: str | Callable[[Mapping[str, Any]], str] | None = None
    # For each role that the usual names get wrong, the tool's names for it, best first.
    preset: Mapping[str, str] = field(default_factory=dict)
    # Why a row is not a post, if it is not.
    fault: Callable[[Mapping[str, Any]], str | None] | None = None
    # Undoes the tool's escapes in a text.
    unescape: Callable[[str], str] | None = None
    # Its times are in UTC, though they do not say so.
    in_utc: bool = False


@dataclass(kw_only=True)
class Reading:
    """An open file. Iterating gives its rows, once."""

    kind: str
    rows: Iterator[Row]
    # What a row's `place` counts: a line or a row.
    unit: str = "line"
    columns: list[str] = field(default_factory=list)
    # The column that plays each role: text, id, date and so on.
    fields: dict[str, str] = field(default_factory=dict)
    layout: Layout | None = None
    notes: list[str] = field(default_factory=list)
    saved_at: datetime = field(default_factory=now)

    def __iter__(self) -> Iterator[Row]:
        return self.rows

    def describe(self, row: Row) -> str:
        return at(place_in_file(self.unit, row.place), row.problem or "")

    def note(self, message: str) -> None:
        if message not in self.notes:
            self.notes.append(message)


def place_in_file(unit: str, number: int) -> Message:
    return Message(_PLACES[unit], number=number)


def text_row(place: int, text: Any, values: Mapping[str, Any]) -> Row:
    if text in CELL_ERRORS:
        return Row(
            place,
            "",
            values,
            Message("a spreadsheet took its text for a formula and left {text}", text=text),
        )
    try:
        return Row(place, clean_text(text), values)
    except RowError as error:
        return Row(place, "", values, error.message)


def capture_row(place: int, capture: Capture) -> Row:
    values = {"platform": capture.platform, "id": capture.id, "created_at": capture.created_at}
    row = text_row(place, capture.text, values | {"text": capture.text})
    capture.text, row.capture = row.text, capture
    return row


def clean_text(value: Any) -> str:
    text = value.strip() if type(value) is str else cell_text(value)
    if len(text) > MAX_TEXT_LENGTH:
        if len(text) > MAX_LINE_LENGTH:
            raise too_long(Message("a cell"))
        raise RowError("the text is longer than {limit:,} characters", limit=MAX_TEXT_LENGTH)
    if not text.isprintable() and _NEEDS_CARE.search(text):
        if _UNDECODED.search(text):
            raise RowError(
                "it has bytes that are not in the file's encoding", cli="(see --encoding)"
            )
        # Half an emoji is what is left when a tool cuts a text short.
        text = _SURROGATE.sub("\ufffd", text).replace("\0", "")
        text = text.replace("\r\n", "\n").replace("\r", "\n").strip()
    return text


def cell_text(value: Any) -> str:
    """A cell as a spreadsheet shows it: 12 for 12.0, and nothing for a missing value."""
    if value is None or value != value:
        return ""
    if isinstance(value, dict | list):
        raise RowError("it has a list or an object where a single value belongs")
    if isinstance(value, bytes):
        return value.decode(errors="surrogateescape").strip()
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return str(value).strip()


def too_long(what: str, limit: int = MAX_LINE_LENGTH) -> FileError:
    return FileError(
        "{what} is longer than the limit of {limit:,} characters.", what=what, limit=limit
    )


def quoted(value: Any) -> str:
    text = str(value).encode(errors="replace").decode()
    return f'"{text[:40]}…"' if len(text) > 40 else f'"{text}"'
