"""`marqab browse`, with a script in the person's place."""

import pytest
from playwright.sync_api import Page

from marqab.crawlers.urls import parse_target
from marqab.storage.collection.coverage import thread_coverage
from tests.crawlers.conftest import stored_parents


@pytest.fixture
def person(monkeypatch):
    """`person(step, ...)` takes one step each time that Marqab pauses, then closes the window."""
    pause = Page.wait_for_timeout

    def act(*steps):
        waiting = [*steps, lambda page: None, Page.close]

        def next_step(page, _milliseconds):
            waiting.pop(0)(page)
            pause(page, 100)

        monkeypatch.setattr(Page, "wait_for_timeout", next_step)

    return act


def opens(address, shown):
    def step(page):
        page.goto(parse_target(address).url)
        page.locator(shown).first.wait_for()

    return step


def clicks(label):
    def step(page):
        with page.expect_request_finished(lambda request: "graphql" in request.url):
            page.get_by_text(label, exact=True).last.click()

    return step


def test_facebook_gives_the_public_thread_that_was_opened_whatever_its_buttons_say(
    site, sqlite_store, cli, person
):
    site.labels = {"more": "Daha", "replies": ["Bir", "İki", "Çok"], "actions": []}
    read, private, _only_in_the_home_feed = (site.add_thread("facebook", 60, n) for n in range(3))
    private.private = True
    person(
        Page.wait_for_load_state,
        opens(private.url, "[aria-label]"),
        opens(read.url, "[aria-label]"),
        clicks("Daha"),
    )
    done = cli("browse", "facebook", "--watch", "by-hand")
    shown = [c.id for c in read.root.children if not c.spam][:20]
    assert stored_parents(sqlite_store) == {read.id: None} | dict.fromkeys(shown, read.id)
    assert "Collected 10 of 60" in done.stderr and "Collected 20 of 60" in done.stdout
    coverage = thread_coverage(sqlite_store, "facebook", read.id)
    assert (coverage["outcome"], len(site.times), site.writes) == ("partial", 1, [])


def test_x_gives_neither_the_home_feed_nor_a_protected_account(site, sqlite_store, cli, person):
    read, private, listed = (site.add_thread("x", size) for size in (1, 3, 0))
    private.private = True
    person(*(opens(address, "article") for address in (read.url, private.url, "@dailynews")))
    cli("browse", "x")
    assert stored_parents(sqlite_store) == read.parents | listed.parents
