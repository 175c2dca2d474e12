import json
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import numpy as np
import pytest

from benchmarks.standing_audit import SCENES, Month
from marqab.errors import MarqabError
from marqab.jobs.rates import RateReport
from marqab.jobs.rescore import rescore
from marqab.post import now
from marqab.review import standing
from marqab.review.audits import extend_audit
from marqab.review.chances import chances, serving_order
from marqab.review.corpus import team_labels
from marqab.review.projects import summary
from marqab.storage.query.filters import Filters
from marqab.storage.review import draws
from marqab.storage.review.projects import read_items
from marqab.storage.upkeep.erasure import clear_older
from marqab.storage.write.writing import erase_posts
from tests.review.samples import add_posts, label
from tests.storage.samples import WordModel, at, post, put


def against_syrians(text):
    hate = {"label": "hate", "categories": ["origin"], "groups": ["syrians"]}
    return hate if text.startswith("hateful") else {"label": "normal"}


def corrected(store, *by, **filters):
    return [row.get("corrected") for row in RateReport(store, Filters(**filters)).by(*by)]


def made(store, project):
    with store.read() as connection:
        found = draws.read_draws(connection, project)
    return [(each.size, sum(each.strata.values())) for each in found]


@pytest.mark.parametrize("taken", [1, 10, 150])
def test_posts_are_served_with_the_chances_that_the_estimate_assumes(taken):
    strata, random = {"normal": 300, "abusive": 40, "hate": 10}, np.random.default_rng(0)
    served = Counter(name for _ in range(600) for name in serving_order(strata, taken, random))
    for name, chance in chances(strata, taken).items():
        assert served[name] / 600 / strata[name] == pytest.approx(chance, rel=0.04 + 0.2 / taken)


def test_intervals_cover_through_drift_and_a_new_model():
    random = np.random.default_rng(0)
    month = Month(SCENES["drift and a better model"], random)
    covered, ratio, _ = np.mean([v for _ in range(40) for v in month.outcomes(random).values()], 0)
    assert covered >= 0.93 and ratio == pytest.approx(1, abs=0.1)


def test_with_every_post_labelled_any_view_has_its_exact_rate_through_a_rescore(store):
    first, _ = add_posts(store, 30, watches=("a",))
    second, _ = add_posts(store, 20, 30, watches=("a", "b"), created_at=at(days=-1))
    project = standing.start_standing(store)
    assert [(c["enough"], c["more_labels"]) for c in corrected(store)] == [(False, 30)]
    label(store, project, "a", answer=against_syrians)
    assert {row["split"] for row in team_labels(store)} == {"test"}

    def truth(posts):
        return pytest.approx(np.mean([each.text.startswith("hateful") for each in posts]), abs=1e-5)

    def rates(*by, **filters):
        found = [each["hate"] for each in corrected(store, *by, **filters)]
        assert all(each["high"] - each["low"] < 1e-4 for each in found)
        return [each["value"] for each in found]

    everything = first + second
    for _ in ("before a new model", "after"):
        assert rates("watch") == [truth(everything), truth(second)]
        assert rates("day") == [truth(second), truth(first)]
        assert rates(groups=("syrians",)) == [truth(everything)] != [0]
        assert rates("group", groups=("jews",)) == [0]
        assert rates(search="hateful") == [1]
        rescore(store, WordModel("next@2"))

    put(store, post("late", watches=("a",)))
    [late] = corrected(store)
    assert late["hate"]["low"] < late["hate"]["value"] < late["hate"]["high"]
    assert (late["enough"], late["unsampled"]) == (True, round(1 / 51, 4))


def test_draws_follow_the_posts_at_the_pace_that_was_set(store, monkeypatch):
    monkeypatch.setattr(standing, "FIRST_SIZE", 4)
    project = standing.start_standing(store, per_day=4)
    add_posts(store, 100)
    with ThreadPoolExecutor(3) as pool:
        done = list(pool.map(lambda name: label(store, project, name), "abc"))
    assert (sum(map(len, done)), made(store, project)) == (4, [(4, 100)])

    add_posts(store, 20, 100, watches=("new",))
    standing.keep_up(store)
    assert len(made(store, project)) == 1
    for days, size in ((1.9, 8), (30, 28)):
        monkeypatch.setattr(standing, "now", lambda days=days: now() + timedelta(days=days))
        put(store, post(f"day {days}"))
        standing.keep_up(store)
        assert [each[0] for each in made(store, project)] == [4, size]
    assert corrected(store, watches=("new",))[0]["unsampled"] == 1

    served = summary(store, project)["items"]
    assert extend_audit(store, project.id, 3, Filters(dialects=("gulf",))) >= served + 3
    with pytest.raises(MarqabError, match="one-off audit"):
        extend_audit(store, project.id, 3, Filters(watches=("new",)))


def test_erasing_posts_gives_those_drawn_with_them_no_more_weight(sqlite_store):
    store = sqlite_store
    put(store, *(post(n, "hateful words") for n in range(60)))
    project = standing.start_standing(store, per_day=60)
    label(store, project, "a")
    put(store, *(post(n, "harmless words") for n in range(60, 90)))
    label(store, project, "a")
    with store.write(exclusive=True) as connection:
        erase_posts(connection, [n for n in range(1, 61) if n % 6])
    assert corrected(store)[0]["hate"]["value"] == pytest.approx(10 / 40)


def test_labels_on_a_small_start_do_not_speak_for_a_large_import(sqlite_store, monkeypatch):
    """The import's own labels have all fallen outside the view."""
    store, pick = sqlite_store, draws.random_posts
    put(store, *(post(n, "harmless words", watches=("a",)) for n in range(40)))
    project = standing.start_standing(store, per_day=2)
    label(store, project, "a")
    put(store, *(post(n, "hateful words", watches=("a",)) for n in range(40, 140)))
    put(store, post("b1", watches=("b",)), post("b2", watches=("b",)))
    monkeypatch.setattr(draws, "random_posts", lambda *a: sorted(pick(*a[:-1], 102))[-a[-1] :])
    label(store, project, "a")
    [found] = corrected(store, watches=("a",))
    assert (found["labels"], found["enough"]) == (40, False)


def test_more_posts_are_served_where_labels_are_thinnest(sqlite_store, monkeypatch):
    monkeypatch.setattr(standing, "FIRST_SIZE", 20)
    store = sqlite_store
    add_posts(store, 60)
    project = standing.start_standing(store, per_day=2)
    label(store, project, "a", 1)
    add_posts(store, 200, 60)
    extend_audit(store, project.id, 10)
    put(store, post("late"))
    standing.keep_up(store, at_once=True)
    served = Counter(item.draw for item in read_items(store, project))
    assert [served[draw] for draw in sorted(served)] == [20, 12, 1]


def test_a_group_that_the_team_adds_can_be_named_and_has_a_true_rate(site):
    add_posts(site.store, 4)
    project = standing.start_standing(site.store)
    site.client("admin").patch(
        "/api/v1/groups/fishers", json={"names": {"en": "Fishers"}, "spellings": ["صيادين"]}
    ).raise_for_status()
    hate = {"label": "hate", "categories": ["class"], "groups": ["fishers"]}
    label(site.store, project, "a", 1, answer=lambda _: hate)
    label(site.store, project, "a", answer=lambda _: hate | {"groups": []})
    found = [corrected(site.store, groups=(id,))[0]["hate"]["value"] for id in ("fishers", "other")]
    assert found == pytest.approx([0.25, 0.75])


def test_posts_cleared_before_the_draw_are_not_spoken_for(sqlite_store):
    add_posts(sqlite_store, 40, created_at=at(days=-100), captured_at=at(days=-100))
    list(clear_older(sqlite_store, now()))
    add_posts(sqlite_store, 30, 40)
    label(sqlite_store, standing.start_standing(sqlite_store), "a")
    [whole], [recent] = corrected(sqlite_store), corrected(sqlite_store, since=at(-60))
    assert (whole["labels"], whole["enough"], recent["enough"]) == (30, False, True)


@pytest.mark.parametrize("command", [("list",), ("show", "standing")])
def test_commands_count_the_posts_that_arrived_since_the_start(sqlite_store, cli, command):
    standing.start_standing(sqlite_store)
    add_posts(sqlite_store, 7)
    assert '"open": 7' in cli("review", *command, "--format", "json").stdout


def test_commands_the_api_and_pages_show_the_standing_audit(site, cli):
    add_posts(site.store, 200)
    assert "100 posts wait" in cli("audit", "standing", "--per-day", "10").stderr
    client = site.client("admin")
    view = {"since": "2026-03-10", "until": "2026-03-10"}
    assert "More labels needed: about 30" in client.get("/", params=view).text
    project = standing.start_standing(site.store)
    label(site.store, project, "a", 35)
    shown = json.loads(cli("audit", "show", "standing", "--format", "json").stdout)["overall"]
    [row] = client.get("/api/v1/rates?by=total").json()
    assert row["corrected"] == shown and shown["hate"]["high"] > shown["hate"]["value"]
    for page in ("/", "/report", f"/review/{project.id}"):
        assert f"{shown['hate']['value']:.1%}" in client.get(page, params=view).text
    assert "More labels needed: " in client.get("/rates?by=dialect").text
    assert "too few labels: needs" in cli("rates").stdout
    assert "too few labels" in cli("audit", "show", "standing", "--dialect", "gulf").stdout
    for command in ("audit show standing", "audit extend standing", "example list"):
        assert "no watch named" in cli(*command.split(), "--watch", "typo", check=False).stderr
    assert "corrected" in cli("rates", "--by", "day", "--by", "group", "--format", "csv").stdout
