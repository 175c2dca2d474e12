"""Stored posts lose their text only when, and no sooner than, an API's terms demand it."""

import sqlite3
import threading
from contextlib import closing
from pathlib import Path

import pytest
from sqlalchemy import select

from marqab.jobs import api_terms
from marqab.storage.collection.api_posts import api_posts
from marqab.storage.collection.pauses import posts_bought, read_pauses
from marqab.storage.opening import open_store
from marqab.storage.tables import posts
from marqab.stream.sinks import open_sink
from tests.crawlers.standin import server, x_api, youtube
from tests.released.test_released import put_store
from tests.storage.samples import post, put
from tests.web.site import Site


def texts(store):
    with store.read() as connection:
        return {row.id: row.text for row in connection.execute(select(posts))}


@pytest.fixture
def cleared_after(site, clock):
    """`cleared_after(store, days=1)` waits, runs the checks and gives the ids with no text."""

    def check(store, **time):
        clock(**time)
        with closing(open_sink(store.settings, store)) as sink:
            api_terms.keep_terms(store, sink, threading.Event())
        return {id_ for id_, text in texts(store).items() if not text}

    return check


@pytest.fixture
def collected(site, cli, configure):
    configure(x_token=x_api.TOKEN)

    def collect(platform, comments=6):
        thread = site.add_thread(platform, comments, texts=["نص أول"])
        cli("collect", thread.url)
        return thread

    return collect


def test_x_mirrors_a_deletion_next_day_and_youtube_by_day_30(
    store, collected, cleared_after, configure, cli
):
    thread, video = collected("x"), collected("youtube")
    on_x, on_youtube = thread.comments.popitem()[0], video.comments.popitem()[0]
    edited = next(iter(video.comments.values()))
    edited.text = "نص معدل"
    assert not cleared_after(store, hours=1)
    assert cleared_after(store, days=1) == cleared_after(store, days=25) == {on_x}
    assert texts(store)[edited.id] == "نص معدل"
    assert cleared_after(store, days=3, hours=1) == {on_x, on_youtube}
    cli("forget", thread.id, "--yes")
    cli("collect", thread.url)
    with store.read() as connection:
        assert thread.id not in connection.scalars(select(api_posts.c.id)).all()


@pytest.mark.parametrize("mended", [True, False])
def test_a_laptop_that_wakes_with_no_key_is_warned_for_days_first(
    sqlite_store, settings, collected, cleared_after, configure, mended
):
    _never_cleared, video = collected("x"), collected("youtube")
    configure(youtube_key=None, x_token=None)
    assert not cleared_after(sqlite_store, days=45)
    with closing(Site(settings, sqlite_store)) as pages:
        assert "will lose their text: 7." in pages.client().get("/sources").text
    configure(youtube_key="revoked")
    assert not any(cleared_after(sqlite_store, days=1) for _ in range(3))
    configure(youtube_key=youtube.KEY if mended else None)
    assert cleared_after(sqlite_store, days=1) == (set() if mended else video.parents.keys())
    assert not api_terms.posts_at_risk(sqlite_store)


def test_neither_a_filter_nor_one_missing_comment_costs_the_others(
    sqlite_store, collected, cleared_after, monkeypatch
):
    video = collected("youtube", 20)
    deleted = video.comments.popitem()[0]
    monkeypatch.setitem(server._APIS, "youtube", lambda *_: (403, {}, "<h1>Blocked</h1>"))
    monkeypatch.setattr(api_terms._Checking, "sleep", lambda *_: None)
    assert not any(cleared_after(sqlite_store, days=days) for days in (40, 1, 1, 1, 1, 1))

    def strict(site, request):
        refused = deleted in request.query["id"]
        return youtube._error(404, "commentNotFound") if refused else youtube.answer(site, request)

    monkeypatch.setitem(server._APIS, "youtube", strict)
    assert cleared_after(sqlite_store, hours=1) == {deleted}


def test_what_came_by_another_route_too_is_never_cleared(site, store, cli, cleared_after):
    video = site.add_thread("youtube", 3, texts=["نص أول"])
    earlier, imported, only_from_the_api = video.comments
    put(store, post(earlier, platform="youtube"))
    cli("collect", video.url)
    Path("kept.csv").write_text(f"platform,id,text\nyoutube,{imported},نص أول\n", "utf-8")
    cli("import", "kept.csv")
    video.comments.clear()
    assert cleared_after(store, days=31) == {only_from_the_api}


def test_look_ups_leave_half_of_the_cap_for_collecting(
    site, sqlite_store, collected, cleared_after, configure
):
    collected("x", 120)
    configure(x_monthly_cap=1)
    site.billed = 0
    assert not cleared_after(sqlite_store, days=40)
    assert site.billed == posts_bought(sqlite_store, "x") == 100
    assert not read_pauses(sqlite_store)


def test_the_upgrade_takes_on_only_what_a_visit_is_known_to_have_stored(settings):
    # By id: when it was first and last seen, and whether live. Visits ran at 10-19 and 30-39.
    seen = {"video": (10, 30, 0), "every visit": (11, 31, 0), "deleted since": (12, 12, 1)}
    imported = {"before": (5, 31, 0), "between": (25, 25, 0), "after": (45, 45, 0)}
    put_store(settings)
    with closing(sqlite3.connect(settings.default_database)) as old, old:
        for pk, (id_, facts) in enumerate((seen | imported).items(), 1):
            old.execute(
                "UPDATE posts SET platform = 'youtube', thread_id = 'video', watches = '', id = ?, "
                "first_seen = ?, last_seen = ?, live = ? WHERE pk = ?",
                (id_, *facts, pk),
            )
        old.execute(
            "INSERT INTO thread_coverage (platform, thread_id, collected, outcome, gaps, sections, "
            "visited_at) VALUES ('youtube', 'video', 2, 'complete', 0, '{}', 39)"
        )
    with open_store(settings) as store, store.read() as connection:
        assert set(connection.scalars(select(api_posts.c.id))) == seen.keys()
