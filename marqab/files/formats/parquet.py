"""Parquet tables, read a batch at a time."""

import pickle
import shutil
import sys
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from subprocess import DEVNULL, PIPE, Popen
from tempfile import TemporaryFile
from typing import Any, BinaryIO

from marqab.files.fields.columns import unique_names
from marqab.files.formats import parquet_decoder
from marqab.files.formats.documents import flatten
from marqab.files.formats.tables import SAMPLE_ROWS, read_records
from marqab.files.records import MAX_LINE_LENGTH, FileError, Reading, ReadOptions

# With -P, nothing in the current folder can pass for a module.
_DECODER = (sys.executable, "-P", "-m", parquet_decoder.__name__)


def read_parquet(source: BinaryIO, options: ReadOptions) -> Reading:
    records = enumerate(map(flatten, _rows(source)), 1)
    return read_records("Parquet", "row", list(islice(records, SAMPLE_ROWS)), records, options)


def _rows(source: BinaryIO) -> Iterator[dict[str, Any]]:
    with TemporaryFile() as copy:
        shutil.copyfileobj(source, copy)
        copy.seek(0)
        with Popen(_DECODER, stdin=copy, stdout=PIPE, stderr=DEVNULL) as decoder:
            assert decoder.stdout
            # If its output stops short, its exit status says why.
            with suppress(EOFError, pickle.UnpicklingError):
                while True:
                    header, columns = pickle.load(decoder.stdout)
                    names = unique_names(header)
                    for cells in zip(*columns, strict=True):
                        yield dict(zip(names, cells, strict=True))
    if decoder.returncode == parquet_decoder.TOO_LONG:
        raise FileError(
            "a cell is longer than the limit of {limit:,} characters, or its rows hold over "
            "{row_bytes:,} bytes each; save it without the largest column.",
            limit=MAX_LINE_LENGTH,
            row_bytes=parquet_decoder.ROW_BYTES,
        )
    if decoder.returncode:
        raise FileError("it is a Parquet file that is damaged, cut short or encrypted.")
