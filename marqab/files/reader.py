"""The one reader behind `import`, `classify`, `train` and `evaluate`."""

import io
import os
import re
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, BinaryIO
from zipfile import BadZipFile

from marqab.files.formats import chats, json_values
from marqab.files.formats.decoding import HEAD_BYTES, Text, open_text
from marqab.files.formats.delimited import is_table, read_delimited, read_plain
from marqab.files.formats.documents import read_documents
from marqab.files.formats.parquet import read_parquet
from marqab.files.formats.payloads import read_page
from marqab.files.formats.tables import SAMPLE_ROWS
from marqab.files.formats.workbooks import read_workbook
from marqab.files.records import FileError, Reading, ReadOptions
from marqab.post import now
from marqab.translation import Message, at

INPUT_FORMATS = ("csv", "json", "jsonl", "txt", "html")
_ZIP = b"PK\x03\x04"
_BINARY_READERS = {
    _ZIP: read_workbook,
    b"\xd0\xcf\x11\xe0": read_workbook,
    b"PAR1": read_parquet,
}
_ARCHIVES = (b"\x1f\x8b", b"BZh9", b"\xfd7zXZ", b"7z\xbc\xaf", b"Rar!", b"\x28\xb5\x2f\xfd")
_SUFFIXES = {".csv": "csv", ".tsv": "csv", ".jsonl": "jsonl", ".ndjson": "jsonl", ".json": "json"}
_JSON_START = re.compile(r'\s*(//.*\s*|```\w*\s*|for \(;;\);)*(\{\s*"|\[\s*[\[{"\]])')
_HTML_START = re.compile(r"\s*(<!--|<!doctype html|<html|<head|<script)", re.IGNORECASE)
_OTHER_MARKUP = re.compile(
    r"\s*(<\?xml|<rss|<table|<meta |<style|\{\\rtf|window\.YTD)", re.IGNORECASE
)


@contextmanager
def open_rows(
    source: Path | str | BinaryIO, options: ReadOptions | None = None, name: str | None = None
) -> Iterator[Reading]:
    """Open a file or a stream for reading, whatever its format.

    `name` is the file's name as the user knows it. A bad row comes back with a `problem`; a file
    that cannot be read raises `FileError`, on opening or part-way through.
    """
    is_path = isinstance(source, Path | str)
    name = name or (str(source) if is_path else "standard input")
    try:
        with ExitStack() as stack:
            raw: Any = stack.enter_context(_open(Path(str(source)))) if is_path else source
            saved_at = _saved_at(raw.fileno()) if is_path else now()
            buffered = io.BufferedReader(getattr(raw, "raw", raw), HEAD_BYTES)
            reading = _read(buffered, name, options or ReadOptions(), saved_at)
            # The rows hold a whole sheet, and an import is about to open it again.
            stack.callback(setattr, reading, "rows", iter(()))
            yield reading
    except (BadZipFile, zlib.error):
        raise FileError(at(name, Message("it is damaged; export it again."))) from None
    except FileError as error:
        if not str(error).startswith(f"{name}: "):
            error.args = (at(name, error.message),)
        raise


def _open(path: Path) -> BinaryIO:
    if path.is_dir():
        raise FileError("it is a folder; name the files in it.")
    try:
        return path.open("rb", buffering=0)
    except FileNotFoundError:
        raise FileError("there is no such file.") from None
    except OSError as error:
        raise FileError("it cannot be opened ({reason}).", reason=error.strerror) from None


def _saved_at(descriptor: int) -> datetime:
    # The file's own time, not the clock's: an old file imported late must not undo a newer edit.
    return min(now(), datetime.fromtimestamp(max(os.fstat(descriptor).st_mtime, 0), UTC))


def _read(source: io.BufferedReader, name: str, options: ReadOptions, saved: datetime) -> Reading:
    if options.header_row is not None and (options.header_row < 1 or not options.header):
        raise FileError(
            "the header's row is a number from 1, in a table that has a header.", "header_row"
        )
    start = source.peek(8)
    if reader := _BINARY_READERS.get(start[:4]):
        whole = source if source.seekable() else io.BytesIO(source.read())
        chat = start.startswith(_ZIP) and chats.read_zipped_whatsapp(whole, options.encoding)
        reading = chat or reader(whole, options)
    elif start.startswith(_ARCHIVES):
        raise FileError("it is compressed; unpack it first.")
    else:
        text = open_text(source, options.encoding)
        lines = text.head.split("\n")[:-1]
        waiting = SAMPLE_ROWS if source.seekable() else sum(map(bool, map(str.strip, lines)))
        reading = _read_text(text, name, options, min(max(waiting, 1), SAMPLE_ROWS), saved)
    reading.saved_at = saved
    return reading


def _read_text(text: Text, name: str, options: ReadOptions, ahead: int, saved: datetime) -> Reading:
    form = options.input_format or _text_format(text.head, Path(name).suffix.lower(), options)
    if not options.input_format and chats.is_whatsapp(text.head):
        return chats.read_whatsapp(text)
    if form == "html" and chats.is_telegram_page(text.head):
        return chats.read_telegram_page(text)
    if form == "csv":
        return read_delimited(text, options, ahead)
    if form == "txt":
        return read_plain(text)
    if form == "html":
        return read_page(text, options, saved)
    if form not in INPUT_FORMATS:
        raise FileError(
            "The input format is one of {choices}.",
            "input_format",
            choices=list(INPUT_FORMATS),
            cli="See --input-format.",
        )
    if json_values.is_lines(text.head, named_so=form == "jsonl"):
        return read_documents("JSON Lines", json_values.line_values(text), options, ahead, saved)
    return read_documents("JSON", iter(json_values.JsonStream(text.stream)), options, ahead, saved)


def _text_format(head: str, suffix: str, options: ReadOptions) -> str:
    if head.startswith("%PDF") or len(re.findall("[\0-\x08\x0e-\x1a]", head)) > 3 + len(head) / 30:
        raise FileError("it is not a table, JSON, a saved page or text.")
    # Many sites' "export to Excel" is a web page under a workbook's name.
    is_page = _HTML_START.match(head) or (head.startswith("<?xml") and "<html" in head[:1000])
    if is_page and not suffix.startswith(".xls"):
        return "html"
    if is_page or _OTHER_MARKUP.match(head):
        raise FileError(
            "it is markup (HTML, XML, RTF or a script) and not a table; open it in a "
            "spreadsheet and save it as XLSX or CSV."
        )
    if _JSON_START.match(head):
        return "jsonl" if _SUFFIXES.get(suffix) == "jsonl" else "json"
    return _SUFFIXES.get(suffix) or ("csv" if is_table(head, options) else "txt")
