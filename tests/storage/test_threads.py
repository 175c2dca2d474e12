import random

from marqab.storage.query import trends
from marqab.storage.query.filters import Filters
from marqab.storage.query.posts import find_post, thread_posts
from marqab.storage.query.threads import hottest_threads
from marqab.storage.query.trends import rising_terms
from tests.storage.samples import at, post, put


def reply(id, parent, minute=0, text="calm", thread="root", **fields):
    return post(id, text, parent_id=parent, thread_id=thread, created_at=at(minute), **fields)


def shape(store, id, **options):
    found = thread_posts(store, find_post(store, "x", id), **options)
    return [(each["id"], each["depth"]) for each in found]


def test_replies_follow_their_parents(store):
    put(store, reply("b", "root", 2), reply("a1", "a", 3), reply("a", "root", 1), post("root"))
    put(store, reply("orphan", "gone", 4), reply("c", "root", platform="youtube"))

    tree = [("root", 0), ("a", 1), ("a1", 2), ("b", 1), ("orphan", 0)]
    assert shape(store, "a1") == shape(store, "root") == tree
    assert shape(store, "a1", limit=3) == tree[:3]


def test_parents_that_form_a_loop_are_shown_once(sqlite_store):
    put(sqlite_store, reply("a", "b"), reply("b", "a", 1), reply("c", "c", 2))

    assert shape(sqlite_store, "a") == [("a", 0), ("b", 1), ("c", 0)]


def test_the_hottest_threads_have_the_most_hate(store, processor):
    texts = {"root": ["hate origin", "hate ideology", "calm"], "other": ["hate origin gulf"]}
    texts["quiet"] = ["calm"] * 5
    processor.process(
        [reply(f"{t}{n}", t, n, text, t) for t in texts for n, text in enumerate(texts[t])]
    )
    processor.process([post("root", "the opening", thread_id="root", created_at=None)])

    def hottest(**filters):
        rows = hottest_threads(store, Filters(**filters))
        return [(row["text"], row["hate"], row["political"], row["posts"]) for row in rows]

    assert hottest() == [("the opening", 2, 1, 4), ("hate origin gulf", 1, 0, 1)]
    assert hottest(categories=("ideology",)) == [("the opening", 1, 1, 4)]
    assert hottest(since=at(1)) == [("the opening", 1, 1, 2)]
    assert hottest(watches=("none",), since=at()) == []


def test_a_new_word_and_hashtag_rise_and_steady_ones_do_not(store, monkeypatch):
    draw = random.Random(1)
    steady = ["سوق", "مدرسة", "طريق", "بيت", "مطر", "#صباح_الخير", "https://example.org/page"]
    texts = [" ".join(draw.sample(steady, 3)) for _ in range(800)]
    for number in range(656, 800, 4):
        texts[number] += " المقاطعة #لا_للتأجيل" if number % 8 else " ولازم مقاطعة #لا_للتاجيل"
    put(store, *(post(n, text, created_at=at(n * 10)) for n, text in enumerate(texts)))

    rising = rising_terms(store, Filters())
    monkeypatch.setattr(trends, "SAMPLE", 96)
    (sampled,) = rising_terms(store, Filters())["terms"]

    (term,), (hashtag,) = rising["terms"], rising["hashtags"]
    assert (term["term"], term["posts"], term["estimated"]) == ("المقاطعة", 36, False)
    assert hashtag["term"] in ("#لا_للتأجيل", "#لا_للتاجيل")
    assert hashtag["posts"] == 36
    assert sampled["estimated"]
    assert 30 <= sampled["posts"] <= 42
