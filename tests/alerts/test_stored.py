"""Alerts and what else happens to a store: erasure, a restore and an upgrade."""

import json
from datetime import datetime, timedelta
from pathlib import Path

from marqab.alerts.lifecycle.erasure import erase_from_alerts
from marqab.alerts.lifecycle.reading import list_alerts
from marqab.alerts.lifecycle.recording import record
from marqab.alerts.rules import get_rule
from marqab.jobs.erasing import forget
from marqab.storage.alerts import alerts as stored
from marqab.storage.alerts.posts import live_arrivals, read_memberships
from marqab.storage.upkeep.backup import restore_backup, write_backup
from tests.alerts.conftest import channel, deliver
from tests.files.test_traces import holding

SLOGAN = "لا نريد هؤلاء الغرباء في مدينتنا بعد اليوم"


def test_erased_posts_leave_a_campaign_and_its_messages(any_scene, hook):
    scene, ids = any_scene, [f"770077{n}" for n in range(6)]
    for id, watch in zip(ids, ["news"] * 4 + ["sport"] * 2, strict=True):
        scene.put(scene.post(SLOGAN, id=id, thread_id=None, watches=(watch,)), label="hate")
    channel(scene, f"{hook.url}/all", "all")
    channel(scene, f"{hook.url}/sport", "sport", watches=["sport"])
    scene.look()
    assert holding(scene.store, *ids[3:]) >= {"alerts", "alert_outbox"}
    forget(scene.store, [("x", id) for id in ids[3:]])
    assert holding(scene.store, *ids[3:]) == set()
    deliver(scene)
    (sent,) = (request.json["data"] for request in hook.requests)
    assert (sent["watches"], sent["findings"][0]["count"]) == (["news"], 3)
    forget(scene.store, [("x", id) for id in ids[:3]])
    assert (scene.look(), holding(scene.store, *ids)) == ([], set())


def test_a_post_erased_while_it_is_evaluated_raises_nothing(scene):
    scene.threat(id="7700770", thread_id=None)
    with scene.store.read() as connection:
        rule = get_rule(scene.store, "threat")
        posts, _ = live_arrivals(connection, 0, 1, [rule.candidates()])
        (sign,) = rule.signs(posts, read_memberships(connection))
    forget(scene.store, [("x", "7700770")])
    record(scene.store, [sign], scene.now)
    assert holding(scene.store, "7700770") == set()


def test_a_running_evaluator_carries_on_after_a_restore(any_scene, tmp_path):
    scene = any_scene
    scene.threat(thread_id="kept")
    scene.look()
    with (tmp_path / "saved").open("wb") as file:
        write_backup(scene.store, file)
    # Fewer arrivals after the restore than were lost, and then more.
    for since in (1, 5):
        for _ in range(3):
            scene.threat(thread_id="lost")
        scene.look(later=0.01)
        restore_backup(
            scene.store, tmp_path / "saved", erase_from_alerts=erase_from_alerts, replace=True
        )
        for _ in range(since):
            scene.threat(thread_id="new")
        found = [alert.findings[0] for alert in scene.look(later=0.01)]
        assert [(*each.threads, each.count) for each in found] == [("x/kept", 1), ("x/new", since)]


def test_every_kind_that_the_release_raised_keeps_its_fields_and_ends(scene, site):
    """`released.json` has alerts as commit 8a29349 stored them."""
    released = json.loads(Path(__file__).with_name("released.json").read_text("utf-8"))
    with scene.store.write() as connection:
        for each in released:
            times = {
                name: datetime.fromisoformat(each[name]) for name in ("opened_at", "updated_at")
            }
            stored.save_alert(connection, each | times | {"id": 0})
    viewer = site.client("viewer")
    shown = viewer.get("/api/v1/alerts").json()[::-1]
    assert len({finding["reason"] for alert in shown for finding in alert["findings"]}) == 8
    for number, (alert, old) in enumerate(zip(shown, released, strict=True), 1):
        assert viewer.get(f"/alerts/{number}?lang=ar").status_code == 200
        for finding, was in zip(alert["findings"], old["findings"], strict=True):
            was = {name: value for name, value in was.items() if name != "key"}
            assert {name: finding[name] for name in was} == was
    scene.now = datetime.fromisoformat(released[-1]["updated_at"]) + timedelta(days=1)
    scene.look()
    assert list_alerts(scene.store, resolved=False) == []


def test_a_watchs_feed_withholds_the_figures_that_the_release_pooled(scene, site):
    first = json.loads(Path(__file__).with_name("released.json").read_text("utf-8"))[0]
    pooled = {"watches": ["news", "sport"]}
    findings = [first["findings"][-1] | pooled | {"count": 7707}]
    times = {"id": 0, "opened_at": scene.now, "updated_at": scene.now}
    with scene.store.write() as connection:
        stored.save_alert(connection, first | pooled | times | {"findings": findings})
    whole, own = (site.client().get(f"/feeds/alerts.atom?watch={x}").text for x in ("", "sport"))
    assert "7,707" in whole and "7,707" not in own and "news" not in own
    assert "matched in sport" in own
