"""Rows out to an Excel workbook, in which text stays text."""

import pickle
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from datetime import UTC, date, datetime
from itertools import chain, islice
from tempfile import TemporaryFile
from typing import IO, Any

from marqab.files.output.cells import Rows, flat

SHEET_ROWS = 1_048_575
_CELL_LENGTH = 32_767
_FIRST_YEAR = 1900


def write_workbook(stream: IO[bytes], rows: Rows, columns: Sequence[str]) -> None:
    from rustpy_xlsxwriter import write_worksheets

    cells = ([_cell(row.get(column)) for column in columns] for row in rows)
    header = [_fitted(column) or "" for column in columns]
    with ExitStack() as stack:
        # The writer must be told every sheet at the start, so the rows wait on disk.
        sheets: dict[str, Any] = {}
        for first in cells:
            spool = stack.enter_context(TemporaryFile())
            for row in chain([first], islice(cells, SHEET_ROWS - 1)):
                pickle.dump(row, spool)
            sheets[f"Sheet{len(sheets) + 1}"] = _spooled(spool, header)
        # It takes the header from the first row.
        sheets = sheets or {"Sheet1": [dict.fromkeys(header)]}
        widths = [70.0 if column == "text" else 20.0 for column in columns]
        write_worksheets(
            list(sheets.items()),
            stream,  # type: ignore[arg-type]
            freeze_panes={"general": {"row": 1, "col": 0}},
            datetime_format="yyyy-mm-dd hh:mm:ss",
            bold_headers=True,
            column_widths=dict.fromkeys(sheets, widths),
        )


def _spooled(spool: IO[bytes], header: Sequence[str]) -> Iterator[dict[str, Any]]:
    end = spool.tell()
    spool.seek(0)
    dated: set[int] = set()
    while spool.tell() < end:
        row = pickle.load(spool)
        for index, cell in enumerate(row):
            if isinstance(cell, date):
                dated.add(index)
            # Below a date, the writer would show a number as a date too.
            elif index in dated and type(cell) in (int, float):
                row[index] = str(cell)
        yield dict(zip(header, row, strict=True))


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
