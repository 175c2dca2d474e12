import csv
import errno
import io
import json
import tempfile
from datetime import UTC, datetime

import openpyxl
import pyarrow.parquet as pq
import pytest
from python_calamine import CalamineError, CalamineWorkbook

from marqab.errors import MarqabError
from marqab.files.fields.captures import open_captures
from marqab.files.output import workbook_writer
from marqab.files.output.replacing import replacing
from marqab.files.output.writers import FORMATS, table_bytes, write_table
from marqab.files.records import FileError, ReadOptions
from marqab.jobs.exporting import export_posts
from marqab.jobs.importing import import_file
from marqab.storage.query.filters import Filters
from marqab.stream.direct import DirectSink
from marqab.stream.process import Processor
from tests.storage.samples import NOON, WordModel, at, post, put

HOSTILE = ["=1+1", "+cmd|x", "-2+3", "@user نعم", "\t=1", " =1", "أ;=1+1", "<r><f>1</f></r>", "'=1"]
LONG_ID = "1790441814857826439"


def exported(store, format, corpus=False, **filters):
    stream = io.BytesIO()
    export_posts(store, stream, Filters(**filters), format, corpus)
    return stream.getvalue()


@pytest.mark.parametrize("delimiter", [",", ";"])
def test_no_csv_cell_is_a_formula_whichever_way_excel_splits_it(delimiter):
    data = table_bytes([{"=a": text, "n": -1} for text in HOSTILE], None, "csv")
    assert data.startswith(b"\xef\xbb\xbf")
    rows = csv.reader(io.StringIO(data.decode("utf-8-sig")), delimiter=delimiter)
    cells = {cell.strip() for row in rows for cell in row} - {"-1"}
    assert not [cell for cell in cells if cell.startswith(tuple("=+-@"))]


@pytest.mark.parametrize(
    ("limit", "value", "sizes"), [("SHEET_ROWS", 6, [7, 6]), ("SHEET_BYTES", 1100, [11, 2])]
)
def test_workbook_cells_stay_text_and_overflow_to_another_sheet(monkeypatch, limit, value, sizes):
    monkeypatch.setattr(workbook_writer, limit, value)
    values = [*HOSTILE, int(LONG_ID), "ع" * 40_000]
    book = openpyxl.load_workbook(io.BytesIO(table_bytes(({"a": v} for v in values), None, "xlsx")))
    cells = [row[0] for sheet in book for row in sheet.iter_rows(min_row=2)]
    assert {cell.data_type for cell in cells} == {"s"}
    expected = [*HOSTILE, LONG_ID, "ع" * 32_766 + "…"]
    assert [cell.value for cell in cells] == expected
    assert [sheet.max_row for sheet in book] == sizes


def test_a_workbook_gives_back_any_character_in_any_column():
    texts = ["".join(map(chr, range(1, 160))), "_x0041_x0042_ _x005F_", " a\r\nb ", "]]>&amp;😀"]
    row = {f"c{n}": texts[n % 4] for n in range(800)}
    book = CalamineWorkbook.from_object(io.BytesIO(table_bytes([row], None, "xlsx")))
    sheet = book.get_sheet_by_index(0, load_merged_cells=False)
    assert sheet.to_python() == [list(row), list(row.values())]
    with pytest.raises(MarqabError, match="16,384 columns"):
        table_bytes([], list(map(str, range(16_385))), "xlsx")


def test_a_workbooks_rows_wait_in_no_file_and_half_of_one_does_not_open(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "missing"))

    def rows():
        yield from ({"a": "نص"} for _ in range(5000))
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write_table(stream := io.BytesIO(), rows(), None, "xlsx")
    with pytest.raises(CalamineError):
        CalamineWorkbook.from_object(io.BytesIO(stream.getvalue()))


def test_a_workbook_keeps_each_cells_type_and_its_header_when_empty():
    values = [None, 2.5, True, NOON, "12", datetime(1800, 1, 1, tzinfo=UTC), ["a", "b"]]
    expected = [None, 2.5, True, NOON.replace(tzinfo=None), "12", "1800-01-01T00:00:00Z", "a, b"]
    for given, read in ((values, expected), ([], [])):
        data = table_bytes([{"a": value} for value in given], ["a"], "xlsx")
        sheet = openpyxl.load_workbook(io.BytesIO(data)).active
        assert [cell.value for cell in sheet["A"]] == ["a", *read]


def test_a_failed_write_leaves_the_old_file(tmp_path):
    (folder := tmp_path / "out").mkdir()
    (path := folder / "a.csv").write_text("old")
    with pytest.raises(KeyboardInterrupt), replacing(path) as stream:
        stream.write(b"half")
        raise KeyboardInterrupt
    assert path.read_text() == "old" and list(folder.iterdir()) == [path]


@pytest.mark.parametrize("format", FORMATS)
def test_an_export_imports_again_and_changes_nothing(sqlite_store, save, format):
    store = sqlite_store
    put(
        store,
        post(LONG_ID, "@user نعم;=1\nلا", author="a" * 20),
        post("k-1", "=لا", platform="dataset:a"),
    )
    before = exported(store, "jsonl")
    path = save(f"out.{format}", exported(store, format))
    summary = import_file(store, DirectSink(Processor(store, WordModel())), path)
    assert (summary.kind, summary.new, summary.stored) == ("Marqab export", 0, 2)
    after = [json.loads(line) | {"url": None} for line in exported(store, "jsonl").splitlines()]
    assert after == list(map(json.loads, before.splitlines()))


@pytest.mark.parametrize("format", ["xlsx", "csv"])
@pytest.mark.parametrize("corpus", [False, True])
def test_an_export_keeps_its_text_and_time_in_another_time_zone(sqlite_store, save, format, corpus):
    put(sqlite_store, post(LONG_ID, "@user نعم"))
    path = save(f"out.{format}", exported(sqlite_store, format, corpus))
    with open_captures(path, ReadOptions(timezone="Africa/Cairo")) as reading:
        (row,) = reading
    assert (row.capture.text, row.capture.created_at) == ("@user نعم", NOON)


def test_a_number_among_dates_is_not_shown_as_a_date():
    name, day = "h" * 40_000, NOON.replace(tzinfo=None)
    data = table_bytes([{name: day}, {name: 2026}], None, "xlsx")
    (header,), *rows = openpyxl.load_workbook(io.BytesIO(data)).active.values
    assert header.endswith("h…") and rows == [(day,), (2026,)]


def test_parquet_has_fixed_types_even_when_empty(store):
    empty = pq.read_table(io.BytesIO(exported(store, "parquet")))
    put(store, post(LONG_ID), label="hate", categories=["ideology"])
    table = pq.read_table(io.BytesIO(exported(store, "parquet")))
    (row,) = table.to_pylist()
    assert table.schema == empty.schema
    assert (row["id"], row["created_at"], row["hate_kind"]) == (LONG_ID, NOON, "political")
    assert (row["categories"], row["watches"], row["edited_at"]) == (["ideology"], [], None)


def test_a_failure_part_way_through_parquet_is_raised_as_itself():
    def rows():
        yield from ({"a": number} for number in range(10_001))
        raise FileError("it is cut short.")

    with pytest.raises(FileError, match="cut short"):
        table_bytes(rows(), None, "parquet")
    assert pq.read_table(io.BytesIO(table_bytes([], None, "parquet"))).num_rows == 0


def test_a_full_disk_under_parquet_is_raised_as_itself(capfd):
    class Full(io.BytesIO):
        def write(self, data):
            raise OSError(errno.ENOSPC, "No space left on device")

    with pytest.raises(OSError) as raised:
        write_table(Full(), [{"a": 1}], None, "parquet")
    assert raised.value.errno == errno.ENOSPC and not capfd.readouterr().err


def test_a_corpus_has_nothing_that_leads_to_a_writer(store):
    text = "اتصل 0791234567 https://t.co/abc"
    put(store, post(LONG_ID, text, author="pseudonym", url=f"https://x.com/i/status/{LONG_ID}"))
    for format in ("jsonl", "csv"):
        data = exported(store, format, corpus=True).decode()
        assert "اتصل [phone] [link]" in data
        assert LONG_ID not in data and "pseudonym" not in data


def test_the_command_takes_the_dashboards_filters(store, cli):
    put(store, post(1, "كلمة نادرة", watches=("w",)), post(2, created_at=at(days=9)), label="hate")
    put(store, post(3), dialect="gulf")

    def ids(*options):
        return [json.loads(line)["id"] for line in cli("export", *options).stdout.splitlines()]

    assert ids("--watch", "w") == ids("--search", "نادره") == ["1"]
    assert "no watch named 'ww'" in cli("export", "--watch", "ww", check=False).stderr
    assert ids("--label", "hate") == ids("--category", "religion") == ["1", "2"]
    assert (ids("--dialect", "gulf"), ids("--since", "2026-03-15")) == (["3"], ["2"])
    assert json.loads(cli("export", "--watch", "w").stdout)["created_at"] == "2026-03-10T12:00:00Z"
