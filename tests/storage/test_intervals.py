"""Intervals allow for threads and copies, and are no wider than Wilson's without them."""

from datetime import timedelta

import numpy as np
import pytest

from benchmarks.coverage import SHAPES, Scene, measure
from benchmarks.fill import vocabulary
from marqab.intervals import share
from marqab.storage.query.design_effects import Members, Pairs, design_effects
from marqab.storage.query.filters import Filters
from marqab.storage.query.rates import rates, totals
from marqab.storage.write.derived import set_wordings
from marqab.storage.write.rows import to_row
from marqab.web.pages.change import change
from tests.storage.samples import at, post, put

CAMPAIGN = "هؤلاء الغرباء يسرقون بيوتنا وأعمالنا ويجب طردهم من كل مدينة وقرية اليوم قبل الغد"


def texts(first, number, **fields):
    words = vocabulary()
    ids = range(first, first + number)
    return [post(n, " ".join(words[5 * n : 5 * n + 5]), **fields) for n in ids]


@pytest.mark.parametrize(("correlation", "most_posts"), [(0, 20_000), (0.15, 20_000), (0.15, 5000)])
def test_daily_intervals_cover_the_long_run_rate(correlation, most_posts, monkeypatch):
    monkeypatch.setattr("marqab.storage.query.sample.MOST_POSTS", most_posts)
    scene = Scene("", SHAPES["15 threads of 10-50"], correlation)

    held, wilson_held, width, marked = measure(scene, 30, np.random.default_rng(1))

    assert held >= 0.9 and marked <= 0.15
    assert wilson_held < 0.8 if correlation else width < 1.1


@pytest.mark.parametrize("alike", ["thread", "text"])
def test_a_sample_covers_days_of_one_thread_and_days_of_many_copies(alike):
    random, days = np.random.default_rng(0), 400
    if alike == "thread":
        day = cluster = np.repeat(np.arange(days), 150)
        is_hate = random.random(len(day)) < random.beta(1.15, 10.35, days)[day]
    else:
        cluster = np.repeat(np.arange(110 * days), random.zipf(2.3, 110 * days).clip(1, 60))
        day, is_hate = cluster // 110, (random.random(110 * days) < 0.1)[cluster]
    alone = np.arange(len(day))
    thread, text = (cluster, alone) if alike == "thread" else (alone, cluster)
    drawn = np.flatnonzero(is_hate | (random.random(len(day)) < 1 / 8))
    members = Members(day, np.where(is_hate, 1.0, 8), thread, text, alone).take(drawn)
    flagged, posts, part = (
        np.flatnonzero(is_hate[drawn]),
        np.bincount(day),
        np.bincount(day, is_hate),
    )

    effects = design_effects(
        Pairs(members), flagged, members.row[flagged], np.arange(days), posts, part
    )

    _, low, high = np.transpose([*map(share, part, posts, effects.by_row)])
    assert np.mean((low <= 0.1) & (high >= 0.1)) >= 0.9


def test_copies_do_not_make_a_flat_period_a_rise(store):
    for first, day in ((0, at()), (1000, at(days=1))):
        put(store, *texts(first, 950, created_at=day))
        put(store, *texts(first + 950, 50, created_at=day), label="hate", groups=["women"])
    tweaked = (f"@user {CAMPAIGN} {'!' * (n % 3)} {n} 😡" for n in range(40))
    copies = [post(f"c{n}", text, created_at=at(days=1)) for n, text in enumerate(tweaked)]
    put(store, *copies, label="hate", groups=["migrants"])

    flat, pasted = rates(store, Filters(), "day")
    women, migrants = rates(store, Filters(since=at(days=1) - timedelta(hours=1)), "group")

    assert (flat["low"], flat["high"]) == pytest.approx(share(50, 1000)[1:])
    assert pasted["identity"] == 90 and not change(flat, pasted, "identity").is_clear
    assert women["high"] == pytest.approx(share(50, 1040)[2], rel=0.05)
    assert migrants["low"] < 0.01 < share(40, 1040)[1]


def test_harmless_copies_do_not_make_a_flat_period_a_fall(sqlite_store):
    put(sqlite_store, *texts(0, 950), *(post(f"c{n}", CAMPAIGN) for n in range(1000)))
    put(sqlite_store, *texts(950, 50), label="hate")

    row = totals(sqlite_store, Filters())

    assert row["hate_rate"] == 0.025 and share(50, 1001)[2] <= row["high"] + 1e-9 < 0.1


def test_a_shared_hashtag_or_link_does_not_make_copies():
    tags = "#معا_من_أجل_بلد_أفضل_للجميع https://www.youtube.com/watch?v=a"
    rows = [to_row(post(n, f"{each.text} {tags}")) for n, each in enumerate(texts(0, 200))]
    set_wordings(rows)
    assert len({row.wording for row in rows}) == 200


def test_two_periods_with_a_thread_each_differ_as_threads_do(sqlite_store):
    def day(number, hateful):
        where = {"thread_id": f"t{number}", "created_at": at(days=number)}
        put(sqlite_store, *texts(200 * number, 150 - hateful, **where))
        put(sqlite_store, *texts(200 * number + 150, hateful, **where), label="hate")
        return totals(sqlite_store, Filters(since=at(-60, days=number)))

    alone, second = day(0, 8), day(1, 25)

    assert (alone["low"], alone["high"]) == pytest.approx(share(8, 150)[1:])
    assert not change(totals(sqlite_store, Filters(until=at(60))), second, "identity").is_clear


def test_the_rate_of_one_thread_is_about_that_thread(sqlite_store):
    put(sqlite_store, *texts(0, 90, thread_id="t"))
    put(sqlite_store, *texts(90, 10, thread_id="t"), label="hate")

    row = totals(sqlite_store, Filters(thread_id="t"))

    assert (row["hate_rate"], row["low"], row["high"]) == pytest.approx(share(10, 100))


def test_reply_chains_have_the_intervals_of_the_threads_that_they_form(store):
    sizes = np.random.default_rng(0).integers(5, 30, 8).tolist()
    for watch in ("chains", "threads"):
        # The last reply of each arrives first.
        for thread, size in enumerate(sizes):
            replies = [
                post(
                    f"{thread}-{n}",
                    "نص",
                    platform=watch,
                    watches=(watch,),
                    parent_id=f"{thread}-{n - 1}",
                    thread_id=f"{thread}--1" if watch == "threads" else None,
                )
                for n in reversed(range(size))
            ]
            put(store, *replies, label="hate" if thread < 2 else "normal")
    put(store, post("a", parent_id="b"), post("b", parent_id="a"))

    chains, threads = (totals(store, Filters(watches=(name,))) for name in ("chains", "threads"))

    assert (chains["low"], chains["high"]) == pytest.approx((threads["low"], threads["high"]))
    assert chains["high"] > share(chains["hate"], chains["posts"])[2] + 0.1
    assert totals(store, Filters())["posts"] == 2 * sum(sizes) + 2
