import io
import threading

import pytest
from openpyxl import Workbook

from marqab.errors import MarqabError
from marqab.files.output.writers import table_bytes
from marqab.web import uploads
from tests.services.base import wait_until

PAGE, ACCOUNT = "https://www.facebook.com/examplepage", "https://x.com/example"
COMMENTS = "الرقم;النص;ملاحظة\n1;صباح الخير يا جماعة;أولى\n2;مساء الخير على الجميع;ثانية\n"


def upload(client, content=COMMENTS, name="تعليقات.csv", **form):
    files = {"file": (name, content.encode("cp1256"))}
    return client.post("/api/v1/imports", files=files, data=form).json()


def finished(client, started):
    def state():
        return client.get(f"/api/v1/imports/{started['id']}").json()

    wait_until(lambda: state()["state"] in ("done", "failed"), "the import")
    return state()


def kept(site):
    return list(site.settings.folder("uploads").iterdir())


def test_a_watch_is_added_paused_tagged_and_removed(any_site):
    admin = any_site.client()
    added = admin.post("/api/v1/watches", json={"target": PAGE, "name": "صفحة", "tags": ["إعلام"]})
    assert (added.status_code, added.json()["tags"]) == (201, ["إعلام"])
    assert "already watched" in admin.post("/api/v1/watches", json={"target": PAGE}).text
    changed = admin.patch("/api/v1/watches/صفحة", json={"paused": True, "priority": "high"}).json()
    assert (changed["status"], changed["priority"]) == ("paused", "high")
    assert [admin.delete("/api/v1/watches/صفحة").status_code for _ in range(2)] == [204, 404]


def test_a_watch_on_a_private_address_is_refused(site):
    answer = site.client().post("/api/v1/watches", json={"target": "http://10.1.2.3/feed"})
    assert answer.status_code == 400 and "private" in answer.json()["detail"]


ROWS = [
    {"الاسم": "صفحة", "الرابط": PAGE, "الوسوم": "إعلام، لبنان"},
    {"الاسم": "مكرر", "الرابط": PAGE, "الوسوم": ""},
    {"الاسم": "حساب", "الرابط": ACCOUNT, "الوسوم": ""},
]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.xlsx", table_bytes(ROWS, None, "xlsx")),
        (
            "a.csv",
            f"My watches\n\nName;URL;Tags\nصفحة;{PAGE};إعلام,لبنان\nb;;\nحساب;{ACCOUNT};\n".encode(
                "utf-16"
            ),
        ),
    ],
    ids=["xlsx", "csv with a title"],
)
def test_watches_come_from_a_spreadsheet_and_a_bad_row_is_named(site, name, content):
    admin = site.client()
    result = admin.post("/api/v1/watches/bulk", files={"file": (name, content)}).json()
    assert (result["added"], len(result["problems"])) == (["صفحة", "حساب"], 1)
    assert admin.get("/api/v1/tags").json() == {"صفحة": ["إعلام", "لبنان"]}


def test_every_sheet_is_read_in_the_pages_own_words_and_no_bad_row_is_omitted(site):
    book = Workbook()
    sheets = {
        "صفحات": [
            ["قائمة الروابط"],
            ["اسم الصفحة", "رابط الصفحة", "الأولوية", "المنصة"],
            ["بلا رابط"],
            ["أ", f"\u200f{PAGE}", "عالية", "موقع"],
            ["ب", "DailyNews", "Usual", "فيسبوك"],
        ],
        "Comptes": [["pas une adresse"], [ACCOUNT]],
        "Other": [["Page name", "Priority", "Where"], ["c", "Basse", "#لبنان"]],
        "Notes": [["Updated in May"]],
    }
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(file := io.BytesIO())
    admin = site.client()
    result = admin.post("/api/v1/watches/bulk", files={"file": ("a.xlsx", file.getvalue())}).json()
    added = {watch["name"]: watch["priority"] for watch in admin.get("/api/v1/watches").json()}
    assert added == {"أ": "high", "ب": "normal", "x-example": "normal", "c": "low"}
    places = [problem.split(": ")[:2] for problem in result["problems"]]
    assert places == [["صفحات", "row 3"], ["Comptes", "row 1"], ["Notes", "It has no address."]]


@pytest.mark.parametrize("name", ["list.txt", "list.csv"])
def test_a_bare_list_of_addresses_keeps_its_first_line(site, name):
    files = {"file": (name, io.BytesIO(f"{PAGE}\n\n{ACCOUNT}\n".encode()))}
    result = site.client().post("/api/v1/watches/bulk", files=files).json()
    assert (len(result["added"]), result["problems"]) == (2, [])


def test_an_upload_is_previewed_imported_and_deleted(any_site):
    admin = any_site.client()
    waiting = upload(admin)
    path = f"/api/v1/imports/{waiting['id']}"
    assert waiting["preview"]["rows"][0]["text"] == "صباح الخير يا جماعة"
    again = admin.post(f"{path}/preview", json={"text_column": "ملاحظة"}).json()
    assert again["preview"]["rows"][0]["text"] == "أولى"
    assert admin.get("/api/v1/posts").json()["posts"] == []
    assert admin.post(f"{path}/start", json={"dataset": "x" * 200}).status_code == 400
    done = finished(admin, admin.post(f"{path}/start", json={"watch": "ملف"}).json())
    assert (done["summary"]["new"], done["done"], done["total"], done["preview"]) == (2, 2, 2, None)
    assert kept(any_site) == []
    assert admin.post(f"{path}/start").status_code == 400


def test_a_file_that_cannot_be_read_says_why_and_is_deleted(site):
    admin = site.client()
    failed = finished(admin, upload(admin, "", start="true"))
    assert (failed["error"], kept(site)) == ("تعليقات.csv: it is empty.", [])


def test_an_upload_that_is_cancelled_or_forgotten_is_deleted(site, monkeypatch):
    admin = site.client()
    admin.delete(f"/api/v1/imports/{upload(admin)['id']}")
    assert kept(site) == []
    monkeypatch.setattr(uploads, "UNSTARTED_SECONDS", 0.5)
    upload(admin, name="../../escape.csv")
    wait_until(lambda: kept(site) == [], "the deletion")
    assert admin.get("/api/v1/imports").json()[0]["name"] == "escape.csv"


def test_an_upload_cancelled_while_it_is_previewed_keeps_no_rows(site, monkeypatch):
    held, read = site.app.state.runtime.uploads, uploads.preview_file

    def read_then_cancel(*arguments, **options):
        preview = read(*arguments, **options)
        held.cancel(held.recent()[0])
        return preview

    monkeypatch.setattr(uploads, "preview_file", read_then_cancel)
    assert "send the file again" in upload(site.client())["detail"]
    assert held.recent()[0].preview is None


def test_stopping_the_server_stops_an_import_and_deletes_its_file(site):
    runtime, sending = site.app.state.runtime, threading.Event()

    def send_until_stopped(posts):
        sending.set()
        wait_until(lambda: runtime.uploads.recent()[0].state == "cancelled", "the stop")

    runtime.sink().send = send_until_stopped
    upload(site.client(), start="true")
    wait_until(sending.is_set, "the first batch")
    runtime.close()
    assert (runtime.uploads.recent()[0].state, kept(site)) == ("cancelled", [])
    assert runtime.uploads.recent()[0].summary.new == 2


def test_an_import_keeps_columns_and_is_undone(site):
    admin = site.client()
    done = finished(admin, upload(admin, start="true", keep=["ملاحظة"], watch_column="الرقم"))
    assert len(admin.get("/api/v1/rates", params={"by": "ملاحظة"}).json()) == 2
    (dataset,) = admin.get("/api/v1/datasets").json()
    address, number = f"/api/v1/datasets/{dataset['name']}", done["summary"]["number"]
    assert admin.delete(address, params={"import": number}).json() == {"removed": 2, "left": 0}
    assert admin.delete(address).status_code == 404


def test_an_upload_may_be_larger_than_other_bodies(site):
    large = upload(site.client(), "text\n" + "مرحبا بكم جميعا\n" * 300_000)
    assert len(large["preview"]["rows"]) == 10


def test_a_sign_in_window_is_only_for_someone_at_the_machine(site, monkeypatch):
    def no_screen(settings, platform):
        raise MarqabError(f"There is no screen for {platform}.")

    monkeypatch.setattr("marqab.crawlers.browser.sign_in", no_screen)
    monkeypatch.setattr("marqab.web.api.platforms.OPENING_SECONDS", 60)
    admin = site.client()
    assert "would open on the server" in admin.post("/api/v1/platforms/x/login").text
    monkeypatch.setattr("marqab.web.api.platforms.client_address", lambda request: "127.0.0.1")
    assert "no screen for x" in admin.post("/api/v1/platforms/x/login").text
