"""Reads a spreadsheet of watches, with a header in English, French or Arabic, or with none."""

import re
from collections.abc import Iterator
from io import BytesIO
from itertools import islice
from typing import BinaryIO

from marqab.crawlers.registry import PLATFORMS
from marqab.errors import MarqabError
from marqab.files.fields.columns import fold
from marqab.files.fields.links import platform_name
from marqab.files.formats.workbooks import filled_sheets
from marqab.files.reader import open_rows
from marqab.files.records import ReadOptions, Row, RowError, cell_text, place_in_file
from marqab.translation import LANGUAGES, Message, at, translate

MAX_ROWS, MAX_SHEETS, MAX_BYTES = 2000, 50, 10_000_000
# A header is known by its first word, or its second of two.
# "Platform name" is the platform, so the order matters.
_HEADERS = {
    "target": "url urls link links address target hashtag lien liens adresse رابط روابط",
    "platform": "platform plateforme منصة",
    "priority": "priority priorité أولوية",
    "tags": "tags tag étiquettes étiquette وسوم تصنيفات تصنيف",
    "name": "name watch title nom titre veille اسم متابعة",
}
_WORDS = {name: set(map(fold, words.split())) for name, words in _HEADERS.items()}
_LONGEST_HEADER = 4
# As the page shows them in each language, and as people also write them.
_PRIORITIES = {
    fold(word): priority
    for priority, shown, others in (
        ("high", Message("High"), "élevée haut عالي عال مرتفعة مرتفع"),
        ("normal", Message("Usual"), "normal medium moyenne عادي متوسطة متوسط"),
        ("low", Message("Low"), "bas faible منخفض"),
    )
    for word in (*(translate(language, shown) for language in LANGUAGES), *others.split())
}
_ADDRESS = r"https?://|www\.|[\w.-]+\.[a-z]{2,}/"
_TARGET = re.compile(
    rf"\W{{0,3}}({_ADDRESS}|[#@]\w{{2}}|({'|'.join(PLATFORMS)}):\S)", re.IGNORECASE
)
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")

Given = dict[str, str]
Entry = tuple[str, Given | MarqabError]


def read_watch_sheet(content: BinaryIO, name: str) -> list[Entry]:
    """Each row's place in the file, with its watch's fields or why it has none."""
    data = content.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise _too_long(name)
    sheets = filled_sheets(BytesIO(data)) if data.startswith(_WORKBOOKS) else []
    if len(sheets) > MAX_SHEETS:
        raise MarqabError("{name} has over {limit:,} sheets.", name=name, limit=MAX_SHEETS)
    entries: list[Entry] = []
    for sheet in sheets or [""]:
        found = list(_read_sheet(data, name, sheet or None))
        if len(sheets) > 1:
            found = [(at(sheet, place), row) for place, row in found]
        entries += found or [(sheet, MarqabError("It has no address."))]
        if len(entries) > MAX_ROWS:
            raise _too_long(name)
    if all(place in (*sheets, "") for place, _ in entries):
        raise MarqabError("{name} has no address, #hashtag or @account in it.", name=name)
    return entries


def _too_long(name: str) -> MarqabError:
    return MarqabError(
        "{name} has over {limit:,} rows; split it into smaller files.", name=name, limit=MAX_ROWS
    )


def _read_sheet(data: bytes, name: str, sheet: str | None) -> Iterator[Entry]:
    options = ReadOptions(header=False, text_column="1", sheet=sheet)
    with open_rows(BytesIO(data), options, name) as reading:
        rows = list(islice(reading, MAX_ROWS + 1))
    if len(rows) > MAX_ROWS:
        raise _too_long(name)
    grid = list(map(_cells, rows))
    first = next((i for i, cells in enumerate(grid) if any(map(_TARGET.match, cells))), len(grid))
    # JSON has no header row, so the names of its columns are the first candidate.
    headers = [_fields(cells) for cells in (reading.columns, *grid[:first])]
    start = max(
        range(len(headers)), key=lambda index: ("target" in headers[index], len(headers[index]))
    )
    fields = headers[start]
    first_row = grid[first] if first < len(grid) else []
    addresses = [place for place, cell in enumerate(first_row) if _TARGET.match(cell)]
    # A column named for addresses may be empty in one row, or hold only the links' captions.
    named = fields.get("target")
    below = [] if named is None else [cell for cells in grid for cell in cells[named : named + 1]]
    if addresses and not any(map(_TARGET.match, below)):
        fields = {name: place for name, place in fields.items() if place != addresses[0]}
        fields["target"] = addresses[0]
    for row, cells in zip(rows[start:], grid[start:], strict=True):
        if "target" in fields and (row.problem or any(cells)):
            yield place_in_file(reading.unit, row.place), _given(row, fields, cells)


def _fields(cells: list[str]) -> dict[str, int]:
    """The column of each field that this row would name, if it were the header."""
    fields: dict[str, int] = {}
    # The shortest first, so that "Name" wins over "Owner's name".
    for place, cell in sorted(enumerate(cells), key=lambda item: len(item[1].split())):
        parts = re.split(r"[\s_/]+", cell)
        words = {fold(cell), *map(fold, parts if len(parts) == 2 else parts[:1])}
        name = next((name for name in _WORDS if words & _WORDS[name]), None)
        if name and len(cell.split()) <= _LONGEST_HEADER:
            fields.setdefault(name, place)
    return fields


def _given(row: Row, fields: dict[str, int], cells: list[str]) -> Given | MarqabError:
    if row.problem:
        return MarqabError(row.problem)
    given = {
        name: cells[place] for name, place in fields.items() if place < len(cells) and cells[place]
    }
    if "target" not in given:
        return MarqabError("It has no address.")
    if priority := given.get("priority"):
        given["priority"] = _PRIORITIES.get(fold(priority), priority)
    # An address says its own platform, whatever the sheet calls it.
    if (platform := given.pop("platform", "")) and not re.search(_ADDRESS, given["target"]):
        given["platform"] = platform_name(platform)
    return given


def _cells(row: Row) -> list[str]:
    try:
        return [cell_text(value) for value in row.values.values()]
    except RowError as error:
        row.problem = error.message
        return []
