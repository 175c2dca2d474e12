"""From a grid of cells or a run of records to rows: finding the header, skipping the padding."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import chain, dropwhile, islice
from typing import Any

from marqab.files.fields.columns import assign_roles, fold, header_score, is_value, unique_names
from marqab.files.fields.layouts import MARQAB, find_layout, unescape_html
from marqab.files.formats.decoding import check_legible
from marqab.files.formulas import unguard
from marqab.files.records import (
    MAX_COLUMNS,
    FileError,
    Reading,
    ReadOptions,
    Row,
    RowError,
    place_in_file,
    text_row,
)
from marqab.translation import Message, at

SAMPLE_ROWS = 200
HEADER_ROWS = 40
COLUMN_NAME = re.compile(r"[A-Za-z_][\w.-]*")
_TOTALS = frozenset(("Total", "TOTAL", "total", "Totals", "Grand Total", "المجموع", "الإجمالي"))
_UNIT = re.compile(r"|[%#]|:?-+:?|[(\[][A-Za-z%#/ -]{1,12}[)\]]")

# A place in the file and what is there, or the reason why it cannot be read.
Cells = tuple[int, Sequence[Any] | RowError]
Record = tuple[int, Mapping[str, Any] | RowError]


def find_header(grid: Sequence[Sequence[Any]], options: ReadOptions) -> tuple[int, tuple[int, ...]]:
    """The index of the row that names the columns, and a score that compares candidates."""
    rows = [[cell for cell in row if not _is_blank(cell)] for row in grid[:HEADER_ROWS]]
    scores = [header_score(map(str, row), options) for row in rows]
    if options.header_row and grid:
        return 0, (*scores[0], len(grid[0]))
    ranks = [_rank(rows, index, *score) for index, score in enumerate(scores)]
    ranks = [0 if rank and _is_data(grid, rows, n) else rank for n, rank in enumerate(ranks)]
    if any(ranks):
        best = ranks.index(max(ranks))
        return best, (scores[best][0], ranks[best], len(grid[best]))
    widths = [len(row) for row in rows if row] or [0]
    usual = max(widths, key=widths.count)
    first = next((index for index, row in enumerate(rows) if len(row) >= usual), 0)
    return first, (False, 0, usual)


def _is_data(grid: Sequence[Sequence[Any]], rows: list[list[Any]], index: int) -> bool:
    """Whether a row that has a word such as "comment" in it is only a row of the table."""
    if not any(rows[:index]) or not any(map(is_value, rows[index])):
        return False
    below = [len(row) for row in grid[index + 1 : index + 6] if row]
    is_ragged = 2 * below.count(len(grid[index])) <= len(below)
    width = max(len(rows[index]), 2)
    return is_ragged or any(len(r) >= width and not any(map(is_value, r)) for r in rows[:index])


def from_header(grid: Iterator[Cells], options: ReadOptions) -> Iterator[Cells]:
    """The rows from the one that the user chose as the header."""
    return dropwhile(lambda row: row[0] < (options.header_row or 0), grid)


def _rank(rows: list[list[Any]], index: int, has_text: bool, known: int) -> int:
    """How like a header a row is, by how many known column names it has.

    A row with only "Comments" is the header of a single column, unless a table starts below it.
    """
    if len(rows[index]) > 1 or not has_text:
        return 2 * (known + has_text)
    below = [row for row in rows[index + 1 :] if row][:4]
    is_table = len(below) > 1 and len({len(row) for row in below}) == 1 and len(below[0]) > 1
    is_title = is_table and all(COLUMN_NAME.fullmatch(str(cell)) for cell in below[0])
    return 0 if is_title or (is_table and not rows[index + 1]) else 3


def read_grid(
    kind: str, unit: str, grid: Iterator[Cells], options: ReadOptions, ahead: int = SAMPLE_ROWS
) -> Reading:
    """`ahead` is how many rows can be looked at without waiting on a pipe."""
    grid = from_header(grid, options)
    top = list(islice(grid, min(ahead, HEADER_ROWS)))
    cells = [() if isinstance(row, RowError) else row for _, row in top]
    if options.header_row and all(_is_blank(cell) for row in cells[:1] for cell in row):
        row = place_in_file(unit, options.header_row)
        raise FileError("{row} is empty, so it is not the header.", "header_row", row=row)
    if all(_is_blank(cell) for row in cells for cell in row):
        raise FileError("it is empty.")
    start = find_header(cells, options)[0] if options.header else -1
    header = cells[start] if options.header else [""] * max(map(len, cells))
    if len(header) > MAX_COLUMNS:
        raise FileError("it has more than {limit:,} columns.", limit=MAX_COLUMNS)
    columns = unique_names("" if cell is None else str(cell) for cell in header)
    records = _records(chain(top[start + 1 :], grid), columns, header)
    sample = list(islice(records, max(ahead - start - 1, 0)))
    # Empty columns with no name are only how far the spreadsheet's formatting went.
    used = {name for _, r in sample if isinstance(r, dict) for name in r if not _is_blank(r[name])}
    while len(columns) > 1 and _is_blank(header[len(columns) - 1]) and columns[-1] not in used:
        columns = columns[:-1]
    return read_records(kind, unit, sample, records, options, columns)


def read_records(
    kind: str,
    unit: str,
    sample: Sequence[Record],
    rest: Iterable[Record],
    options: ReadOptions,
    columns: list[str] | None = None,
) -> Reading:
    good = [record for _, record in sample if not isinstance(record, RowError)]
    if columns is None:
        if not sample:
            raise FileError("it is empty.")
        if not good and isinstance(fault := sample[0][1], RowError):
            raise FileError(at(place_in_file(unit, sample[0][0]), fault.message))
        columns = list(dict.fromkeys(name for record in good for name in record))
    layout = find_layout(columns)
    if len(columns) == 1 and not options.header:
        fields = {"text": columns[0]}
    else:
        fields = assign_roles(columns, good, options, layout.preset if layout else {})
    check_legible([str(record.get(fields["text"]) or "")[:500] for record in good])
    rows = _rows(chain(sample, rest), fields["text"], sparse=layout is not None)
    if layout is MARQAB and kind in ("CSV", "TSV"):
        rows = map(_unguard, rows)
    if fold(fields["text"]).endswith("textdisplay"):
        rows = map(partial(_unescape, unescape_html), rows)
    elif layout and layout.unescape:
        rows = map(partial(_unescape, layout.unescape), rows)
    kind = layout.name if layout else kind
    return Reading(kind=kind, unit=unit, rows=rows, columns=columns, fields=fields, layout=layout)


def _records(grid: Iterable[Cells], columns: list[str], header: Sequence[Any]) -> Iterator[Record]:
    width = len(columns)
    total: Record | None = None
    for place, cells in dropwhile(_is_units, grid):
        if isinstance(cells, RowError):
            record: Mapping[str, Any] | RowError = cells
        elif len(cells) == width and _starts_plainly(cells[0], header[0]) and not total:
            yield place, dict(zip(columns, cells, strict=True))
            continue
        elif _is_padding(cells, width) or (width > 1 and _repeats(cells, header)):
            continue
        elif len(cells) > width and not all(map(_is_blank, cells[width:])):
            record = RowError(
                "it has {cells} cells and the header has {width}", cells=len(cells), width=width
            )
        elif len(cells) == 1 and " " in str(cells[0]).strip():
            # The rest of a text whose line break was not quoted must not pass for an empty row.
            record = {columns[0]: cells[0]}
        else:
            record = dict(zip(columns, chain(cells, [""] * (width - len(cells))), strict=False))
        # A totals row is the last; with a row after it, it was somebody's comment.
        if total:
            yield total
            total = None
        if width > 1 and not isinstance(cells, RowError) and _is_total(cells):
            total = place, record
        else:
            yield place, record


def _rows(records: Iterable[Record], column: str, sparse: bool) -> Iterator[Row]:
    for place, record in records:
        if isinstance(record, RowError):
            yield Row(place, problem=record.message)
        elif column in record or sparse:
            yield text_row(place, record.get(column), record)
        elif other := next((name for name in record if fold(name) == fold(column)), None):
            yield text_row(place, record[other], record)
        else:
            yield Row(place, "", record, Message('it has no "{column}"', column=column))


def _unescape(undo: Callable[[str], str], row: Row) -> Row:
    row.text = undo(row.text).strip()
    return row


def _unguard(row: Row) -> Row:
    """Undo the apostrophe that keeps an exported cell from being a formula."""
    row.values = {name: unguard(cell) for name, cell in row.values.items()}
    row.text = unguard(row.text)
    return row


def _is_blank(cell: Any) -> bool:
    return cell is None or (isinstance(cell, str) and not cell.strip())


def _starts_plainly(first: Any, heading: Any) -> bool:
    """A quick test that the row is not blank, a repeated header or a total."""
    if type(first) is not str:
        return first is not None
    return first.lstrip("\ufeff") != heading and first not in _TOTALS and bool(first.strip())


def _repeats(cells: Sequence[Any], header: Sequence[Any]) -> bool:
    # Files joined end to end keep their byte-order marks.
    return cells[1:] == header[1:] and str(cells[0]).strip('\ufeff"') == str(header[0])


def _is_padding(cells: Sequence[Any], width: int) -> bool:
    # In a table of one column, an empty cell that was written out is a row with no text.
    return not cells or (width > 1 and all(map(_is_blank, cells)))


def _is_units(row: Cells) -> bool:
    """A row below the header with nothing but the likes of `(%)` and `-` in some columns."""
    cells = [] if isinstance(row[1], RowError) else [str(cell).strip() for cell in row[1]]
    return len(cells) > 2 and "" in cells and all(map(_UNIT.fullmatch, cells))


def _is_total(cells: Sequence[Any]) -> bool:
    first = cells[0] or (cells[1] if len(cells) > 1 else "")
    return (
        isinstance(first, str)
        and first in _TOTALS
        and sum(bool(re.search(r"[^\W\d]{2}", str(c))) for c in cells) == 1
    )
