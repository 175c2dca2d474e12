from datetime import UTC, date, datetime

import pytest

from marqab.files.labelled import read_labelled
from marqab.files.output.masking import mask_contacts
from marqab.files.records import FileError

MOMENT = datetime(2026, 1, 25, 14, 30, tzinfo=UTC)
LONG_ID = "1790441814857826439"


def dated(read, *cells, **options):
    rows = read("a.tsv", "text\tdate\n" + "".join(f"نص\t{cell}\n" for cell in cells), **options)
    return [row.problem or row.capture.created_at for row in rows]


@pytest.mark.parametrize(
    "cell",
    [
        "2026-01-25T16:30:00+02:00",
        "2026/1/25 14:30",
        "25/01/2026 14:30:00",
        "25-01-26 14:30",
        "1/25/2026, 2:30 PM",
        "25.01.2026 14h30",
        "٢٥\u200f/١\u200f/٢٠٢٦ ٢:٣٠ م",
        "م 02:30:00 2026/01/25",
        "٢٠٢٦-٠١-٢٥T١٤:٣٠:٠٠Z",
        "25 janvier 2026 à 14:30",
        "25 جانفي 2026 14:30",
        "25 كانون الثاني 2026 الساعة 2:30 مساءً",
        "Sunday, January 25, 2026 at 2:30 PM",
        "25-Jan-26 14:30",
        "Sun Jan 25 14:30:00 +0000 2026",
        "Sun, 25 Jan 2026 17:30:00 GMT+3",
        "2026-01-25 09:30:00 EST",
        "2026-01-25 17:30 AST",
        "2026/01/25 5:30:00 م غرينتش+3",
        "2026-01-25 17:30:00 Arab Standard Time",
        "2026-01-25 16:30:00 Middle East Standard Time",
        "January 25, 2026 at 3:30 PM Central European Standard Time",
        "25/01/2026 15:30 heure normale d’Europe centrale",
        "25/01/2026 4:30 م بتوقيت بيروت",
        "25/01/2026 17:30 التوقيت العربي الرسمي",
        "2026-01-25 16:30 Africa/Cairo",
        "Sun Jan 25 2026 16:30:00 GMT+0200 (Eastern European Standard Time)",
        "25 كانون 2 2026 14:30",
        "٢٥ ك٢ ٢٠٢٦ ١٤:٣٠",
        "20260125143000",
        "46047.6041666667",
        "1769351400",
        "1769351400000",
    ],
)
def test_a_date_is_read_as_people_write_it(read, cell):
    assert dated(read, cell) == [MOMENT]


def test_an_ambiguous_date_is_settled_by_its_column_or_by_the_user(read):
    with pytest.raises(FileError, match=r"03/04/2026.*--date-order"):
        dated(read, "03/04/2026")
    assert dated(read, "03/04/2026", "25/04/2026")[0].month == 4
    assert dated(read, "03/04/2026", "04/25/2026")[0].month == 3
    assert dated(read, "03/04/2026", date_order="month-first")[0].month == 3


def test_a_missing_date_is_no_date_and_a_wrong_one_rejects_the_row(read):
    assert dated(read, "", "n/a", "غير معروف", "3 days ago", "منذ ساعتين", "اليوم") == [None] * 6
    assert "rounded" in dated(read, "1.76935E+12")[0]
    assert all("is not a date" in problem for problem in dated(read, "soon", "2026-02-30", "12"))


def test_a_time_with_no_zone_is_in_the_zone_given(read):
    assert dated(read, "2026-01-25 16:30", timezone="Asia/Beirut") == [MOMENT]


@pytest.mark.parametrize("header", ["Date (UTC)", "Date / التاريخ (GMT)", "created_utc"])
def test_a_header_may_name_its_zone(read, header):
    (row,) = read("a.csv", f"text,{header}\nنص,2026-01-25 14:30\n", timezone="Asia/Beirut")
    assert row.capture.created_at == MOMENT


def test_a_zone_is_never_guessed(read):
    cells = ("2026-01-25 17:30 Arabian Standard Time", "2026-01-25 17:30 Atlantis Time")
    twofold, unknown = dated(read, *cells)
    assert "two time zones" in twofold and "not a date" in unknown
    assert dated(read, cells[0], timezone="Asia/Riyadh") == [MOMENT]
    (row,) = read("a.csv", "text,date,time,timezone\nنص,2026-01-25,17:30:00,+0300\n")
    assert row.capture.created_at == MOMENT


@pytest.mark.parametrize(
    ("column", "cell", "parent"),
    [
        ("Reply To", "@nadia", None),
        ("Reply To", "nadia_77", None),
        ("parent_id", "@nadia", None),
        ("reply_to", "[]", None),
        ("Reply To", "c1", "c1"),
        ("parent_id", "c0", "c0"),
        ("Reply To", f"https://x.com/nadia/status/{LONG_ID}", LONG_ID),
    ],
)
def test_a_parent_is_a_post_and_never_a_person(read, column, cell, parent):
    _, reply = read("a.csv", f"id,text,{column}\nc1,نعم,\nc2,لا,{cell}\n")
    assert reply.capture.parent_id == parent


@pytest.mark.parametrize(
    "header", ["Shares;Views", "retweetCount;viewCount", "المشاركات;عدد المشاهدات"]
)
def test_shares_and_views_are_read(read, header):
    rows = read("a.csv", f"text;{header}\nنعم;1.2K;3,000,000,000\nلا;٣ آلاف;\n")
    assert [(r.capture.shares, r.capture.views) for r in rows] == [(1200, 3 * 10**9), (3000, None)]


def test_dates_that_excel_half_converted_are_refused(read):
    cells = [date(2026, 3, 4), "25/04/2026", date(2026, 5, 4), "26/04/2026"]
    book = {"s": [["text", "date"], *(["نص", cell] for cell in cells)]}
    with pytest.raises(FileError, match="swapped day and month"):
        read("a.xlsx", book)
    assert len(read("a.xlsx", book, date_order="day-first")) == 4
    book["s"].append(["نص", date(2026, 4, 20)])
    assert len(read("a.xlsx", book)) == 5


def test_a_workbook_may_keep_the_day_and_the_time_apart(read):
    table = [["النص", "التاريخ", "الوقت"], ["نص", MOMENT.date(), MOMENT.time()]]
    assert read("a.xlsx", {"s": table})[0].capture.created_at == MOMENT


@pytest.mark.parametrize("cell", [LONG_ID, f"'{LONG_ID}", f"{LONG_ID}.0", "١٧٩٠٤٤١٨١٤٨٥٧٨٢٦٤٣٩"])
def test_a_long_id_stays_exact(read, cell):
    assert read("a.csv", f"id,text\n{cell},نص\n")[0].capture.id == LONG_ID


def test_a_rounded_id_is_never_used(read):
    link = f"https://twitter.com/someone/status/{LONG_ID}"
    table = [["id", "text", "url"], [float(LONG_ID), "نص", link], ["1.79044E+18", "نص", ""]]
    linked, bare = read("a.xlsx", {"s": table}, platform="Twitter")
    assert linked.capture.key == ("x", LONG_ID)
    assert linked.capture.url == f"https://x.com/i/status/{LONG_ID}"
    assert "rounded" in bare.problem
    assert read("a.xlsx", {"s": table})[1].capture.id == ""


def test_ids_that_excel_filled_with_zeros_are_never_used(read):
    table = "id,text\n" + "".join(f"17904418148578{n}0000,نص\n" for n in range(5))
    assert all("rounded" in row.problem for row in read("a.csv", table, platform="x"))
    assert all(row.capture.id for row in read("a.csv", f"{table}{LONG_ID},نص\n", platform="x"))


def test_the_link_or_id_of_the_post_above_is_not_the_comments_own(read):
    link = f"https://x.com/someone/status/{LONG_ID}"
    row = read("a.csv", f"post_id,comment,url\n7,نعم,{link}\n")[0]
    assert (row.capture.key, row.capture.thread_id) == (("", ""), "7")


@pytest.mark.parametrize(
    "link",
    [
        "https://www.tiktok.com/@someone/video/1",
        "https://www.facebook.com/someone",
        "https://forum.example/u/someone/1",
        "javascript:alert(1)",
    ],
)
def test_a_link_that_names_the_author_or_runs_code_is_dropped(read, link):
    assert read("a.csv", f"text,url\nنص,{link}\n")[0].capture.url is None


def test_labels_come_in_one_form_and_a_blank_is_not_a_no(save):
    content = (
        "النص;Offensive;hate;categories;dialect;label;note\n"
        "أ;TRUE;;;Levantine;;x\n"
        "ب;;;['religion', 'Origin'];;Hate;\n"
        "ج;0,0;لا;[];;sport;\n"
    )
    assert list(read_labelled(save("a.csv", content))) == [
        {"text": "أ", "offensive": 1, "dialect": "levantine", "note": "x"},
        {
            "text": "ب",
            "label": "hate",
            "offensive": 1,
            "hate": 1,
            "categories": ["religion", "origin"],
        },
        {"text": "ج", "label": "sport", "offensive": 0, "hate": 0, "categories": []},
    ]


def test_a_dialect_may_be_named_in_arabic_or_french(save):
    path = save("a.csv", "النص,اللهجة\nأ,الخليجية\nب,Égyptien\nج,فصحى\n")
    assert [row["dialect"] for row in read_labelled(path)] == ["gulf", "egyptian", "msa"]


def test_a_lost_text_an_unknown_dialect_and_groups_do_not_stop_a_labelled_file(save):
    path = save("a.csv", "text,dialect,groups\n#NAME?,,\nأ,Hassaniya,women; jews\nب,اليمنية,\n")
    assert list(read_labelled(path)) == [
        {"text": "أ", "dialect": "hassaniya", "groups": ["women", "jews"]},
        {"text": "ب", "dialect": "yemeni"},
    ]


def test_a_list_may_hold_the_files_own_values(save):
    path = save("a.csv", "text,categories\nأ,Skin colour; origin\nب,origin gender\nج,none\n")
    lists = [row["categories"] for row in read_labelled(path)]
    assert lists == [["skin colour", "origin"], ["origin", "gender"], []]


@pytest.mark.parametrize("cell", ["maybe", "-1", "0.1", "2"])
def test_a_wrong_label_names_its_line(save, cell):
    path, problems = save("a.csv", f"text,hate\nأ,1\nب,{cell}\n"), []
    with pytest.raises(FileError, match="line 3: hate is"):
        list(read_labelled(path))
    assert len(list(read_labelled(path, on_reject=problems.append))) == len(problems) == 1


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("اتصل +961 3 123 456 الآن", "اتصل [phone] الآن"),
        ("رقمي٠٧٧٠١٢٣٤٥٦٧", "رقمي[phone]"),
        ("06.12.34.56.78", "[phone]"),
        ("هنا https://example.org/a?b=1 أو wa.me/123", "هنا [link] أو [link]"),
        ("someone@example.org", "[email]"),
        ("يوم 25/01/2026 حضر 1500 شخص", "يوم 25/01/2026 حضر 1500 شخص"),
    ],
)
def test_contacts_are_masked_and_dates_are_not(text, masked):
    assert mask_contacts(text) == masked


@pytest.mark.parametrize("mark", [",", ".", "\u00a0"])
def test_a_long_id_with_thousands_separators_is_the_same_id(read, mark):
    def rows(ids):
        lines = (f"x;{id:,};نص".replace(",", mark) for id in ids)
        return list(read("a.csv", "\n".join(["platform;id;text", *lines]).encode()))

    assert rows([1790441814857826439])[0].capture.id == "1790441814857826439"
    rounded = rows(1790441814857820000 + step * 10_000 for step in range(5))
    assert all("rounded" in row.problem for row in rounded)
