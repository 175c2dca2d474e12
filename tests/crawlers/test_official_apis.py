"""X's API v2 and Meta's Graph API against their stand-ins, and the duties that come with them."""

import logging
import threading

import pytest

from marqab.crawlers.payloads import parse_payload
from marqab.jobs import scheduler, watches
from marqab.post import now
from marqab.storage.collection.pauses import posts_bought
from marqab.storage.schema import full_metadata
from tests.crawlers.conftest import stored_parents
from tests.crawlers.standin import facebook, graph, x, x_api
from tests.crawlers.test_commands import leaks


def same_post(capture):
    return (
        capture.id,
        capture.parent_id,
        capture.thread_id,
        capture.text,
        capture.created_at,
        capture.url,
    )


def collect_watches(store):
    scheduler.run(store, store.settings, threading.Event(), None, ["x", "youtube"], until_idle=True)


@pytest.mark.parametrize("says_post", [False, True])
def test_xs_api_gives_the_very_posts_that_its_site_does(site, visit, configure, says_post):
    configure(x_token=x_api.TOKEN)
    site.says_post, thread = says_post, site.add_thread("x", 150)
    report, basket = visit(thread.url)
    assert (report.outcome, report.collected, report.advertised) == ("complete", 150, 150)
    on_site = parse_payload([x.tweet(thread, p) for p in (thread.root, *thread.comments.values())])
    assert set(map(same_post, basket.captures.values())) == set(map(same_post, on_site))
    assert {(post.shares, post.views) for post in basket.captures.values()} == {(7, 90)}
    reply = max(thread.root.children, key=lambda comment: len(comment.children))
    below = [c for c in thread.comments.values() if reply in (c.parent, c.parent.parent)]
    assert visit(f"x.com/i/status/{reply.id}")[0].collected == len(below)
    assert [found.target.key for found in visit("#لبنان")[0].found] == [thread.id]


def test_each_failure_of_xs_api_has_its_outcome(site, visit, configure):
    configure(x_token=x_api.TOKEN)
    assert visit("x.com/a/status/5")[0].outcome == "gone"
    outcomes = {"limit": "rate_limit", "capped": "spending_cap", "no credit": "spending_cap"}
    outcomes |= {"error": "unavailable", "changed": "format_changed"}
    for site.state, outcome in outcomes.items():
        assert visit("@dailynews")[0].outcome == outcome
    for token in ("a-wrong-token", "رمز"):
        configure(x_token=token)
        report, _ = visit("@dailynews")
        assert (report.outcome, token in report.message) == ("not_set_up", False)


def test_the_cap_holds_across_visits_and_a_revisit_pays_only_for_what_is_new(
    site, store, settings, configure, clock
):
    assert 0 < settings.x_monthly_cap < 100
    configure(x_token=x_api.TOKEN, x_monthly_cap=0.5)
    thread = site.add_thread("x", 40)
    watches.add_watch(store, settings, thread.url, "thread")
    collect_watches(store)
    thread.grow(5, at=now().timestamp())
    clock(hours=1)
    collect_watches(store)
    watch = watches.get_watch(store, settings, "thread")
    assert (watch.collected, watch.advertised, site.billed) == (45, 45, 46)
    thread.grow(200, at=now().timestamp())
    clock(hours=1)
    collect_watches(store)
    assert site.billed == posts_bought(store, "x") == 100
    watch = watches.get_watch(store, settings, "thread")
    assert (watch.status, watch.outcome) == ("blocked", "spending_cap")


def test_a_trial_visit_is_paid_from_the_cap(site, sqlite_store, configure, cli):
    configure(x_token=x_api.TOKEN, x_monthly_cap=0.25)
    thread = site.add_thread("x", 200)
    first, _, last = (cli("doctor", "--collect", thread.url, check=False) for _ in range(3))
    assert (first.returncode, "spending_cap" in last.stdout) == (0, True)
    assert 30 < site.billed == posts_bought(sqlite_store, "x") <= 50


def test_replies_that_x_can_no_longer_search_for_count_as_missing(
    site, store, settings, configure, clock, monkeypatch
):
    configure(x_token=x_api.TOKEN)
    thread = site.add_thread("x", 5)
    watches.add_watch(store, settings, thread.url, "thread")
    collect_watches(store)
    thread.grow(30)
    monkeypatch.setattr(x_api, "_search", lambda posts, query: {"meta": {"result_count": 0}})
    clock(days=9)
    collect_watches(store)
    watch = watches.get_watch(store, settings, "thread")
    assert (watch.outcome, watch.collected, watch.coverage < 0.5) == ("partial", 5, True)


@pytest.mark.parametrize("token", [graph.PAGE_TOKEN, graph.USER_TOKEN])
def test_a_teams_own_page_gives_the_very_posts_that_the_site_does(site, visit, configure, token):
    configure(meta_token=token)
    thread = site.add_thread("facebook", 60)
    [found] = visit("facebook:dailynews")[0].found
    report, basket = visit(found.target.url)
    assert (report.outcome, report.collected, report.official) == ("complete", 60, True)
    nodes = [facebook.comment_node(thread, comment) for comment in thread.comments.values()]
    on_site = parse_payload([facebook.story(thread), *nodes])
    assert {(same_post(c), frozenset(c.names) - {""}) for c in basket.captures.values()} >= {
        (same_post(c), frozenset(c.names)) for c in on_site
    }
    assert visit("facebook.com/dailynews/posts/404")[0].outcome == "gone"
    site.state = "throttled"
    report, _ = visit(found.target.url)
    assert (report.outcome, round((report.until - now()).total_seconds() / 60)) == (
        "rate_limit",
        19,
    )


def test_another_page_is_left_to_the_browser(site, visit, configure, monkeypatch):
    configure(meta_token=graph.PAGE_TOKEN)
    browsed = []
    monkeypatch.setattr(
        "marqab.crawlers.collector.Collector._browse", lambda _, v: browsed.append(v)
    )
    assert not any(
        visit(f"facebook.com/{path}")[0].official for path in ("other", "groups/dailynews")
    )
    assert len(browsed) == 2


def test_instagram_is_collected_and_no_token_reaches_a_log_a_recording_or_the_store(
    site, sqlite_store, configure, cli, caplog, tmp_path
):
    caplog.set_level(logging.DEBUG)
    configure(meta_token=graph.USER_TOKEN)
    thread = site.add_thread("instagram", 90)
    done = cli("collect", "instagram:@DailyNews", "--record", "saved.jsonl")
    assert "Collected 90 of 90" in done.stdout
    assert stored_parents(sqlite_store).keys() == thread.parents.keys()
    assert "Collected 90 of 90" in cli("collect", f"instagram.com/p/Code{thread.id[-7:]}").stdout
    assert "refused" in cli("collect", "instagram.com/other", check=False).stderr
    configure(meta_token="expired")
    refused = cli("collect", "instagram:dailynews", check=False).stderr
    assert "MARQAB_META_TOKEN (190/463)" in refused
    with sqlite_store.read() as connection:
        rows = [connection.execute(t.select()).all() for t in full_metadata().tables.values()]
    said = f"{done}{refused}{caplog.text}{rows}{(tmp_path / 'saved.jsonl').read_text('utf-8')}"
    assert not leaks(said) and graph.USER_TOKEN not in said
