import sqlite3
from datetime import UTC, datetime

import pytest
from sqlalchemy import event, select

from marqab.storage.query.filters import Filters
from marqab.storage.query.listing import list_posts
from marqab.storage.query.posts import find_post, get_post
from marqab.storage.query.rates import rates, totals
from marqab.storage.tables import posts, rollups
from marqab.storage.write import writing
from marqab.storage.write.rows import BadPostError, PostRow
from marqab.storage.write.tombstones import bury
from marqab.storage.write.writing import Written
from marqab.stream.direct import DirectSink
from tests.storage.samples import at, post, put

ALL = Filters()


def stored(store, id="1"):
    return get_post(store, find_post(store, "x", id)["pk"])


def test_a_row_has_the_columns_of_the_table():
    assert list(PostRow.__struct_fields__) == posts.c.keys()


def test_a_post_counts_once_overall_and_once_in_each_watch(store, processor, model):
    assert processor.process([post(1, "hate", watches=("a",))]) == Written(new=1)
    assert processor.process([post(1, "hate", watches=("b",), replies=4)]) == Written(known=1)

    assert model.seen == ["hate"]
    assert stored(store)["replies"] == 4
    assert totals(store, ALL)["hate"] == totals(store, Filters(watches=("a", "b")))["hate"] == 1
    assert {row["watch"]: row["hate"] for row in rates(store, ALL, "watch")} == {"a": 1, "b": 1}


def test_equal_texts_and_equal_ids_on_other_platforms_are_other_posts(store, processor, model):
    processor.process([post(1, "hate"), post(2, "hate"), post(1, "hate", platform="youtube")])

    assert totals(store, ALL)["hate"] == 3
    assert model.seen == ["hate"]


def test_an_edit_is_reclassified_and_a_late_old_version_changes_nothing(store, processor):
    first, second = post(1, "hate origin", reactions=1), post(1, "sorry", edited_at=at(5))
    processor.process([first])
    assert processor.process([second]) == Written(edited=1)
    assert processor.process([post(1, "hate origin", captured_at=at(500))]) == Written(known=1)

    now = stored(store)
    assert (now["text"], now["label"], now["reactions"]) == ("sorry", "normal", 1)
    assert [version["text"] for version in now["versions"]] == ["hate origin"]
    assert (now["first_seen"], now["last_seen"]) == (at(60), at(500))
    assert totals(store, ALL)["hate"] == 0
    assert list_posts(store, Filters(search="origin")).posts == []
    assert len(list_posts(store, Filters(search="sorry")).posts) == 1


def test_clipped_or_missing_text_never_replaces_whole_text(store, processor):
    processor.process([post(1, "the whole hate", url="https://x.com/i/status/1")])
    processor.process([post(1, "the who…", clipped=True, captured_at=at(99), created_at=None)])
    processor.process([post(1, "", captured_at=at(100))])

    now = stored(store)
    assert (now["text"], now["created_at"], now["versions"]) == ("the whole hate", at(), [])
    assert now["url"] == "https://x.com/i/status/1"


def test_a_post_with_no_date_is_in_the_totals_and_on_no_timeline(store, processor):
    zero = datetime(1970, 1, 1, tzinfo=UTC)
    processor.process([post(1), post(2, created_at=None), post(3, created_at=zero)])

    assert totals(store, ALL)["posts"] == 3
    assert [row["posts"] for row in rates(store, ALL, "day")] == [1]

    processor.process([post(2, created_at=at(days=2))])
    assert [row["posts"] for row in rates(store, ALL, "day")] == [1, 0, 1]


def test_a_first_pass_post_does_not_become_live_on_a_revisit(store, processor):
    processor.process([post(1), post(2, live=True)])
    processor.process([post(1, live=True, captured_at=at(90)), post(2, captured_at=at(90))])

    assert (stored(store, "1")["live"], stored(store, "2")["live"]) == (False, True)


def test_nul_surrogates_and_extremes_do_no_harm(store, processor):
    odd = "a\0b\ud800 \\N\t'\"\r\n%s " + "ابت" * 5000
    last_day = datetime.max.replace(tzinfo=UTC)
    processor.process(
        [
            post("1", odd, url=odd, watches=("w\0\ud800\nx",), reactions=10**30),
            post("1\0", thread_id="\udfff", created_at=last_day),
        ]
    )

    assert stored(store)["text"] == odd.replace("\0", "").replace("\ud800", "\ufffd")
    assert len(list_posts(store, Filters(search="a\0b \ud800")).posts) == 1
    assert totals(store, ALL)["posts"] == 2


@pytest.mark.parametrize("bad", [post(""), post("9" * 401), post(text="a" * 200_001)])
def test_an_unfit_post_is_refused_with_its_batch(sqlite_store, bad):
    with pytest.raises(BadPostError):
        writing.prepare_batch(sqlite_store, [post(2), bad])


def test_a_failed_write_stores_nothing_and_can_be_repeated(store, processor, monkeypatch):
    batch = processor.classify(processor.prepare([post(1, "hate")]))
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(writing, "keep_versions", lambda *_: 1 / 0)
        processor.write(batch)

    assert totals(store, ALL)["posts"] == 0
    assert processor.write(batch) == Written(new=1)


def test_a_text_that_was_edited_away_between_steps_is_classified_after_all(store, processor):
    processor.process([post(1, "hate")])
    batch = processor.classify(processor.prepare([post(1, "hate", captured_at=at(90))]))
    processor.process([post(1, "calm", captured_at=at(70))])

    assert processor.write(batch) == Written(edited=1)
    assert stored(store)["label"] == "hate"


def test_what_was_erased_is_not_stored_again(store, processor):
    processor.process([post(1, "hate secret")])
    pk = stored(store)["pk"]
    with store.write(exclusive=True) as connection:
        writing.erase_posts(connection, [pk])
        bury(connection, authors=["abc"])

    assert processor.process([post(1), post(2, author="abc")]) == Written(forgotten=2)
    with store.read() as connection:
        assert connection.execute(select(rollups)).all() == []
    processor.process([post(3)])
    assert stored(store, "3")["pk"] > pk


def test_a_revisit_restores_nothing_that_retention_cleared(store, processor):
    original = post(1, "hate secret", url="https://x.com/i/status/1", author="abc")
    processor.process([post(1, "earlier", captured_at=at(1)), original])
    pk = stored(store)["pk"]
    with store.write() as connection:
        writing.clear_posts(connection, [pk])
    processor.process([original, post(1, "later", edited_at=at(80), watches=("a",))])

    now = stored(store)
    assert (now["text"], now["url"], now["author"], now["versions"]) == ("", None, None, [])
    assert totals(store, Filters(watches=("a",)))["hate"] == 1
    assert list_posts(store, Filters(search="secret")).posts == []


def test_the_direct_sink_commits_in_batches_and_adds_them_up(store, processor):
    store.settings.batch_size = 4
    sink = DirectSink(processor)
    sink.send([post(number % 7) for number in range(10)])

    assert sink.written == Written(new=7, known=3)
    assert totals(store, ALL)["posts"] == 7


def test_stored_posts_too_long_for_one_sqlite_value_are_still_read(sqlite_store):
    sightings = [post(number, "word " * 1000) for number in range(20)]
    put(sqlite_store, *sightings)
    limit = sqlite3.SQLITE_LIMIT_LENGTH, 50_000
    event.listen(sqlite_store.engine, "checkout", lambda own, *_: own.setlimit(*limit))

    assert put(sqlite_store, *sightings) == Written(known=20)
