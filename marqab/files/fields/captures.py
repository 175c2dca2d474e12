"""From a table's rows to captures: ids, dates, authors and links."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime
from functools import lru_cache, partial
from itertools import chain, islice
from pathlib import Path
from typing import Any

from marqab.crawlers.shapes import count_at
from marqab.files.fields.columns import assign_roles, fold
from marqab.files.fields.dates import DateReader, RelativeDateError
from marqab.files.fields.layouts import MARQAB
from marqab.files.fields.links import locate, platform_name, safe_link, use_facebook_ids
from marqab.files.formats.tables import SAMPLE_ROWS
from marqab.files.reader import open_rows
from marqab.files.records import Reading, ReadOptions, Row, RowError, cell_text, clean_text, quoted
from marqab.post import Capture
from marqab.translation import Message

MAX_ID_LENGTH = 200
MAX_PLATFORM_LENGTH = 100
_MOST_LATE_COLUMNS = 1000
_REMEMBERED_NAMES = 100_000
# Past this, a floating-point number has lost digits.
_EXACT = 2**53
_WHOLE = re.compile(r"(\d+)[.,]0+")
_EXPONENT = re.compile(r"\d([.,]\d+)?[eE]\+(\d{1,2})")
_ZERO_FILLED = re.compile(r"\d{15}0+")
_GROUPED = re.compile(r"\d{1,3}([,.\s٬])\d{3}(\1\d{3}){3,}")
_DATE_WORD = re.compile(r"(?i:(?<![a-z])date)|Date|تاريخ")
_PLAIN_ID = re.compile(r"[A-Za-z0-9_]{5,99}|[0-9]{1,4}")
_NO_VALUE = frozenset(("", "-", "n/a", "#n/a", "nan", "null", "none"))
_platform_name = lru_cache(256)(platform_name)


class _RoundedError(RowError):
    """A spreadsheet kept only the first digits of an id."""


@contextmanager
def open_captures(path: Path, options: ReadOptions, name: str | None = None) -> Iterator[Reading]:
    """Like `open_rows`, and each row that has text and no problem has a `capture`.

    Its `platform` is empty if the file gives none, and so is its `id`.
    """
    with open_rows(path, options, name) as reading:
        if reading.fields:
            names_utc = re.search("(utc|gmt)$", fold(reading.fields.get("date", "")))
            # Marqab writes UTC, and a workbook has no way to say so.
            if names_utc or reading.layout is MARQAB:
                options = replace(options, timezone="UTC")
            dates = DateReader(options, partial(_date_column, path, options, name, reading))
            reading.rows = _Converter(reading, options, dates).rows(reading.rows)
        yield reading


def _date_column(path: Path, options: ReadOptions, name: str | None, of: Reading) -> Iterator[Any]:
    with open_rows(path, options, name) as reading:
        yield from (row.values.get(of.fields.get("date", "")) for row in reading)


class _Converter:
    def __init__(self, reading: Reading, options: ReadOptions, dates: DateReader) -> None:
        self._reading, self._dates, self._options = reading, dates, options
        self._column = reading.fields.get
        self._layout = reading.layout
        self._platform = self._layout.platform if self._layout else None
        self._names: set[str] = set()
        self._long_ids_rounded = False

    def rows(self, rows: Iterator[Row]) -> Iterator[Row]:
        fault = self._layout and self._layout.fault
        known = set(self._reading.columns)
        first = list(islice(rows, SAMPLE_ROWS))
        self._long_ids_rounded = _are_rounded(
            row.values.get(self._column("id", "")) for row in first
        )
        self._note_unused_date()
        for row in chain(first, rows):
            if not known.issuperset(row.values) and len(known) < _MOST_LATE_COLUMNS:
                self._add_columns([name for name in row.values if name not in known])
                known.update(row.values)
            row.problem = row.problem or (fault(row.values) if fault else None)
            if row.text and not row.problem:
                try:
                    row.capture = self._capture(row.text, row.values)
                except RowError as error:
                    row.problem = error.message
            yield row
        if self._dates.assumed_zone:
            self._reading.note(
                Message(
                    "Times with no zone were read as {zone}.",
                    zone=self._dates.zone,
                    cli="Pass --timezone to change it.",
                )
            )

    def _note_unused_date(self) -> None:
        unused = (name for name in self._reading.columns if _DATE_WORD.search(name))
        if not (self._column("date") or self._options.date_column) and (name := next(unused, None)):
            self._reading.note(
                Message(
                    "Its rows have no date; if {name} is it, choose it as the date column.",
                    name=quoted(name),
                    cli="Use --date-column.",
                )
            )

    def _add_columns(self, late: list[str]) -> None:
        """A JSON record may have a key, such as `parent_id`, that none of the first ones had."""
        reading, preset = self._reading, self._layout.preset if self._layout else {}
        reading.columns += late
        options = replace(self._options, text_column=reading.fields["text"])
        for role, column in assign_roles(reading.columns, [], options, preset).items():
            if column in late:
                reading.fields.setdefault(role, column)

    def _capture(self, text: str, values: Mapping[Any, Any]) -> Capture:
        cell, column = values.get, self._column
        capture = Capture(
            platform=self._platform_of(cell(column("platform"))),
            id="",
            text=text,
            parent_id=_reference(cell(column("parent"))),
            thread_id=_reference(cell(column("thread"))),
            created_at=self._date(cell(column("date")), cell(column("time"))),
            edited_at=self._date(cell(column("edited"))),
            captured_at=self._date(cell(column("captured"))) or self._reading.saved_at,
            reactions=_count(cell(column("reactions"))),
            replies=_count(cell(column("replies"))),
            author_id=_author(cell(column("author"))) or _author(cell(column("name"))),
            names=self._tagged(text, cell(column("name"))),
        )
        url = cell(column("url"))
        self._identify(capture, cell(column("id")), url.strip() if type(url) is str else "")
        return capture

    def _platform_of(self, cell: Any) -> str:
        written = self._options.platform or self._platform or (cell and clean_text(cell))
        if not written or written.lower() in _NO_VALUE:
            return ""
        if len(written) > MAX_PLATFORM_LENGTH:
            raise RowError("{written} is too long for a platform's name", written=quoted(written))
        return _platform_name(written)

    def _identify(self, capture: Capture, cell: Any, url: str) -> None:
        found = locate(url) if url else None
        try:
            capture.id = _identifier(cell)
            if self._long_ids_rounded and _ZERO_FILLED.fullmatch(capture.id):
                raise _RoundedError
        except _RoundedError:
            capture.id = self._recovered_id(capture, capture.id or cell, found)
        if found and capture.platform in ("", found[0]):
            self._take_from_link(capture, *found)
        if capture.platform == "facebook":
            use_facebook_ids(capture)
        if url or capture.platform:
            capture.url = safe_link(capture, url)

    def _recovered_id(self, capture: Capture, cell: Any, found: Any) -> str:
        linked = found and (found[2] or found[1])
        rounded = float(str(cell).replace(",", "."))
        if linked and linked.isdecimal() and abs(int(linked[:30]) / rounded - 1) < 1e-5:
            return str(linked)
        if capture.platform:
            raise RowError(
                "a spreadsheet rounded its id to {cell}; import the original file, or format the "
                "column as text before pasting",
                cell=cell,
                cli="(see --id-column)",
            )
        self._reading.note(
            Message(
                "Ids that a spreadsheet rounded were not used; import the original file, or "
                "format the column as text before pasting."
            )
        )
        return ""

    def _take_from_link(self, capture: Capture, site: str, post: str, comment: str | None) -> None:
        # A comment's row often links to the post above it, so a link alone does not identify it.
        own = comment or post
        if capture.id == own or (not capture.id and (comment or self._layout)):
            capture.platform, capture.id = site, own
        if site != "x" and capture.platform and not post.startswith("pfbid"):
            capture.thread_id = capture.thread_id or post

    def _date(self, cell: Any, clock: Any = None) -> datetime | None:
        try:
            return None if cell is None else self._dates.read(cell, clock)
        except RelativeDateError:
            self._reading.note(
                Message('Rows with a date such as "3 days ago" were stored with no date.')
            )
            return None

    def _tagged(self, text: str, cell: Any) -> tuple[str, ...]:
        """Exports flatten the tag that starts a reply into the name of an earlier commenter."""
        if type(cell) is str and " " in cell and len(self._names) < _REMEMBERED_NAMES:
            self._names.add(" ".join(cell.split()))
        if not self._names:
            return ()
        words = text.lstrip("@").split(None, 4)
        starts = (" ".join(words[:size]).rstrip(",:،") for size in (4, 3, 2))
        return tuple(start for start in starts if " " in start and start in self._names)


def _identifier(cell: Any) -> str:
    if type(cell) is str and _PLAIN_ID.fullmatch(cell):
        return cell
    if isinstance(cell, float) and abs(cell) >= _EXACT:
        raise _RoundedError
    text = _ungrouped(clean_text(cell).removeprefix("'").removeprefix('="').removesuffix('"'))
    if len(text) > MAX_ID_LENGTH:
        raise RowError(
            "its id is longer than {limit} characters", limit=MAX_ID_LENGTH, cli="(see --id-column)"
        )
    if match := _EXPONENT.fullmatch(text):
        if int(match[2]) > len(match[1] or ".") - 1 and int(match[2]) > 9:
            raise _RoundedError
        text = cell_text(float(text.replace(",", "."))) if int(match[2]) < 15 else text
    text = match[1] if (match := _WHOLE.fullmatch(text)) else text
    if text.isdecimal():
        return "".join(str(int(digit)) for digit in text)
    return "" if text.lower() in _NO_VALUE else text


def _ungrouped(text: str) -> str:
    """A long number without the thousands separators that a spreadsheet's format gave it."""
    return text.replace(match[1], "") if (match := _GROUPED.fullmatch(text)) else text


def _are_rounded(cells: Iterable[Any]) -> bool:
    """Excel keeps 15 digits of a number and fills the rest with zeros, as few real ids end."""
    texts = {_ungrouped(cell_text(cell)) for cell in cells if type(cell) in (str, int, float)}
    long = [text for text in texts if len(text) > 15 and text.isdecimal()]
    return len(long) > 4 and all(map(_ZERO_FILLED.fullmatch, long))


def _reference(cell: Any) -> str | None:
    try:
        return None if not cell or cell in ("0", "root") else _identifier(cell) or None
    except RowError:
        return None


def _author(cell: Any) -> str | None:
    written = _reference(cell)
    # `forget` is given a handle as someone remembers it, with or without its @ and capitals.
    return written and author_key(written)


def author_key(written: str) -> str:
    tidy = unicodedata.normalize("NFC", " ".join(written.split()))
    bare = tidy.removeprefix("ID:").strip().lstrip("@")
    is_case_sensitive = bare.startswith(("pfbid", "UC")) and len(bare) > 20
    return bare if is_case_sensitive else bare.casefold()


def _count(cell: Any) -> int | None:
    if type(cell) is not str:
        is_whole = type(cell) is float and cell.is_integer()
        return None if cell is None else count_at(int(cell) if is_whole else cell)
    if len(cell := cell.strip()) < 10 and cell.isdecimal():
        return int(cell)
    if _EXPONENT.fullmatch(cell):
        return _count(float(cell.replace(",", ".")))
    return count_at(re.sub(r"[.,]00?$", "", cell))
