"""Any order of arrival, in any batches, with any repeats, gives the same store."""

from functools import reduce
from random import Random

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from sqlalchemy import select

from marqab.storage.query.search import rebuild_index
from marqab.storage.tables import posts, rollups, versions
from marqab.storage.write.recount import check_rollups
from marqab.storage.write.rows import merge, to_row
from tests.storage.samples import at, post

SEEDS = st.integers(0, 1000).map(Random)
TEXTS = ["hate origin gulf", "hate ideology", "abusive vulgar", "calm egyptian", "ca", ""]


def maybe(*values):
    return st.sampled_from([None, *values])


def sightings(ids):
    return st.builds(
        post,
        id=st.sampled_from(ids),
        text=st.sampled_from(TEXTS),
        clipped=st.booleans(),
        live=st.booleans(),
        created_at=maybe(at(), at(20), at(days=-3)),
        edited_at=maybe(at(30), at(40)),
        captured_at=st.sampled_from([at(60), at(70), at(80)]),
        parent_id=maybe("p", "q"),
        author=maybe("a"),
        reactions=maybe(0, 5, 9),
        watches=st.sampled_from([(), ("a",), ("b",), ("b", "c")]),
    )


@settings(max_examples=300)
@given(st.lists(sightings(["1"]), min_size=2, max_size=6), SEEDS)
def test_merging_ignores_order_and_repeats(seen, random):
    rows = [to_row(sighting) for sighting in seen]
    again = random.sample(rows * 2, len(rows) * 2)

    assert reduce(merge, again) == reduce(merge, rows)


def contents_then_empty(store):
    keyed = select(posts.c.id, *versions.c[1:]).join_from(posts, versions)
    with store.write() as connection:
        queries = select(*posts.c[1:]), keyed, select(rollups)
        found = [set(connection.execute(query)) for query in queries]
        connection.execute(posts.delete())
        connection.execute(rollups.delete())
        rebuild_index(connection)
    return found


@settings(max_examples=25, suppress_health_check=list(HealthCheck))
@given(st.lists(sightings(["1", "2", "3"]), min_size=6, max_size=14), SEEDS)
def test_posts_versions_and_rollups_ignore_order_and_batches(store, processor, seen, random):
    processor.process(seen)
    expected = contents_then_empty(store)

    waiting = random.sample(seen, len(seen)) + random.sample(seen, 3)
    while waiting:
        size = random.randint(1, 4)
        processor.process(waiting[:size])
        del waiting[:size]

    wrong = check_rollups(store).wrong
    assert (contents_then_empty(store), wrong) == (expected, 0)
