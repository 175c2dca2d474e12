"""The parsers on the project's own payloads: whole, moved about and damaged."""

import copy
import json
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from marqab.crawlers.facebook import parser as facebook_parser
from marqab.crawlers.outcomes import PlatformError
from marqab.crawlers.payloads import parse_payload, parse_response
from marqab.crawlers.registry import PAYLOADS
from marqab.crawlers.shapes import count_at, documents, walk
from marqab.crawlers.urls import parse_target
from marqab.crawlers.visit import Visit
from marqab.crawlers.x import signals as x_signals
from marqab.post import Capture
from tests.crawlers.conftest import Basket
from tests.crawlers.standin import Site, Thread, facebook, x, youtube
from tests.crawlers.standin.threads import AUTHOR_IDS

PLATFORMS = st.sampled_from(["facebook", "x", "youtube"])
SEEDS = st.integers(0, 10**6)
JUNK = [None, True, -1, 10**30, 1.5, "", "نص", "\ud800", [], [None], [[]], {}, {"id": {}}]


def records(platform, seed, size=6):
    """A thread, and a record for each of its comments."""
    thread = Thread(platform, 1, size, seed)
    make = {
        "facebook": lambda comment: facebook.comment_node(thread, comment),
        "x": lambda comment: x.tweet(thread, comment),
        "youtube": lambda comment: youtube.comment(comment, comment.parent),
    }[platform]
    return thread, [make(comment) for comment in thread.comments.values()]


def whole_payload(platform, seed):
    thread = Thread(platform, 1, 4, seed)
    site = Site(None, threads={thread.id: thread})
    if platform == "facebook":
        listed = facebook.comment_list(site, thread, facebook.ALL, 0)
        return [{"data": {"node_v2": facebook.story(thread, listed)}}, *facebook.feed(site, 0)]
    if platform == "x":
        return [{"instructions": x.detail(site, thread, thread.root, "good:0")}]
    return [{"items": [youtube.video(thread), youtube.thread(thread, thread.root.children[0])]}]


def damage(value, pick):
    node = pick.choice([node for node in walk(value) if node])
    node[pick.choice(list(node))] = copy.deepcopy(pick.choice(JUNK))


def parents(platform, found):
    return {c.id: c.parent_id for c in PAYLOADS[platform].parse(found).captures.values()}


@settings(max_examples=60)
@given(PLATFORMS, SEEDS)
def test_records_are_found_wherever_they_move_and_count_once(platform, seed):
    thread, nodes = records(platform, seed)
    pick, moved = random.Random(seed), []
    for node in pick.sample(nodes * 2, 2 * len(nodes)):
        for _ in range(pick.randrange(5)):
            node = pick.choice([[node], {f"field_{pick.randrange(99)}": node}])
        moved.append(node)
    assert parents(platform, moved) | {thread.id: None} == thread.parents


@settings(max_examples=150)
@given(PLATFORMS, SEEDS)
def test_one_bad_record_costs_no_other(platform, seed):
    thread, (bad, *good) = records(platform, seed)
    damage(bad, random.Random(seed))
    assert parents(platform, [bad, *good]).keys() >= set(list(thread.comments)[1:])


@settings(max_examples=300)
@given(PLATFORMS, SEEDS)
def test_a_damaged_payload_gives_well_typed_posts_or_a_named_error(platform, seed):
    payload, pick = whole_payload(platform, seed), random.Random(seed)
    for _ in range(12):
        damage(payload, pick)
    try:
        captures = parse_response(platform, payload)
    except PlatformError:
        return
    for capture in captures:
        assert isinstance(capture.id, str) and isinstance(capture.text, str)
        assert all(isinstance(v, str | None) for v in (capture.parent_id, capture.author_id))
        assert all(isinstance(v, int | None) for v in (capture.replies, capture.reactions))


@given(st.lists(st.dictionaries(st.text(max_size=3), st.text()), min_size=1, max_size=4))
def test_documents_are_read_from_lines_and_from_a_page(values):
    lines = [json.dumps(value, ensure_ascii=False) for value in values]
    assert documents("for (;;);" + "\r\n".join([*lines, '{"cut":'])) == values
    assert documents("<html>" + "".join(map(facebook.shell.embedded, values))) == values


@pytest.mark.parametrize(
    ("shown", "count"), [("19", 19), ("1.2K", 1200), ("19.924", 19924), ("١٢", 12), ("", None)]
)
def test_pitfall_3_counts_are_read_in_any_digits(shown, count):
    assert count_at(shown) == count


def test_a_sticker_is_a_comment_and_a_translation_is_not_its_text():
    _, [node] = records("facebook", 0, 1)
    assert parse_payload(node | {"body": None})[0].text == ""
    del node["body"]
    node["preferred_body"] = {"text": "الأصل", "translation_type": "ORIGINAL"}
    assert parse_payload(node)[0].text == "الأصل"


def test_a_shared_post_is_not_credited_to_the_sharer():
    sharer, shared = (facebook.story(Thread("facebook", number, 0, 0)) for number in (1, 2))
    sharer["comet_sections"]["content"]["story"]["message"] = None
    [post] = parse_payload({"attached_story": shared} | sharer)
    assert (post.id, post.text) == (sharer["post_id"], "")


def test_a_hashtags_cursor_is_found_at_any_depth():
    listed = facebook.connection([facebook.story(Thread("facebook", 1, 0, 0))], 0, 99)
    page = facebook_parser.parse([{"data": {"topic_deep_dive": {"strategies": listed}}}])
    assert (len(page.captures), page.cursors[0].value) == (1, "at:10")


@pytest.mark.parametrize(
    "payload",
    [
        {"data": {"group_feed": {"edges": [{"node": {"comet_sections": {}, "words": "نص"}}]}}},
        {"instructions": [{"entryId": "tweet-1", "content": {"rest_id": "1", "words": "نص"}}]},
    ],
)
def test_pitfall_5_a_list_whose_posts_cannot_be_read_is_not_an_empty_list(payload):
    with pytest.raises(PlatformError) as caught:
        parse_payload(payload)
    assert caught.value.outcome == "format_changed"


@pytest.mark.parametrize("depth", [0, 1])
def test_pitfall_9_a_cursor_is_found_at_either_level(depth):
    cursor = {"cursorType": "Bottom", "value": "next"}
    entry = {"entryId": "cursor-bottom-1", "content": [cursor, {"itemContent": cursor}][depth]}
    assert PAYLOADS["x"].parse([{"entries": [entry]}]).cursors[0].value == "next"


def tweet(**changes):
    legacy = {"full_text": "أ &amp; ب", "conversation_id_str": "5"}
    return {"__typename": "Tweet", "rest_id": "5", "legacy": legacy} | changes


@pytest.mark.parametrize("shape", range(3))
def test_pitfall_10_every_user_shape_gives_the_author(shape):
    [post] = parse_payload(tweet(core={"user_results": {"result": x.user(1, shape)}}))
    assert post.author_id == AUTHOR_IDS[1]


def judged(platform, change):
    thread, nodes = records(platform, 0, 10)
    for node in nodes:
        change(node)
    visit = Visit(parse_target(thread.url), Basket())
    visit.report.collected = visit.keep(parse_payload(nodes))
    visit.judge_thread()
    return visit.report


def listed(texts, unreadable=0):
    visit = Visit(parse_target("#لبنان"), Basket())
    visit.report.gaps = unreadable
    for number, text in enumerate(texts):
        visit.list_post(str(number), None, None)
        visit.keep([Capture(platform="x", id=str(number), text=text)])
    visit.judge_list()
    return visit.report


def test_a_list_that_is_mostly_unreadable_or_has_no_text_says_so():
    assert listed(["نص"], unreadable=3).outcome == "complete"
    with pytest.raises(PlatformError, match="Most of the list"):
        listed(["نص"] * 8, unreadable=12)
    assert "no text" in listed([""] * 10).message


def test_pitfall_10_missing_authors_bring_a_warning():
    assert "no author" in judged("facebook", lambda node: node.pop("author")).message
    assert not judged("facebook", lambda node: None).message


def test_pitfall_5_comments_that_all_lack_their_text_are_an_error():
    with pytest.raises(PlatformError, match="no text"):
        judged("facebook", lambda node: node.update(body={"words": "نص"}))


def test_pitfalls_11_12_a_repost_of_a_long_post_with_limited_visibility_is_whole():
    def wrapped(node):
        return {"result": {"__typename": "TweetWithVisibilityResults", "tweet": node}}

    long = tweet(rest_id="4", note_tweet={"note_tweet_results": {"result": {"text": "ن" * 900}}})
    repost = tweet(legacy={"full_text": "RT @a: نن…", "retweeted_status_result": wrapped(long)})
    quoting = tweet(rest_id="6", quoted_status_result=wrapped(long))
    payload = [{"tweet_results": wrapped(node)} for node in (repost, quoting)]
    posts = {post.id: post.text for post in parse_payload(payload)}
    assert posts == {"5": "RT @user: " + "ن" * 900, "6": "أ & ب"}


@pytest.mark.parametrize(
    ("code", "left", "outcome"),
    [
        (88, "0", "rate_limit"),
        (88, "40", "checkpoint"),
        (64, "40", "checkpoint"),
        (353, "40", "login_wall"),
        (179, "40", "gone"),
        (214, "40", "refused"),
    ],
)
def test_pitfall_4_each_x_error_has_its_outcome_and_its_advice(code, left, outcome):
    error = x_signals.in_response(
        [{"errors": [{"code": code}]}], 200, {"x-rate-limit-remaining": left}
    )
    assert (error.outcome, bool(error.outcome.advice("x"))) == (outcome, True)
