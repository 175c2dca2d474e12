import json
from dataclasses import asdict

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sqlalchemy import select

from marqab.masking import mask
from marqab.post import Capture, now
from marqab.pseudonyms import Pseudonymiser
from marqab.storage.query.filters import Filters
from marqab.storage.query.posts import get_post, iter_posts
from marqab.storage.schema import ensure_schema
from marqab.storage.sql import raw, update_rows
from marqab.storage.store import set_state
from marqab.storage.tables import posts
from marqab.stream.process import Processor
from tests.storage.samples import WordModel, post


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        (".@nadia 1-@nadia RT@nadia", ".@user 1-@user RT@user"),
        ("@a@nadia نعم\\n@nadia @\u200fnadia", r"@user@user نعم\n@user @user"),
        ("يا @\u2068Nadia Example\u2069!", "يا @user!"),
        (
            "https://x.com/nadia/status/1790000000000000111",
            "https://x.com/@user/status/1790000000000000111",
        ),
        ("راسلnadia.e+1@mail.example.org. nadia [at] example.org", "راسل[email]. [email]"),
        ("+961 3 123 456، 00201001234567، (202) 555-0100", "[phone]، [phone]، [phone]"),
        ("هذا٠٧٧٠١٢٣٤٥٦٧ و 06.12.34.56.78 و 71 123 456", "هذا[phone] و [phone] و [phone]"),
        ("(03/123456 - 03/654321)", "([phone])"),
        ("اتصل على 555-0100 أو wa.me/9613123456", "اتصل على [phone] أو wa.me/[phone]"),
        ("@rené_d tiktok.com/%40nadia", "@user tiktok.com/@user"),
        ("hélène.dupré@a.example N(AT)A.ORG ?to=nadia%40a.org", "[email] [email] ?to=[email]"),
        (
            "facebook.com/people/Nadia-H/1000123/ facebook.com/profile.php?id=1000123 t.me/s/nadia",
            "facebook.com/people/@user/ facebook.com/profile.php?id=@user t.me/s/@user",
        ),
        ("linkedin.com/in/nadia-h fb.com/nadia-h-12", "linkedin.com/in/@user fb.com/@user"),
        ("٠٥٠ـ١٢٣ـ٤٥٦٧ و 0100_123_4567 و رقمو 98.123.456", "[phone] و [phone] و رقمو [phone]"),
        ("https://wa.me/+9613123456/ 20 260 105", "https://wa.me/[phone]/ [phone]"),
        ("يوم 25/01/2026 0612345678", "يوم 25/01/2026 [phone]"),
    ],
)
def test_handles_and_contact_details_are_masked(text, masked):
    assert mask(text) == masked == mask(masked)


@pytest.mark.parametrize(
    "text",
    [
        "يوم 05/01/2026 12:30 و ٢٠٢٦-٠١-٠٥ 09:15:00",
        "حرب 1975-1990 في 20 / 12 /1441 وأعوام 2019 2020 2021",
        "سرقوا 25 000 000 و 12.345.678 و 12345678 دينار و 1,234,567,891",
        "نال 1234567 في 1 2 3 4 5 6 7 8 عند 33.8937913 v 2026.20.6.1",
        "https://news.example/2026/01/05/12345678 x.com/i/status/1790000000000000111",
        "#لبنان_20191017 و ٠٥ ٠١ ٢٠٢٦ و 05-07/01/2026 من 08.00 - 17.00 بقانون رقم 1234/2020",
        "السعر 12500500 أو 1500-2500 أو 12 345 678 ل.ل أو +1500000 دولار أو 1 234 567 890",
        "مواقع التواصل 2019-2020 وسعر الهاتف 15000000 ليرة، la télé 2019-2020",
        "id=1234567890 AB12345678CD 123456789012345 hhh 5555555555",
        "1790000000000000111 @ بيروت",
    ],
)
def test_dates_amounts_and_links_are_not_taken_for_phone_numbers(text):
    assert mask(text) == text


def test_tagged_names_are_masked_but_watched_accounts_are_not():
    masked = Pseudonymiser("key", public=["@NewsDesk"]).mask
    assert (
        masked("يا@some_one و .@newsdesk x.com/NewsDesk") == "يا@user و .@newsdesk x.com/NewsDesk"
    )
    assert (
        masked("شوف وفلان الفلاني nadia@a.org", ["فلان الفلاني", "nadia"]) == "شوف و@user [email]"
    )


AROUND = st.text("aZ19._-+%@＠\\n/: \nنع\u200f", max_size=6)


@settings(max_examples=300, derandomize=True)
@given(AROUND, AROUND)
def test_no_handle_reaches_any_field_of_a_post(before, after):
    written = f"{before}@qq_handle{after}"
    fields = dict.fromkeys(("id", "text", "parent_id", "thread_id", "author_id"), written)
    capture = Capture(
        platform="x", url=f"https://a.example/{written}", kept={"a": written}, **fields
    )
    assert "qq_handle" not in str(asdict(Pseudonymiser("key").protect(capture)))


def test_a_phone_number_is_not_stored_as_an_id():
    assert "123456" not in Pseudonymiser("key").safe_id("+9613123456")


def test_a_pseudonym_depends_on_the_key_and_the_platform():
    places = [("a", "x"), ("a", "x"), ("b", "x"), ("a", "facebook")]
    authors = [Pseudonymiser(key).pseudonym(platform, "7") for key, platform in places]
    assert authors[0] == authors[1]
    assert len(set(authors)) == 3


def test_a_post_stored_with_a_number_loses_it_when_seen_again_and_is_no_edit(store):
    process, text = Processor(store, WordModel()).process, "@newsdesk رقمي 03123456"
    process([post(1, text)])
    written = process([post(1, mask(text, public={"newsdesk"}))])
    (stored,) = iter_posts(store, Filters())
    assert (written.known, stored["text"]) == (1, "@newsdesk رقمي [phone]")
    assert get_post(store, stored["pk"])["versions"] == []


def test_an_upgrade_masks_what_was_stored_as_written(store):
    written = "@newsdesk .@nadia 03123456 ثم"
    process = Processor(store, WordModel()).process
    process([post(1, "nadia@a.org", parent_id="@nadia", url="https://x.com/nadia/status/1")])
    process([post(1, written, edited_at=now())])
    passages = [{"start": written.index("ثم"), "end": len(written)}]
    with store.write() as connection:
        result = json.loads(connection.scalar(select(raw(posts.c.result))))
        changes = [(json.dumps(result | {"passages": passages}), 1)]
        update_rows(connection, posts, ["result", "pk"], changes)
        set_state(connection, "masked_as", None)
    ensure_schema(store)
    found = get_post(store, 1)
    assert found["text"] == "@newsdesk .@user [phone] ثم" and "nadia" not in str(found)
    assert [found["text"][each["start"] : each["end"]] for each in found["passages"]] == ["ثم"]
    assert not list(iter_posts(store, Filters(search="03123456")))
    assert not any(b"nadia" in file.read_bytes() for file in store.settings.home.glob("*.db*"))
