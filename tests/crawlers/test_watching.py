"""The scheduler, a laptop that collects for a server, and collectors that are killed."""

import json
import signal
import threading
import time
from contextlib import contextmanager

import psutil
import pytest

from marqab.errors import MarqabError
from marqab.jobs import remote, scheduler, watches
from marqab.storage.collection.coverage import thread_coverage
from marqab.storage.collection.pauses import posts_bought
from marqab.translation import translate
from tests.crawlers.conftest import Shelf, stored_parents
from tests.crawlers.standin import x_api
from tests.crawlers.standin.news import article, comment, rss
from tests.crawlers.standin.threads import AUTHOR_IDS, NAMES
from tests.services.base import wait_until
from tests.web.site import Site as Server


@contextmanager
def running(store, settings, sink):
    stop = threading.Event()
    thread = threading.Thread(target=scheduler.run, args=[store, settings, stop, sink])
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def counted(cli):
    rows = json.loads(cli("rates", "--by", "dialect", "--format", "json").stdout)
    return sum(row["posts"] + row["unassessed"] for row in rows)


def test_new_posts_and_comments_are_found_while_another_site_hangs(
    site, sqlite_store, settings, clock, monkeypatch
):
    monkeypatch.setattr(scheduler, "IDLE_SECONDS", 0.05)
    released, shelf = threading.Event(), Shelf()
    site.pages["/hanging"] = lambda: released.wait(120) and (500, {}, "")
    site.pages["/feed"] = rss({"/first": time.time()})
    site.pages["/first"] = article(comment(1, "الأول"))
    video = site.add_thread("youtube", 5)
    for address in (f"{site.address}/hanging", f"{site.address}/feed", "youtube:@dailynews"):
        watches.add_watch(sqlite_store, settings, address)

    def threads():
        return sum(watch.threads for watch in watches.list_watches(sqlite_store, settings))

    with running(sqlite_store, settings, shelf):
        wait_until(lambda: threads() == 2, "the first pass")
        first_pass = {post.id for post in shelf}
        assert (len(first_pass), any(post.live for post in shelf)) == (2 + 6, False)
        site.pages["/feed"] = rss({"/first": time.time(), "/second": time.time() + 900})
        site.pages["/first"] = article(comment(1, "الأول"), comment(2, "الثاني"))
        site.pages["/second"] = article()
        video.grow(3)
        released.set()
        clock(minutes=16)
        wait_until(lambda: len({post.id for post in shelf} - first_pass) == 2 + 3, "the new posts")
    assert all(post.live for post in shelf if post.id not in first_pass)


def test_posts_that_the_sink_refused_are_collected_again(site, sqlite_store, settings, clock):
    class Down(Shelf):
        def send(self, posts):
            raise MarqabError("The broker is down.")

    def run(sink):
        scheduler.run(sqlite_store, settings, threading.Event(), sink, ["youtube"], until_idle=True)
        return watches.list_watches(sqlite_store, settings)[0]

    video, shelf = site.add_thread("youtube", 5), Shelf()
    watches.add_watch(sqlite_store, settings, video.url)
    assert run(Down()).message == "The broker is down."
    assert thread_coverage(sqlite_store, "youtube", video.id) is None
    clock(minutes=3)
    assert (run(shelf).status, len(shelf)) == ("ok", 6)


def test_a_killed_collector_loses_nothing_and_counts_nothing_twice(
    site, sqlite_store, start_marqab, cli
):
    thread = site.add_thread("facebook", 60)
    cli("watch", "add", thread.url)
    site.stall_at = 6
    first = start_marqab("collect", "--watches")
    wait_until(lambda: len(site.times) >= 6 and stored_parents(sqlite_store), "half of the thread")
    browser = psutil.Process(first.pid).children(recursive=True)
    first.kill()
    first.wait()
    site.release()
    # Until it has noticed, the orphaned browser still holds the profile.
    wait_until(lambda: not any(map(is_alive, browser)), "the browser to end")
    assert len(stored_parents(sqlite_store)) < 61
    cli("collect", "--watches", "--until-idle")
    assert stored_parents(sqlite_store) == thread.parents
    assert counted(cli) == 61
    assert thread_coverage(sqlite_store, "facebook", thread.id)["outcome"] == "complete"


def test_ctrl_c_keeps_what_came_and_says_how_much(site, sqlite_store, start_marqab):
    thread = site.add_thread("facebook", 200)
    site.stall_at = 3
    process = start_marqab("collect", thread.url)
    wait_until(lambda: len(site.times) >= 3, "a part of the thread")
    process.send_signal(signal.SIGINT)
    site.release()
    assert process.wait(60) == 1
    coverage = thread_coverage(sqlite_store, "facebook", thread.id)
    assert coverage["outcome"] == "interrupted"
    assert 0 < coverage["collected"] == len(stored_parents(sqlite_store)) - 1 < 200
    assert f"Collected {coverage['collected']} of 200" in process.log.read_text("utf-8")


@pytest.fixture
def server(site, settings, sqlite_store, configure, tmp_path):
    """A running server. Commands then run as on a laptop, which has only a token."""
    server = Server(settings.model_copy(), sqlite_store)
    sqlite_store.settings = server.settings
    configure(home=tmp_path / "laptop", token=server.token("collect"))
    yield server
    server.close()


def test_a_laptop_collects_a_servers_watches_and_holds_no_store(site, server, settings, cli):
    threads = [site.add_thread("facebook", 12, seed) for seed in range(2)]
    watches.add_watch(server.store, server.settings, "facebook.com/dailynews", "page")
    done = cli("collect", "--server", server.url, "--until-idle")
    assert stored_parents(server.store) == threads[0].parents | threads[1].parents
    watch = watches.get_watch(server.store, server.settings, "page")
    assert (watch.status, watch.collected, watch.advertised) == ("ok", 24, 24)
    assert [path.name for path in settings.home.iterdir()] == ["browser"]
    shown = server.client().get("/api/v1/posts").text + done.stderr
    assert not [name for name in (*NAMES, *AUTHOR_IDS) if name in shown]


def test_a_laptop_that_slept_gives_up_its_job_and_takes_the_next(
    site, server, settings, clock, monkeypatch
):
    video, stop = site.add_thread("youtube", 100), threading.Event()
    watches.add_watch(server.store, server.settings, video.url)
    laptop, other = (remote.RemoteDesk(settings, server.url, stop) for _ in range(2))
    site.stall_at = 3
    arguments = [laptop, settings, stop, ["youtube"], True]
    working = threading.Thread(target=scheduler.work, args=arguments)
    working.start()
    wait_until(lambda: len(site.times) == 3, "a part of the thread")
    # While the lid is closed, another collector takes the job and then goes silent too.
    clock(minutes=3)
    assert other.take("youtube")
    clock(minutes=3)
    site.release()
    working.join()
    assert stored_parents(server.store).keys() == video.parents.keys()
    assert thread_coverage(server.store, "youtube", video.id)["outcome"] == "complete"


def test_a_laptops_paid_reads_and_messages_reach_the_server(site, server, configure, clock):
    def collect():
        stop = threading.Event()
        scheduler.work(remote.RemoteDesk(settings, server.url, stop), settings, stop, ["x"], True)
        clock(hours=1)
        return watches.get_watch(server.store, server.settings, "thread")

    settings, thread = configure(x_token=x_api.TOKEN), site.add_thread("x", 12)
    watches.add_watch(server.store, server.settings, thread.url, "thread")
    collect()
    thread.grow(2, at=time.time() + 600)
    assert (collect().collected, site.billed, posts_bought(server.store, "x")) == (14, 15, 15)
    server.settings.x_monthly_cap = 0
    assert "dépensés" in translate("fr", collect().message)


def test_a_laptop_waits_out_a_server_that_is_down(site, settings, configure, monkeypatch):
    monkeypatch.setattr(remote, "RETRY_SECONDS", (0, 0))
    answers = [(502, {}, ""), (503, {}, ""), (200, {"content-type": "application/json"}, "null")]
    site.pages["/api/v1/collector/x/jobs"] = lambda: answers.pop(0)
    desk = remote.RemoteDesk(configure(token="a"), site.address, threading.Event())
    assert (desk.take("x"), answers) == (None, [])


def test_a_wrong_token_or_plain_http_is_refused_in_one_sentence(server, configure, cli):
    configure(token=server.token("read"))
    assert "needs the collect scope" in cli("collect", "--server", server.url, check=False).stderr
    with pytest.raises(MarqabError, match="Use https://"):
        settings = configure(allow_private_addresses=False)
        remote.RemoteDesk(settings, "http://marqab.example", threading.Event())
