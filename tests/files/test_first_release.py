"""A file that the first release misread counts once when it is imported again."""

import pytest

from marqab.crawlers.news.urls import article_id
from marqab.files.records import ReadOptions
from marqab.jobs import datasets
from marqab.jobs.erasing import find_post_key, forget
from marqab.storage.keys import key_file, pseudonymiser_for
from marqab.storage.query.posts import get_post
from marqab.storage.review.incidents import mark_incident
from marqab.storage.schema import ensure_schema
from marqab.storage.store import set_state
from marqab.storage.write.recount import check_rollups
from tests.files.test_reimport import as_first_released, stored
from tests.storage.samples import post, put

CHAT = """13/03/2026, 10:14 - Samer added Rana
13/03/2026, 10:15 - Samer: أول
13/03/2026, 10:16 - Rana: ثان
وبقيته
13/03/2026, 10:17 - Rana: محذوف
"""


def test_a_chats_lines_become_its_messages(store, load):
    load("WhatsApp Chat with Rana.txt", CHAT, options=ReadOptions(input_format="txt"), watch="w")
    as_first_released(store)
    _, first, _, erased, _ = stored(store)
    mark_incident(store, first["platform"], first["id"])
    forget(store, [(erased["platform"], erased["id"])])

    for new in (1, 0):
        summary = load("renamed.txt", f"{CHAT}14/03/2026, 09:00 - Samer: جديد\n")
        assert (summary.new, summary.stored, summary.forgotten) == (new, 3 - new, 1)

    assert [(each["text"], each["watches"], each["created_at"].day) for each in stored(store)] == [
        ("أول", ["w"], 13),
        ("ثان\nوبقيته", ["w"], 13),
        ("جديد", [], 14),
    ]
    assert get_post(store, first["pk"])["versions"] == []
    assert [(each.name, each.posts) for each in datasets.list_datasets(store)] == [("renamed", 3)]
    assert check_rollups(store).wrong == 0
    assert not any(b"Rana" in file.read_bytes() for file in store.settings.home.glob("*.db*"))


@pytest.mark.parametrize(
    ("name", "content", "before", "after"),
    [
        (
            "a.json",
            [
                {
                    "platform": "Facebook",
                    "platformId": "1_2",
                    "id": "9|2",
                    "postUrl": "",
                    "message": "نص",
                }
            ],
            post("9|2", "نص", platform="facebook"),
            "facebook",
        ),
        (
            "a.csv",
            "object_id,object_type,query_status,query_type,text\nUgx,data,ok,YouTube:comments,نص",
            post("Ugx", "نص", platform="facebook"),
            "youtube",
        ),
        (
            "a.html",
            '<html><div class="message default clearfix" id="message1"><div class="text">نص</div>',
            post(article_id("Exported Data"), "Exported Data\nNadia\nنص", platform="news"),
            "telegram",
        ),
    ],
)
def test_a_post_under_the_wrong_key_is_replaced(
    sqlite_store, load_into, name, content, before, after
):
    put(sqlite_store, before)
    load_into(sqlite_store)(name, content)
    assert [(each["platform"], each["text"]) for each in stored(sqlite_store)] == [(after, "نص")]
    assert check_rollups(sqlite_store).wrong == 0


def test_ids_lose_their_handles_once_the_key_is_here(store, load):
    pseudonymiser_for(store)
    put(store, post("@samer/1", "أ"), post("7", "ب", thread_id="@samer/1"), post("@rana/2", "ج"))
    forget(store, [("x", "@rana/2")])
    with store.write() as connection:
        set_state(connection, "masked_as", None)
    ensure_schema(store)

    root, reply = stored(store)
    assert "samer" not in str([root, reply]) and reply["thread_id"] == root["id"]
    assert find_post_key(store, "@samer/1") == ("x", root["id"])
    summary = load("a.csv", "platform,id,text\nx,@samer/1,أ\nx,@rana/2,ج")
    assert (summary.new, summary.stored, summary.forgotten) == (0, 1, 1)

    put(store, post("@nadia/3", "د"))
    with store.write() as connection:
        set_state(connection, "masked_as", None)
    away = key_file(store.settings).rename("away.key")
    ensure_schema(store)
    assert "nadia" in str(stored(store))
    away.rename(key_file(store.settings))
    ensure_schema(store)
    assert "nadia" not in str(stored(store))
