"""Leases, budgets, pauses and revisits, on both databases."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

from marqab.alerts.kinds.silence import SilenceRule
from marqab.crawlers.outcomes import Outcome
from marqab.crawlers.target import Found, Target
from marqab.crawlers.visit import Report
from marqab.crawlers.x.urls import post_target
from marqab.errors import MarqabError
from marqab.jobs import watches
from marqab.jobs.dispatch import LeaseEndedError, StoreDesk
from marqab.post import Capture, now
from marqab.storage.collection.coverage import collection_gaps, thread_coverage
from tests.crawlers.conftest import Shelf

SILENCE = SilenceRule(name="silence", kind="silence")


@pytest.fixture
def desk(store, settings):
    watches.add_watch(store, settings, "@dailynews", "news")
    return StoreDesk(store, settings, Shelf())


def status(desk, name="news"):
    return watches.get_watch(desk.store, desk.settings, name)


def work(desk, ages=None, replies=5):
    """Do every job that is due, and return their keys. `ages` gives each thread's quiet time."""
    keys, ages = [], ages or {}
    while job := desk.take("x"):
        keys.append(key := job.target.key)
        if job.target.kind == "post":
            report = Report(thread_id=key, advertised=5, collected=4, newest=ages[key])
        else:
            report = Report(found=[Found(post_target(post), replies) for post in ages])
        desk.finish(job.lease, 1, report)
    return keys


def test_active_threads_are_revisited_often_and_quiet_ones_rarely(desk, clock):
    ages = {"1": now(), "2": now() - timedelta(days=2), "3": now() - timedelta(days=30)}
    assert work(desk, ages) == ["dailynews", "1", "2", "3"]
    assert (status(desk).status, status(desk).threads, status(desk).coverage) == ("ok", 3, 0.8)
    assert thread_coverage(desk.store, "x", "1")["advertised"] == 5
    clock(minutes=16)
    assert work(desk, ages) == ["dailynews", "1"]
    clock(hours=13)
    assert work(desk, ages) == ["dailynews", "1", "2"]
    # A list that shows a new count wakes even a retired thread.
    clock(minutes=16)
    assert "3" in work(desk, ages, replies=6)


def test_a_list_that_can_be_read_does_not_hide_that_its_threads_cannot(desk, clock):
    def visit_all(outcome):
        clock(minutes=31)
        while job := desk.take("x"):
            listing = Report(found=[Found(post_target(post), 9) for post in "123"])
            thread = Report(outcome, thread_id=job.target.key, advertised=9)
            desk.finish(job.lease, 1, thread if job.target.kind == "post" else listing)
        return [finding.reason for finding in SILENCE.check(desk.store, now(), [])]

    assert [visit_all(Outcome.FORMAT_CHANGED) for _ in range(3)] == [[], [], ["blocked"]]
    assert status(desk).outcome == "format_changed"
    visit_all(Outcome.COMPLETE)
    assert (visit_all(Outcome.COMPLETE), status(desk).status) == ([], "ok")


def test_only_posts_after_the_first_pass_are_live(desk, clock):
    for post_id in "12":
        job = desk.take("x")
        desk.send(job.lease, [Capture(platform="x", id=post_id, text="@dailynews @someone")])
        desk.finish(job.lease, 1, Report())
        clock(minutes=16)
    assert [(post.live, post.watches) for post in desk.sink] == [
        (False, ("news",)),
        (True, ("news",)),
    ]
    assert desk.sink[0].text == "@dailynews @user"


def test_a_job_goes_to_one_collector_until_its_lease_expires(desk, clock):
    with ThreadPoolExecutor(6) as pool:
        [first] = filter(None, pool.map(desk.take, ["x"] * 6))
    desk.start("x")
    clock(seconds=100)
    desk.renew(first.lease, 0)
    clock(seconds=100)
    assert desk.take("x") is None
    clock(seconds=30)
    assert desk.take("x").target == first.target
    with pytest.raises(LeaseEndedError):
        desk.finish(first.lease, 0, Report())


def test_the_budget_holds_requests_back_and_stretches_the_revisit_time(desk, configure, clock):
    configure(request_budget='{"x": 40}')
    job = desk.take("x")
    assert [desk.renew(job.lease, made) for made in (0, 4, 6)] == [10, 6, 0]
    desk.finish(job.lease, 0, Report(requests=30))
    assert (status(desk).interval_seconds, status(desk).revisit_seconds) == (900, 2700)
    watches.resume_watch(desk.store, "news")
    assert desk.take("x") is None
    clock(minutes=17)
    assert desk.take("x")


def test_a_checkpoint_pauses_its_platform_until_a_person_resumes_it(desk, clock):
    watches.add_watch(desk.store, desk.settings, "facebook.com/dailynews")
    desk.finish(desk.take("x").lease, 1, Report(Outcome.CHECKPOINT, "Verify."))
    clock(days=3)
    desk.start("x")
    assert (desk.take("x"), status(desk).status) == (None, "blocked")
    assert "marqab watch resume --platform x" in status(desk).advice
    assert desk.take("facebook")
    watches.resume_platform(desk.store, "x")
    assert work(desk) == ["dailynews"]
    assert [gap.reason for gap in collection_gaps(desk.store, watch="news")] == ["checkpoint"]


def test_a_rate_limit_holds_every_collector_until_the_reset(desk, clock):
    job = desk.take("x")
    assert desk.renew(job.lease, 1, now() + timedelta(seconds=90)) == 0
    clock(seconds=91)
    assert desk.renew(job.lease, 0) > 0
    desk.finish(job.lease, 0, Report(Outcome.RATE_LIMIT, until=now() + timedelta(hours=2)))
    clock(minutes=119)
    assert desk.take("x") is None
    clock(minutes=2)
    assert desk.take("x")


def test_a_missing_sign_in_stops_only_the_collector_that_lacks_it(desk):
    desk.finish(desk.take("x").lease, 1, Report(Outcome.LOGIN_WALL))
    assert desk.take("x") is None
    assert work(StoreDesk(desk.store, desk.settings, Shelf(), "laptop", True)) == ["dailynews"]
    assert status(desk).status == "ok"


def test_a_failing_watch_backs_off_while_the_others_go_on(desk, clock):
    watches.add_watch(desk.store, desk.settings, "@broken", priority="high")
    served = []
    for _ in range(16):
        while job := desk.take("x"):
            served.append(job.watch)
            broken = job.watch != "news"
            desk.finish(job.lease, 1, Report(Outcome.UNAVAILABLE if broken else Outcome.COMPLETE))
        clock(minutes=4)
    assert (served.count("news"), served.count("x-broken")) == (4, 5)
    assert status(desk, "x-broken").status == "failed"


def test_watches_take_turns_however_long_ones_backlog(desk):
    desk.finish(desk.take("x").lease, 1, Report(found=[Found(post_target(n)) for n in "123"]))
    watches.add_watch(desk.store, desk.settings, "@other")
    assert work(desk, dict.fromkeys("123", now()))[:2] == ["other", "1"]


@pytest.mark.parametrize("change", [watches.pause_watch, watches.remove_watch])
def test_pausing_or_removing_a_watch_ends_its_visit(desk, change):
    job = desk.take("x")
    change(desk.store, "news")
    with pytest.raises(LeaseEndedError):
        desk.renew(job.lease, 1)


def test_a_report_cannot_send_the_browser_to_another_site(desk):
    elsewhere = Found(Target("x", "post", "https://news.example/1", "1"))
    desk.finish(desk.take("x").lease, 1, Report(found=[elsewhere]))
    assert desk.take("x") is None


def test_an_address_is_watched_once_however_it_is_written(desk):
    with pytest.raises(MarqabError, match="already watched as 'news'"):
        watches.add_watch(desk.store, desk.settings, "https://twitter.com/DailyNews?s=20")
