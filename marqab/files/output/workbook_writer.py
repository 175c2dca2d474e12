"""Rows out to an Excel workbook, in which text stays text.

Each row goes straight into the archive. The libraries for this keep rows in temporary files,
where a killed export would leave them, and XlsxWriter takes several times as long.
"""

import io
import re
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, date, datetime, timedelta
from functools import lru_cache
from html import escape
from itertools import chain, product
from string import ascii_uppercase
from typing import IO, Any

from marqab.errors import MarqabError
from marqab.files.output.cells import Rows, flat
from marqab.files.records import MAX_COLUMNS

SHEET_ROWS = 1_048_575
# A larger sheet would need the archive's 64-bit form, which many spreadsheets cannot open.
SHEET_BYTES = 2_000_000_000
_CELL_LENGTH = 32_767
# Excel takes 1900 for a leap year, so its day numbers are right only after that.
_FIRST_YEAR, _DAY_ZERO, _DAY = 1901, datetime(1899, 12, 30, tzinfo=UTC), timedelta(days=1)
# XML cannot hold these characters. Excel spells them `_x0001_`, so such a spelling is escaped too.
_UNWRITABLE = re.compile(r"[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")

_SCHEMAS = "http://schemas.openxmlformats.org"
_MAIN = f'xmlns="{_SCHEMAS}/spreadsheetml/2006/main"'
_RELATIONS = f"{_SCHEMAS}/officeDocument/2006/relationships"
_PROLOGUE = '<?xml version="1.0" encoding="UTF-8" standalone="yes"?>\n'
# A cell's `s` is a place in `cellXfs`: 1 for a date, and 2 for the header.
_STYLES = f"""<styleSheet {_MAIN}>
<numFmts count="1"><numFmt numFmtId="164" formatCode="yyyy-mm-dd hh:mm:ss"/></numFmts>
<fonts count="2"><font><sz val="11"/><name val="Calibri"/></font>
<font><b/><sz val="11"/><name val="Calibri"/></font></fonts>
<fills count="2"><fill><patternFill patternType="none"/></fill>
<fill><patternFill patternType="gray125"/></fill></fills>
<borders count="1"><border/></borders>
<cellStyleXfs count="1"><xf numFmtId="0" fontId="0" fillId="0" borderId="0"/></cellStyleXfs>
<cellXfs count="3"><xf numFmtId="0" fontId="0" fillId="0" borderId="0" xfId="0"/>
<xf numFmtId="164" fontId="0" fillId="0" borderId="0" xfId="0" applyNumberFormat="1"/>
<xf numFmtId="0" fontId="1" fillId="0" borderId="0" xfId="0" applyFont="1"/></cellXfs>
<cellStyles count="1"><cellStyle name="Normal" xfId="0" builtinId="0"/></cellStyles>
</styleSheet>"""


def write_workbook(stream: IO[bytes], rows: Rows, columns: Sequence[str]) -> None:
    if len(columns) > MAX_COLUMNS:
        raise MarqabError(f"A workbook holds {MAX_COLUMNS:,} columns at most; write CSV instead.")
    remaining = (map(_cell, map(row.get, columns)) for row in rows)
    sheets, first = 0, next(remaining, None)
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED, compresslevel=2) as archive:
        while first is not None or not sheets:
            sheets += 1
            part: Any = archive.open(f"xl/worksheets/sheet{sheets}.xml", "w")
            with io.BufferedWriter(part, 1 << 16) as sheet:
                _fill_sheet(sheet, columns, () if first is None else chain([first], remaining))
            first = next(remaining, None)
        # These come last, so that a workbook which was cut short does not open.
        for name, content in _contents(sheets).items():
            archive.writestr(name, _PROLOGUE + content)


def _fill_sheet(sheet: IO[bytes], columns: Sequence[str], rows: Iterable[Iterator[str]]) -> None:
    """Take as many of the rows as one sheet holds."""
    letters = [name for name, _ in zip(_column_letters(), columns, strict=False)]
    header = (f' s="2"{_text(column)}' for column in columns)
    size = sheet.write(_sheet_start(columns).encode())
    for place, row in enumerate(chain([header], rows), 1):
        number = str(place)
        named = zip(letters, row, strict=True)
        cells = "".join([f'<c r="{letter}{number}"{cell}' for letter, cell in named if cell])
        size += sheet.write(f'<row r="{number}">{cells}</row>'.encode(errors="replace"))
        if place > SHEET_ROWS or size > SHEET_BYTES:
            break
    sheet.write(b"</sheetData></worksheet>")


def _column_letters() -> Iterator[str]:
    return ("".join(name) for size in (1, 2, 3) for name in product(ascii_uppercase, repeat=size))


def _cell(value: Any) -> str:
    """A cell's XML from its address on; nothing for an empty one."""
    if type(value) is str:
        return value and _text(value)
    if value is None:
        return ""
    if type(value) is bool:
        return ' t="b"><v>1</v></c>' if value else ' t="b"><v>0</v></c>'
    # Excel keeps 15 digits, so a longer id goes in as text.
    if isinstance(value, (int, float)) and abs(value) < 10**15:
        return f"><v>{value}</v></c>"
    if isinstance(value, date) and value.year >= _FIRST_YEAR:
        return f' s="1"><v>{_day_number(value)}</v></c>'
    return (text := str(flat(value))) and _text(text)


def _day_number(day: date) -> float:
    if not isinstance(day, datetime):
        return (day - _DAY_ZERO.date()).days
    return ((day if day.tzinfo else day.replace(tzinfo=UTC)) - _DAY_ZERO) / _DAY


@lru_cache(maxsize=256)
def _text(text: str) -> str:
    units = text.encode("utf-16-le", "replace") if len(text) > _CELL_LENGTH // 2 else b""
    if len(units) > 2 * _CELL_LENGTH:
        text = units[: 2 * _CELL_LENGTH - 2].decode("utf-16-le", "ignore") + "…"
    spaces = ' xml:space="preserve"' if text != text.strip() else ""
    text = _UNWRITABLE.sub(lambda found: f"_x{ord(found[0]):04X}_", escape(text, quote=False))
    # A bare carriage return would be read back as a line feed.
    text = text.replace("\r", "&#13;")
    return f' t="inlineStr"><is><t{spaces}>{text}</t></is></c>'


def _sheet_start(columns: Sequence[str]) -> str:
    widths = "".join(
        f'<col min="{n}" max="{n}" width="{70 if column == "text" else 20}" customWidth="1"/>'
        for n, column in enumerate(columns, 1)
    )
    return (
        f'{_PROLOGUE}<worksheet {_MAIN}><sheetViews><sheetView workbookViewId="0">'
        '<pane ySplit="1" topLeftCell="A2" activePane="bottomLeft" state="frozen"/>'
        f"</sheetView></sheetViews>{widths and f'<cols>{widths}</cols>'}<sheetData>"
    )


def _contents(sheets: int) -> dict[str, str]:
    """The parts that list the sheets and style them, by name."""
    numbers = range(1, sheets + 1)
    parts = {f"worksheets/sheet{n}.xml": "worksheet" for n in numbers} | {"styles.xml": "styles"}
    tabs = "".join(f'<sheet name="Sheet{n}" sheetId="{n}" r:id="rId{n}"/>' for n in numbers)
    types = "".join(
        f'<Override PartName="/xl/{name}" '
        f'ContentType="application/vnd.openxmlformats-officedocument.spreadsheetml.{kind}+xml"/>'
        for name, kind in (parts | {"workbook.xml": "sheet.main"}).items()
    )
    return {
        "xl/styles.xml": _STYLES,
        "xl/workbook.xml": f'<workbook {_MAIN} xmlns:r="{_RELATIONS}">'
        f"<bookViews><workbookView/></bookViews><sheets>{tabs}</sheets></workbook>",
        "xl/_rels/workbook.xml.rels": _relations(parts),
        "_rels/.rels": _relations({"xl/workbook.xml": "officeDocument"}),
        "[Content_Types].xml": f'<Types xmlns="{_SCHEMAS}/package/2006/content-types">'
        '<Default Extension="rels" '
        'ContentType="application/vnd.openxmlformats-package.relationships+xml"/>'
        f'<Default Extension="xml" ContentType="application/xml"/>{types}</Types>',
    }


def _relations(kinds: dict[str, str]) -> str:
    listed = "".join(
        f'<Relationship Id="rId{n}" Type="{_RELATIONS}/{kind}" Target="{name}"/>'
        for n, (name, kind) in enumerate(kinds.items(), 1)
    )
    return f'<Relationships xmlns="{_SCHEMAS}/package/2006/relationships">{listed}</Relationships>'
