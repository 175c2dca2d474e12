"""The rules for numbers, checked on the HTML that the server sends."""

import re
from datetime import timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st
from lxml import html

from marqab.alerts.evaluator import Evaluator
from marqab.classifiers.card import ModelCard
from marqab.intervals import share
from marqab.jobs.watches import add_watch
from marqab.post import now
from marqab.storage.collection.watches import change_watch
from marqab.storage.query.filters import Filters, parse_time
from marqab.web.pages.change import change
from marqab.web.pages.charts import scale
from marqab.web.pages.figures import period_before
from marqab.web.pages.formats import Formats
from marqab.web.pages.post_text import direction, excerpt, highlight
from tests.pages.conftest import ago
from tests.storage.samples import at, post, put


def page(site, path):
    response = site.client("viewer").get(path)
    assert response.status_code == 200
    return html.fromstring(response.text)


def text(element, path):
    return " ".join(" ".join(element.xpath(f"{path}//text()")).split())


def test_identity_hate_political_hostility_and_the_unassessed_are_apart(filled):
    totals = text(page(filled, "/"), "//*[@id='totals']")
    assert "Posts assessed 40 Unassessed: 1" in totals
    # Wider than Wilson's 4.0–23.1%, since the four are copies in one thread.
    assert "Hate on identity 10.0% (2.2–35.5%) 4 of 40" in totals
    assert re.search(r"Political hostility 2.5% \(0.4–1\d.\d%\) 1 of 40", totals)
    assert "not true shares" in totals


def test_a_period_with_no_posts_is_a_gap_and_not_zero(filled):
    empty = page(filled, "/?since=2020-01-01&until=2020-01-02")
    assert "0.0%" not in text(empty, "//main")
    line = page(filled, "/").xpath("//path[@class='line identity']/@d")[0]
    assert line.count("M") == 2


def test_a_collector_that_stopped_leaves_a_hatched_gap(filled):
    add_watch(filled.store, filled.settings, "#الانتخابات", "vote")
    change_watch(filled.store, "vote", created_at=ago(hours=1))
    report = page(filled, "/report?since=24h")
    (gap,) = page(filled, "/?since=24h").xpath("//rect[@class='gap']")
    assert len(report.xpath("//rect[@class='gap']")) == 1
    assert float(gap.get("width")[:-1]) == pytest.approx(100 / 24, abs=0.3)
    assert "No collector was running" in text(report, "//*[@id='coverage']")
    assert not page(filled, "/report?since=24h&platform=facebook").xpath("//rect[@class='gap']")


def test_a_clear_change_is_shown_unless_the_model_changed_too(filled):
    assert "+80.0 points from the period before" in text(page(filled, "/?since=1h"), "//main")
    put(filled.store, post("other", created_at=ago(minutes=100)), model="other@2")
    assert "points from" not in text(page(filled, "/?since=1h"), "//main")


def test_the_report_does_not_claim_the_time_before_a_watch_was_added(filled):
    add_watch(filled.store, filled.settings, "#الانتخابات", "vote")
    coverage = text(page(filled, "/report?since=24h"), "//*[@id='coverage']")
    assert "Before the watch was added" in coverage and "No gaps" not in coverage


@pytest.mark.parametrize("path", ["/alerts", "/sources", "/audit-log"])
def test_a_list_exports_what_it_shows(site, path):
    admin, live = site.client(), {"watches": ("vote",), "created_at": now(), "live": True}
    admin.post("/api/v1/watches", json={"target": "#الانتخابات", "name": "vote"})
    admin.post("/api/v1/alert-rules", json={"name": "a", "kind": "watchlist", "terms": ["جراد"]})
    put(site.store, post(1, "جراد", captured_at=now(), **live))
    Evaluator(site.store).check_posts(now())
    links = html.fromstring(admin.get(path).text).xpath("//a[@download]/@href")
    workbook, table, listed = (admin.get(link) for link in links)
    assert workbook.content.startswith(b"PK") and "vote" in table.text and listed.json()
    refused = site.client("viewer").get(links[1]).status_code == 403
    assert refused == (path == "/audit-log")


def test_the_audit_log_is_in_the_readers_language(filled):
    admin = filled.client()
    admin.get("/api/v1/export?since=2026-03-01&dialect=gulf")
    admin.patch(f"/api/v1/accounts/{filled.account('viewer').id}", json={"disabled": True})
    log = text(html.fromstring(admin.get("/audit-log?lang=fr").text), "//tbody")
    assert "Publications exportées" in log and "1 mars 2026" in log and "Golfe" in log
    assert "Compte modifié viewer" in log and "Oui" in log


def test_mixed_models_are_named(filled):
    assert "several models" not in text(page(filled, "/"), "//main")
    put(filled.store, post("other", created_at=now()), model="other@2")
    assert "several models: other@2, test@1" in text(page(filled, "/"), "//main")


def test_hate_that_is_not_validated_gives_way_to_the_offensive_share(site, monkeypatch):
    monkeypatch.setattr("marqab.jobs.rates.load_card", lambda _: ModelCard("a@1", "ngram", []))
    put(site.store, post(1), label="hate", dialect="iraqi")
    overview = page(site, "/?dialect=iraqi")
    row = text(overview, "//*[@id='dialects']//tbody")
    assert row == f"Iraqi {'Not validated ' * 3}100.0% (20.7–100.0%) 1 0"
    assert text(overview, "//*[@id='totals']").count("Not validated") == 3
    assert overview.xpath("//path[starts-with(@class, 'line')]/@class") == ["line offensive"]


def test_days_follow_the_time_zone(site):
    put(site.store, post(1, created_at=at(hours=11)), post(2, created_at=at(days=-20)))
    for zone, day in (("UTC", "10 Mar 2026"), ("Asia/Beirut", "11 Mar 2026")):
        last = page(site, f"/?period=all&tz={zone}").xpath("//g[@data-marks]/a/@aria-label")[-1]
        assert last.startswith(f"{day} · Posts assessed: 1")


def test_a_long_history_opens_on_the_last_week(filled):
    put(filled.store, post("old", created_at=ago(days=30)))
    assert filled.client().get("/").url.params["since"] == "7d"
    assert "Posts assessed 41" in text(page(filled, "/?period=all"), "//main")


ODD_QUERIES = [
    "since=0001-01-02",
    "since=9999-01-01",
    "until=9999-12-30",
    "until=1960-01-01",
    "since=9999w",
    "since=1h&since=2h&q=a&q=b&tz=Asia/Beirut&tz=UTC&by=watch",
    "watch=a&watch=vote&dialect=not_arabic&label=hate&thread=root&model=x",
    "label=unassessed&dialect=unsure&q=%00%22",
]


@pytest.mark.parametrize(
    "path", ["/", "/wall", "/report", "/posts", "/subjects", "/rates", "/campaigns", "/narratives"]
)
def test_odd_filters_give_a_page_or_a_reason(filled, path):
    client = filled.client()
    for query in ODD_QUERIES:
        assert client.get(f"{path}?{query}").status_code in (200, 400), query


def test_the_change_between_periods_matches_newcombes_example():
    def row(part, whole):
        keys = "hate_rate", "low", "high"
        return {"posts": whole, "hate": part, **dict(zip(keys, share(part, whole), strict=True))}

    found = change(row(48, 80), row(56, 70), "hate")
    assert (found.value, found.low, found.high) == pytest.approx((0.2, 0.0524, 0.3339), abs=1e-4)
    assert change(row(0, 0), row(1, 2), "hate") is None


def test_a_rare_share_does_not_read_as_none():
    assert [Formats("en").percent(x) for x in (None, 0, 1e-5)] == ["–", "0.0%", "<0.1%"]
    assert Formats("fr").percent(0.125) == "12,5\u202f%"
    assert Formats("ar").ago(now() - timedelta(hours=2)) == "قبل ساعتين"


def test_an_arabic_reply_to_a_handle_runs_right_to_left():
    assert direction("@user https://example.org/a/b صباح الخير") == "rtl"
    assert direction("saba7 el kheir ya جماعة") == "auto"


def test_an_excerpt_of_a_reply_to_many_people_reaches_its_words():
    assert excerpt("@user " * 40 + "صباح الخير يا جماعة", 22) == "@user ×40 صباح الخير…"
    assert excerpt("@user @user صباح", 22) == "@user @user صباح"


@given(st.floats(0, 1e9))
def test_a_scale_holds_its_largest_value_in_a_few_ticks(largest):
    found = scale(largest, 1)
    assert found(largest) <= 100 and 2 <= len(found.ticks) <= 5


@given(
    st.lists(st.sampled_from(["<b>", "&amp;", "@user", "كلمة", "😀", "'"]), min_size=1).map(
        "".join
    ),
    st.lists(st.fixed_dictionaries({"start": st.integers(-2, 30), "end": st.integers(-2, 30)})),
)
def test_highlighting_never_changes_the_text(given_text, words):
    shown = html.fromstring(f"<p>{highlight(given_text, words)}</p>")
    assert shown.text_content() == given_text
    assert {element.tag for element in shown.iter()} <= {"p", "mark", "bdi"}


@pytest.mark.parametrize(
    ("first", "last", "start_before"),
    [
        ("2026-03-01", "2026-03-31", "2026-02-01"),
        ("2026-01-01", "2026-03-31", "2025-10-01"),
        # The clocks go forward on 29 March, at midnight.
        ("2026-03-30", "2026-04-05", "2026-03-23"),
        ("2026-03-22", "2026-03-28", "2026-03-15"),
        ("2026-03-01T06:00", "2026-03-01T09:00", "2026-03-01T03:00"),
    ],
)
def test_the_period_before_has_whole_months_or_days(first, last, start_before):
    zone = ZoneInfo("Asia/Beirut")
    period = Filters(since=parse_time(first, zone), until=parse_time(last, zone, end=True))
    before = period_before(period, zone)
    assert (before.since, before.until) == (parse_time(start_before, zone), period.since)
