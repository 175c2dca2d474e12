"""A real browser against the Facebook stand-in."""

from datetime import timedelta

import pytest
from playwright.sync_api import Error, Response

from marqab.post import now
from tests.crawlers.standin.facebook import ALL

PAGE = "https://ar-ar.facebook.com/dailynews/"


@pytest.mark.parametrize(("language", "endless"), [("en", False), ("ar", False), ("fr", True)])
def test_pitfalls_1_2_3_a_thread_is_whole_with_direct_parents_in_any_language(
    site, visit, language, endless
):
    site.language, site.endless = language, endless
    thread = site.add_thread("facebook", 100, seed=len(language) + endless)
    site.add_thread("facebook", 5)
    report, basket = visit(thread.url)
    assert basket.parents == thread.parents
    assert (report.outcome, report.collected, report.advertised) == ("complete", 100, 100)
    assert report.ordering == ALL
    assert max(comment.depth for comment in thread.comments.values()) == 2
    for comment in thread.comments.values():
        capture = basket.captures[comment.id]
        assert capture.text.endswith(comment.text)
        assert capture.created_at.timestamp() == comment.time
        assert (capture.reactions, capture.replies) == (1234, len(comment.children))
    assert (site.writes, site.media) == ([], [])


@pytest.mark.parametrize("form", ["share/{}/", "reel/{}", "{}"])
def test_other_forms_of_a_post_are_expanded(site, visit, form):
    thread = site.add_thread("facebook", 25)
    _, basket = visit("facebook.com/" + form.format(thread.id))
    assert basket.parents == thread.parents


def test_an_app_that_draws_late_and_only_near_the_screen_gives_everything(site, visit):
    site.clumsy = True
    thread = site.add_thread("facebook", 90)
    report, basket = visit(thread.url)
    assert (report.outcome, report.ordering, basket.parents) == ("complete", ALL, thread.parents)


def test_slow_answers_and_passing_failures_lose_nothing(site, visit):
    site.delay = 0.15
    site.fail(1, "error", once=True)
    site.fail(3, "error", once=True)
    site.fail(5, "cut", once=True)
    thread = site.add_thread("facebook", 40)
    report, basket = visit(thread.url)
    assert basket.parents == thread.parents
    assert (report.outcome, report.gaps) == ("complete", 3)


@pytest.mark.parametrize(
    ("fault", "outcome"),
    [
        ("expired", "login_wall"),
        ("checkpoint", "checkpoint"),
        ("limit", "rate_limit"),
        ("changed", "format_changed"),
        ("error", "unavailable"),
    ],
)
def test_pitfall_4_a_stop_half_way_is_named_and_keeps_what_came(
    site, visit, impatient, fault, outcome
):
    site.fail(3, fault)
    report, basket = visit(site.add_thread("facebook", 80).url)
    assert report.outcome == outcome
    assert 10 <= report.collected == len(basket.captures) - 1 < report.advertised


@pytest.mark.parametrize(
    ("state", "outcome"),
    [
        ("expired", "login_wall"),
        ("signed out", "login_wall"),
        ("checkpoint", "checkpoint"),
        ("blocked", "checkpoint"),
        ("blocked with an error page", "checkpoint"),
        ("blocked everywhere", "rate_limit"),
        (None, "gone"),
    ],
)
def test_a_page_that_does_not_give_the_thread_is_named(site, visit, impatient, state, outcome):
    site.state = state
    address = site.add_thread("facebook", 30).url if state else "facebook.com/a/posts/123456789"
    assert visit(address)[0].outcome == outcome


def test_an_error_page_in_place_of_a_post_that_was_just_read_is_a_block(site, visit, impatient):
    thread = site.add_thread("facebook", 0)
    assert visit(thread.url)[1].captures[thread.id].shares == 7
    site.state = "blocked in silence"
    outcomes = [visit(site.add_thread("facebook", 0).url)[0].outcome for _ in range(2)]
    assert outcomes == ["gone", "rate_limit"]


def test_nothing_is_clicked_behind_a_sign_in_dialog(site, visit, impatient):
    site.walled = True
    report, _ = visit(site.add_thread("facebook", 30).url)
    assert (report.outcome, report.collected, site.times) == ("login_wall", 10, [])


def test_pitfall_5_advertised_comments_with_none_read_is_an_error(site, visit, impatient):
    thread = site.add_thread("facebook", 0)
    thread.withheld = 30
    report, _ = visit(thread.url)
    assert (report.outcome, report.outcome.ok) == ("format_changed", False)


def test_a_post_with_no_comments_has_nothing_behind_it_clicked(site, visit):
    report, basket = visit(site.add_thread("facebook", 0).url)
    assert (report.outcome, len(basket.captures), site.writes) == ("complete", 1, [])


def test_withheld_comments_make_a_thread_partial(site, visit, impatient):
    thread = site.add_thread("facebook", 15)
    thread.withheld = 5
    report, _ = visit(thread.url)
    assert (report.outcome, report.collected, report.advertised) == ("partial", 15, 20)


def test_pitfall_13_a_repeated_cursor_ends_the_list(site, visit, impatient):
    site.loops = True
    report, _ = visit(site.add_thread("facebook", 80).url)
    assert report.outcome == "looping"
    assert len(site.times) < 30


def test_pitfall_15_a_body_that_cannot_be_read_is_a_gap(site, visit, impatient, monkeypatch):
    body, calls = Response.body, []

    def discarded_once(response):
        calls.append(response)
        if b'replies_connection": {"edges": [{' in body(response) and "lost" not in calls:
            calls.append("lost")
            raise Error("No resource with given identifier found")
        return body(response)

    monkeypatch.setattr(Response, "body", discarded_once)
    report, _ = visit(site.add_thread("facebook", 40).url)
    assert report.gaps == 1
    assert report.outcome != "complete"
    assert report.collected < 40


def test_a_renamed_button_is_reported_and_a_labels_file_mends_it(
    site, visit, impatient, configure, tmp_path
):
    site.labels = {"more": "Daha fazla yorum gör"}
    thread = site.add_thread("facebook", 40)
    assert visit(thread.url)[0].outcome == "format_changed"
    # Naming a button that writes must not get it clicked.
    own = '[facebook.tr]\nmore_comments = ["Daha fazla yorum gör", "Like", "Reply", "Share"]'
    (tmp_path / "labels.toml").write_text(own, "utf-8-sig")
    configure(labels_file=tmp_path / "labels.toml")
    assert visit(thread.url)[1].parents == thread.parents
    assert site.writes == []


def test_with_a_pace_every_request_waits_its_turn(site, visit, configure):
    configure(pace=0.05)
    thread = site.add_thread("facebook", 25)
    report, basket = visit(thread.url)
    assert basket.parents == thread.parents
    assert report.requests == len(site.times) + 1
    assert basket.slept >= 0.025 * len(site.times)


@pytest.mark.parametrize(
    "address", [PAGE, "facebook:61550000000001", "facebook.com/groups/city", "facebook:#لبنان"]
)
def test_a_feed_is_read_to_its_end_without_adverts(site, visit, address):
    threads = [site.add_thread("facebook", 2) for _ in range(8)]
    report, basket = visit(address)
    assert {found.target.key for found in report.found} == {thread.id for thread in threads}
    assert basket.captures.keys() == {thread.id for thread in threads}
    assert (report.outcome, site.writes) == ("complete", [])


def test_a_feed_is_read_past_one_old_post_and_no_further_than_needed(site, visit):
    for _ in range(30):
        site.add_thread("facebook", 1, age=9000)
    new = site.add_thread("facebook", 1, age=0)
    site.add_thread("facebook", 1, age=9000)
    report, _ = visit(PAGE, limit=100, since=now() - timedelta(minutes=10))
    assert new.id in {found.target.key for found in report.found}
    assert len(report.found) < 15
    assert visit(PAGE, limit=5)[0].outcome == "limit"


def test_a_groups_ranked_feed_is_read_past_old_posts_and_not_called_complete(site, visit):
    threads = [site.add_thread("facebook", 0, age=0 if n == 36 else 9000) for n in range(50)]
    report, basket = visit(
        "facebook.com/groups/city", limit=100, since=now() - timedelta(minutes=9)
    )
    assert threads[36].id in basket.captures
    assert (report.outcome, report.ordering) == ("ranked", "ranked")
