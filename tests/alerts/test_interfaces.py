"""The API, the feed and the command line."""

import json
import re

import feedparser
import lxml.html

from marqab.alerts.evaluator import Evaluator
from marqab.alerts.rules import change_rule
from marqab.storage.collection.tags import set_tags
from tests.alerts.conftest import rule

HOSTILE = "<b>&\x0b\"أخبار'"


def test_a_feed_reader_gets_one_watch_with_no_post_text(scene, site):
    scene.threat("نص التهديد", watches=(HOSTILE,))
    scene.threat()
    scene.look()
    query = {"watch": HOSTILE, "token": site.token("feed")}
    response = site.client(None).get("/feeds/alerts.atom", params=query)
    feed = feedparser.parse(response.content)
    (entry,) = feed.entries
    assert (feed.bozo, feed.version) == (False, "atom10")
    assert entry.title == "Threat of violence in <b>&\"أخبار'"
    assert entry.link == "http://127.0.0.1/alerts/1"
    assert "نص التهديد" not in response.text and query["token"] not in response.text

    scene.look(later=7)
    resolved = feedparser.parse(site.client(None).get(response.url).content).entries[0]
    assert resolved.id == entry.id and resolved.title.startswith("Resolved")
    assert site.client(None).get("/feeds/alerts.atom", follow_redirects=False).status_code != 200


def test_a_surge_links_to_exactly_its_posts(scene, site):
    scene.history()
    scene.surge()
    scene.look()
    viewer = site.client("viewer")
    (alert,) = viewer.get("/api/v1/alerts?state=open").json()
    (finding,) = alert["findings"]
    assert alert["title"] == "Hate about religion is surging in news"
    assert f"against a usual {finding['figures']['usual']:.1%}" in finding["detail"]
    linked = viewer.get(f"/api/v1{finding['posts_url']}&limit=200").json()["posts"]
    assert len(linked) == finding["count"] == len(viewer.get("/api/v1/alerts/1").json()["posts"])


def test_a_watchs_feed_has_only_its_own_part_of_a_pooled_alert(scene, site):
    scene.now = scene.now.replace(minute=0, second=0)
    scene.history(watches=("alpha",))
    scene.traffic(0.5, 0.4, hourly=60, watches=("beta",))
    scene.traffic(1, 0.4, hourly=100, watches=("alpha",))
    for name in ("alpha", "beta"):
        set_tags(scene.store, name, ["press"])
    change_rule(scene.store, "surge", {"tag": "press"})
    (alert,) = scene.look()
    assert alert.watches == ["alpha", "beta"]
    feed = site.client().get("/feeds/alerts.atom?watch=beta").text
    assert "12 of 30 posts" in feed and f"{alert.findings[0].count} of" not in feed
    assert "alpha" not in feed and "usual" not in feed

    scene.traffic(48, 0.1, ago=15, hourly=10, watches=("beta",), live=False)
    scene.put(scene.post(ago=0.2, watches=("alpha",)))
    scene.evaluator = Evaluator(scene.store)
    scene.look()
    feed = site.client().get("/feeds/alerts.atom?watch=beta").text
    assert re.search(r"a usual (9|10)\.\d% over 480 earlier", feed)


def test_a_rise_against_one_group_is_found_and_named_when_hate_is_steady(any_scene, any_site):
    any_scene.history(labels={"groups": ["women"]})
    against = {"groups": ["gulf"], "categories": ["origin"], "dialect": "egyptian"}
    any_scene.history(labels=against | {"groups": ["other"]})
    any_scene.traffic(1, 0.04, hourly=300, labels=against)
    any_scene.look()
    viewer = any_site.client("viewer")
    (alert,) = viewer.get("/api/v1/alerts").json()
    (finding,) = alert["findings"]
    assert alert["title"] == "Hate is surging in news, against Gulf Arabs"
    assert (finding["series"], finding["count"]) == ("group:gulf", 12)
    assert len(viewer.get(f"/api/v1{finding['posts_url']}").json()["posts"]) == 12

    any_scene.traffic(1, 0.02, hourly=300, labels={"groups": ["women"]})
    assert len(any_scene.look()[0].findings) == 1


def test_every_post_behind_an_alert_can_be_reached(scene, site):
    rule(scene, "slurs", "watchlist", terms=["صراصير"])
    scene.traffic(1, 0, hourly=131, words="صراصير")
    scene.look()
    viewer, link, shown = site.client("viewer"), ["/alerts/1"], 0
    while link:
        page = lxml.html.fromstring(viewer.get(link[0]).text)
        shown += len(page.find_class("post-text"))
        link = page.xpath("//a[text()='Older posts']/@href")
    first = viewer.get("/api/v1/alerts/1").json()
    rest = viewer.get(f"/api/v1/alerts/1?before={first['older']}").json()
    assert shown == len({post["pk"] for post in first["posts"] + rest["posts"]}) == 131


def test_the_api_names_a_rules_bad_field(site):
    body = {"name": "a", "kind": "threat", "confidence": 9}
    refused = site.client().post("/api/v1/alert-rules", json=body)
    assert (refused.status_code, refused.json()["detail"].split(":")[0]) == (422, "confidence")


def test_a_surge_of_political_hostility_is_not_called_hate(scene, site):
    scene.history()
    scene.surge(labels={"categories": ["ideology"]})
    scene.look()
    (alert,) = site.client().get("/api/v1/alerts").json()
    assert alert["title"] == "Political hostility is surging in news"


def test_each_role_may_do_only_its_part(scene, site):
    scene.threat()
    scene.look()
    viewer, reviewer = site.client("viewer"), site.client("reviewer")
    assert viewer.post("/api/v1/alerts/1/mute").status_code == 403
    assert reviewer.post("/api/v1/alerts/1/acknowledge").json()["acknowledged_by"] == "reviewer"
    assert reviewer.post("/api/v1/alerts/2/mute").status_code == 404
    assert reviewer.delete("/api/v1/alert-rules/threat").status_code == 403
    assert reviewer.get("/api/v1/alert-channels").status_code == 403


def test_a_channel_shows_its_secret_once_and_reports_a_failed_test(site, hook):
    admin, channels = site.client(), "/api/v1/alert-channels"
    added = admin.post(channels, json={"name": "غرفة", "url": f"{hook.url}/hush"}).json()
    assert admin.patch(f"{channels}/غرفة", json={"language": "fr"}).status_code == 204
    assert admin.post(f"{channels}/غرفة/test").status_code == 204
    assert "Message d’essai" in hook.requests[0].json["text"]
    hook.statuses.append(404)
    assert "status 404" in admin.post(f"{channels}/غرفة/test").json()["detail"]
    for page in (channels, "/alerts/channels", "/audit-log"):
        text = admin.get(page).text
        assert "غرفة" in text and added["secret"] not in text and "hush" not in text


def test_rules_are_tried_added_edited_and_removed_on_the_command_line(scene, cli, tmp_path):
    def rules():
        listed = json.loads(cli("alerts", "rule", "list", "--format", "json").stdout)
        return {rule["name"]: rule for rule in listed}

    scene.put(scene.post("يا صراصير"))
    terms = tmp_path / "terms.txt"
    terms.write_text("صراصير\r\n\r\nجرذان\r\n", "utf-16")
    add = ("alerts", "rule", "add", "slurs", "--terms-file", terms, "--watch", "news")
    assert "Watchlist “slurs” matched in news" in cli(*add, "--try", 7).stdout
    assert "slurs" not in rules()
    cli(*add)
    cli("alerts", "rule", "edit", "slurs", "--watch", "", "--off")
    saved = rules()["slurs"]
    assert (saved["terms"], saved["watch"], saved["enabled"]) == (["صراصير", "جرذان"], None, False)
    cli("alerts", "rule", "remove", "pile-on")
    assert "pile-on" not in rules()
    assert "no rule named" in cli("alerts", "rule", "edit", "gone", check=False).stderr


def test_alerts_are_read_and_answered_on_the_command_line(scene, cli, hook):
    secret = cli("alerts", "channel", "add", "team", "-", input=f"{hook.url}\n").stdout
    cli("alerts", "channel", "edit", "team", "--kind", "pile-on", "--no-digest")
    cli("alerts", "channel", "test", "team")
    assert secret.startswith("whsec_") and hook.requests[0].json["type"] == "test"
    (listed,) = json.loads(cli("alerts", "channel", "list", "--format", "json").stdout)
    assert (listed["kinds"], listed["digest"]) == (["pile_on"], False)

    scene.threat("تهديد \x1b[2J")
    scene.look()
    assert "1  open  Threat of violence in news" in cli("alerts", "list").stdout
    shown = cli("alerts", "show", 1).stdout
    assert "تهديد" in shown and "\x1b" not in shown
    assert "acknowledged" in cli("alerts", "acknowledge", 1).stderr
    assert "muted" in cli("alerts", "mute", 1).stderr
    assert "still learning" in cli("alerts", "status").stdout
    assert "Alerts raised: 1." in cli("alerts", "digest").stdout
