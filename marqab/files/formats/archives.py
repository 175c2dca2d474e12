"""Checking an archive's size before reading it, since a small file can fill memory."""

import re
import zipfile
from array import array
from collections.abc import Iterator
from typing import BinaryIO

from marqab.files.records import MAX_LINE_LENGTH, FileError, too_long
from marqab.translation import Message

MAX_UNPACKED_BYTES = 2_000_000_000
MAX_CELLS = 40_000_000
# Real workbooks unpack to 5 to 30 times their size.
_MAX_RATIO, _ALWAYS_SAFE_BYTES = 200, 20_000_000
# The reader takes 32 bytes for each cell of a sheet's rectangle, filled or not.
_MAX_SPARSENESS, _ALWAYS_SAFE_CELLS = 20, 4_000_000
_BLOCK = 4_000_000
_WIDE_CELL = re.compile(rb"""r=["']([A-Z]{2,9})\d+[^<>]{0,200}(?<!/)>""")
_LAST_CELL = re.compile(rb"""(?s:.*)r=["'][A-Z]+(\d{1,9})[^<>]{0,200}(?<!/)>""")
_SHARED_TEXT = re.compile(rb"""t=["']s["'][^<>]{0,200}>\s*<v>(\d{1,9})""")
_OPEN_DOCUMENT_TAG = re.compile(
    rb"<table:(table|table-row|table-cell|covered-table-cell)\b(?!-)([^<>]*)>"
)
_REPEATS = re.compile(rb"""number-(?:rows|columns)-repeated=["'](\d{1,9})""")


def is_safe_to_unpack(members: list[zipfile.ZipInfo]) -> bool:
    unpacked = sum(member.file_size for member in members)
    packed = sum(member.compress_size for member in members)
    return unpacked <= min(MAX_UNPACKED_BYTES, max(_ALWAYS_SAFE_BYTES, _MAX_RATIO * packed))


def check_archive(source: BinaryIO) -> None:
    with zipfile.ZipFile(source) as archive:
        members = archive.infolist()
        if not is_safe_to_unpack(members):
            raise _too_large(sum(member.file_size for member in members))
        shared = [each for each in members if each.filename.lower().endswith("sharedstrings.xml")]
        lengths = array("Q")
        for member in shared:
            lengths.extend(_shared_lengths(_blocks(archive, member)))
        # Reading each part also proves that it is no larger than it claims.
        for member in set(members).difference(shared):
            if member.filename == "content.xml":
                _check_open_document(_blocks(archive, member))
            else:
                _check_sheet(_blocks(archive, member), lengths)


def _blocks(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> Iterator[bytes]:
    untagged = 0
    with archive.open(member) as part:
        while block := part.read(_BLOCK):
            is_text = member.filename.endswith(".xml") and b"<" not in block
            if (untagged := untagged + len(block) if is_text else 0) >= MAX_LINE_LENGTH:
                raise too_long(Message("a cell"))
            yield block


def _shared_lengths(blocks: Iterator[bytes]) -> Iterator[int]:
    carried = 0
    for block in blocks:
        *ended, rest = map(len, block.split(b"</si>"))
        for length in ended:
            yield carried + length
            carried = 0
        carried += rest


def _check_sheet(blocks: Iterator[bytes], lengths: array) -> None:
    """The reader holds a sheet's whole rectangle, and a copy of a shared text for each use."""
    rows, columns, filled, copied = 0, 1, 0, 0
    for block in blocks:
        if last := _LAST_CELL.match(block):
            rows = max(rows, int(last[1]))
        columns = max([columns, *map(_column_number, set(_WIDE_CELL.findall(block)))])
        filled += block.count(b"c>")
        copied += sum(lengths[i] for i in map(int, _SHARED_TEXT.findall(block)) if i < len(lengths))
        if copied > MAX_UNPACKED_BYTES:
            raise _too_large(copied)
    _check_span(rows, columns, filled)


def _check_open_document(blocks: Iterator[bytes]) -> None:
    """OpenDocument gives no cell's place, only how often each row and cell is repeated."""
    row = column = rows = columns = filled = 0
    for block in blocks:
        for tag, attributes in _OPEN_DOCUMENT_TAG.findall(block):
            times = int(found[1]) if (found := _REPEATS.search(attributes)) else 1
            if tag == b"table":
                row = 0
            elif tag == b"table-row":
                row, column = row + times, 0
            else:
                column += times
                if b"value-type" in attributes:
                    rows, columns, filled = max(rows, row), max(columns, column), filled + 1
    _check_span(rows, columns, filled)


def _check_span(rows: int, columns: int, filled: int) -> None:
    if rows * columns > min(MAX_CELLS, max(_ALWAYS_SAFE_CELLS, _MAX_SPARSENESS * filled)):
        raise FileError(
            "a sheet reaches row {rows:,} and column {columns:,}; delete any stray cell far from "
            "the table, or save it as CSV.",
            rows=rows,
            columns=columns,
        )


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**power for power, letter in enumerate(reversed(letters)))


def _too_large(size: int) -> FileError:
    return FileError(
        "it would unpack to {value:,} MB or more, which is too much for a workbook of its"
        " size; save it as CSV.",
        value=size // 10**6,
    )
