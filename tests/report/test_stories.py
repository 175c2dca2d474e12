import json
from dataclasses import replace
from random import Random

import pytest

from marqab.copies import near_identical
from marqab.storage.query import campaigns, narratives
from marqab.storage.query.campaigns import find_campaigns
from marqab.storage.query.filters import Filters
from marqab.storage.query.listing import list_size
from marqab.storage.query.narratives import Narratives
from marqab.storage.query.personal_names import without_names
from marqab.storage.query.queries import AllOf, both, parse_query
from marqab.storage.query.rates import rates, totals
from marqab.storage.query.subjects import save_subject
from marqab.storage.query.trends import rising_terms
from marqab.storage.upkeep.erasure import clear_older
from tests.report.planted import MONTH, PASTED, plant
from tests.storage.samples import at, post, put

PERIOD = Filters(since=at(hours=-12), until=at(days=29, hours=12))


def test_copies_are_grouped_in_any_order_and_a_shared_hashtag_makes_none():
    tag = "#حملة_مقاطعة_المنتجات_المستوردة_من_الخارج_حتى_إشعار_آخر"
    copies = [PASTED, f"@user {PASTED} 7", f"يا ناس {PASTED}", PASTED.replace("مدينتنا", "بلادنا")]
    others = [f"صباح الخير يا جماعة {tag}", f"مساء الورد على الجميع {tag}", "عيب", "عيب", "", "🙂"]
    for seed in range(5):
        texts = Random(seed).sample([*copies, *others], 10)
        (group,) = near_identical(texts)
        assert {texts[index] for index in group} == set(copies)


def test_a_copy_with_many_changes_joins_by_what_the_group_has_in_common():
    near = [f"{PASTED} {ending}" for ending in ("اليوم قبل الغد", "يا أهل الحي", "بلا أي تردد")]
    far = f"اسمعوني جيدا أيها الأصدقاء الأعزاء {PASTED}"
    assert near_identical([near[0], far]) == []
    assert near_identical([*near, far]) == [[0, 1, 2, 3]]


def test_a_campaign_and_a_narrative_are_found_with_the_figures_of_their_lists(store, monkeypatch):
    plant(store)
    (campaign,) = find_campaigns(store, PERIOD).largest(store, 10)
    assert (campaign["posts"], campaign["authors"], campaign["identity"]) == (40, 40, 40)
    assert set(campaign["watches"]) == {"north", "south"} and PASTED in campaign["text"]
    assert (campaign["first"], campaign["last"]) == (at(days=5), at(days=5.039))

    total = totals(store, PERIOD)
    assert (total["posts"], total["hate"]) == (700, 100)
    assert (total["copies_once"]["posts"], total["copies_once"]["hate"]) == (661, 61)
    moved = [row["start"].day for row in rates(store, PERIOD, "day") if "copies_once" in row]
    assert moved == [15]
    by_group = {row["group"]: row for row in rates(store, PERIOD, "group")}
    assert by_group["migrants"]["copies_once"]["identity"] == 1

    found = Narratives(store, PERIOD)
    terms, themes, (pasted, told) = found.terms(), found.themes(), found.peaks()
    assert {"سرقوا الوظائف": 30, "#شغلنا": 15}.items() <= {
        t["term"]: t["posts"] for t in terms
    }.items()
    (theme,) = (each for each in themes if each["groups"] == ["syrians"])
    for each in (*terms, *themes):
        assert each["posts"] == list_size(store, found.about(each["search"])).posts
    assert [step["posts"] for step in found.follow(theme["search"])][19:23] == [0, 15, 15, 0]
    assert [each["posts"] for each in pasted["campaigns"]] == [40]
    assert (told["start"].day, told["end"].day, told["groups"]) == (30, 1, {"syrians": 30})
    assert "سرقوا الوظائف" in [term["term"] for term in told["terms"]]

    until = replace(PERIOD, until=at(days=21, hours=1))
    rising = rising_terms(store, until)["terms"]
    assert rising
    for term in rising:
        assert (
            term["posts"]
            == list_size(store, replace(until, search=term["q"], since=term["since"])).posts
        )

    # A view too large to read whole still finds both, with exact counts.
    monkeypatch.setattr(campaigns, "MOST_READ", 100)
    monkeypatch.setattr(narratives, "SAMPLE", 99)
    assert find_campaigns(store, PERIOD).largest(store, 10) == [campaign | {"partial": True}]
    assert 30 in [each["posts"] for each in Narratives(store, PERIOD).themes()]


@pytest.mark.parametrize("typed", ["aa OR (bb", 'aa OR "bb cc', "aa) bb OR cc", '"aa (" -bb'])
def test_a_theme_within_a_search_finds_only_what_both_find(typed):
    def conditions(*searches):
        return [each for search in searches for each in _required(parse_query(search))]

    assert conditions(both(typed, "zz")) == conditions(typed, "zz")
    assert conditions(both("zz", typed)) == conditions("zz", typed)


def _required(query):
    return (
        [q for part in query.parts for q in _required(part)]
        if isinstance(query, AllOf)
        else [query]
    )


def test_the_commands_list_name_and_follow(month, cli):
    def answer(*arguments):
        return json.loads(cli(*arguments, "--format", "json").stdout)

    (campaign,) = answer("campaigns", *MONTH)
    assert campaign["first"] == "2026-03-15T12:00:00Z"
    assert len(answer("campaigns", "--posts", str(campaign["id"]))) == 40
    assert answer("campaigns", "--watch", "south")[0]["posts"] == 20
    assert "9.2% once" in cli("rates", "--by", "total", *MONTH).stdout
    cli("theme", "add", "Jobs", "الوظائف OR شغلنا")
    assert answer("narratives", *MONTH)["named_themes"][0]["posts"] == 30
    assert "سرقوا الوظائف" in cli("narratives", *MONTH).stdout
    assert sum(step["posts"] for step in answer("theme", "follow", "Jobs")) == 30
    assert "needs a word" in cli("theme", "add", "Nothing", "--", "-a", check=False).stderr
    assert "choose a label" in cli("narratives", "--label", "normal", check=False).stderr
    list(clear_older(month, at(days=6)))
    for command in ("campaigns", "narratives"):
        assert "retention has cleared" in cli(command).stderr
    cli("theme", "remove", "Jobs")
    assert answer("theme", "list") == []


@pytest.mark.parametrize("command", ["campaigns", "narratives"])
def test_an_empty_store_has_none(sqlite_store, cli, command):
    assert cli(command).returncode == 0


@pytest.mark.parametrize(
    "name",
    ["عبد الله القحطاني", "وعبد الرحمن السيد", "محمد نور الدين العلوي", "علي\u200f الزعبي"],
)
def test_a_name_goes_with_its_surname_however_it_is_spaced(name):
    (left,) = without_names([f"لا تسبوا الدين يا {name}، اتقوا الله"], [])
    assert left == "لا تسبوا الدين يا  0 ، اتقوا الله"


def test_a_report_prints_no_persons_name_but_a_subjects(sqlite_store):
    names = ["سامر الزعبي", "#اطردوا_رنا_الحلو", "الناشطة تالا دكاش", "Zoe Brunel", "وليد بن عرفة"]
    draw, words = Random(0), [f"{a}{b}{c}ك" for a in "بتجدرس" for b in "طعفقمن" for c in "صضظغ"]
    put(sqlite_store, *(post(n, " ".join(draw.sample(words, 7))) for n in range(300)))
    attacks = (
        post(f"h{n}", f"{' '.join(draw.sample(words, 5))} سرقوا الوظائف، {name}", author=f"a{n}")
        for n, name in enumerate(names * 8)
    )
    put(sqlite_store, *attacks, label="hate")

    def printed(to_publish=True):
        found = Narratives(sqlite_store, PERIOD, to_publish=to_publish)
        return str([found.terms(50), found.themes()]).lower()

    parts = ["الزعبي", "الحلو", "دكاش", "brunel", "عرفة"]
    assert all(part in printed(to_publish=False) for part in parts)
    save_subject(sqlite_store, "سامر", [])
    assert "سرقوا الوظائف" in printed()
    assert [part for part in [*parts, "سامر", "تالا", "zoe"] if part in printed()] == []
    save_subject(sqlite_store, "The minister", ["بن عرفة"])
    assert [part for part in parts if part in printed()] == ["عرفة"]
