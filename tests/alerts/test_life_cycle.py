"""One alert for each event, and which changes are worth a message."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from marqab.alerts.lifecycle.reading import list_alerts
from marqab.alerts.lifecycle.recording import mark_alert
from tests.alerts.conftest import channel, deliver, rule
from tests.alerts.scene import HOUR, Scene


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


@pytest.mark.parametrize("muted", [False, True])
def test_surges_open_and_close_by_themselves_beside_a_watchlist_alert(scene, news, muted):
    rule(scene, "slurs", "watchlist", terms=["صراصير"])
    scene.history()
    scene.put(scene.post("صراصير"))
    assert news() == ["opened"]
    mark_alert(scene.store, 1, scene.now, muted=muted, acknowledged_by="reviewer")
    for _ in range(2):
        scene.surge()
        assert news() == ["opened"]
        scene.now += 4 * HOUR
        scene.traffic(4, 0.04, words="صراصير")
        assert news() == ["resolved"]
        scene.now += HOUR
    assert [alert.kinds for alert in scene.look()] == [["watchlist"], ["surge"], ["surge"]]


def test_a_mute_holds_for_one_kind_in_one_watch_and_ends_with_what_was_missed(scene, news):
    rule(scene, "slurs", "watchlist", terms=["صراصير"])
    scene.threat("صراصير", thread_id="t")
    assert news() == ["opened", "opened"]
    for id in (1, 2):
        mark_alert(scene.store, id, scene.now, muted=True)
    scene.threat("صراصير", thread_id="t")
    assert news() == []
    scene.put(scene.post("صراصير", watches=("sport",)))
    assert news() == ["opened"]
    mark_alert(scene.store, 1, scene.now, muted=False)
    assert news() == ["updated"]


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
    mark_alert(scene.store, 1, scene.now, acknowledged_by="reviewer")
    scene.traffic(0.9, 1, thread_id="hot")
    assert news() == []
    scene.traffic(0.5, 1, thread_id="hot", watches=("news", "sport"))
    assert news() == ["updated"]
    assert [alert.state for alert in list_alerts(scene.store)] == ["open"]


def test_a_muted_alert_is_silent_but_hides_no_threat(scene, news):
    scene.traffic(0.3, 1, thread_id="hot")
    news()
    mark_alert(scene.store, 1, scene.now, muted=True)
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
