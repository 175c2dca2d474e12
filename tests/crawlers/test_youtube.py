"""The Data API client against its stand-in."""

from datetime import timedelta

import pytest

from marqab.post import now
from marqab.pseudonyms import Pseudonymiser
from tests.crawlers.standin.youtube import KEY


def test_pitfall_14_replies_beyond_the_inline_ones_are_fetched(site, visit):
    video = site.add_thread("youtube", 400)
    report, basket = visit(video.url)
    assert (report.outcome, report.collected, report.advertised) == ("complete", 400, 400)
    for comment in video.comments.values():
        # The API gives every reply to the comment at the top.
        parent = comment.parent.parent if comment.depth == 2 else comment.parent
        capture = basket.captures[comment.id]
        assert (capture.parent_id, capture.thread_id) == (parent.id, video.id)
        assert (capture.text, capture.created_at.timestamp()) == (comment.text, comment.time)


def test_an_arabic_handle_in_a_reply_is_masked_whole(site, visit):
    video = site.add_thread("youtube", 1, texts=["@أبو.فلان.الفلاني-ث5ج لا أوافق."])
    reply = visit(video.url)[1].captures[next(iter(video.comments))]
    assert Pseudonymiser("key").protect(reply).text.startswith("@user لا أوافق.")


def test_a_channel_lists_its_newest_videos(site, visit):
    videos = [site.add_thread("youtube", 0).id for _ in range(30)]
    report, _ = visit("youtube.com/@dailynews", limit=25)
    assert [found.target.key for found in report.found] == videos[::-1][:25]
    assert visit("youtube.com/@nobody")[0].outcome == "gone"


def test_a_spent_quota_says_when_it_returns_and_keeps_what_came(site, visit):
    site.fail(3, "quotaExceeded")
    report, basket = visit(site.add_thread("youtube", 200).url)
    assert report.outcome == "quota"
    assert now() < report.until <= now() + timedelta(hours=25)
    assert 0 < report.collected == len(basket.captures) - 1


@pytest.mark.parametrize(
    ("fault", "once", "outcome"),
    [
        ("commentsDisabled", False, "comments_off"),
        ("backendError", True, "complete"),
        ("backendError", False, "unavailable"),
    ],
)
def test_each_error_has_its_outcome(site, visit, fault, once, outcome):
    site.fail(2, fault, once)
    assert visit(site.add_thread("youtube", 5).url)[0].outcome == outcome


def test_a_suspended_project_is_not_a_deleted_video(site, visit):
    site.state = "suspended"
    report, _ = visit(site.add_thread("youtube", 0).url)
    assert (report.outcome, KEY in report.message) == ("not_set_up", False)


def test_a_missing_video_is_gone(site, visit):
    assert visit("youtu.be/aaaaaaaaaaa")[0].outcome == "gone"


@pytest.mark.parametrize("key", [None, "a-wrong-key"])
def test_a_missing_or_wrong_key_is_named_and_never_shown(site, visit, configure, key):
    configure(youtube_key=key)
    report, _ = visit(site.add_thread("youtube", 5).url)
    assert report.outcome == "not_set_up"
    assert "MARQAB_YOUTUBE_KEY" in report.message
    assert "a-wrong-key" not in report.message


def test_pitfall_13_a_repeated_page_token_ends_the_list(site, visit):
    site.loops = True
    assert visit(site.add_thread("youtube", 200).url)[0].outcome == "looping"
