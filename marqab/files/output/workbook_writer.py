"""Rows out to an Excel workbook, in which text stays text."""

from collections.abc import Sequence
from datetime import UTC, date, datetime
from tempfile import TemporaryDirectory
from typing import IO, Any

from marqab.files.output.cells import Rows, flat

SHEET_ROWS = 1_048_575
_CELL_LENGTH = 32_767
_FIRST_YEAR = 1900


def write_workbook(stream: IO[bytes], rows: Rows, columns: Sequence[str]) -> None:
    from xlsxwriter import Workbook
    from xlsxwriter.exceptions import FileCreateError

    # Rows wait on disk as plain text, so in a private folder. Only SIGKILL leaves it behind.
    with TemporaryDirectory(prefix="marqab-") as folder:
        options = {"constant_memory": True, "tmpdir": folder, "use_zip64": True}
        book = Workbook(stream, options | {"default_date_format": "yyyy-mm-dd hh:mm:ss"})
        sheet, place = _new_sheet(book, columns), 0
        for row in rows:
            if place == SHEET_ROWS:
                sheet, place = _new_sheet(book, columns), 0
            place += 1
            _write_row(sheet, place, [row.get(column) for column in columns])
        try:
            book.close()
        except FileCreateError as error:
            raise error.args[0] from None


def _new_sheet(book: Any, columns: Sequence[str]) -> Any:
    sheet = book.add_worksheet()
    for index, column in enumerate(columns):
        sheet.set_column(index, index, 70 if column == "text" else 20)
    sheet.freeze_panes(1, 0)
    sheet.set_row(0, None, book.add_format({"bold": True}))
    _write_row(sheet, 0, columns)
    return sheet


def _write_row(sheet: Any, place: int, values: Sequence[Any]) -> None:
    for index, cell in enumerate(map(_cell, values)):
        if type(cell) is not str:
            sheet.write(place, index, cell)
        elif cell.startswith("<r>") and cell.endswith("</r>"):
            # XlsxWriter would copy such a text into the sheet as markup of its own.
            sheet.write_rich_string(place, index, cell[0], cell[1], cell[2:])
        else:
            sheet.write_string(place, index, cell)


def _cell(value: Any) -> Any:
    if type(value) is str:
        return _fitted(value)
    # Excel keeps 15 digits, so a longer id goes in as text.
    if value is None or (isinstance(value, int | float) and abs(value) < 10**15):
        return value
    if isinstance(value, date) and value.year > _FIRST_YEAR:
        if isinstance(value, datetime) and value.tzinfo:
            return value.astimezone(UTC).replace(tzinfo=None)
        return value
    return _fitted(str(flat(value)))


def _fitted(text: str) -> str | None:
    if len(text) > _CELL_LENGTH // 2 and len(text.encode("utf-16-le")) > 2 * _CELL_LENGTH:
        return text.encode("utf-16-le")[: 2 * _CELL_LENGTH - 2].decode("utf-16-le", "ignore") + "…"
    return text or None
