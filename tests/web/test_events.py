import asyncio
import json
import threading
from contextlib import contextmanager
from itertools import islice

import httpx

from marqab.storage.access.credentials import list_credentials, revoke
from marqab.web import feed
from marqab.web.redraws import RedrawsInTurn
from tests.services.base import wait_until
from tests.storage.samples import post, put


@contextmanager
def listening(site, headers=None, **query):
    """The stream's posts, from the moment that it has said where it starts."""
    headers = {"Authorization": f"Bearer {site.token('read')}", **(headers or {})}
    url = f"{site.url}/api/v1/events"
    with httpx.stream("GET", url, params=query, headers=headers, timeout=60) as answer:
        lines = answer.iter_lines()
        assert next(lines).startswith("id: ")
        yield (json.loads(line[6:]) for line in lines if line.startswith("data: "))


def ids(posts, count):
    return [each["id"] for each in islice(posts, count)]


def test_viewers_get_new_posts_that_pass_their_filters(any_site):
    put(any_site.store, post("old"))
    with listening(any_site) as everything, listening(any_site, label="hate") as hate:
        put(any_site.store, post("plain", "سطر\n\ndata: {}ثان"))
        put(any_site.store, post("hateful"), label="hate")
        assert (ids(everything, 2), ids(hate, 1)) == (["plain", "hateful"], ["hateful"])


def test_a_stream_resumed_again_and_again_beside_racing_writers_skips_nothing(any_site):
    def write(writer):
        for batch in range(10):
            put(any_site.store, *(post(f"{writer}-{batch}-{n}") for n in range(3)))

    writers = [threading.Thread(target=write, args=[number]) for number in range(4)]
    for writer in writers:
        writer.start()
    seen = [{"cursor": "0-0"}]
    for _ in range(3):
        with listening(any_site, {"Last-Event-ID": seen[-1]["cursor"]}) as posts:
            seen += islice(posts, 40)
    for writer in writers:
        writer.join()
    assert len({each["id"] for each in seen[1:]}) == 120


def test_a_cursor_from_another_store_starts_from_now(site):
    with listening(site, cursor="999-0") as posts:
        put(site.store, post("first"))
        assert ids(posts, 1) == ["first"]


def test_a_revoked_token_stops_hearing(site, monkeypatch):
    monkeypatch.setattr(feed, "CHECK_SECONDS", 0.1)
    with listening(site) as posts:
        revoke(site.store, list_credentials(site.store, "token")[0].id)
        assert list(posts) == []


def test_polling_resumes_from_its_cursor(site):
    script = site.script("read")
    cursor = script.get("/api/v1/changes").json()["cursor"]
    put(site.store, post(1), post(2), post(3))
    pages = []
    for _ in range(3):
        page = script.get("/api/v1/changes", params={"cursor": cursor, "limit": 2}).json()
        pages.append(ids(page["posts"], 9))
        cursor = page["cursor"]
    assert pages == [["1", "2"], ["3"], []]


def test_redraws_take_turns_and_other_requests_do_not_wait_for_them():
    async def scenario():
        begun, finish = [], asyncio.Event()

        async def app(scope, receive, send):
            begun.append(scope["path"])
            await finish.wait()
            await send({"type": "http.response.start"})
            # Like a stream, or a page that its reader never takes.
            await asyncio.Event().wait()

        async def send(message):
            pass

        async def receive():
            return {"type": "http.request"}

        gate = RedrawsInTurn(app, is_stopping=lambda: False)
        known = {"type": "http", "method": "GET", "state": {"caller": "someone"}}
        marks = {"first": [(b"x-redraw", b"1")], "second": [(b"x-redraw", b"1")], "click": []}
        scopes = [known | {"path": path, "headers": mark} for path, mark in marks.items()]
        requests = [asyncio.create_task(gate(scope, receive, send)) for scope in scopes]
        while "click" not in begun:
            await asyncio.sleep(0)
        assert begun == ["first", "click"]
        finish.set()
        while len(begun) < 3:
            await asyncio.sleep(0)
        assert not any(request.done() for request in requests)

    asyncio.run(asyncio.wait_for(scenario(), 60))


def test_an_open_stream_goes_on_after_a_restore(site, cli):
    with listening(site) as posts:
        cli("backup", "saved", "--unencrypted")
        for name in ("lost", "also lost"):
            put(site.store, post(name))
        assert ids(posts, 2) == ["lost", "also lost"]
        live = site.app.state.runtime.feed
        wait_until(lambda: live._latest == "3-0", "the poll")
        cli("restore", "saved", "--replace")
        wait_until(lambda: live._rewinds, "the restore to be noticed")
        put(site.store, post("new"))
        assert ids(posts, 1) == ["new"]
