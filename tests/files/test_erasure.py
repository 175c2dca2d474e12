import hashlib
import json
import os
import threading
import zipfile
from datetime import timedelta

import pytest

from marqab.errors import MarqabError, NotFoundError
from marqab.files.fields.captures import open_captures
from marqab.files.fields.identity import Keys, survey
from marqab.files.records import ReadOptions
from marqab.jobs import erasing
from marqab.post import now
from marqab.pseudonyms import Pseudonymiser
from marqab.storage.collection.dead_letters import Letter, count_dead_letters, keep_dead_letters
from marqab.storage.query.filters import Filters
from marqab.storage.query.posts import find_post, get_post, iter_posts
from marqab.storage.query.rates import totals
from marqab.storage.review.incidents import (
    get_incident,
    list_incidents,
    mark_incident,
    unmark_incident,
)
from tests.services.base import wait_until
from tests.storage.samples import at, post, put


def ids(store, **filters):
    return [found["id"] for found in iter_posts(store, Filters(**filters))]


def on_disk(store):
    return b"".join(path.read_bytes() for path in store.settings.home.glob("marqab.db*"))


def test_a_forgotten_post_is_gone_everywhere_and_stays_gone(store, cli):
    put(store, post(1, "first secret"), post(2), label="hate")
    put(store, post(1, "second secret", edited_at=at(5)), label="hate")
    mark_incident(store, "x", "1", note="about it")
    keep_dead_letters(store, [Letter(b"secret", "failed", post=post(1))])
    said = cli("forget", "https://x.com/someone/status/1").stdout
    assert all(word in said for word in ("backups", "exports", "trained", "7 days"))
    put(store, post(1, "first secret"))
    assert (ids(store), ids(store, search="secret"), list_incidents(store)) == (["2"], [], [])
    assert (totals(store, Filters())["hate"], count_dead_letters(store)) == (1, 0)


def test_erased_and_cleared_text_leaves_the_files(sqlite_store):
    store, recent = sqlite_store, now()
    for start in range(0, 1500, 100):
        texts = {n: f"qz{n}zq " + "كلام " * (n * 7 % 90) for n in range(start, start + 100)}
        put(
            store,
            *(
                post(n, t, author=f"a{n % 3}", created_at=recent if n % 2 else at(days=-999))
                for n, t in texts.items()
            ),
        )
    put(
        store,
        *(post(n, f"edit qz{n}zq", edited_at=at(5), created_at=None) for n in range(0, 1500, 7)),
    )
    assert erasing.forget(store, authors=["a0"]).posts == 500
    disk = on_disk(store)
    assert [n for n in range(1500) if f"qz{n}zq".encode() in disk] == [
        n for n in range(1500) if n % 3
    ]
    erasing.apply_retention(store, 30)
    disk = on_disk(store)
    assert not [n for n in range(0, 1500, 2) if f"qz{n}zq".encode() in disk]


def test_an_author_is_forgotten_by_name_or_by_one_of_their_posts(store, cli, save):
    rows = (
        "platform,id,text,author\nx,1,نعم,Writer\nx,2,لا,@writer\nx,3,ربما,other\nx,4,أجل,third\n"
    )
    cli("import", save("a.csv", rows))
    cli("forget", "--author", "@WRITER")
    cli("forget", "--author-of", "3")
    again = cli("import", save("a.csv", rows + "x,5,جديد,writer\n"), "--format", "json")
    assert (ids(store), json.loads(again.stdout)[0]["forgotten"]) == (["4"], 4)


def test_an_unknown_or_unclear_target_erases_nothing(store):
    put(store, post(1), post(1, platform="dataset:a"))
    with pytest.raises(MarqabError, match="--platform"):
        erasing.find_post_key(store, "1")
    with pytest.raises(NotFoundError):
        erasing.find_authors(store, "nobody")
    assert erasing.forget(store, [erasing.find_post_key(store, "1", "a")]).posts == 1
    assert find_post(store, "x", "1")


def test_retention_keeps_the_counts_and_the_incidents(store, cli):
    old = {
        "created_at": now() - timedelta(days=40),
        "author": "a",
        "url": "https://x.com/i/status/1",
    }
    undated = post(4, created_at=None, captured_at=now() - timedelta(days=40))
    put(store, post(1, **old), post(2, **old), post(3, created_at=now()), undated, label="hate")
    put(store, post(1, "معدل", edited_at=now(), **old), label="hate")
    cli("incident", "mark", "2")
    before = totals(store, Filters())
    assert "cleared: 2" in cli("retention", "--days", "30").stdout
    put(store, post(1, "مرة أخرى", edited_at=now(), **old))
    cleared = get_post(store, find_post(store, "x", "1")["pk"])
    assert [cleared[name] for name in ("text", "url", "author", "versions")] == ["", None, None, []]
    assert (cleared["label"], totals(store, Filters())) == ("hate", before | {"cleared": 2})
    assert ids(store, search="عادي") == ["2", "3"]


def test_the_service_applies_retention_and_sweeps_stale_uploads(sqlite_store):
    store, stop = sqlite_store, threading.Event()
    put(store, post(1, created_at=now() - timedelta(days=9)))
    stale, fresh = (store.settings.folder("uploads") / name for name in ("stale", "fresh"))
    stale.touch(), fresh.touch(), os.utime(stale, (1e8, 1e8))
    store.settings.retention_days = 7
    service = threading.Thread(target=erasing.run, args=(store, store.settings, stop))
    service.start()
    try:
        wait_until(lambda: find_post(store, "x", "1")["cleared"], "retention")
    finally:
        stop.set()
        service.join()
    assert fresh.exists() and not stale.exists()


def test_an_incident_keeps_its_history(store):
    put(store, post(1))
    mark_incident(store, "x", "1", note="seen", by="admin")
    mark_incident(store, "x", "1", status="reported")
    incident = mark_incident(store, "x", "1", note="no answer yet")
    history = [(entry["status"], entry["note"]) for entry in incident["notes"]]
    assert history == [("open", "seen"), ("reported", None), ("reported", "no answer yet")]
    assert (list_incidents(store, "open"), list_incidents(store, "reported")) == ([], [incident])
    with pytest.raises(MarqabError, match="not a status"):
        mark_incident(store, "x", "1", status="closed")
    unmark_incident(store, "x", "1")
    assert get_incident(store, "x", "1") is None


def test_a_bundle_holds_the_post_in_context_and_matches_its_manifest(store, cli):
    reply = {"parent_id": "1", "thread_id": "1", "url": "https://x.com/i/status/2"}
    put(store, post(1, "الأصل", thread_id="1"), post(2, "قبل", **reply))
    put(store, post(2, "<script>بعد", edited_at=at(5), captured_at=at(90), **reply), label="hate")
    cli("incident", "mark", "2", "--status", "reported", "--note", "sent")
    cli("evidence", "--incidents", "-o", "case.zip")
    with zipfile.ZipFile("case.zip") as bundle:
        files = {name: bundle.read(name) for name in bundle.namelist()}
    manifest = dict(line.split()[::-1] for line in files.pop("SHA256SUMS").decode().splitlines())
    assert manifest == {name: hashlib.sha256(data).hexdigest() for name, data in files.items()}
    record = json.loads(files["posts/0001.json"])
    assert files["posts/0001.txt"].decode() == record["post"]["text"] == "<script>بعد"
    assert record["post"]["first_seen"] < record["post"]["last_seen"]
    assert (record["versions"][0]["text"], record["thread"][0]["text"]) == ("قبل", "الأصل")
    assert (record["incident"]["status"], record["ancestors"]) == ("reported", ["1"])
    assert b"<script>" not in files["index.html"]


def test_what_outlasts_an_imported_row_depends_on_the_key(save):
    path = save("a.csv", "text\nكلام سري\n")

    def traces(key):
        with open_captures(path, ReadOptions()) as reading:
            digests = survey(reading, Pseudonymiser(key)).digests
        with open_captures(path, ReadOptions()) as reading:
            (row,) = reading
            Keys("a", Pseudonymiser(key), reading).assign(row.capture)
        return {*digests, row.capture.id}

    assert traces("one key") == traces("one key")
    assert traces("one key").isdisjoint(traces("another"))
