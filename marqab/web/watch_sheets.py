"""Reads a spreadsheet of watches, with a header in English, French or Arabic, or with none."""

import re
from itertools import islice
from typing import BinaryIO

from marqab.errors import MarqabError
from marqab.files.fields.columns import fold
from marqab.files.reader import open_rows
from marqab.files.records import ReadOptions, Row, RowError, cell_text, place_in_file

MAX_ROWS = 2000
_HEADERS = {
    "target": "url urls link links address target hashtag lien adresse رابط الرابط الروابط",
    "name": "name watch title nom veille اسم الاسم",
    "tags": "tags tag étiquettes étiquette وسوم الوسوم",
    "priority": "priority priorité أولوية الأولوية",
    "platform": "platform plateforme منصة المنصة",
}
_FIELDS = {fold(word): name for name, words in _HEADERS.items() for word in words.split()}
_TARGET = re.compile(r"https?://|www\.|[\w.-]+\.[a-z]{2,}/|[#@]\w{2}|(x|facebook):", re.IGNORECASE)

Given = dict[str, str]


def read_watch_sheet(content: BinaryIO, name: str) -> list[tuple[str, Given | MarqabError]]:
    """Each row's place in the file, with its watch's fields or why it has none."""
    with open_rows(content, ReadOptions(header=False, text_column="1"), name) as reading:
        rows = list(islice(reading, MAX_ROWS + 1))
    if len(rows) > MAX_ROWS:
        raise MarqabError(
            "{name} has over {limit:,} rows; split it into smaller files.",
            name=name,
            limit=MAX_ROWS,
        )
    grid = list(map(_cells, rows))
    first = next((i for i, cells in enumerate(grid) if any(map(_TARGET.match, cells))), None)
    if first is None:
        raise MarqabError("{name} has no address, #hashtag or @account in it.", name=name)
    start, fields = _header([reading.columns, *grid[:first]], grid[first])
    return [
        (place_in_file(reading.unit, row.place), _given(row, fields, cells))
        for row, cells in list(zip(rows, grid, strict=True))[first if start is None else start :]
        if row.problem or any(cells)
    ]


def _header(above: list[list[str]], first: list[str]) -> tuple[int | None, dict[str, int]]:
    """The row after the header, if there is a header, and each field's column."""
    start = None
    fields: dict[str, int] = {}
    for index, cells in enumerate(above):
        known = {_FIELDS[fold(c)]: place for place, c in enumerate(cells) if fold(c) in _FIELDS}
        if len(known) > len(fields):
            start, fields = index, known
    if "target" not in fields:
        fields["target"] = next(place for place, cell in enumerate(first) if _TARGET.match(cell))
    return start, fields


def _given(row: Row, fields: dict[str, int], cells: list[str]) -> Given | MarqabError:
    if row.problem:
        return MarqabError(row.problem)
    given = {name: cells[at] for name, at in fields.items() if at < len(cells) and cells[at]}
    if "target" not in given:
        return MarqabError("It has no address.")
    return given | {name: given[name].lower() for name in ("priority", "platform") if name in given}


def _cells(row: Row) -> list[str]:
    try:
        return [cell_text(value) for value in row.values.values()]
    except RowError as error:
        row.problem = error.message
        return []
