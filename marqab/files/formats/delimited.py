"""CSV, TSV and plain text."""

import csv
import re
from collections import deque
from collections.abc import Iterator
from itertools import islice

from marqab.files.formats.decoding import Text, check_legible
from marqab.files.formats.tables import (
    COLUMN_NAME,
    HEADER_ROWS,
    SAMPLE_ROWS,
    Cells,
    find_header,
    read_grid,
)
from marqab.files.records import (
    MAX_LINE_LENGTH,
    FileError,
    Reading,
    ReadOptions,
    RowError,
    text_row,
    too_long,
)
from marqab.translation import Message

_DELIMITERS = (",", ";", "\t", "|", "،", "؛")
# A table of one column is not split at all, because typed comments have commas in them.
_NO_DELIMITER = "\x1f"
_FENCE = re.compile(r"```\w*\s*$")

csv.field_size_limit(MAX_LINE_LENGTH)


def read_delimited(text: Text, options: ReadOptions, ahead: int) -> Reading:
    from_header = text.head.split("\n", (options.header_row or 1) - 1)[-1]
    delimiter, _ = _choose_delimiter(from_header, options)
    kind = "TSV" if delimiter == "\t" else "CSV"
    if ahead < SAMPLE_ROWS:
        ahead = max(1, len(_head_rows(text.head, delimiter)))
    return read_grid(kind, "line", _Splitter(text.lines(), delimiter).rows(), options, ahead)


def read_plain(text: Text) -> Reading:
    if not text.head.strip():
        raise FileError("it is empty.")
    check_legible(text.head.split("\n")[:SAMPLE_ROWS])
    lines = ((place, line.strip()) for place, line in enumerate(text.lines(), 1))
    rows = (text_row(place, line, {"text": line}) for place, line in lines if line)
    return Reading(kind="plain text", rows=rows, columns=["text"], fields={"text": "text"})


def is_table(head: str, options: ReadOptions) -> bool:
    """Whether text that comes with no telling name starts with a header."""
    delimiter, (has_text, known, width) = _choose_delimiter(head, options)
    rows = [row for row in _head_rows(head, delimiter) if row]
    if options.text_column or options.header_row or (known > 4 and width > 1):
        return True
    if not rows:
        return False
    if has_text and find_header(rows, options)[0] == 0 and width == 1:
        return True
    # The last row of the head may be cut short.
    regular = width > 1 and all(len(row) == width for row in rows[: max(2, len(rows) - 1)][:5])
    # Posts have commas in them, but nobody types a tab on every line.
    is_typed = len(rows) < 2 or not (delimiter == "\t" or all(map(COLUMN_NAME.fullmatch, rows[0])))
    return regular and (bool(has_text) or not is_typed)


def _choose_delimiter(head: str, options: ReadOptions) -> tuple[str, tuple[int, ...]]:
    present = [delimiter for delimiter in _DELIMITERS if delimiter in head] or [","]
    scores = {each: find_header(_head_rows(head, each), options)[1] for each in present}
    # A delimiter that the header lacks leaves it whole; that must not beat one that splits it.
    best = max(scores, key=scores.__getitem__)
    return (best if scores[best][2] > 1 else _NO_DELIMITER), scores[best]


def _head_rows(head: str, delimiter: str) -> list[list[str]]:
    lines = (line + "\n" for line in head.removesuffix("\n").split("\n"))
    rows = islice(_Splitter(lines, delimiter).rows(), HEADER_ROWS)
    return [[] if isinstance(cells, RowError) else list(cells) for _, cells in rows]


class _Splitter:
    """Splits lines into cells. A stray quotation mark costs its own line, never those below."""

    def __init__(self, lines: Iterator[str], delimiter: str) -> None:
        self._lines, self._delimiter = lines, delimiter
        self._taken: list[str] = []
        self._returned: deque[str] = deque()
        self._width = 0

    def rows(self) -> Iterator[Cells]:
        place = 1
        while True:
            try:
                for cells in self._reader(self._feed(), strict=True):
                    if len(cells) > 1 or not _FENCE.match(self._taken[0]):
                        self._width = self._width if len(cells) < 2 else len(cells)
                        yield place, cells
                    place += len(self._taken)
                    self._taken.clear()
                return
            except csv.Error as error:
                if "field limit" in str(error):
                    raise too_long(
                        Message("the cell that opens a quotation on line {place}", place=place)
                    ) from None
                yield place, self._recover()
                place += 1

    def _reader(self, lines: Iterator[str], strict: bool) -> Iterator[list[str]]:
        return csv.reader(lines, delimiter=self._delimiter, skipinitialspace=True, strict=strict)

    def _feed(self) -> Iterator[str]:
        while line := (self._returned.popleft() if self._returned else next(self._lines, "")):
            self._taken.append(line)
            yield line

    def _recover(self) -> list[str] | RowError:
        line, *others = self._taken
        self._returned.extendleft(reversed(others))
        self._taken.clear()
        if '\\"' in line:
            # Some programs write a quotation mark inside a cell with a backslash.
            line = line.replace('\\"', '""')
        literal = line.rstrip("\n").split(self._delimiter)
        lenient = next(self._reader(iter([line]), strict=False))
        if line.count('"') % 2 == 0 and re.search(rf'""|" +({re.escape(self._delimiter)}|$)', line):
            return lenient
        if len(literal) == max(self._width, 1):
            return literal
        if line.count('"') % 2 == 0 and len(lenient) == self._width:
            return lenient
        return RowError("it has a quotation mark that is not closed")
