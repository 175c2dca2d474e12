"""From a table's rows to captures: ids, dates, authors and links."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime
from functools import cached_property, lru_cache, partial
from itertools import chain, islice
from pathlib import Path
from typing import Any

from marqab.crawlers.x.parser import unescape_x
from marqab.files.fields.cells import (
    NO_VALUE,
    ZERO_FILLED,
    RoundedError,
    are_rounded,
    count,
    identifier,
    reference,
)
from marqab.files.fields.columns import assign_roles, fold
from marqab.files.fields.dates import DateReader, RelativeDateError
from marqab.files.fields.kept import ChosenColumns
from marqab.files.fields.links import locate, platform_name, safe_link, use_facebook_ids
from marqab.files.formats.tables import SAMPLE_ROWS
from marqab.files.reader import open_rows
from marqab.files.records import (
    FileError,
    Reading,
    ReadOptions,
    Row,
    RowError,
    clean_text,
    quoted,
)
from marqab.post import Capture
from marqab.translation import Message

MAX_PLATFORM_LENGTH = 100
_MOST_LATE_COLUMNS = 1000
_REMEMBERED_NAMES = 100_000
_DATE_WORD = re.compile(r"(?i:(?<![a-z])(?:date|time|creat|publi))|Date|Time|تاريخ|وقت")
_ID_WORD = re.compile(r"(?i:(?<![a-z])c?id(?![a-z]))|[a-z]I[dD]|معرف|رقم")
_platform_name = lru_cache(256)(platform_name)


@contextmanager
def open_captures(path: Path, options: ReadOptions, name: str | None = None) -> Iterator[Reading]:
    """Like `open_rows`, and each row that has text and no problem has a `capture`.

    Its `platform` is empty if the file gives none, and so is its `id`.
    """
    with open_rows(path, options, name) as reading:
        if reading.fields:
            names_utc = re.search("(utc|gmt)$", fold(reading.fields.get("date", "")))
            in_utc = bool(names_utc or (reading.layout and reading.layout.in_utc))
            column = partial(_whole_column, path, options, name, reading)
            reading.rows = _Converter(reading, options, column, in_utc).rows(reading.rows)
        elif options.keep or options.watch_column:
            raise FileError(
                "it is not a table, so it has no columns to keep or to name its pages.",
                "keep" if options.keep else "watch_column",
            )
        yield reading


def _whole_column(
    path: Path, options: ReadOptions, name: str | None, of: Reading, role: str
) -> Iterator[Any]:
    """Every cell of one column, from a second reading, where one row alone is ambiguous."""
    with open_rows(path, options, name) as reading:
        yield from (row.values.get(of.fields.get(role, "")) for row in reading)


class _Converter:
    def __init__(
        self,
        reading: Reading,
        options: ReadOptions,
        whole: Callable[[str], Iterable[Any]],
        in_utc: bool,
    ) -> None:
        self._reading, self._options, self._whole_column = reading, options, whole
        self._dates = DateReader(options, partial(whole, "date"), in_utc)
        self._chosen = ChosenColumns(reading, options)
        self._column = reading.fields.get
        self._layout = reading.layout
        self._platform = self._layout.platform if self._layout else None
        self._names: set[str] = set()
        self._long_ids_rounded = False

    def rows(self, rows: Iterator[Row]) -> Iterator[Row]:
        fault = self._layout and self._layout.fault
        known = set(self._reading.columns)
        first = list(islice(rows, SAMPLE_ROWS))
        self._long_ids_rounded = are_rounded(
            row.values.get(self._column("id", "")) for row in first
        )
        self._note_missing_date()
        for row in chain(first, rows):
            if not known.issuperset(row.values) and len(known) < _MOST_LATE_COLUMNS:
                self._add_columns([name for name in row.values if name not in known])
                known.update(row.values)
            row.problem = row.problem or (fault(row.values) if fault else None)
            if row.text and not row.problem:
                try:
                    row.capture = self._capture(row.text, row.values)
                    self._chosen.read(row)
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

    def _note_missing_date(self) -> None:
        if self._column("date") or self._options.date_column:
            return
        if name := next(filter(_DATE_WORD.search, self._reading.columns), None):
            note = Message(
                "Its rows have no date; if {name} is it, choose it as the date column.",
                name=quoted(name),
                cli="Use --date-column.",
            )
        else:
            note = Message(
                "No column of dates was found, so its posts count on no timeline.",
                cli="If it has one, name it with --date-column.",
            )
        self._reading.note(note)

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
            platform=self._platform_of(values),
            id="",
            text=text,
            created_at=self._date(cell(column("date")), cell(column("time")), cell(column("zone"))),
            edited_at=self._date(cell(column("edited"))),
            captured_at=self._date(cell(column("captured"))) or self._reading.saved_at,
            reactions=count(cell(column("reactions"))),
            replies=count(cell(column("replies"))),
            shares=count(cell(column("shares"))),
            views=count(cell(column("views"))),
            author_id=_author(cell(column("author"))) or _author(cell(column("name"))),
            names=self._tagged(text, cell(column("name"))),
        )
        capture.thread_id = self._post_named(cell(column("thread")))
        capture.parent_id = self._parent(cell(column("parent")), capture.thread_id)
        url = cell(column("url"))
        self._identify(capture, cell(column("id")), url.strip() if type(url) is str else "")
        if capture.platform == "x" and not self._layout:
            capture.text = unescape_x(text)
        # A repost carries the original's count, which would then be added up once for each.
        if text.startswith("RT @") or cell("referenced_tweets.retweeted.id"):
            capture.shares = None
        # A YouTube reply's id is its parent's, a dot and its own.
        if capture.platform == "youtube" and "." in capture.id and not capture.parent_id:
            capture.parent_id = capture.id.partition(".")[0]
        return capture

    def _post_named(self, cell: Any) -> str | None:
        """The id in a cell that refers to another post, by its id or by a link."""
        if type(cell) is str and "/" in cell and (found := locate(cell.strip())):
            return found[2] or found[1]
        return reference(cell)

    def _parent(self, cell: Any, thread: str | None) -> str | None:
        """A column such as "Reply to" often holds the person answered, and not their post."""
        parent = self._post_named(cell)
        if not parent or parent.isdecimal() or parent == thread or self._layout:
            return parent
        names_ids = _ID_WORD.search(self._column("parent", "")) or "://" in str(cell)
        is_id = names_ids and not re.search(r"[@＠\s\[{+]", parent)
        return parent if is_id or hash(parent) in self._own_ids else None

    @cached_property
    def _own_ids(self) -> set[int]:
        return {hash(reference(cell)) for cell in self._whole_column("id")}

    def _platform_of(self, values: Mapping[Any, Any]) -> str:
        of_tool = self._platform(values) if callable(self._platform) else self._platform
        cell = values.get(self._column("platform"))
        written = self._options.platform or of_tool or (cell and clean_text(cell))
        if not written or written.lower() in NO_VALUE:
            return ""
        if len(written) > MAX_PLATFORM_LENGTH:
            raise RowError("{written} is too long for a platform's name", written=quoted(written))
        return _platform_name(written)

    def _identify(self, capture: Capture, cell: Any, url: str) -> None:
        found = locate(url) if url else None
        try:
            capture.id = identifier(cell)
            if self._long_ids_rounded and ZERO_FILLED.fullmatch(capture.id):
                raise RoundedError
        except RoundedError:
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

    def _date(self, cell: Any, clock: Any = None, zone: Any = None) -> datetime | None:
        try:
            return None if cell is None else self._dates.read(cell, clock, zone)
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


def _author(cell: Any) -> str | None:
    written = reference(cell)
    # `forget` is given a handle as someone remembers it, with or without its @ and capitals.
    return written and author_key(written)


def author_key(written: str) -> str:
    tidy = unicodedata.normalize("NFC", " ".join(written.split()))
    bare = tidy.removeprefix("ID:").strip().lstrip("@")
    is_case_sensitive = bare.startswith(("pfbid", "UC")) and len(bare) > 20
    return bare if is_case_sensitive else bare.casefold()
