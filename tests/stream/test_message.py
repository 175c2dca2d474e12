import json
from collections import Counter
from datetime import UTC

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from marqab.post import MAX_TEXT_LENGTH, Post
from marqab.storage.write.rows import to_row
from marqab.stream.message import MAX_MESSAGE_BYTES, pack, unpack
from tests.storage.samples import post

ANY_TEXT = st.text(st.characters(exclude_categories=()) | st.sampled_from('\0\ud83d\ude00\\"'))
TIMES = st.datetimes(timezones=st.just(UTC))
POSTS = st.builds(
    Post,
    platform=st.sampled_from(["x", "dataset:ملف"]),
    id=ANY_TEXT.filter(bool),
    text=ANY_TEXT,
    created_at=st.none() | TIMES,
    captured_at=TIMES,
    reactions=st.none() | st.integers(-1, 2**63),
    watches=st.tuples(ANY_TEXT),
    live=st.booleans(),
)


@settings(max_examples=60)
@given(st.lists(POSTS, max_size=5))
def test_a_post_is_stored_the_same_whether_or_not_it_went_through_kafka(posts):
    received = [each for message in pack(posts, 1) for each in unpack(message.value)[0]]
    assert list(map(to_row, received)) == list(map(to_row, posts))


@given(st.binary() | st.binary().map(b'{"version":1,"posts":[%b]}'.__mod__))
def test_no_bytes_make_unpacking_raise(value):
    posts, letters = unpack(value)
    assert not posts
    assert all(letter.reason for letter in letters)


def test_one_viral_thread_is_spread_over_every_partition():
    thread = [post(10**18 + number, thread_id="1") for number in range(12_000)]
    sizes = Counter()
    for message in pack(thread, 12):
        sizes[message.partition] += len(unpack(message.value)[0])
    assert len(sizes) == 12
    assert max(sizes.values()) < 1200


def test_a_post_keeps_its_partition_whatever_is_sent_with_it():
    (alone,) = pack([post(7, "edited")], 12)
    crowd = pack([post(number) for number in range(100)], 12)
    assert [m.partition for m in crowd if "7" in {p.id for p in unpack(m.value)[0]}] == [
        alone.partition
    ]


@pytest.mark.parametrize("character", ["ع", "😀", "\x01"])
def test_the_longest_posts_each_fit_a_message(character):
    messages = list(pack([post(n, character * MAX_TEXT_LENGTH) for n in range(3)], 1))
    assert len(messages) == 3
    assert all(len(message.value) < MAX_MESSAGE_BYTES for message in messages)


def test_an_unreadable_post_costs_no_other_in_its_message():
    good = {"platform": "x", "id": "1", "text": "نص", "a_later_field": 1}
    value = json.dumps({"version": 1, "posts": [{**good, "id": 2}, good]}).encode()
    (read,), (letter,) = unpack(value)
    assert read.id == "1"
    assert "$.id" in letter.reason
    assert json.loads(letter.payload)["posts"] == [{**good, "id": 2}]


def test_reach_and_kept_columns_travel_and_a_message_without_them_is_read():
    sent = post(1, shares=2, views=30, kept={"region": "بيروت"})
    assert unpack(next(pack([sent], 1)).value) == ([sent], [])
    (old,), _ = unpack(b'{"version":1,"posts":[{"platform":"x","id":"1","text":"a"}]}')
    assert (old.shares, old.views, old.kept) == (None, None, {})


def test_a_newer_format_is_refused_by_name():
    _, (letter,) = unpack(b'{"version": 2, "posts": "anything"}')
    assert "version 2" in letter.reason
    assert "upgrade Marqab" in letter.reason


def test_deep_nesting_is_a_dead_letter():
    _, (letter,) = unpack(b'{"version":1,"posts":[' + b"[" * 500_000)
    assert "cannot be read" in letter.reason
