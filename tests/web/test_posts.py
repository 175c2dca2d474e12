import csv
import io
import json
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import httpx
import pytest

from marqab.classifiers.card import ModelCard
from marqab.jobs.erasing import find_authors
from marqab.storage.access.audit_log import list_entries
from marqab.storage.write.tombstones import bury
from marqab.web import queues
from tests.services.base import wait_until
from tests.storage.samples import at, post, put

INSULT = "يا كلب يا حقير يا ابن الكلب تفو عليك"


@pytest.fixture
def filled(any_site):
    thread = {"thread_id": "1", "watches": ("أخبار",)}
    put(any_site.store, post(1, "إعلان عن الانتخابات", **thread), dialect="msa")
    replies = [post(n, f"واللاجئين {n}", parent_id="1", author="a1", **thread) for n in (2, 3)]
    put(any_site.store, *replies, label="hate")
    put(
        any_site.store,
        post(4, "=1+1 حزب", created_at=at(hours=11)),
        label="hate",
        categories=["ideology"],
    )
    return any_site


def get(client, path, **query):
    answer = client.get(f"/api/v1/{path}", params=query)
    assert answer.status_code == 200, answer.text
    return answer.json()


def pk(site, id):
    return get(site.script("read"), "posts/find", platform="x", id=id)["pk"]


def test_figures_follow_the_filters_and_the_time_zone(filled):
    viewer = filled.client("viewer")
    rows = get(viewer, "rates", by="dialect")
    assert [(r["dialect"], r["posts"], r["identity"], r["political"]) for r in rows] == [
        ("msa", 1, 0, 0),
        ("levantine", 3, 2, 1),
    ]
    assert get(viewer, "overview/totals", watch="أخبار")["hate"] == 2
    for zone, days in (("UTC", [4]), ("Asia/Beirut", [3, 1])):
        assert [r["posts"] for r in get(viewer, "overview/timeline", step="day", tz=zone)] == days
        assert get(viewer, "overview/totals", until="2026-03-10", tz=zone)["posts"] == days[0]
    assert sum(point["posts"] for point in get(viewer, "overview/timeline")) == 4
    assert get(viewer, "overview/threads")[0]["thread_id"] == "1"
    assert get(viewer, "overview/terms") == get(viewer, "overview/gaps") == []


def test_a_watch_whose_posts_are_mostly_of_an_unmeasured_kind_is_not_validated(site, monkeypatch):
    card = ModelCard("test@1", "ngram", [], validated={"hate": ["levantine", "arabic"]})
    monkeypatch.setattr("marqab.jobs.rates.load_card", lambda _: card)
    put(site.store, post(1, watches=("algiers",)), dialect="maghrebi")
    put(site.store, post(2, watches=("algiers", "beirut")), script="arabizi")
    put(site.store, *(post(n, watches=("beirut",)) for n in (3, 4, 5)))
    rows = get(site.client("viewer"), "rates", by="watch")
    assert [(r["watch"], r["unvalidated"], r["validated"]) for r in rows] == [
        ("beirut", 1, True),
        ("algiers", 2, False),
    ]


def test_a_pushed_link_never_names_the_author(site):
    script = site.script("push", "read")
    links = {
        "https://x.com/nadia/status/17": "https://x.com/i/status/17",
        "https://forum.example/users/nadia/posts/18": None,
        "https://forum.example/topics/4#19": "https://forum.example/topics/4#19",
    }
    posts = [{"platform": "forum", "id": url[-2:], "text": "نص", "url": url} for url in links]
    script.post("/api/v1/posts", json={"posts": posts})
    stored = {p["id"]: p["url"] for p in get(script, "posts")["posts"]}
    assert stored == {url[-2:]: kept for url, kept in links.items()}


def test_a_post_pushed_under_two_names_of_its_platform_counts_once(site):
    script = site.script("push", "read")
    posts = [{"platform": name, "id": "17", "text": "نص"} for name in ("twitter", "x")]
    script.post("/api/v1/posts", json={"posts": posts})
    assert [p["platform"] for p in get(script, "posts")["posts"]] == ["x"]


def test_a_post_erased_under_an_id_with_a_handle_is_not_pushed_back(site):
    with site.store.write() as connection:
        bury(connection, [("forum", "@rana/2")])
    script = site.script("push", "read")
    posts = [{"platform": "forum", "id": id, "text": id[-1]} for id in ("@rana/2", "@rana/3")]
    script.post("/api/v1/posts", json={"posts": posts})
    assert [p["text"] for p in get(script, "posts")["posts"]] == ["3"]


def test_a_pushed_handle_has_one_pseudonym_however_it_is_written(site):
    script = site.script("push", "read")
    posts = [
        {"platform": "forum", "id": id, "text": "نص", "author": author}
        for id, author in enumerate(("Nadia_K", "@nadia_k", " NADIA_K"))
    ]
    script.post("/api/v1/posts", json={"posts": posts})
    authors = [p["author"] for p in get(script, "posts")["posts"]]
    assert authors == find_authors(site.store, "@Nadia_k") * 3


def test_posts_are_searched_paged_and_shown_in_their_thread(filled):
    viewer = filled.client("viewer")
    assert [p["id"] for p in get(viewer, "posts", q="لاجئين")["posts"]] == ["3", "2"]
    assert [p["id"] for p in get(viewer, "posts", label="political")["posts"]] == ["4"]
    first = get(viewer, "posts", limit=3)
    rest = get(viewer, "posts", limit=3, cursor=first["next"])
    assert [p["id"] for p in first["posts"] + rest["posts"]] == ["4", "3", "2", "1"]
    thread = get(viewer, f"posts/{pk(filled, 3)}/thread")["posts"]
    assert [(p["id"], p["depth"]) for p in thread] == [("1", 0), ("2", 1), ("3", 1)]


@pytest.mark.parametrize(
    "query", ["since=yesterday", "tz=Mars", "dialect=x", "cursor=x", "limit=0"]
)
def test_a_bad_filter_gets_one_sentence(site, query):
    answer = site.client().get(f"/api/v1/posts?{query}")
    assert answer.status_code in (400, 422)
    assert answer.json()["detail"].endswith(".")


def test_pushed_posts_are_pseudonymised_classified_and_counted_once(any_site):
    pushed = {
        "platform": "forum",
        "id": 2**63,
        "text": f"@karim_99 {INSULT}\0\ud83d",
        "author": "nadia",
    }
    body = json.dumps({"posts": [pushed], "watch": "منتدى"})
    script = any_site.script("push", "read")
    for _ in range(2):
        sent = script.post(
            "/api/v1/posts", content=body, headers={"Content-Type": "application/json"}
        )
        assert sent.json() == {"accepted": 1, "queued": False}
    (stored,) = get(script, "posts", watch="منتدى")["posts"]
    assert (stored["id"], stored["offensive"], stored["live"]) == (str(2**63), True, True)
    assert "nadia" not in json.dumps(stored) and "karim" not in stored["text"]
    assert get(script, f"posts/{stored['pk']}", explain=True)["words"]


@pytest.mark.parametrize(
    "fault",
    [
        {"id": 1.5e18},
        {"url": "javascript:alert(1)"},
        {"created_at": "2026-01-01T10:00"},
        {"txt": ""},
    ],
    ids=str,
)
def test_one_bad_post_refuses_the_push_and_is_named(site, fault):
    good = {"platform": "forum", "id": "1", "text": "نص"}
    script = site.script("push", "read")
    answer = script.post("/api/v1/posts", json={"posts": [good, good | fault]})
    assert answer.json()["detail"].startswith(f"posts.1.{next(iter(fault))}")
    assert get(script, "posts")["posts"] == []


def test_exports_are_filtered_logged_and_leave_no_file(filled):
    viewer = filled.client("viewer")
    answer = viewer.get("/api/v1/export", params={"format": "csv", "label": "political"})
    (row,) = csv.DictReader(io.StringIO(answer.content.decode("utf-8-sig")))
    assert (row["id"], row["text"]) == ("4", "'=1+1 حزب")
    table = viewer.get("/api/v1/rates", params={"format": "csv"}).content.decode("utf-8-sig")
    assert [r["categories_religion"] for r in csv.DictReader(io.StringIO(table))] == ["0", "2"]
    figures, posts = list_entries(filled.store, action="export")
    assert (figures.actor, posts.details) == ("viewer", {"posts": 1, "labels": ["political"]})
    assert list(filled.settings.folder("uploads").iterdir()) == []
    assert filled.script("read").get("/api/v1/rates?format=xlsx").status_code == 403


def test_an_incident_is_followed_up_and_bundled(filled):
    reviewer, path = filled.client("reviewer"), f"/api/v1/incidents/{pk(filled, 2)}"
    reviewer.put(path, json={"note": "أُبلغت المنصة"})
    reviewer.put(path, json={"status": "reported"})
    (incident,) = get(reviewer, "incidents", status="reported")
    assert [note["by"] for note in incident["notes"]] == ["reviewer"] * 2
    bundle = zipfile.ZipFile(io.BytesIO(reviewer.get("/api/v1/evidence").content))
    assert any("أُبلغت المنصة".encode() in bundle.read(name) for name in bundle.namelist())
    assert [reviewer.delete(path).status_code for _ in range(2)] == [204, 404]


def test_forgetting_an_author_erases_their_posts_and_logs_no_name(filled):
    admin = filled.client()
    erased = admin.post("/api/v1/forget", json={"pk": pk(filled, 2), "author": True}).json()
    assert erased["posts"] == 2 and erased["out_of_reach"]
    assert get(admin, "overview/totals")["posts"] == 2
    assert "a1" not in str(get(admin, "audit-log", action="forget")[0]["details"])


def test_subjects_and_tags_work_as_filters_on_past_posts(filled):
    admin = filled.client()
    admin.post("/api/v1/subjects", json={"name": "لاجئون/نازحون", "spellings": ["لاجئين"]})
    admin.put("/api/v1/tags/أخبار", json={"tags": ["إعلام"]})
    assert get(admin, "overview/totals", subject="لاجئون/نازحون")["posts"] == 2
    assert [(r["tag"], r["posts"]) for r in get(admin, "rates", by="tag")] == [("إعلام", 3)]
    assert admin.delete("/api/v1/subjects/لاجئون%2Fنازحون").status_code == 204
    assert get(admin, "subjects") == get(admin, "rates", by="subject") == []


def test_pushes_beyond_the_queue_are_refused_and_pages_still_answer(site, monkeypatch):
    runtime, go_on = site.app.state.runtime, threading.Event()
    monkeypatch.setattr(queues, "MOST_WAITING", 1)
    monkeypatch.setattr(runtime.sink(), "send", lambda posts: go_on.wait(120))
    headers = {"Authorization": f"Bearer {site.token('push', 'read')}"}
    with httpx.Client(base_url=site.url, headers=headers, timeout=120) as script:
        push = partial(script.post, "/api/v1/posts", json={"posts": []})
        with ThreadPoolExecutor(3) as pool:
            held = [pool.submit(push) for _ in range(3)]
            wait_until(lambda: runtime.queues["pushes"].length == 3, "a full queue")
            refused, read = push(), script.get("/api/v1/posts")
            go_on.set()
        assert (refused.status_code, refused.headers["Retry-After"]) == (429, "5")
        assert {read.status_code, *(each.result().status_code for each in held)} == {200}
        assert push().status_code == 200
