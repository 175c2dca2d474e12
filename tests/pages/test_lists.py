"""A figure, the list that it opens and its exports are the same posts, in any reader's zone."""

import csv
import random
from datetime import datetime, timedelta
from io import BytesIO
from urllib.parse import parse_qs, unquote, urlsplit

import pytest
from lxml import html
from openpyxl import load_workbook

from marqab.classifiers.card import Measurement, ModelCard
from marqab.post import now
from marqab.storage.write.writing import write_posts
from tests.storage.samples import at, post, put, result

BEIRUT = "tz=Asia/Beirut"


@pytest.fixture
def varied(site):
    draw, pairs = random.Random(3), []
    for number in range(120):
        label = draw.choice(["normal", "abusive", "hate", "hate", "unassessed"])
        fields = {
            "thread_id": None if number < 2 else str(number % 2),
            # On both sides of midnight in Beirut.
            "created_at": at(hours=draw.choice([9.5, 10.5]), days=draw.randrange(3)),
            "watches": tuple(draw.sample(["a", "b"], draw.randrange(3))),
            "kept": {"region": draw.choice(["North", "South"])},
            "reactions": draw.randrange(3),
        }
        labels = {
            "categories": draw.sample(["origin", "religion", "ideology"], 2 * (label == "hate")),
            "groups": draw.sample(["women", "migrants"], draw.randrange(3)),
            "violence": label in ("abusive", "hate") and draw.random() < 0.4,
        }
        dialect = draw.choice(["gulf", "egyptian"])
        pairs.append((post(number, f"نص {number}", **fields), result(label, dialect, **labels)))
    write_posts(site.store, *zip(*pairs, strict=True))
    return site.client()


def page(client, path):
    response = client.get(path)
    assert response.status_code == 200, response.text
    return html.fromstring(response.text)


def text(element, path):
    return " ".join(" ".join(element.xpath(f"{path}//text()")).split())


@pytest.mark.parametrize(
    "address",
    [
        "/?since=2026-03-11&until=2026-03-12&by=region&category=religion&group=women",
        "/rates?by=day&by=group&where=region=North",
    ],
)
def test_every_figure_opens_and_exports_as_many_posts_as_it_shows(varied, address):
    links = page(varied, f"{address}&{BEIRUT}").xpath("//a[@data-count]")
    figures = {link.get("href"): int(link.get("data-count")) for link in links}
    some = [href for href, count in figures.items() if count]
    assert len(some) > 15

    for href in some + list(figures.keys() - set(some))[:5]:
        listed = varied.get(f"/api/v1/posts?limit=1000&{urlsplit(href).query}").json()["posts"]
        assert len(listed) == figures[href], unquote(href)
    for href in some[::8]:
        opened = page(varied, href)
        workbook, table, lines = map(varied.get, opened.xpath("//a[@download]/@href"))
        sheet = load_workbook(BytesIO(workbook.content), read_only=True).active
        assert {
            int(text(opened, "//*[@id='size']").removeprefix("Posts: ")),
            len(list(sheet.rows)) - 1,
            len(list(csv.DictReader(table.text.splitlines()))),
            len(lines.text.splitlines()),
        } == {figures[href]}, unquote(href)


def test_a_large_overview_leaves_a_place_for_each_card_that_comes_later(varied, monkeypatch):
    monkeypatch.setattr("marqab.web.pages.overview.MOST_AT_ONCE", 0)
    first = page(varied, "/")
    redrawn = html.fromstring(varied.get("/", headers={"X-Redraw": "1"}).text)

    assert first.xpath("//*[@data-live]/@id") == redrawn.xpath("//*[@data-live]/@id")
    assert first.xpath("//*[@data-later]") and not redrawn.xpath("//*[@data-later]")


def test_a_threads_export_has_its_opening_post(varied):
    (link,) = page(varied, "/posts/thread?platform=x&id=0").xpath("//a[@download]/@href")
    rows = varied.get(link.replace("xlsx", "json")).json()
    assert sorted(int(row["id"]) for row in rows) == list(range(0, 120, 2))


def test_a_workbook_dates_each_day_as_its_zone_does(varied):
    address = f"/api/v1/overview/timeline?step=day&{BEIRUT}"
    sheet = load_workbook(BytesIO(varied.get(f"{address}&format=xlsx").content)).active
    days = [datetime.fromisoformat(row["start"][:10]) for row in varied.get(address).json()]
    assert [row[0] for row in sheet.values][1:] == days


def test_an_address_gives_every_reader_the_same_figures(varied, site):
    abroad, address = site.client("viewer"), "/?since=2026-03-11&until=2026-03-12"
    abroad.get(f"/alerts?{BEIRUT}")
    own, theirs = page(varied, address), page(abroad, address)

    assert text(own, "//*[@id='totals']") == text(theirs, "//*[@id='totals']")
    for path in ("/rates?by=day", "/"):
        assert len({text(page(each, path), "//main//table") for each in (varied, abroad)}) == 1
    assert page(abroad, "/alerts").xpath("//nav//a/@href")[0] == "/?tz=Asia%2FBeirut"
    varied.post("/api/v1/themes", json={"name": "any", "search": "نص"})
    steps = "/api/v1/narratives/timeline?theme=any"
    assert varied.get(steps).json()[0] == abroad.get(steps).json()[0]
    assert "From: 11 Mar 2026 × To: 12 Mar 2026 ×" in text(own, "//form[@role='search']")
    (report,) = own.xpath("//nav//a[starts-with(@href, '/report')]/@href")
    assert parse_qs(urlsplit(report).query) == parse_qs(urlsplit(address).query)


def test_a_post_dated_in_the_future_is_in_no_recent_period(site):
    times = [now() - timedelta(days=days) for days in (1, 3, -365)]
    put(site.store, *(post(n, created_at=time) for n, time in enumerate(times)), label="abusive")
    week, always = (page(site.client(), f"/?{query}") for query in ("since=7d", "period=all"))

    assert "Posts assessed 2" in text(week, "//*[@id='totals']")
    assert "Posts assessed 3" in text(always, "//*[@id='totals']")
    for shown in (week, always):
        assert "in the future" in text(shown, "//*[@id='totals']")
        assert len(shown.xpath("//*[@id='flagged']//article")) == 2
        assert "By week" not in text(shown, "//*[@id='trend']")
        assert "no date" not in text(shown, "//*[@id='trend']")


@pytest.mark.parametrize("slip", ["watch=c", "group=woman", "where=region=Nort", "platform=X"])
def test_a_mistyped_name_is_refused(varied, slip):
    for path in ("/", "/posts", "/api/v1/rates", "/api/v1/export"):
        answer = varied.get(f"{path}?{slip}")
        assert answer.status_code == 400 and "There is no" in answer.text


def test_every_measured_dialect_has_a_rate_and_its_accuracy(site, monkeypatch):
    figures = {"maghrebi": Measurement(900, 60, 71.0, 64.0, True), "ar": Measurement(1, 1, 1, 1)}
    figures |= dict.fromkeys(("unsure", "other"), figures["ar"])
    card = ModelCard("test@1", "ngram", [], measured={"identity_hate": figures})
    monkeypatch.setattr("marqab.jobs.rates.load_card", lambda _: card)
    for dialect in ("maghrebi", "yemeni"):
        put(site.store, post(dialect), label="hate", dialect=dialect)
    client = site.client("viewer")

    measured, unmeasured = page(client, "/").xpath("//*[@id='dialects']//tbody/tr")
    (link,) = measured.xpath(".//a[@class='measured']/@href")

    assert text(measured, ".").startswith("Maghrebi Accuracy, model-labelled 100.0%")
    assert text(unmeasured, ".").startswith("Yemeni Not validated")
    accuracy = text(page(client, link), f"//*[@id='{urlsplit(link).fragment}']")
    assert "71% 64%" in accuracy and "60 of 900 Model-labelled" in accuracy
    assert client.get("/api/v1/rates").json()[0]["measured"]["recall"] == 64

    put(site.store, post("short"), dialect="unsure")
    put(site.store, post("turkish"), label="unassessed", dialect="not_arabic", language="other")
    opened = {
        link
        for by in ("by=dialect&by=platform", "by=language")
        for link in page(client, f"/rates?{by}").xpath("//a[@class='measured']/@href")
    }
    assert opened == {f"/accuracy?model=test%401#{kind}" for kind in ("maghrebi", "unsure", "ar")}
    assert page(client, link).xpath("//*[@id='unsure']")

    assert "trained further" not in client.get(link).text
    card.measured_model = "earlier@1"
    assert "These figures were measured on earlier@1" in text(page(client, link), "//main")
