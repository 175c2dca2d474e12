import json
from pathlib import Path

import openpyxl
import pytest

from marqab.files.fields.captures import open_captures
from marqab.files.records import ReadOptions
from marqab.jobs.importing import import_file
from marqab.stream.direct import DirectSink
from marqab.stream.process import Processor
from tests.storage.samples import WordModel


@pytest.fixture
def save(tmp_path):
    """Writes text, bytes, JSON, or a workbook given as `{sheet: rows}`."""

    def write(name, content, encoding="utf-8") -> Path:
        path = tmp_path / name
        if name.endswith(".xlsx") and isinstance(content, dict):
            book = openpyxl.Workbook()
            book.remove(book.active)
            for title, rows in content.items():
                sheet = book.create_sheet(title)
                for row in rows:
                    sheet.append(row)
            book.save(path)
            return path
        if name.endswith(("jsonl", "ndjson")) and isinstance(content, list):
            content = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in content)
        elif not isinstance(content, str | bytes):
            content = json.dumps(content, ensure_ascii=False, indent=1)
        path.write_bytes(content if isinstance(content, bytes) else content.encode(encoding))
        return path

    return write


@pytest.fixture
def read(save):
    """Saves the content and gives its rows, with their captures."""

    def rows(name, content, saved_as="utf-8", **options):
        with open_captures(save(name, content, saved_as), ReadOptions(**options)) as reading:
            return list(reading)

    return rows


@pytest.fixture
def load_into(save):
    """For a store, a function that imports a path, or content that it saves under a name."""

    def loader(store):
        sink = DirectSink(Processor(store, WordModel()))

        def run(name, content=None, encoding="utf-8", **more):
            path = name if content is None else save(name, content, encoding)
            summary = import_file(store, sink, path, **more)
            counts = ("new", "stored", "empty", "rejected", "forgotten")
            assert sum(getattr(summary, count) for count in counts) == summary.rows
            return summary

        return run

    return loader


@pytest.fixture
def load(store, load_into):
    return load_into(store)
