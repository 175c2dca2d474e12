"""One alert for each event, and which changes are worth a message."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from marqab.storage.alerts.alerts import list_alerts, mark_alert
from tests.alerts.conftest import channel, deliver, rule
from tests.alerts.scene import Scene


@pytest.fixture
def news(scene, hook):
    """Returns the types of the messages sent since it was last called."""
    channel(scene, hook.url)

    def sent(later=0):
        scene.look(later)
        deliver(scene)
        types = [request.json["type"].removeprefix("alert.") for request in hook.requests]
        hook.requests.clear()
        return types

    return sent


def test_an_event_that_touches_every_rule_is_one_alert(scene, news):
    rule(scene, "slurs", "watchlist", terms=["صراصير"])
    scene.history()
    scene.surge()
    scene.traffic(0.5, 0.9, thread_id="hot")
    assert news() == ["opened"]
    scene.threat("صراصير", thread_id="hot")
    assert news() == ["updated"]
    (alert,) = list_alerts(scene.store)
    assert alert.kinds == ["threat", "surge", "pile_on", "watchlist"]


def test_a_threat_elsewhere_is_not_buried_in_a_surge(scene):
    scene.history()
    scene.surge()
    scene.look()
    scene.threat(thread_id="elsewhere")
    assert [alert.kinds for alert in scene.look()] == [["surge"], ["threat"]]


def test_an_alert_opens_updates_as_it_doubles_and_resolves(scene, news):
    sent = []
    for _ in range(4):
        scene.threat(thread_id="t")
        sent.append(news())
    assert sent == [["opened"], ["updated"], [], ["updated"]]
    assert news(later=5) == []
    assert news(later=1) == ["resolved"]
    scene.threat(thread_id="t")
    assert news() == ["opened"]


def test_an_acknowledged_alert_speaks_again_only_of_something_new(scene, news):
    scene.traffic(0.3, 1, thread_id="hot")
    assert news() == ["opened"]
    mark_alert(scene.store, 1, acknowledged_by="reviewer")
    scene.traffic(0.9, 1, thread_id="hot")
    assert news() == []
    scene.threat(thread_id="hot")
    assert news() == ["updated"]
    assert [alert.state for alert in list_alerts(scene.store)] == ["open"]


def test_a_muted_alert_is_silent_but_hides_no_threat(scene, news):
    scene.traffic(0.3, 1, thread_id="hot")
    news()
    mark_alert(scene.store, 1, muted=True)
    scene.traffic(0.9, 1, thread_id="hot")
    assert news() == []
    scene.threat(thread_id="hot")
    assert news() == ["opened"]
    assert news(later=3) == []
    assert [alert.state for alert in list_alerts(scene.store)] == ["open", "resolved"]


def test_racing_evaluators_raise_each_alert_once(any_scene, hook):
    channel(any_scene, hook.url)
    any_scene.threat()
    any_scene.traffic(0.3, 1, thread_id="hot")
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda _: Scene(any_scene.store, any_scene.now).look(), range(4)))
        list(pool.map(deliver, [any_scene] * 4))
    assert [alert.findings[0].count for alert in list_alerts(any_scene.store)] in ([1, 12], [12, 1])
    assert len(hook.requests) == 2
