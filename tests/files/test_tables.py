import csv
import io
import json
import zipfile

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from marqab.files.formats import json_values
from marqab.files.output.writers import table_bytes
from marqab.files.reader import open_rows
from marqab.files.records import FileError

TEXTS = ["صباح الخير يا جماعة", "الجو جميل اليوم"]
A, B = TEXTS


def texts(rows):
    return [row.problem or row.text for row in rows]


@pytest.mark.parametrize(
    "content",
    [
        f"id,text\n1,{A}\n2,{B}",
        f"id;النص\r\n1;{A}\r\n2;{B}\r\n",
        f"id\tCommentaire \r1\t{A}\r2\t{B}\r",
        f"sep=;\nid;التعليق\n1;{A}\n\n;\n2;{B}\n;\n",
        f"Comments\nExported:,2026-01-01\n\nNo,Comment,Date\n1,{A},\n2,{B},\nTotal,,2\n",
        f"التعليقات,,\n,,\nم,نص التعليق,\n1,{A},\n2,{B},\n",
        f'id, text\n1, "{A}" \n   \nid, text\n2, "{B}"\n',
        f"```csv\nid|tweet\n1|{A}\n2|{B}\n```\n",
        f"text\n{A}\n{B}\n",
        f"التاريخ,2026-01-01\n\nالنص\n{A}\n{B}\n",
        f"comments,message\n12,{A}\n3,{B}\n",
        f"\ufeffid,text\n1,{A}\n\ufeffid,text\n2,{B}\n",
        f"| id | text |\n|---|:---:|\n| 1 | {A} |\n| 2 | {B} |\n",
        f"id,text,weight\n,,(kg)\n1,{A},3\n2,{B},4\n",
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(read, content):
    assert texts(read("a.csv", content)) == TEXTS


@pytest.mark.parametrize("encoding", ["utf-8-sig", "cp1256", "utf-16", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("name", ["a.csv", "a.txt"])
def test_encodings_are_detected(read, name, encoding):
    assert texts(read(name, f"id\tالنص\r\n1\t{A}\r\n2\t{B}", encoding)) == TEXTS


@pytest.mark.parametrize("encoding", ["utf-8", "cp1256"])
def test_arabic_after_a_long_latin_start_is_decoded(read, encoding):
    rows = read("a.csv", "text\n" + "wach rak khouya\n" * 9000 + f"{A}\n" * 9000, encoding)
    assert set(texts(rows)) == {"wach rak khouya", A}


def test_a_stray_byte_costs_only_its_row(read):
    content = f"text\n{A}\n".encode() + b"\xff bad\n" + f"{B}\n".encode()
    with pytest.raises(FileError, match="--encoding"):
        read("a.csv", content)
    rows = read("a.csv", content, encoding="utf-8")
    assert [row.text for row in rows] == [A, "", B]
    assert rows[1].place == 3 and "encoding" in rows[1].problem


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (A.encode().decode("latin-1"), "garbled"),
        (A.encode().decode("cp1256"), "garbled"),
        (str(A.encode()), "garbled"),
        (A.encode("ascii", "xmlcharrefreplace").decode(), "garbled"),
        ("???? ????? ??", "question marks"),
    ],
)
def test_arabic_spoilt_in_saving_is_refused(read, text, cause):
    with pytest.raises(FileError, match=cause):
        read("a.csv", f"id,text\n1,{text}\n2,{text}\n")


@pytest.mark.parametrize(
    ("text", "encoding"), [("لا", "cp1256"), ("😂😂😂", "utf-8"), ("Été", "cp1252")]
)
def test_a_tiny_file_is_decoded(read, text, encoding):
    assert texts(read("a.csv", f"text\n{text}\n", encoding)) == [text]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.xls", f"<html><body><table><tr><td>{A}</td></tr></table>", "save it as XLSX"),
        ("a.xml", f'<?xml version="1.0"?>\n<Row>{A}</Row>', "markup"),
        ("a.rtf", "{\\rtf1\\ansi\n}", "markup"),
        ("a.csv", f'"id,text"\n"1,{A}"\n', "run together"),
        ("a.csv", f"id,text;;\n1,{A};;\n", "run together"),
        ("a.xlsx", {"s": [["id,text"], [f"1,{A}"]]}, "run together"),
        ("a.txt", f"م\tالقول\n1\t{A}\n2\t{B}\n", "--text-column"),
    ],
)
def test_a_table_in_disguise_is_not_read_as_posts(read, name, content, cause):
    with pytest.raises(FileError, match=cause):
        read(name, content)


def test_text_that_was_lost_or_broken_off_is_reported(read):
    rows = read("a.csv", f"id,text\n1,#NAME?\n2,{A}\n{B}\n3\n")
    assert [(row.text, bool(row.problem)) for row in rows] == [
        ("", True),
        (A, False),
        ("", True),
        ("", False),
    ]


def test_a_cell_merged_down_belongs_to_each_row_unless_it_is_the_text(read):
    book, stream = openpyxl.Workbook(), io.BytesIO()
    table = [
        ["date", "text", "n"],
        ["2026-01-25", A, 1],
        [None, B, 2],
        [None, None, 3],
        [None, A, 4],
    ]
    for row in table:
        book.active.append([None, *row])
    book.active.merge_cells("B2:B4")
    book.active.merge_cells("C3:C4")
    book.save(stream)
    days = [row.capture.created_at for row in read("a.xlsx", stream.getvalue()) if row.text]
    assert [day and day.day for day in days] == [25, 25, None]


def test_commas_in_a_single_column_are_part_of_the_text(read):
    assert texts(read("a.csv", 'text\nنعم, صحيح; تماما\n""\nلا\n')) == [
        "نعم, صحيح; تماما",
        "",
        "لا",
    ]


def test_a_stray_quote_does_not_swallow_the_rows_below(read):
    rows = read("a.csv", f'id,text\n1,"{A}\n2,{B}\n3,"سطر\r\nثان"\n4,"نعم" قال\n5,أ,ب\n6,آخر\n')
    assert [row.text for row in rows] == [f'"{A}', B, "سطر\nثان", '"نعم" قال', "", "آخر"]
    assert [row.place for row in rows] == [2, 3, 4, 6, 7, 8]
    assert rows[4].problem == "it has 3 cells and the header has 2"


@pytest.mark.parametrize("header", ["النص,التعليق", "comment,message", "text,text", "a,b"])
def test_an_unclear_text_column_names_the_option(read, header):
    content = f"{header}\n{A},{B}\n"
    with pytest.raises(FileError, match="--text-column"):
        read("a.csv", content)
    assert texts(read("a.csv", content, text_column="2")) == [B]


def test_a_title_is_not_taken_for_the_header_of_an_unknown_table(read):
    with pytest.raises(FileError, match='"foo", "bar"'):
        read("a.csv", f"Comments\n\nfoo,bar\n1,{A}\n2,{B}\n")


def test_a_table_with_no_header_keeps_its_first_row(read):
    with pytest.raises(FileError, match="--no-header"):
        read("a.csv", f"{A}\n{B}\n")
    assert texts(read("a.csv", f"{A}\n{B}\n", header=False)) == TEXTS
    assert texts(read("a.csv", f"1,{A}\n2,{B}\n", header=False, text_column="2")) == TEXTS


def test_plain_text_is_one_post_a_line(read):
    lines = ["comment, ça va", "[صورة] انظر", "نعم, صحيح"]
    assert texts(read("a.txt", "\n\n".join(lines))) == lines


@pytest.mark.parametrize(
    "content",
    [
        [{"text": A}, {"Text": B}],
        TEXTS,
        {"count": 2, "message": "ok", "data": [{"text": A}, {"text": B}]},
        {"response": {"comments": [{"message": A}, {"message": B}]}},
        {"text": {"0": A, "1": B}, "n": {"0": 1, "1": 2}},
        {"0": {"text": A}, "1": {"text": B}},
        {"columns": ["text"], "data": [[A], [B]]},
        [["id", "text"], [1, A], [2, B]],
        [{"text": A, "replies": [{"text": B}]}],
        [{"comment": {"text": A}}, {"comment": {"text": B}}],
        f'// note\n{{"text": "{A}", "n": NaN}},\n\n{{"text": "{B}",}}\n',
    ],
)
def test_json_is_read_in_its_usual_shapes(read, content):
    assert texts(read("a.json", content)) == TEXTS


def test_a_bad_json_line_is_reported_and_the_rest_read(read):
    rows = read(
        "a.jsonl", f'{{"text": "cut\n{{"text": "{A}"}}\n7\n{{"text": ["x"]}}\n{{"id": 1}}\n'
    )
    assert [(row.place, bool(row.problem)) for row in rows] == [
        (place, place != 2) for place in range(1, 6)
    ]


def test_a_long_document_is_read_in_parts(read, monkeypatch):
    monkeypatch.setattr(json_values, "_BLOCK", 200)
    monkeypatch.setattr(json_values, "_WHOLE_LENGTH", 500)
    items = [{"id": n, "type": "message", "text": f"{A} {n}"} for n in range(1, 99)]
    expected = [item["text"] for item in items]
    assert (
        texts(read("a.json", {"meta": {"n": 1}, "tags": ["a"], "data": items, "z": []})) == expected
    )
    chat = {"name": "x", "type": "public_channel", "id": 5, "messages": items}
    for document in (chat, {"about": "", "chats": {"about": "", "list": [chat]}}):
        assert [row.capture.id for row in read("a.json", document)] == [
            f"5:{n}" for n in range(1, 99)
        ]


def test_the_sheet_with_the_table_is_found(read):
    table = [["Report"], [], [None, "id", "النص"], [None, 1, A], [], [None, 2, B]]
    rows = read("a.xlsx", {"Notes": [["Comments"], ["see the next sheet"]], "Data": table, "x": []})
    assert [(row.place, row.text, row.capture.id) for row in rows] == [(4, A, "1"), (6, B, "2")]


def test_two_sheets_of_texts_name_the_option(read):
    book = {"One": [["text"], [A]], "Two": [["text"], [B]]}
    with pytest.raises(FileError, match="--sheet"):
        read("a.xlsx", book)
    assert texts(read("a.xlsx", book, sheet="two")) == [B]


def test_parquet_keeps_long_ids_and_times(read):
    times = pa.array([1_700_000_000_123_456_789, None], pa.timestamp("ns"))
    stream = io.BytesIO()
    pq.write_table(pa.table({"id": [2**62 + 1, 2], "text": TEXTS, "date": times}), stream)
    first, second = (row.capture for row in read("a.parquet", stream.getvalue()))
    assert (first.id, first.created_at.year, second.created_at) == (str(2**62 + 1), 2023, None)


def parquet_of(columns, names):
    stream = io.BytesIO()
    pq.write_table(pa.table(columns, names), stream)
    return stream.getvalue()


def test_parquet_with_texts_as_bytes_and_uuids_for_ids(read):
    ids = pa.array([b"\xff" * 16, b"\xfe" * 16], pa.uuid())
    rows = list(read("a.parquet", parquet_of([ids, [t.encode() for t in TEXTS]], ["id", "text"])))
    assert [row.text for row in rows] == list(TEXTS)
    assert [row.values["id"] for row in rows] == ["ff" * 16, "fe" * 16]


def test_a_large_categorical_column_is_not_taken_for_a_long_cell(read):
    texts = [f"{number} {'كلام ' * 2000}." for number in range(2000)]
    data = parquet_of([pa.array(texts).dictionary_encode()], ["text"])
    assert [row.text for row in read("a.parquet", data)] == texts


def test_parquet_columns_of_one_name_are_both_kept(read):
    data = parquet_of([TEXTS, ["a", "b"], ["c", "d"]], ["text", "note", "note"])
    first, _ = read("a.parquet", data)
    assert (first.values["note"], first.values["note (3)"]) == ("a", "c")


def parquet_with_a_damaged_page():
    """The width of its dictionary's indices is one that makes the decoder abort."""
    stream = io.BytesIO()
    pq.write_table(pa.table({"text": TEXTS}), stream, compression="none")
    column = pq.read_metadata(stream).row_group(0).column(0)
    data = bytearray(stream.getvalue())
    data[column.dictionary_page_offset + column.total_compressed_size - 3] = 200
    return bytes(data)


def zip_bomb():
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", b"a" * 30_000_000)
    return stream.getvalue()


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.xlsx", zip_bomb, "would unpack"),
        ("a.xlsx", lambda: b"PK\x03\x04 cut short", "damaged"),
        ("a.csv", lambda: "text\n" + "a" * 9_000_000, "longer than the limit"),
        ("a.csv", lambda: 'text\n"' + ("a" * 999 + "\n") * 9000, "longer than the limit"),
        ("a.jsonl", lambda: json.dumps({"text": "a" * 9_000_000}), "longer than the limit"),
        ("a.json", lambda: "[" * 100_000, "nested too deeply"),
        ("a.jsonl", lambda: '{"a":' * 100_000, "nested too deeply"),
        ("a.json", lambda: '[{"text": "a"},\n{"text": "b', "line 2 is not valid JSON"),
        ("a.parquet", lambda: b"PAR1 no", "cut short"),
        ("a.parquet", parquet_with_a_damaged_page, "damaged"),
        ("a.parquet", lambda: table_bytes([{"a": "a" * 9_000_000}], None, "parquet"), "the limit"),
        ("a.csv", lambda: b"\x1f\x8b\x08\0", "unpack"),
        ("a.png", lambda: bytes(range(256)) * 9 + b"\x01", "not a table"),
        ("a.csv", lambda: "", "empty"),
    ],
)
def test_a_hostile_or_broken_file_is_refused_by_name(read, name, content, cause):
    with pytest.raises(FileError, match=f"{name}: .*{cause}"):
        read(name, content())


@pytest.mark.parametrize("place", ["XFD1048576", "XFD2400", "AZ700000"])
def test_a_cell_far_from_the_table_is_refused_before_it_fills_memory(read, place):
    book, stream = openpyxl.Workbook(), io.BytesIO()
    book.active["A1"], book.active[place] = "text", "far"
    book.save(stream)
    with pytest.raises(FileError, match="stray cell"):
        read("a.xlsx", stream.getvalue())


def test_a_far_cell_in_an_open_document_is_refused_too(read):
    with zipfile.ZipFile(stream := io.BytesIO(), "w") as archive:
        archive.writestr(
            "content.xml",
            '<table:table-row table:number-rows-repeated="2399"/><table:table-row>'
            '<table:table-cell table:number-columns-repeated="16383"/>'
            '<table:table-cell office:value-type="float"/>',
        )
    with pytest.raises(FileError, match="row 2,400 and column 16,384"):
        read("a.ods", stream.getvalue())


@pytest.mark.parametrize(
    ("content", "options"),
    [
        ("n;snippet.textDisplay\n1;{0}\n2;{1}\n3;{0}\n", {}),
        ("text\n{0}\n{1}\n{0}\n", {}),
        ('kind,note,the_text\npost,1,{0}\ncomment,2,"{1}"\npost,3,{0}\n', {}),
        ("id,text,date\n\nn;post\n1;{0}\n2;{1}\n3;{0}\n", {"header_row": 3}),
    ],
)
def test_words_in_a_comment_are_not_the_header(read, content, options):
    tricky = "اكتبوا في خانة الآراء, comments, date, ولكم الشكر"
    assert texts(read("a.csv", content.format(A, tricky), **options)) == [A, tricky, A]


def test_the_header_row_of_a_sheet_can_be_chosen(read):
    book = {"s": [[], ["id", "text", "date"], [], ["post"], [A]]}
    assert texts(read("a.xlsx", book, header_row=4)) == [A]
    with pytest.raises(FileError, match="row 3 is empty"):
        read("a.xlsx", book, header_row=3)


def test_replies_are_read_at_any_depth_and_below_a_deleted_one(read):
    thread = {"id": 200, "text": B}
    for number in range(199, 0, -1):
        replies = [thread] if number % 2 else {"data": [thread]}
        thread = {"id": number, "replies": replies} | ({} if number == 7 else {"text": A})
    rows = read("a.json", [thread])
    assert (len(rows), rows[-1].text, rows[-1].capture.parent_id) == (199, B, "199")


@given(
    st.lists(st.text('ab مرحبا,;"\n\t|', min_size=1, max_size=20), min_size=1, max_size=8),
    st.sampled_from(",;\t"),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
@settings(max_examples=60, suppress_health_check=[HealthCheck.function_scoped_fixture])
def test_whatever_the_csv_module_writes_is_read_back(cells, delimiter, encoding):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows([("id", "text"), *enumerate(cells)])
    with open_rows(io.BytesIO(text.getvalue().encode(encoding)), name="a.csv") as reading:
        assert texts(reading) == [cell.strip() for cell in cells]


@given(
    st.text('{}[]",:\n text1\\', max_size=40), st.sampled_from(["a.csv", "a.json", "a.jsonl", "a"])
)
@settings(max_examples=200, suppress_health_check=[HealthCheck.function_scoped_fixture])
def test_any_text_gives_rows_or_a_message(content, name):
    try:
        with open_rows(io.BytesIO(content.encode()), name=name) as reading:
            assert all(row.place > 0 for row in reading)
    except FileError as error:
        assert str(error).startswith(f"{name}: ")


def test_one_long_text_used_in_many_cells_is_refused(read):
    stream, text = io.BytesIO(), "ع" * 30_000
    with xlsxwriter.Workbook(stream) as book:
        book.add_worksheet().write_column(0, 0, [text] * 40_000)
    with pytest.raises(FileError, match="would unpack"):
        read("a.xlsx", stream.getvalue())


def test_a_key_that_appears_late_is_still_read(read):
    first = {"id": 0, "media": [{"kind": "photo"}]}
    late = {"id": 999, "text": B, "parent_id": 1, "date": "2026-01-25"}
    rows = read("a.jsonl", [first, *({"id": n, "text": A} for n in range(1, 300)), late])
    assert (len(rows), rows[-1].capture.parent_id, rows[-1].capture.created_at.day) == (
        301,
        "1",
        25,
    )
