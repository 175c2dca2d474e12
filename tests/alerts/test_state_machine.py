"""Seeded runs of events, mutes and restarts, checked against what each channel should be told."""

import re
from collections import defaultdict
from random import Random

import pytest

from marqab.alerts.evaluator import Evaluator
from marqab.alerts.lifecycle.reading import list_alerts
from marqab.alerts.lifecycle.recording import mark_alert
from marqab.alerts.rules import change_rule
from marqab.storage.collection.watches import change_watch, insert_watch
from tests.alerts.conftest import channel, deliver, rule
from tests.alerts.scene import HOUR

WATCHES = ("alpha", "beta")
CHANNELS = {
    "all": {},
    "alpha": {"watches": ["alpha"]},
    "beta": {"watches": ["beta"], "kinds": ["threat", "pile_on", "silence"]},
    "surges": {"kinds": ["surge"]},
}
KINDS = {"terms": "watchlist", "thread": "pile_on", "copies": "pile_on", "blocked": "silence"}
SLOGAN = "لا نريد هؤلاء الغرباء في مدينتنا بعد اليوم"


class Machine:
    """An event is a finding's reason, its watch and, for a threat, its thread.

    Each action returns the events that it causes or adds to. They last until `night`.
    """

    def __init__(self, scene, hook, seed):
        self.scene, self.hook, self.chance = scene, hook, Random(seed)
        self.events, self.nights = set(), 0
        self.types = defaultdict(str)
        for name in WATCHES:
            source = {"platform": "x", "kind": "search", "url": name, "priority": "normal"}
            insert_watch(scene.store, name, name=name, interval_seconds=60, **source)
            scene.history(watches=(name,))
        rule(scene, "slurs", "watchlist", terms=["صراصير"])
        change_rule(scene.store, "silence", {"hours": 168})
        for name, options in CHANNELS.items():
            channel(scene, f"{hook.url}/{name}", name, include_text=True, **options)

    def threat(self, watches):
        thread = f"{self.nights}-{self.chance.randrange(2)}"
        self.scene.threat(self.text(watches), thread_id=thread, watches=watches)
        return {("threat", watch, f"x/{thread}") for watch in watches}

    def terms(self, watches):
        self.scene.put(self.scene.post(f"صراصير {self.text(watches)}", watches=watches))
        return {("terms", watch) for watch in watches}

    def surge(self, watches):
        self.scene.surge(watches=watches)
        return {("surge", watch) for watch in watches}

    def thread(self, watches):
        self.scene.traffic(0.3, 1, thread_id=f"hot{self.nights}", watches=watches)
        return {("thread", watch) for watch in watches}

    def copies(self, watches):
        if any(event[0] == "copies" for event in self.events):
            return set()
        thread = {"thread_id": f"copies{self.nights}"}
        texts = [(f"{SLOGAN} {self.text([watch])}", watch) for watch in (watches * 6)[:6]]
        self.scene.put(
            *(self.scene.post(t, watches=(w,), **thread) for t, w in texts), label="hate"
        )
        return {("copies", watch) for watch in watches}

    def blocked(self, watches):
        for watch in watches:
            change_watch(self.scene.store, watch, status="blocked")
        return {("blocked", watch) for watch in watches}

    def mute(self, _):
        return self.mark(muted=True)

    def unmute(self, _):
        return self.mark(muted=False)

    def acknowledge(self, _):
        return self.mark(acknowledged_by="reviewer")

    def restart(self, _):
        # As after a crash before the cursor was saved.
        self.scene.store.set_state("alert_cursor", 0)
        self.scene.evaluator = Evaluator(self.scene.store)
        return set()

    def night(self, _):
        self.scene.now += 7 * HOUR
        self.events, self.nights = set(), self.nights + 1
        for watch in WATCHES:
            change_watch(self.scene.store, watch, status="ok")
            self.scene.traffic(7, 0.04, hourly=25, watches=(watch,))
        return set()

    def mark(self, **marks):
        if current := list_alerts(self.scene.store, resolved=False):
            mark_alert(self.scene.store, self.chance.choice(current).id, self.scene.now, **marks)
        return set()

    def text(self, watches):
        return "+".join(watch[0] * 2 + "z" for watch in watches)

    def step(self, action):
        watches = self.chance.choice([WATCHES[:1], WATCHES[1:], WATCHES])
        touched = getattr(self, action)(watches)
        new, self.events = touched - self.events, self.events | touched
        alerts = {alert.id: alert for alert in self.scene.look()}
        deliver(self.scene)
        told = defaultdict(list)
        for request in self.hook.requests:
            name, alert = request.path.rpartition("/")[2], request.json["data"]
            news = request.json["type"].removeprefix("alert.")
            self.check_message(name, request)
            self.types[name, alert["id"]] += news[0]
            assert re.fullmatch("ou*r?", self.types[name, alert["id"]])
            assert not alerts[alert["id"]].muted
            assert events_in(alert) & touched or action in ("night", "unmute")
            assert events_in(alert) & new or news != "opened"
            told[name] += events_in(alert) & new
        self.hook.requests.clear()
        for name in CHANNELS:
            assert sorted(told[name]) == sorted(event for event in new if may_see(name, event))
        if action == "night":
            assert all(alert.resolved_at for alert in alerts.values())
            assert all(own[-1] == "r" or alerts[id].muted for (_, id), own in self.types.items())

    def check_message(self, name, request):
        assert len(request.json["data"]["kinds"]) == 1
        assert all(may_see(name, event) for event in events_in(request.json["data"]))
        for other in set(WATCHES) - set(CHANNELS[name].get("watches", WATCHES)):
            assert other not in request.body.decode()
            texts = [post["text"].split()[-1] for post in request.json["data"]["posts"]]
            assert self.text([other]) not in texts


def events_in(alert):
    return {
        (each["reason"], watch, *each["threads"] * (each["reason"] == "threat"))
        for each in alert["findings"]
        for watch in each["watches"]
    }


def may_see(name, event):
    (reason, watch, *_), limits = event, CHANNELS[name]
    kind = KINDS.get(reason, reason)
    return watch in limits.get("watches", [watch]) and kind in limits.get("kinds", [kind])


@pytest.mark.parametrize("seed", range(2))
def test_each_event_reaches_each_entitled_channel_once_and_no_other(scene, hook, seed):
    machine = Machine(scene, hook, seed)
    events = ["threat", "threat", "terms", "surge", "thread", "copies", "blocked"]
    actions = [*events, "mute", "mute", "unmute", "acknowledge", "restart"] * 3 + ["night"] * 2
    for action in [*machine.chance.sample(actions, len(actions)), "night"]:
        machine.step(action)
    assert {kind for alert in list_alerts(scene.store, limit=999) for kind in alert.kinds} == {
        *("threat", "surge", *KINDS.values())
    }
