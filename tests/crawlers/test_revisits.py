"""A long thread: it shares the budget, and a revisit stops at what is known."""

import threading

import pytest

from marqab.jobs import scheduler, watches
from marqab.jobs.dispatch import GRANT
from marqab.post import now
from marqab.storage.collection.coverage import thread_coverage
from tests.crawlers.conftest import stored_parents


@pytest.fixture
def collect(site, sqlite_store, configure):
    """Does every job that is due, and returns the requests that the site answered."""
    settings = configure(request_budget='{"facebook": 9000, "x": 9000, "youtube": 9000}')

    def run(platform):
        before = len(site.times)
        scheduler.run(sqlite_store, settings, threading.Event(), None, [platform], until_idle=True)
        return len(site.times) - before

    return run


@pytest.mark.parametrize("platform", ["facebook", "x", "youtube"])
def test_a_long_visit_gives_way_and_its_revisit_reads_only_what_is_new(
    site, sqlite_store, settings, clock, collect, platform
):
    long, short = (
        site.add_thread(platform, 900 if platform == "youtube" else 200),
        site.add_thread(platform, 3),
    )
    for name, thread in {"long": long, "short": short}.items():
        watches.add_watch(sqlite_store, settings, thread.url, name)
    whole = collect(platform)
    assert stored_parents(sqlite_store).keys() == (long.parents | short.parents).keys()
    ends = [thread_coverage(sqlite_store, platform, t.id)["visited_at"] for t in (short, long)]
    assert whole > GRANT and ends[0] < ends[1]
    watches.remove_watch(sqlite_store, "short")
    before = set(long.comments)
    long.grow(6, at=now().timestamp())
    clock(hours=2)
    assert collect(platform) <= whole / 3
    new = {c.id for c in long.comments.values() if c.id not in before and c.depth == 0}
    assert new and new <= stored_parents(sqlite_store).keys()
    coverage = thread_coverage(sqlite_store, platform, long.id)
    assert coverage["collected"] == len(stored_parents(sqlite_store).keys() & long.comments.keys())
    assert (coverage["outcome"] == "complete") == (coverage["collected"] == coverage["advertised"])
    if platform == "youtube":
        # Whatever a revisit passed over, the next whole read finds.
        long.root.children[0].text = "نص معدل"
        clock(hours=7)
        assert collect(platform) >= whole - 2
        assert stored_parents(sqlite_store).keys() >= long.parents.keys()
