"""One Telegram chat counts once, in whichever forms and parts it is exported."""

from datetime import UTC, datetime, timedelta

import pytest

from marqab.jobs.erasing import forget
from marqab.storage.write.recount import check_rollups
from tests.files.test_reimport import stored

START = datetime(2026, 1, 25, 12, tzinfo=UTC)


def as_html(numbers, title="نادي", word="نص", start=START):
    messages = (
        f'<div class="message default clearfix" id="message{n}"><div class="body">'
        f'<div class="date" title="{start + timedelta(seconds=n):%d.%m.%Y %H:%M:%S} UTC+00:00">'
        f'</div><div class="reply_to"><a href="#go_to_message{n - 1}"></a></div>'
        f'<div class="text">{word} {n}</div></div></div>'
        for n in numbers
    )
    return "messages.html", f'<html><div class="page_header">{title}</div>{"".join(messages)}'


def as_json(numbers, id=7, word="نص"):
    messages = [
        {"id": n, "date_unixtime": str(int(START.timestamp()) + n), "text": f"{word} {n}"}
        | {"reply_to_message_id": n - 1}
        for n in numbers
    ]
    return "result.json", {"name": "نادي", "type": "private_group", "id": id, "messages": messages}


@pytest.mark.parametrize("forms", [(as_html, as_json), (as_json, as_html)])
def test_a_chat_counts_once_in_both_forms_and_stays_erased(store, load, forms):
    first, second = forms
    load(*first([1, 2, 3, 4]))
    forget(store, [("telegram", stored(store)[2]["id"])])
    for new in (1, 0):
        summary = load(*second([2, 3, 4, 5]))
        assert (summary.new, summary.stored, summary.forgotten) == (new, 3 - new, 1)
    *_, fourth, fifth = found = stored(store)
    assert (len(found), len({each["thread_id"] for each in found})) == (4, 1)
    assert fifth["parent_id"] == fourth["id"] and check_rollups(store).wrong == 0


@pytest.mark.parametrize(
    ("exports", "added"),
    [
        ([as_html([1, 2]), as_json([3, 4, 5]), as_json(range(1, 7))], [2, 3, 1]),
        ([as_html([1, 2]), as_html([2, 3], title="اسم جديد")], [2, 1]),
        ([as_html([1, 2]), as_json([1, 2], word="غيره")], [2, 2]),
        ([as_json([1, 2]), as_json([1, 2], id=8)], [2, 2]),
        ([as_html([1, 2]), *[as_html([1, 2], start=START + timedelta(3))] * 2], [2, 2, 0]),
    ],
    ids=["parts", "renamed", "other texts", "other id", "same title"],
)
def test_a_chat_is_known_by_its_messages(sqlite_store, load_into, exports, added):
    assert [load_into(sqlite_store)(*each).new for each in exports] == added
    assert len(stored(sqlite_store)) == sum(added)
