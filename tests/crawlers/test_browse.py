"""`marqab browse`, with a script in the person's place."""

import json
from unittest.mock import Mock

import pytest
from playwright.sync_api import Page

from marqab.crawlers.labels import load_labels
from marqab.crawlers.listener import Listener
from marqab.crawlers.urls import parse_target
from marqab.storage.collection.coverage import thread_coverage
from tests.crawlers.conftest import stored_parents
from tests.crawlers.standin import facebook, x
from tests.crawlers.standin.threads import Thread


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
        clicks("Daha"),
        opens(read.url, "[aria-label]"),
        clicks("Daha"),
    )
    done = cli("browse", "facebook", "--watch", "by-hand")
    shown = [c.id for c in read.root.children if not c.spam][:20]
    assert stored_parents(sqlite_store) == {read.id: None} | dict.fromkeys(shown, read.id)
    assert "Collected 10 of 60" in done.stderr and "Collected 20 of 60" in done.stdout
    coverage = thread_coverage(sqlite_store, "facebook", read.id)
    assert (coverage["outcome"], len(site.times), site.writes) == ("partial", 2, [])


def test_x_gives_neither_the_home_feed_nor_a_protected_account(site, sqlite_store, cli, person):
    read, private, listed = (site.add_thread("x", size) for size in (1, 3, 0))
    private.private = True
    person(*(opens(address, "article") for address in (read.url, private.url, "@dailynews")))
    cli("browse", "x")
    assert stored_parents(sqlite_store) == read.parents | listed.parents


def taken(platform, *responses):
    """The ids taken from these `(address being read, JSON)` responses, with no browser."""
    page = Mock()
    context = Mock(pages=[page])
    listener, ids = Listener(context, platform, load_labels(platform, None)), set()
    data = {"facebook": "www.facebook.com/api/graphql/", "x": "x.com/i/api/graphql/a/TweetDetail"}
    for address, document in responses:
        page.url = f"https://{address}"
        request = Mock(url=f"https://{data[platform]}", headers={}, frame=Mock(page=page))
        request.is_navigation_request.return_value = False
        request.response.return_value = Mock(request=request, body=json.dumps(document).encode)
        context.on.call_args.args[1](request)
        ids |= {post.id for post in listener.take()}
    return ids


@pytest.mark.parametrize(
    ("place", "said", "is_taken"),
    [
        ("dailynews", {}, True),
        ("dailynews", {"privacy_scope": {"icon_image": {"name": "friends"}}}, False),
        ("dailynews", {"target_group": {"id": "9"}}, False),
        ("groups/family", {}, False),
        ("groups/family", {"target_group": {"visibility": "SECRET"}}, False),
        ("groups/town", {"target_group": {"visibility": "OPEN"}}, True),
    ],
)
def test_a_threads_later_comments_follow_what_was_said_of_its_audience(place, said, is_taken):
    thread = Thread("facebook", 1, 3, 0)
    story = facebook.story(thread) | said
    del story["comet_sections"]["metadata"]
    nodes = [facebook.comment_node(thread, each) for each in thread.comments.values()]
    more = {"data": {"node": {"comments": facebook.connection(nodes, 0, 3)}}}
    address = f"www.facebook.com/{place}/posts/{thread.id}"
    for first in (address, "www.facebook.com/"):
        ids = taken("facebook", (first, {"data": {"node_v2": story}}), (address, more))
        assert ids == (thread.parents.keys() if is_taken else set())
    feed = {"data": {"node": {"group_feed": {"edges": [{"node": story}]}}}}
    assert bool(taken("facebook", (f"www.facebook.com/{place}", feed))) == is_taken


def test_a_post_for_a_circle_is_not_taken():
    thread = Thread("x", 1, 0, 0)
    tweet = x.tweet(thread, thread.root)
    address = f"x.com/a/status/{thread.id}"
    assert taken("x", (address, tweet)) == {thread.id}
    tweet["tweet_results"]["result"]["trusted_friends_info_result"] = {"owner_results": {}}
    assert not taken("x", (address, tweet))
