"""Excel and OpenDocument workbooks."""

import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from typing import Any, BinaryIO

from marqab.files.formats.archives import check_archive
from marqab.files.formats.tables import (
    HEADER_ROWS,
    Cells,
    find_header,
    from_header,
    read_grid,
)
from marqab.files.records import (
    FileError,
    Reading,
    ReadOptions,
    Row,
    quoted,
)


@contextmanager
def _opened(source: BinaryIO) -> Iterator[Any]:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        if is_zip := zipfile.is_zipfile(source):
            check_archive(source)
        source.seek(0)
        # calamine would copy the whole of a stream into memory.
        name = str(getattr(source, "name", ""))
        with CalamineWorkbook.from_object(
            name if is_zip and name.endswith(".xlsx") else source
        ) as book:
            yield book
    except (CalamineError, zipfile.BadZipFile, zlib.error, RuntimeError) as error:
        raise FileError(
            "it is damaged, protected by a password or not a workbook ({error}); unpack it if"
            " it is an archive, or save it again as XLSX.",
            error=error,
        ) from None


def filled_sheets(source: BinaryIO) -> list[str]:
    """The names of the visible sheets that have anything in them."""
    with _opened(source) as book:
        return [name for name in _visible(book) if _load(book, name).start is not None]


def read_workbook(source: BinaryIO, options: ReadOptions) -> Reading:
    with _opened(source) as book:
        sheet = _choose_sheet(book, options)
    reading = read_grid("workbook", "row", _grid(sheet), options)
    if spans := _merged_down(sheet, reading):
        reading.rows = _with_merged(reading.rows, spans)
    return reading


def _grid(sheet: Any) -> Iterator[Cells]:
    if sheet.start is not None:
        for place, cells in enumerate(sheet.iter_rows(), 1):
            yield place, cells if any(cell != "" for cell in cells) else ()


def _merged_down(sheet: Any, reading: Reading) -> dict[int, list[tuple[str, int]]]:
    """The merged cells outside the text column, as `{first row: [(column, last row)]}`."""
    from python_calamine import MergedCellsNotLoaded, MergedCellsNotSupported

    names = dict(enumerate(reading.columns, sheet.start[1]))
    spans = defaultdict(list)
    with suppress(MergedCellsNotLoaded, MergedCellsNotSupported):
        for (top, left), (bottom, _) in sheet.merged_cell_ranges:
            if bottom > top and left in names and names[left] != reading.fields["text"]:
                spans[top + 1].append((names[left], bottom + 1))
    return spans


def _with_merged(rows: Iterator[Row], spans: dict[int, list[tuple[str, int]]]) -> Iterator[Row]:
    """A date, post or label that is merged down beside several comments belongs to each."""
    above: dict[str, tuple[Any, int]] = {}
    for row in rows:
        above |= {name: (row.values.get(name), last) for name, last in spans.get(row.place, ())}
        shared = {name: value for name, (value, last) in above.items() if row.place <= last}
        row.values = {**row.values, **shared}
        yield row


def _load(book: Any, name: str) -> Any:
    from python_calamine import MergedCellsNotSupported

    try:
        return book.get_sheet_by_name(name, load_merged_cells=True)
    except MergedCellsNotSupported:
        return book.get_sheet_by_name(name, load_merged_cells=False)


def _visible(book: Any) -> list[str]:
    from python_calamine import SheetTypeEnum, SheetVisibleEnum

    return [
        sheet.name
        for sheet in book.sheets_metadata
        if sheet.visible == SheetVisibleEnum.Visible and sheet.typ == SheetTypeEnum.WorkSheet
    ]


def _choose_sheet(book: Any, options: ReadOptions) -> Any:
    if options.sheet:
        return _load(book, _named_sheet(book.sheet_names, options.sheet))
    if not (names := _visible(book)):
        raise FileError(
            "it has no visible sheet; name one.", "sheet", book.sheet_names, cli="Use --sheet."
        )
    if len(names) == 1:
        return _load(book, names[0])
    scores = {name: _sheet_score(_load(book, name), options) for name in names}
    best = max(scores, key=scores.__getitem__)
    rivals = [name for name, score in scores.items() if score[:3] == scores[best][:3]]
    if scores[best][0] and len(rivals) > 1:
        listed = ", ".join(map(quoted, rivals))
        raise FileError(
            "sheets {listed} all hold texts; choose one.",
            "sheet",
            rivals,
            listed=listed,
            cli="Use --sheet.",
        )
    return _load(book, best)


def _named_sheet(names: list[str], wanted: str) -> str:
    known = {str(number): name for number, name in enumerate(names, 1)}
    known |= {name.strip().casefold(): name for name in names}
    if wanted.strip().casefold() not in known:
        listed = ", ".join(map(quoted, names))
        raise FileError(
            "the sheet {wanted} is not one of {listed}.",
            "sheet",
            names,
            wanted=quoted(wanted),
            listed=listed,
            cli="See --sheet.",
        )
    return known[wanted.strip().casefold()]


def _sheet_score(sheet: Any, options: ReadOptions) -> tuple[int, ...]:
    top: list[Any] = [cells for _, cells in islice(from_header(_grid(sheet), options), HEADER_ROWS)]
    start, (has_text, known, width) = find_header(top, options)
    # A lone "Comments" above some lines is a sheet of notes, if another sheet has a real table.
    is_table = sum(cell != "" for cell in top[start]) > 1 if top else False
    return has_text, any(top[start + 1 :]), is_table, known, width
