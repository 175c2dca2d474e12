"""A real browser against the X stand-in."""

import io
import json

import pytest

from marqab.crawlers.recording import Recorder
from tests.crawlers.standin.x import PRIVATE_WORDS


@pytest.mark.parametrize("language", ["en", "ar", "fr"])
def test_pitfalls_3_7_8_12_every_cursor_is_followed_in_any_language(site, visit, language):
    site.language = language
    thread = site.add_thread("x", 120, seed=ord(language[0]))
    report, basket = visit(thread.url)
    assert basket.parents == thread.parents
    assert (report.outcome, report.collected, report.advertised) == ("complete", 120, 120)
    assert (
        report.ordering,
        basket.captures[thread.id].shares,
        basket.captures[thread.id].views,
    ) == ("Recency", 7, 90)
    assert report.sections.keys() == {"HighQuality", "LowQuality", "AbusiveQuality"}
    assert any(len(comment.text) > 280 for comment in thread.comments.values())
    for comment in thread.comments.values():
        capture = basket.captures[comment.id]
        assert capture.text.endswith(comment.text)
        assert capture.created_at.timestamp() == comment.time
    assert (site.writes, site.media) == ([], [])


def test_a_reply_is_counted_by_its_own_replies(site, visit):
    thread = site.add_thread("x", 60)
    reply = max(thread.root.children, key=lambda comment: len(comment.children))
    below = [c for c in thread.comments.values() if reply in (c.parent, c.parent.parent)]
    report, _ = visit(f"x.com/i/status/{reply.id}")
    assert (report.outcome, report.thread_id) == ("complete", reply.id)
    assert report.collected == report.advertised == len(below)


def test_pitfall_6_running_out_of_cursors_is_not_completeness(site, visit):
    site.ceiling, site.always_ranks = 10, True
    report, _ = visit(site.add_thread("x", 60).url)
    assert (report.outcome, report.ordering) == ("partial", "Relevance")
    assert "not a fair sample" in report.message
    assert report.collected < report.advertised


def test_pitfall_13_a_repeated_cursor_ends_the_list(site, visit):
    site.loops = True
    report, _ = visit(site.add_thread("x", 200).url)
    assert report.outcome == "looping"


@pytest.mark.parametrize("request_number", [1, 3])
def test_a_rate_limit_waits_for_the_reset_and_goes_on(site, visit, request_number):
    site.fail(request_number, "limit", once=True)
    thread = site.add_thread("x", 30)
    report, basket = visit(thread.url)
    assert (report.outcome, basket.parents) == ("complete", thread.parents)
    assert site.times[-1] >= basket.holds[0].timestamp()


def test_no_request_is_made_after_the_last_of_a_window(site, visit):
    site.window = 1
    thread = site.add_thread("x", 8)
    assert visit(thread.url)[1].parents == thread.parents
    assert (len(site.times) > 1, site.refusals) == (True, 0)


def test_an_app_that_draws_late_and_has_no_router_gives_everything(site, visit, impatient):
    site.clumsy = True
    thread = site.add_thread("x", 40)
    assert visit(thread.url)[1].parents == thread.parents
    assert site.writes == []


def test_replies_that_the_author_hid_are_collected(site, visit):
    thread = site.add_thread("x", 15)
    thread.hidden = thread.root.children[:2]
    assert visit(thread.url)[1].parents == thread.parents


def test_slow_answers_and_passing_failures_lose_nothing(site, visit):
    site.delay = 0.1
    for number, fault in {1: "error", 3: "cut", 5: "error"}.items():
        site.fail(number, fault, once=True)
    thread = site.add_thread("x", 30)
    assert visit(thread.url)[1].parents == thread.parents


@pytest.mark.parametrize(
    ("fault", "outcome"),
    [("expired", "login_wall"), ("checkpoint", "checkpoint"), ("changed", "format_changed")],
)
def test_pitfall_4_a_stop_half_way_is_named_and_keeps_what_came(
    site, visit, monkeypatch, fault, outcome
):
    if fault == "changed":
        monkeypatch.setattr("marqab.crawlers.tab.PATIENCE", 0.5)
    site.fail(2, fault)
    report, basket = visit(site.add_thread("x", 25).url)
    assert report.outcome == outcome
    assert 0 < report.collected == len(basket.captures) - 1 < 25


def test_the_signed_out_app_and_a_deleted_post_are_named(site, visit):
    assert visit("x.com/a/status/5")[0].outcome == "gone"
    site.state = "signed out"
    assert visit("x.com/a/status/5")[0].outcome == "login_wall"
    site.state = "sent to sign in"
    assert visit("x.com/a/status/5")[0].outcome == "login_wall"


def test_a_403_is_neither_a_lost_connection_nor_a_missing_sign_in(site, visit):
    site.fail(1, "forbidden", once=True)
    for site.state in (None, "forbidden"):
        report, _ = visit("@dailynews")
        assert (report.outcome, len(site.times)) == ("forbidden", 1)


def test_lists_are_known_by_their_shape_and_what_is_ignored_is_named(site, visit, impatient):
    site.operations = {"UserOriginalsTimeline": "ProfilePosts", "TweetDetail": "Conversation"}
    thread, file = site.add_thread("x", 20), io.StringIO()
    assert visit("@dailynews")[1].captures.keys() == {thread.id}
    assert visit(thread.url)[1].parents == thread.parents
    site.state = "changed"
    report, _ = visit(thread.url, recorder=Recorder(file))
    assert report.outcome == "format_changed"
    for name in ("Conversation", "HomeTimeline", "Suggestions"):
        assert name in report.message and f'"name": "{name}"' in file.getvalue()
    assert json.dumps(PRIVATE_WORDS) not in file.getvalue()


def test_pitfall_5_advertised_replies_with_none_read_is_an_error(site, visit):
    thread = site.add_thread("x", 0)
    thread.withheld = 30
    assert visit(thread.url)[0].outcome == "format_changed"


@pytest.mark.parametrize(("address", "threads"), [("@dailynews", 45), ("#لبنان", 22)])
def test_a_list_ends_though_its_cursors_do_not(site, visit, address, threads):
    posts = {site.add_thread("x", number % 2).id for number in range(45)}
    report, basket = visit(address, limit=100)
    assert (report.outcome, basket.captures.keys()) == ("complete", posts)
    assert len(report.found) == threads
