"""Events that follow one another, or that arrive in pieces, each keep their own figures."""

import pytest

from marqab.alerts.lifecycle.recording import mark_alert
from marqab.alerts.wording import Wording
from marqab.storage.alerts.alerts import count_attached
from tests.alerts.scene import HOUR


def live(scene, hours, rate, **fields):
    """So many hours pass, at 200 posts an hour."""
    scene.now += hours * HOUR
    scene.traffic(hours, rate, hourly=200, **fields)
    return scene.look()


def figures(alerts):
    """Each alert's hours and rate."""
    leads = [alert.findings[0] for alert in alerts]
    return [x for f in leads for x in ((f.last - f.start) / HOUR, f.count / f.total)]


@pytest.fixture
def scene(scene):
    scene.now = scene.now.replace(minute=0, second=0, microsecond=0)
    scene.history()
    return scene


@pytest.mark.parametrize("calm", [1, 2])
def test_a_surge_soon_after_a_muted_one_is_another_alert(scene, calm):
    live(scene, 1, 0.35)
    mark_alert(scene.store, 1, scene.now, muted=True)
    live(scene, calm, 0.04)
    live(scene, 0.5, 0.25)
    alerts = live(scene, 0.5, 0.25)
    assert [alert.muted for alert in alerts] == [True, False]
    assert figures(alerts) == pytest.approx([1, 0.35, 1, 0.25], rel=0.1)
    assert scene.look(later=0.01)[1] == alerts[1]


def test_a_group_attacked_in_two_surges_does_not_tie_them_together(scene):
    for ago in (2, 0):
        scene.traffic(1, 0.3, ago, hourly=100)
        scene.traffic(1, 0.12, ago, hourly=100, labels={"groups": ["shia"]})
    scene.traffic(1, 0.04, ago=1, hourly=200)
    found = [[(f.series, f.total) for f in alert.findings] for alert in scene.look()]
    assert (
        found == [[("all", pytest.approx(200, 0.1)), ("group:shia", pytest.approx(200, 0.1))]] * 2
    )


def test_a_pause_in_collection_does_not_part_a_surge(scene):
    live(scene, 1, 0.3)
    scene.now += 1.5 * HOUR
    assert figures(live(scene, 1, 0.3)) == pytest.approx([3.5, 0.3], rel=0.1)


def test_late_posts_correct_a_surges_rate_and_period(scene):
    live(scene, 1, 0.4)
    live(scene, 0.25, 0.3)
    scene.traffic(1, 0, ago=0.25, hourly=200)
    scene.traffic(0.25, 0, hourly=2000)
    (alert,) = scene.look()
    assert figures([alert]) == pytest.approx([1, 0.2], rel=0.1)
    assert count_attached(scene.store, alert.id) == alert.findings[0].count


def test_a_surge_in_one_category_outlasts_the_general_one(scene):
    gender = {"labels": {"categories": ["gender"]}}
    live(scene, 1, 0.4, **gender)
    for _ in range(4):
        alerts = live(scene, 1, 0.045, **gender)
    current = [f for alert in alerts for f in alert.findings if not f.ended]
    assert [finding.series for finding in current] == ["gender"]


def test_hate_against_a_group_is_not_reported_under_political_hostility(scene):
    live(scene, 1, 0.4, labels={"categories": ["ideology"]})
    alerts = live(scene, 0.5, 0.2, labels={"categories": ["origin"], "groups": ["migrants"]})
    titles = [Wording(scene.store, "en", scene.now.tzinfo).title(alert) for alert in alerts]
    assert titles[0] == "Political hostility is surging in news"
    assert len(titles) == 2 and titles[1].startswith("Hate is surging in news, against ")


def test_two_pile_ons_in_a_thread_do_not_overwrite_each_other(scene):
    live(scene, 0.25, 1, thread_id="hot")
    live(scene, 1.75, 0.04)
    scene.now += 0.5 * HOUR
    scene.traffic(0.5, 0, hourly=8, thread_id="hot")
    (alert,) = live(scene, 0.1, 1, thread_id="hot")
    assert alert.findings[0].count == 70
    assert scene.look(later=0.01) == [alert]
