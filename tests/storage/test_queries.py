"""Rates, timelines and lists against a plain count of the same posts in Python."""

import random
from collections import Counter
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from itertools import combinations
from zoneinfo import ZoneInfo

import pytest
from scipy.stats import binomtest
from sqlalchemy import select

from marqab.errors import MarqabError
from marqab.facets import SPLITS, STEPS
from marqab.intervals import share
from marqab.labels import is_political
from marqab.post import now
from marqab.storage.collection.tags import set_tags
from marqab.storage.query.choices import kept_values
from marqab.storage.query.filters import Filters, parse_time
from marqab.storage.query.listing import list_posts, list_size
from marqab.storage.query.posts import iter_posts
from marqab.storage.query.rates import Rates, rates, totals
from marqab.storage.query.subjects import save_subject
from marqab.storage.query.timeline import best_step, time_span
from marqab.storage.tables import scopes
from marqab.storage.write.recount import check_rollups
from marqab.storage.write.writing import erase_posts, write_posts
from tests.storage.samples import at, post, put, result

# The clocks change in Beirut on 29 March and in New York on 8 March.
START, MINUTES = datetime(2026, 3, 5, tzinfo=UTC), 28 * 24 * 60
ZONES = ["UTC", "Asia/Beirut", "Asia/Kathmandu", "America/New_York"]
UNMEASURED = {"old@1": {"dialect": ["gulf"], "script": ["arabizi"]}, None: {"dialect": ["iraqi"]}}
TAGS = {"a": {"party"}, "b": {"party", "media"}, "c": set()}
CHOICES = {
    "watches": [("a",), ("b", "c"), ("nobody",)],
    "tags": [("party",), ("media",)],
    "subjects": [("Port",)],
    "platforms": [("x",)],
    "dialects": [("gulf",), ("gulf", "iraqi")],
    "models": [("old@1",)],
    "categories": [("religion",), ("ideology",), ("origin", "ideology")],
    "groups": [("women",), ("other", "migrants")],
    "languages": [("fr",)],
    "kept": [("region=North",), ("region=North", "region=South", "group=A")],
    "labels": [("hate",), ("offensive",), ("political", "unassessed"), ("vulgar",)],
    "search": ["port"],
    "thread_id": ["t1"],
}


@pytest.fixture
def everything(store):
    draw = random.Random(7)
    save_subject(store, "Port", ["port"])
    for watch, tags in TAGS.items():
        set_tags(store, watch, tags)
    pairs = [made_up(draw, number) for number in range(700)]
    write_posts(store, *zip(*pairs, strict=True))
    return list(iter_posts(store, Filters()))


def made_up(draw, number):
    label = draw.choice(["normal", "normal", "abusive", "hate", "hate", "unassessed"])
    sighting = post(
        number,
        f"{draw.choice(['port', 'sea', 'sky'])} {number}",
        platform=draw.choice(["x", "facebook"]),
        thread_id=f"t{draw.randrange(4)}",
        created_at=None if number % 10 == 0 else START + timedelta(minutes=a_minute(draw)),
        watches=tuple(draw.sample("abc", draw.randrange(3))),
        kept={"region": draw.choice(["North", "South", ""]), "group": draw.choice(["A", "", ""])},
        reactions=draw.choice([None, 0, 3, draw.randrange(500)]),
        shares=draw.choice([None, 7]),
    )
    categories = draw.sample(["origin", "religion", "ideology"], draw.randrange(3))
    dialect, model = draw.choice(["gulf", "iraqi", "msa"]), draw.choice(["old@1", "new@2"])
    vulgar = label == "abusive" and draw.random() < 0.5
    more = {"vulgar": vulgar, "language": draw.choice(["ar", "ar", "fr"])}
    more["violence"] = label in ("hate", "abusive") and draw.random() < 0.3
    more["groups"] = draw.sample(["women", "migrants"], draw.randrange(3))
    return sighting, result(label, dialect, categories * (label == "hate"), model, **more)


def a_minute(draw):
    # Half of them fall in one hour, where periods cut through quarter hours and times tie.
    return draw.choice([draw.randrange(MINUTES), 5000 + draw.randrange(60)])


def random_filters(seed, number):
    draw = random.Random(seed)
    for _ in range(number):
        chosen = {name: draw.choice(CHOICES[name]) for name in CHOICES if draw.random() < 0.12}
        first, second = sorted([a_minute(draw), a_minute(draw) + 0.5])
        for name, minute in (("since", first), ("until", second)):
            if draw.random() < 0.5:
                chosen[name] = START + timedelta(minutes=minute)
        yield Filters(**chosen)


def names(found):
    labels = {found["label"], *(flag for flag in ("offensive", "vulgar") if found[flag])}
    return {
        "watches": found["watches"],
        "tags": [tag for watch in found["watches"] for tag in TAGS[watch]],
        "subjects": ["Port"] * found["text"].startswith("port"),
        "platforms": [found["platform"]],
        "dialects": [found["dialect"]],
        "models": [found["model"]],
        "languages": [found["language"]],
        "labels": [*labels, *["political"] * is_political(found["categories"])],
    }


def passes(found, filters):
    written = found["created_at"]
    return (
        all(not (w := getattr(filters, n)) or set(w) & set(v) for n, v in names(found).items())
        and (not filters.since or (written and written >= filters.since))
        and (not filters.until or (written and written < filters.until))
        and all(
            f"{column}={found['kept'].get(column)}" in filters.kept
            for column, _, _ in (entry.partition("=") for entry in filters.kept)
        )
        and (filters.search or "") in found["text"]
        and filters.thread_id in (None, found["thread_id"])
    )


def in_category(found, filters):
    wanted = ((getattr(filters, name), found[name]) for name in ("categories", "groups"))
    return all(not chosen or set(chosen) & set(own) for chosen, own in wanted)


def counted(chosen, filters):
    hate = [found for found in chosen if found["hate"] and in_category(found, filters)]
    return {
        "posts": sum(found["label"] != "unassessed" for found in chosen),
        "unassessed": sum(found["label"] == "unassessed" for found in chosen),
        "offensive": sum(found["offensive"] for found in chosen),
        "vulgar": sum(found["vulgar"] for found in chosen),
        "hate": len(hate),
        "violence": sum(found["violence"] and in_category(found, filters) for found in chosen),
        "interactions": sum(f["interactions"] for f in chosen if f["label"] != "unassessed"),
        "hate_interactions": sum((f["reactions"] or 0) + (f["shares"] or 0) for f in hate),
        "identity": sum(found["categories"] != ["ideology"] for found in hate),
        "political": sum(found["categories"] == ["ideology"] for found in hate),
        "unvalidated": sum(
            found["dialect"] in UNMEASURED.get(found["model"], UNMEASURED[None])["dialect"]
            for found in chosen
            if found["label"] != "unassessed"
        ),
        "models": sorted({found["model"] for found in chosen}),
    }


def agrees(row, chosen, filters):
    expected = counted(chosen, filters)
    assert {name: row[name] for name in expected} == expected, filters


def narrowed_to(row, by, filters):
    """The filters that a row's link has."""
    for name in by:
        if name in SPLITS:
            filters = replace(filters, **{SPLITS[name].field: (row[name],)})
        elif name in STEPS:
            since, until = filters.since or row["start"], filters.until or row["end"]
            filters = replace(filters, since=max(since, row["start"]), until=min(until, row["end"]))
        else:
            column = name.removeprefix("kept:")
            others = [entry for entry in filters.kept if not entry.startswith(column)]
            filters = replace(filters, kept=(*others, f"{column}={row[name]}"))
    return filters


def test_totals_and_splits_equal_a_count(store, everything):
    fields = {"dialect": "dialects", "watch": "watches", "tag": "tags", "subject": "subjects"}
    for filters in random_filters(1, 20):
        chosen = [found for found in everything if passes(found, filters)]
        agrees(totals(store, filters, UNMEASURED), chosen, filters)
        for by, field in fields.items():
            rows = {row[by]: row for row in Rates(store, filters, UNMEASURED).by(by)}
            present = {name for found in chosen for name in names(found)[field]}
            assert set(rows) == present & set(getattr(filters, field) or present)
            for name, row in rows.items():
                agrees(row, [found for found in chosen if name in names(found)[field]], filters)


def test_any_two_splits_equal_a_count(store, everything):
    splits = ["watch", "tag", "language", "category", "group", "region", "kept:group", "week"]
    pairs = [(one,) for one in splits] + list(combinations(splits, 2))
    for by, filters in zip(pairs, random_filters(5, len(pairs)), strict=True):
        for row in Rates(store, filters, UNMEASURED).by(*by):
            own = narrowed_to(row, by, filters)
            agrees(row, [found for found in everything if passes(found, own)], own)
    attacked = Counter(group for found in everything for group in found["groups"])
    assert {row["group"]: row["identity"] for row in rates(store, Filters(), "group")} == attacked
    assert len(rates(store, Filters(), "watch", "REGION")) == 3 * 2


def test_a_second_sighting_adds_kept_columns_and_moves_the_interactions(store):
    put(store, post(kept={"region": "North", "party": "A"}, reactions=5), label="hate")
    later = post(kept={"region": " South ", "sex": "F"}, reactions=9, shares=2, captured_at=at(90))
    put(store, later, label="hate")

    (found,) = iter_posts(store, Filters())
    (row,) = rates(store, Filters(kept=("party=A",)), "region")

    assert found["kept"] == {"region": "South", "party": "A", "sex": "F"}
    assert (row["region"], row["posts"], row["hate_interactions"]) == ("South", 1, 11)
    with store.write(exclusive=True) as connection:
        assert kept_values(connection)["region"] == ["South"]
        erase_posts(connection, [found["pk"]])
        assert not any(connection.scalars(select(scopes.c.kept)))
    assert check_rollups(store).wrong == 0


def test_pages_go_on_through_posts_dated_in_the_future(sqlite_store):
    put(sqlite_store, *(post(n, created_at=now() + timedelta(days=n)) for n in range(4)))
    first = list_posts(sqlite_store, Filters(), limit=2)
    second = list_posts(sqlite_store, Filters(), first.next, limit=2)
    assert [found["id"] for found in first.posts + second.posts] == ["3", "2", "1", "0"]


def test_timelines_equal_a_count_in_any_time_zone(store, everything):
    draw = random.Random(2)
    for filters in random_filters(2, 50):
        step, zone = draw.choice(["hour", "day", "day", "week", "month"]), draw.choice(ZONES)
        chosen = [found for found in everything if found["created_at"] and passes(found, filters)]
        rows = Rates(store, filters, UNMEASURED, ZoneInfo(zone)).by(step)
        assert sum(row["posts"] + row["unassessed"] for row in rows) == len(chosen)
        for row in (row for row in rows if row["models"]):
            inside = [f for f in chosen if row["start"] <= f["created_at"] < row["end"]]
            agrees(row, inside, filters)


def test_groups_over_time_equal_a_count_however_they_are_read(store, everything, monkeypatch):
    draw = random.Random(3)
    for number, filters in enumerate(random_filters(6, 12)):
        monkeypatch.setattr("marqab.storage.query.counts._MOST_STRETCHES", number % 3 * 50)
        by, zone = (draw.choice(["day", "week", "month"]), "group"), ZoneInfo(draw.choice(ZONES))
        for row in Rates(store, filters, UNMEASURED, zone).by(*by):
            own = narrowed_to(row, by, filters)
            agrees(row, [found for found in everything if passes(found, own)], own)


def test_a_groups_row_does_not_pass_off_everyones_offensive_share_as_its_own(sqlite_store, cli):
    put(sqlite_store, post(1), label="hate", categories=["origin"], groups=["migrants"])
    put(sqlite_store, post(2), label="abusive")

    (row,) = rates(sqlite_store, Filters(), "group")

    assert (row["identity_rate"], row["offensive_rate"], row["offensive_high"]) == (0.5, None, None)
    for split in ("group", "category"):
        assert "offensive" not in cli("rates", "--by", split).stdout.partition("Rates are")[0]


def test_pages_hold_every_post_once_in_order(store, everything, monkeypatch):
    for number, filters in enumerate(random_filters(3, 40)):
        cost = 10**6 if number % 4 else -(10**6)
        monkeypatch.setattr("marqab.storage.query.listing._ENTRIES_A_READ", cost)
        sort = "newest" if number % 2 else "engagement"
        chosen = [f for f in everything if passes(f, filters) and in_category(f, filters)]
        chosen.sort(key=lambda f: (f["created_at"] or at(days=-999), f["pk"]), reverse=True)
        if sort == "engagement":
            chosen.sort(key=lambda f: (-f["interactions"], -f["pk"] * bool(f["interactions"])))
        pages = [list_posts(store, filters, None, 45, sort)]
        while pages[-1].next:
            pages.append(list_posts(store, filters, pages[-1].next, 45, sort))
        assert [f["pk"] for page in pages for f in page.posts] == [f["pk"] for f in chosen], filters
        assert sum(1 for _ in iter_posts(store, filters)) == len(chosen)
        assert list_size(store, filters) == (len(chosen), False)


def test_days_follow_the_zone_when_the_clocks_change(sqlite_store):
    beirut = ZoneInfo("Asia/Beirut")
    late = datetime(2026, 10, 24, 21, 30, tzinfo=UTC)
    put(sqlite_store, post(1, created_at=late), post(2, created_at=late - timedelta(hours=1)))

    (day,) = rates(sqlite_store, Filters(), "day", zone=beirut)
    hours = rates(sqlite_store, Filters(), "hour", zone=beirut)

    assert (day["start"].day, day["posts"]) == (24, 2)
    assert day["end"].timestamp() - day["start"].timestamp() == 25 * 3600
    assert [(row["start"].hour, row["posts"]) for row in hours] == [(23, 1), (23, 1)]


def test_no_posts_is_a_gap_and_not_a_rate_of_zero(store):
    put(store, post(1), post(2, created_at=at(2)))

    assert [row["hate_rate"] for row in rates(store, Filters(), "minute")] == [0, None, 0]
    assert totals(store, Filters(watches=("none",)))["hate_rate"] is None
    assert time_span(store, Filters()) == (at(), at(2))
    assert best_step(at(), at(days=7)) == "hour"


def test_a_period_with_too_many_steps_is_refused(sqlite_store):
    for step in STEPS:
        with pytest.raises(MarqabError, match="period"):
            rates(sqlite_store, Filters(since=at(), until=datetime.max), step)  # noqa: DTZ901


@pytest.mark.parametrize(("part", "whole"), [(0, 1), (1, 1), (3, 10), (41, 5000)])
def test_the_interval_is_wilsons(part, whole):
    interval = binomtest(part, whole).proportion_ci(method="wilson")
    assert share(part, whole) == pytest.approx((part / whole, *interval))


def test_a_date_as_an_end_includes_its_day():
    beirut = ZoneInfo("Asia/Beirut")
    assert parse_time("2026-03-10", beirut) == datetime(2026, 3, 9, 22, tzinfo=UTC)
    assert parse_time("2026-03-10", beirut, end=True) == datetime(2026, 3, 10, 22, tzinfo=UTC)
    assert parse_time("2026-03-10T12:00Z", beirut, end=True) == at()


def test_filters_survive_json():
    for filters in random_filters(4, 30):
        assert Filters.from_json(filters.to_json()) == filters
