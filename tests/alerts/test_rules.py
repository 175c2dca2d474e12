"""Each kind of rule, from stored posts to alerts."""

from datetime import timedelta

import pytest

from marqab.alerts.detection.learning import read_progress
from marqab.alerts.kinds.registry import parse_rule
from marqab.alerts.lifecycle.reading import list_alerts
from marqab.alerts.rules import change_rule, list_rules, remove_rule
from marqab.alerts.trial import try_rule
from marqab.errors import MarqabError
from marqab.storage.alerts.alerts import attached_posts
from marqab.storage.collection.heartbeats import beat
from marqab.storage.collection.pauses import pause_platform
from marqab.storage.collection.tags import set_tags
from marqab.storage.collection.watches import change_watch, insert_watch
from marqab.storage.query.filters import Filters
from marqab.storage.query.posts import iter_posts, thread_posts
from marqab.storage.query.subjects import save_subject
from marqab.storage.query.threads import hottest_threads
from marqab.storage.write.writing import replace_results, write_posts
from tests.alerts.conftest import rule
from tests.storage.samples import result

SLOGAN = "لا نريد هؤلاء الغرباء في مدينتنا بعد اليوم"


def watch(scene, name="news"):
    source = {"platform": "x", "kind": "search", "url": name, "priority": "normal"}
    insert_watch(scene.store, name, name=name, interval_seconds=60, **source)


def reasons(alerts):
    return [[finding.reason for finding in alert.findings] for alert in alerts]


def test_a_surge_says_what_rose_against_what_and_on_which_posts(any_scene):
    any_scene.history()
    any_scene.surge()
    (alert,) = any_scene.look()
    (finding,) = alert.findings
    assert (finding.reason, finding.watches, finding.series) == ("surge", ("news",), "all")
    assert finding.count / finding.total == pytest.approx(0.4, abs=0.03)
    assert finding.figures.usual == pytest.approx(0.04, abs=0.005)
    assert len(attached_posts(any_scene.store, alert.id, 100)) == finding.count
    assert any_scene.look() == [alert]


def test_usual_traffic_raises_nothing_and_a_new_watch_is_learning(scene):
    scene.history()
    scene.traffic(3, 0.04, hourly=500)
    scene.surge(watches=("new",))
    assert scene.look() == []
    assert {p.scope.watch: p.learning for p in read_progress(scene.store)} == {
        "new": True,
        "news": False,
    }


def test_comments_that_arrive_late_still_make_a_surge(scene):
    scene.history()
    scene.traffic(1, 0.04)
    assert scene.look() == []
    scene.surge(ago=9)
    assert [alert.state for alert in scene.look()] == ["open"]
    assert [alert.state for alert in scene.look(later=1)] == ["resolved"]
    assert len(scene.look(later=13)) == 1


def test_a_date_far_ahead_raises_nothing_and_one_in_the_wrong_time_zone_does(any_scene):
    any_scene.threat(ago=-25)
    assert any_scene.look() == []
    any_scene.threat(ago=-3)
    assert reasons(any_scene.look()) == [["threat"]]


def test_only_live_posts_raise_alerts(scene):
    scene.history()
    scene.surge(live=False)
    scene.surge(ago=24.1)
    scene.threat(live=False)
    scene.threat(ago=25)
    assert scene.look() == []


def test_a_stricter_model_is_no_surge(scene):
    scene.history()
    scene.surge(labels={"model": "test@2"})
    assert scene.look() == []
    assert [(p.model, p.learning) for p in read_progress(scene.store)] == [("test@2", True)]


def test_a_rescore_raises_nothing(scene):
    scene.history(labels={"model": "test@2"})
    scene.traffic(1, 0.04, hourly=100)
    scene.look()
    worst = result("hate", model="test@2", scores={"violence": 1.0})
    live = {p["pk"]: (p["text"], worst) for p in iter_posts(scene.store, Filters()) if p["live"]}
    with scene.store.write() as connection:
        replace_results(connection, live)
    assert scene.look() == []


def test_a_tag_pools_its_watches_and_a_subject_its_mentions(scene):
    remove_rule(scene.store, "surge")
    remove_rule(scene.store, "pile-on")
    save_subject(scene.store, "strangers", ["الغرباء"])
    scene.history(watches=("a",), words=SLOGAN)
    for name in ("a", "b"):
        set_tags(scene.store, name, ["party"])
    rule(scene, "parties", "surge", tag="party")
    rule(scene, "mentions", "surge", subject="strangers")
    scene.surge(watches=("other",))
    assert scene.look() == []
    scene.surge(watches=("b",), words=SLOGAN)
    (alert,) = scene.look()
    assert {finding.rule for finding in alert.findings} == {"parties", "mentions"}


def test_threats_are_grouped_by_thread(any_scene):
    for thread in ("one", "one", "two"):
        any_scene.threat(thread_id=thread)
    any_scene.put(any_scene.post(), violence=0.3)
    any_scene.threat(watches=(), created_at=None, thread_id=None, id="pushed")
    found = [alert.findings[0] for alert in any_scene.look()]
    assert [(f.threads, f.count) for f in found] == [
        (("x/one",), 2),
        (("x/two",), 1),
        (("x/pushed",), 1),
    ]


def test_a_threat_follows_the_flag_unless_the_rule_has_a_score(any_scene):
    rule(any_scene, "keen", "threat", confidence=0.2)
    flagged = result("hate", violence=True, groups=["syrians"], scores={"violence": 0.1})
    write_posts(any_scene.store, [any_scene.post()], [flagged])
    any_scene.put(any_scene.post(), violence=0.3)
    found = {f.rule: (f.count, f.against) for alert in any_scene.look() for f in alert.findings}
    assert found == {"threat": (1, ("syrians",)), "keen": (1, ())}


def test_two_surges_or_campaigns_in_one_window_are_two_alerts(scene):
    scene.traffic(48, 0.04, ago=21, hourly=25, live=False)
    scene.traffic(18, 0.04, ago=1, hourly=25)
    for ago in (19, 0):
        scene.surge(ago)
        scene.put(*(scene.post(SLOGAN, ago + 0.5) for _ in range(5)), label="hate")
    counts = [(f.reason, f.count) for alert in scene.look() for f in alert.findings]
    assert counts == [("surge", pytest.approx(45, abs=3))] * 2 + [("copies", 5)] * 2


def test_a_post_that_a_second_watch_delivers_counts_once(scene):
    scene.threat("نص", id="same", thread_id="t")
    scene.look()
    scene.threat("نص", id="same", thread_id="t", watches=("other",))
    (alert,) = scene.look()
    assert [(f.count, *f.watches) for f in alert.findings] == [(1, "news"), (1, "other")]


def test_a_skipped_watch_or_a_rule_that_is_off_raises_nothing(scene):
    scene.threat()
    change_rule(scene.store, "threat", {"skip": ["news"]})
    assert scene.look() == []
    change_rule(scene.store, "threat", {"skip": [], "enabled": False})
    scene.threat()
    assert scene.look() == []


def test_hateful_replies_pouring_in_are_a_pile_on_unless_two_people_wrote_them(any_scene):
    scene = any_scene
    scene.put(*(scene.post(thread_id="row", author=f"{i % 2}") for i in range(30)), label="hate")
    scene.traffic(1, 0.1, hourly=300, thread_id="busy")
    scene.traffic(0.5, 0.75, thread_id="hot")
    (alert,) = scene.look()
    assert (reasons([alert]), alert.findings[0].threads) == ([["thread"]], ("x/hot",))


@pytest.mark.parametrize("thread", [None, "story"])
def test_a_chain_of_replies_that_name_no_thread_is_one_thread(any_scene, thread):
    scene, store = any_scene, any_scene.store
    scene.put(scene.post(id="c0", thread_id=thread, ago=90), label="hate")
    chain = [scene.post(id=f"c{n}", parent_id=f"c{n - 1}", thread_id=None) for n in range(1, 21)]
    scene.put(*reversed(chain), label="hate", violence=0.9)
    scene.put(*(scene.post(id=a, parent_id=b, thread_id=None) for a, b in ("ab", "ba")))

    found = [finding for alert in scene.look() for finding in alert.findings]

    top = thread or "c0"
    assert sorted((f.reason, f.count, f.threads) for f in found) == [
        (reason, 20, (f"x/{top}",)) for reason in ("thread", "threat")
    ]
    members = list(iter_posts(store, Filters(thread_id=top)))
    assert len(members) == len(thread_posts(store, members[9])) == 21
    assert len(list(iter_posts(store, Filters(thread_id="a")))) == 2
    assert [(row["thread_id"], row["hate"]) for row in hottest_threads(store, Filters())] == [
        (top, 21)
    ]


def test_one_text_from_many_authors_is_a_pile_on_that_keeps_its_alert(scene):
    scene.put(*(scene.post(SLOGAN, author="one") for _ in range(9)), label="hate")
    assert scene.look() == []
    scene.put(*(scene.post(f"{SLOGAN} {i}") for i in range(4)), label="hate")
    assert reasons(scene.look()) == [["copies"]]
    scene.put(scene.post(SLOGAN, ago=0.5), label="hate")
    (alert,) = scene.look()
    assert [(f.count, f.figures.authors) for f in alert.findings] == [(14, 6)]


def test_a_watchlist_gathers_its_matches_even_in_unassessed_posts(scene):
    rule(scene, "slurs", "watchlist", terms=["صراصير", "cafard"])
    scene.put(scene.post("يا صراااصير"), scene.post("صباح الخير"))
    scene.put(scene.post("des cafards"), label="unassessed")
    (alert,) = scene.look()
    assert (alert.findings[0].count, alert.findings[0].terms) == (2, ("صراصير", "cafard"))


def test_one_wall_is_one_alert_that_ends_when_it_does(any_scene):
    for name in ("a", "b"):
        watch(any_scene, name)
        change_watch(any_scene.store, name, status="blocked")
    assert reasons(any_scene.look()) == [["blocked", "blocked"]]
    change_watch(any_scene.store, "a", status="ok")
    assert any_scene.look()[0].state == "open"
    change_watch(any_scene.store, "b", paused=True)
    assert any_scene.look()[0].state == "resolved"


def test_a_checkpoint_is_a_silence_and_a_pause_by_hand_is_not(scene):
    watch(scene)
    pause_platform(scene.store, "x", "paused", "", until=scene.now + timedelta(hours=1))
    assert scene.look() == []
    pause_platform(scene.store, "x", "checkpoint", "")
    assert reasons(scene.look()) == [["blocked"]]


def test_a_watch_is_quiet_only_once_collectors_have_had_their_chance(any_scene):
    watch(any_scene)
    any_scene.history()
    assert any_scene.look() == []
    assert any_scene.look(later=6) == []
    assert any_scene.look(later=0.2) == any_scene.look(later=0.2) == []
    assert reasons(any_scene.look(later=0.2)) == [["quiet"]]
    assert [alert.state for alert in any_scene.look(later=15 * 24)] == ["open"]
    any_scene.put(any_scene.post())
    assert any_scene.look()[0].state == "resolved"


def test_a_watch_of_pushed_posts_can_be_quiet_once_a_rule_names_it(scene):
    def settled():
        return [scene.look(later=0.2) for _ in range(4)][-1]

    scene.history()
    scene.look(later=6)
    assert settled() == []
    rule(scene, "forum", "silence", watch="news")
    assert reasons(settled()) == [["quiet"]]


def test_a_worker_that_stays_behind_is_a_silence(scene):
    scene.store.settings.kafka = "unused"
    beat(scene.store, "worker", lag=90_000)
    assert scene.look() == []
    assert reasons(scene.look(later=0.05)) == [["behind"]]
    beat(scene.store, "worker", lag=0)
    assert scene.look()[0].state == "resolved"


def test_a_trial_reads_imported_history_and_saves_nothing(any_scene):
    scene = any_scene
    watch(scene)
    scene.traffic(60, 0.04, ago=30, hourly=25, live=False)
    scene.surge(ago=29, live=False)
    for ago in (20, 19.5, 9):
        scene.threat("صراصير", ago=ago, thread_id="t", live=False)

    def tried(kind, **options):
        trial = try_rule(
            scene.store, parse_rule({"name": "new", "kind": kind, **options}), 7, scene.now
        )
        return [alert.findings[0].count for alert in trial.alerts]

    assert tried("surge") == [40]
    assert tried("threat") == tried("watchlist", terms=["صراصير"]) == [1, 2]
    assert tried("pile_on") == []
    assert len(tried("silence")) == 1
    assert list_alerts(scene.store) == []
    assert len(list_rules(scene.store)) == 4


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"kind": "storm"}, "Choose a kind of rule: surge, threat"),
        ({"kind": "watchlist"}, "at least one term"),
        ({"kind": "watchlist", "terms": ["*"]}, "nothing in it"),
        ({"kind": "surge", "terms": ["a"]}, "Only a watchlist rule takes terms"),
        ({"kind": "threat", "confidence": 90}, "confidence: Give 1"),
        ({"kind": "surge", "name": "a/b"}, "no slash"),
    ],
)
def test_a_bad_rule_is_refused_with_its_cause(values, message):
    with pytest.raises(MarqabError, match=message):
        parse_rule({"name": "rule"} | values)


def test_terms_typed_on_one_line_are_separate_terms():
    typed = parse_rule(
        {"name": "a", "kind": "watchlist", "terms": ["صراصير، جرذان المجاري,", "صراصير"]}
    )
    assert typed.terms == ("صراصير", "جرذان المجاري")


def test_a_misspelt_scope_or_a_taken_name_is_refused(scene):
    with pytest.raises(MarqabError, match="no watch named 'nwes'"):
        rule(scene, "mine", "surge", watch="nwes")
    with pytest.raises(MarqabError, match="'shiaa' is not one of all, msa"):
        rule(scene, "mine", "surge", only="shiaa")
    assert rule(scene, "mine", "surge", only="shia").only == "group:shia"
    with pytest.raises(MarqabError, match="already a rule"):
        rule(scene, "surge", "surge")
