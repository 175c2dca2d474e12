"""A watch that is losing posts never looks healthy."""

import threading
import time

import pytest

from marqab.crawlers.collector import Collector
from marqab.errors import MarqabError
from marqab.jobs import scheduler, watches
from marqab.jobs.dispatch import StoreDesk
from marqab.storage.collection.tags import set_tags, tags_by_watch
from marqab.translation import translate
from tests.crawlers.conftest import Shelf
from tests.crawlers.standin.news import BODY, article, comment, rss


@pytest.fixture
def paper(site, store, settings):
    """A watched feed of two articles. `paper()` does what is due, and gives the watch's status."""
    site.pages["/latest"] = rss({"/a": time.time(), "/b": time.time()})
    site.pages["/a"] = article(comment(1, "نعم"), count=1)
    site.pages["/b"] = article(*(comment(n, "لا") for n in range(2, 5)))
    watches.add_watch(store, settings, f"{site.address}/latest", "paper")

    def run():
        desk = StoreDesk(store, settings, run.shelf)
        scheduler.Worker(desk, Collector(settings, "news"), threading.Event(), True).run()
        return watches.get_watch(store, settings, "paper")

    run.shelf = Shelf()
    return run


def test_an_outage_that_answers_404_shows_and_is_recovered_from(site, store, paper, clock):
    assert watches.list_watches(store, store.settings)[0].activity == "queued"
    watch = paper()
    assert (watch.status, watch.activity) == ("ok", None)
    assert (watch.collected, watch.advertised, watch.uncounted) == (1, 1, 3)
    pages, site.pages = site.pages, {}
    clock(minutes=16)
    assert paper().status == "failed"
    site.pages = {path: page for path, page in pages.items() if path != "/b"}
    clock(minutes=3)
    watch = paper()
    assert (watch.status, watch.outcome, watch.failing_threads) == ("partial", "gone", 1)
    assert "HTTP" in translate("ar", watch.message) != watch.message
    site.pages = pages
    watches.resume_watch(store, "paper")
    assert paper().status == "ok"


def test_articles_that_always_fail_are_given_up_only_after_days(site, store, paper, clock):
    pages = {path: site.pages.pop(path) for path in ("/a", "/b")}
    for _ in range(8):
        assert paper().status == "failed"
        clock(hours=12)
    assert site.paths.count("/a") == 7
    site.pages |= pages
    watches.resume_watch(store, "paper")
    assert (paper().status, len(paper.shelf)) == ("ok", 6)


def test_no_collector_and_a_feed_that_overflowed_meanwhile_both_show(site, store, paper, clock):
    paper()
    clock(hours=3)
    watch = watches.get_watch(store, store.settings, "paper")
    assert (watch.status, watch.outcome) == ("partial", "not_running")
    site.pages["/latest"] = rss({f"/a?n={n}": time.time() + 3600 for n in range(10)})
    watch = paper()
    assert (watch.status, watch.outcome) == ("partial", "limit")
    assert translate("ar", watch.message) != watch.message
    clock(minutes=30)
    assert paper().status == "ok"


def test_a_maintenance_page_is_neither_a_feed_nor_an_article(site, paper, clock):
    paper()
    stored = len(paper.shelf)
    site.pages["/latest"] = 200, {}, f"<html><body><article><p>{BODY}</p></article>"
    site.pages["/a"] = site.pages["/b"] = 200, {}, "<html><body><h1>الموقع تحت الصيانة</h1><p>نعتذر"
    clock(minutes=16)
    watch = paper()
    assert (watch.status, watch.outcome, len(paper.shelf)) == ("failed", "unavailable", stored)


def test_a_removed_watchs_posts_and_tags_go_to_no_other_address(site, store, settings, cli):
    def add(path, name=None):
        return watches.add_watch(store, settings, f"{site.address}/{path}", name).name

    site.pages["/first"] = article()
    first = add("first")
    set_tags(store, first, ["party"])
    cli("collect", f"{site.address}/first", "--watch", first)
    watches.remove_watch(store, first)
    assert add("second") != first
    with pytest.raises(MarqabError, match="removed watch"):
        add("third", first)
    assert add("first") == first
    set_tags(store, add("mistyped", "mine"), ["region"])
    watches.remove_watch(store, "mine")
    assert (add("meant", "mine"), tags_by_watch(store)) == ("mine", {first: ["party"]})
