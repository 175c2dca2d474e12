"""The detector on simulated traffic. benchmarks/surge.py measures it at length."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from marqab.alerts.detection.baseline import History, fit_baseline
from marqab.alerts.detection.counts import DAY, HOUR, SERIES, Counts
from marqab.alerts.detection.cusum import detect
from marqab.alerts.detection.evidence import evidence_by_bin, most_evidence
from marqab.alerts.detection.hot_threads import hot_threads
from marqab.alerts.detection.learning import LEARN
from tests.alerts.simulation import Traffic, alerts, delays

BUSY = Traffic(500, 0.1)
SURGE = 15 * 24 + 5


def test_the_baseline_recovers_rate_correlation_and_drift():
    baseline = fit_baseline(History.of(Traffic(2000, 0.05, 0.3, 0.05).simulate(1, 14)))
    assert baseline.rate[0] == pytest.approx(0.05, rel=0.1)
    assert baseline.correlation[0] == pytest.approx(0.05, rel=0.2)
    assert baseline.drift[0] ** 0.5 == pytest.approx(0.3, rel=0.2)


def test_a_surge_is_one_alert_within_the_hour():
    (alert,) = alerts(BUSY.simulate(8, 16, [SURGE]), 16)
    assert delays([alert.raised], [SURGE]) <= 60
    assert alert.series[0] == "all" and len(alert.series) > 1
    assert alert.last < (SURGE + 6) * HOUR


@pytest.mark.parametrize("volume", [20, 200])
def test_two_short_surges_each_have_their_own_period(volume):
    hours, errors = [14 * 24 + 2, 14 * 24 + 21], []
    baseline = fit_baseline(History.of(Traffic(volume, 0.03).simulate(0, 14)))
    in_surge = np.isin(np.arange(24), np.array(hours) % 24)
    usual_volume = volume * (1 + 0.6 * np.sin(2 * np.pi * np.arange(24) / 24))
    by_hour = np.where(in_surge, 200 / usual_volume, 1), np.where(in_surge, 0.25 / 0.03, 1)
    for seed in range(20):
        found = detect(Traffic(volume, 0.03).simulate(seed, 1, (), *by_hour), baseline)
        for surge in found:
            start = min(np.array(hours) % 24 * HOUR, key=lambda start: abs(start - surge.start))
            errors.append(abs(surge.start - start) + abs(surge.last + 1 - HOUR - start))
    # Now and then one thread has nearly all the posts, which is no surge.
    assert 38 <= len(errors) <= 40 and max(errors) < 3 * HOUR
    assert np.median(errors) == 0 and np.quantile(errors, 0.9) <= 4


def test_a_surge_within_threads_that_have_long_been_calm_is_found():
    counts = Traffic(500, 0.1, thread_hours=48).simulate(1, 16, [SURGE])
    assert delays([alert.raised for alert in alerts(counts, 16)], [SURGE]) <= 60


def test_a_surge_lasts_while_the_same_threads_stay_hateful():
    traffic, by_hour = Traffic(500, 0.05, thread_hours=24), np.repeat([1, 5, 1], [6, 10, 8])
    baseline = fit_baseline(History.of(traffic.simulate(1, 14)))
    (surge,) = detect(traffic.simulate(2, 1, rate_by_hour=by_hour), baseline)
    assert (surge.start / HOUR, surge.last / HOUR) == pytest.approx((6, 16), abs=0.5)
    assert baseline.persistence > 0.7


def test_looking_every_five_minutes_raises_the_same_alerts_as_a_replay():
    counts = BUSY.simulate(2, 15, [14 * 24 + 2, 14 * 24 + 11])
    found = alerts(counts, 15, every_bin=True)
    assert len(found) == 2
    assert [each.raised for each in found] == [each.raised for each in alerts(counts, 15)]


@pytest.mark.parametrize("volume", [20, 0])
def test_a_day_of_twenty_times_the_volume_or_of_none_is_no_surge(volume):
    by_hour = np.where(np.arange(17 * 24) // 24 == 15, volume, 1)
    assert alerts(BUSY.simulate(3, 17, volume_by_hour=by_hour), 17) == []


def test_a_bin_that_is_still_filling_needs_more_evidence():
    counts = Traffic(100, 0.1).simulate(1, 15, [14 * 24])
    baseline = fit_baseline(History.of(counts.between(0, LEARN)))
    (surge,) = detect(counts.between(LEARN, LEARN + DAY), baseline)
    so_far = counts.between(LEARN, surge.raised + 1)
    assert detect(so_far, baseline) and not detect(so_far, baseline, filling=surge.raised)


def test_an_alarm_stays_out_of_the_baseline():
    history = History.of(BUSY.simulate(4, 4, rate_by_hour=np.repeat([1, 1, 2.5, 1], 24)))
    without = history.between(0, 4 * DAY, without=[(2 * DAY, 3 * DAY - 1)])
    assert fit_baseline(without).rate[0] == pytest.approx(0.1, rel=0.1)
    assert fit_baseline(history).rate[0] > 0.12


def test_a_great_surge_in_imported_history_does_not_pass_for_drift():
    by_hour = np.repeat([1, 8, 1], [30, 6, 36])
    baseline = fit_baseline(History.of(Traffic(500, 0.03).simulate(4, 3, rate_by_hour=by_hour)))
    assert baseline.rate[0] == pytest.approx(0.03, rel=0.15)
    assert baseline.drift[0] < 0.3**2


def test_nothing_is_raised_while_learning():
    counts = BUSY.simulate(5, 1, [20])
    assert detect(counts, fit_baseline(History.of(counts.between(0, 20 * HOUR)))) == []
    assert detect(counts, fit_baseline(History.empty())) == []


def test_one_hateful_thread_is_a_pile_on_and_no_surge():
    baseline = fit_baseline(History.of(Traffic(500, 0.03).simulate(6, 14)))
    bins, ones = np.repeat(LEARN + np.arange(36), 2), np.ones(72, np.int64)
    counts = Counts.tally(bins, 0 * ones, ones, np.arange(72) % 2, ones, 200 * ones)
    assert detect(counts, baseline) == []
    assert [found[:3] for found in hot_threads(counts, baseline, 10)] == [(0, LEARN, LEARN + 35)]


def test_a_rise_in_one_small_dialect_is_found_there():
    counts = Traffic(2000, 0.03).simulate(7, 15)
    baseline = fit_baseline(History.of(counts.between(0, LEARN)))
    window, iraqi = counts.between(LEARN, LEARN + 3 * HOUR), SERIES.index("iraqi")
    extra = np.random.default_rng(0).binomial((window.posts - window.hate)[:, iraqi], 0.2)
    window.hate[:, [0, iraqi]] += extra[:, None]
    assert [surge.series for surge in detect(window, baseline)] == [("iraqi",)]
    assert detect(window, baseline, only="gulf") == []


group = st.tuples(
    *(st.integers(0, 30), st.integers(0, 3), st.integers(-1, 5)),
    *(st.integers(0, 1), st.integers(0, 63), st.integers(1, 50)),
)


QUIET_BASELINE = fit_baseline(History.of(Traffic(50, 0.03).simulate(8, 3)))


@given(st.lists(group, min_size=1, max_size=30))
def test_no_stretch_has_more_evidence_than_lets_a_quiet_watch_be_passed_over(groups):
    counts = Counts.tally(*np.array(groups).T)
    total = np.cumsum(evidence_by_bin(counts, QUIET_BASELINE), axis=0)
    highest = (total - np.minimum.accumulate(np.minimum(total, 0))).max(axis=0)
    assert (highest <= most_evidence(counts, QUIET_BASELINE) + 1e-9).all()


@given(st.lists(group, min_size=1, max_size=30))
def test_any_counts_add_up_and_give_a_finite_baseline(groups):
    columns = np.array(groups).T
    counts = Counts.tally(*columns)
    assert counts.posts[:, 0].sum() == columns[5].sum()
    assert counts.hate[:, 0].sum() == (columns[3] * columns[5]).sum()
    assert (counts.hate <= counts.posts).all()
    with np.errstate(all="raise"):
        baseline = fit_baseline(History.of(counts))
        assert detect(counts, baseline) == []
