"""Rows out to a file that is safe to open: Arabic shows correctly and no cell is a formula."""

import codecs
import csv
import io
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import chain, islice
from typing import IO, Any

import msgspec

from marqab.errors import MarqabError
from marqab.files.formulas import guard
from marqab.files.output.cells import Rows, flat
from marqab.files.output.parquet_writer import write_parquet
from marqab.files.output.workbook_writer import write_workbook

FORMATS = {
    "jsonl": "application/x-ndjson",
    "json": "application/json",
    "csv": "text/csv; charset=utf-8",
    "tsv": "text/tab-separated-values; charset=utf-8",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    "parquet": "application/vnd.apache.parquet",
}
# Terminals act on these, and JSON lets them through unescaped.
_C1_CONTROLS = re.compile(rb"\xc2[\x80-\x9f]")
_encoder = msgspec.json.Encoder(enc_hook=str)


def write_table(
    stream: IO[bytes],
    rows: Rows,
    columns: Sequence[str] | None,
    format: str,
    types: Mapping[str, type] | None = None,
) -> int:
    """Write the rows as they come and return their number.

    With no `columns`, JSON keeps each row whole and the other formats take the first row's keys.
    `types` fixes Parquet's type for a column; those not given are taken from the first rows.
    """
    check_format(format)
    count = 0

    def counted() -> Iterator[Mapping[str, Any]]:
        nonlocal count
        for row in rows:
            count += 1
            yield row

    if format in ("json", "jsonl"):
        chosen = counted() if columns is None else (_pick(row, columns) for row in counted())
        (_write_json if format == "json" else _write_json_lines)(stream, chosen)
        return count
    remaining = counted()
    first = list(islice(remaining, 1))
    columns = list(first[0] if first else ()) if columns is None else columns
    writers: dict[str, Callable[[IO[bytes], Rows, Sequence[str]], None]] = {
        "csv": partial(_write_delimited, delimiter=","),
        "tsv": partial(_write_delimited, delimiter="\t"),
        "xlsx": write_workbook,
        "parquet": partial(write_parquet, types=types or {}),
    }
    writers[format](stream, chain(first, remaining), columns)
    return count


def table_bytes(rows: Rows, columns: Sequence[str] | None, format: str) -> bytes:
    stream = io.BytesIO()
    write_table(stream, rows, columns, format)
    return stream.getvalue()


def check_format(format: str) -> None:
    if format not in FORMATS:
        raise MarqabError(f'"{format}" is not a format; choose from {", ".join(FORMATS)}.')


def json_lines(rows: Sequence[Any]) -> bytes:
    lines = _encoder.encode_lines(rows)
    if b"\xc2" not in lines:
        return lines
    return _C1_CONTROLS.sub(lambda match: b"\\u%04x" % match[0][1], lines)


def _pick(row: Mapping[str, Any], columns: Sequence[str]) -> dict[str, Any]:
    return {column: row.get(column) for column in columns}


def _write_json_lines(stream: IO[bytes], rows: Rows) -> None:
    stream.writelines(json_lines([row]) for row in rows)


def _write_json(stream: IO[bytes], rows: Rows) -> None:
    stream.write(b"[")
    for index, row in enumerate(rows):
        stream.write((b",\n" if index else b"\n") + json_lines([row])[:-1])
    stream.write(b"\n]\n")


def _guarded(value: Any) -> Any:
    if type(value) is str:
        return guard(value)
    if type(value) is bool:
        return "true" if value else "false"
    return value if value is None or isinstance(value, (int, float)) else guard(str(flat(value)))


def _write_delimited(stream: IO[bytes], rows: Rows, columns: Sequence[str], delimiter: str) -> None:
    # Excel needs the byte-order mark to see UTF-8.
    writer = csv.writer(codecs.getwriter("utf-8-sig")(stream, "replace"), delimiter=delimiter)
    writer.writerow(map(guard, columns))
    writer.writerows(map(_guarded, map(row.get, columns)) for row in rows)
