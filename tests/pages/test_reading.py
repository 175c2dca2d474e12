"""The pages that show posts and figures, in a real browser."""

import csv
import re
from io import BytesIO
from zipfile import ZipFile

import pytest
from playwright.sync_api import expect

from marqab.post import Post, now
from marqab.storage.access.credentials import revoke_all
from marqab.storage.query.subjects import save_subject
from marqab.storage.review.incidents import list_incidents, mark_incident
from marqab.stream.process import Processor
from tests.pages.conftest import HOSTILE
from tests.storage.samples import post, put

INSULT = "انت غبي وحمار وكلب يا حقير"


def test_a_rate_leads_to_exactly_the_posts_behind_it(filled, visit):
    page = visit("/", "viewer")
    expect(page.locator(".stat").nth(1)).to_contain_text("10.0%")
    page.get_by_role("combobox", name="Watch").select_option("vote")
    expect(page.locator(".stat").nth(1)).to_contain_text("4 of 36")
    assert page.url.endswith("/?watch=vote&tz=UTC")
    page.locator("#dialects tr", has_text="Gulf").get_by_title("4 of 5").first.click()
    expect(page.locator("#feed .post")).to_have_count(4)


def test_a_filter_waits_for_the_keyboard_and_a_chip_removes_one(filled, visit):
    page = visit("/?script=arabic")
    page.get_by_role("combobox", name="Dialect").focus()
    for key in ("ArrowDown",) * 4 + ("Enter",):
        page.keyboard.press(key)
    expect(page).to_have_url(re.compile("dialect=gulf"))
    expect(page.locator(".stat b").first).to_have_text("5")
    page.get_by_role("link", name="Script: Arabic script").click()
    expect(page).to_have_url(re.compile(r"/\?dialect=gulf&tz=UTC$"))


def test_the_wall_fits_one_screen_stays_live_and_quotes_no_post(filled, visit):
    page = visit("/?watch=vote", "viewer", viewport={"width": 1920, "height": 1080})
    page.get_by_role("link", name="Wall display").click()
    expect(page.locator(".live")).to_have_text("Live")
    put(filled.store, post("new", created_at=now(), watches=("vote",)))
    expect(page.locator(".stat b").first).to_have_text("37")
    assert page.evaluate("document.documentElement.scrollHeight") == 1080
    assert page.locator(".post-text").count() == 0


def test_the_chart_works_from_the_keyboard(filled, visit):
    page = visit("/")
    page.locator(".volume [tabindex='0']").focus()
    page.keyboard.press("Home")
    expect(page.locator(".readout")).to_contain_text("Posts assessed: 35")
    page.keyboard.press("Enter")
    expect(page.locator("#feed .post")).to_have_count(35)


def test_on_a_phone_a_tap_shows_figures_and_new_posts_move_nothing(filled, visit):
    page = visit("/", viewport={"width": 360, "height": 700}, has_touch=True, is_mobile=True)
    page.locator(".volume [data-count='35']").tap()
    expect(page.locator(".readout")).to_contain_text("Posts assessed: 35")
    page.get_by_role("link", name="See these posts").tap()
    expect(page.locator("#size")).to_have_text("Posts: 35")

    page.goto("/posts")
    # As in Safari.
    page.evaluate("document.body.style.overflowAnchor = 'none'")
    expect(page.locator(".live")).to_have_text("Live")
    reading = page.locator("[data-post='x/20']")
    reading.scroll_into_view_if_needed()
    top = reading.bounding_box()["y"]
    put(filled.store, *(post(f"new{n}", created_at=now()) for n in range(3)))
    expect(page.locator("#size")).to_have_text("Posts: 44")
    expect(page.locator("[data-post^='x/new']")).to_have_count(3)
    assert reading.bounding_box()["y"] == pytest.approx(top, abs=2)


def test_a_subject_keeps_its_spellings_and_a_group_takes_the_teams_name(filled, visit):
    save_subject(filled.store, "Radio", ["الإذاعة"])
    put(filled.store, post("w", created_at=now()), label="hate", groups=["women"])
    page = visit("/subjects")
    page.locator("#add-subject").get_by_label("Name").fill("Radio")
    page.locator("#add-subject textarea").fill("راديو")
    page.locator("#add-subject").get_by_role("button", name="Add").click()
    expect(page.locator("summary", has_text="Radio")).to_have_text("Radio الإذاعة راديو")

    women = page.locator("#group-women")
    women.locator("summary").click()
    women.get_by_label("Name · English").fill("Women candidates")
    women.get_by_role("button", name="Save").click()
    expect(women.locator("summary")).to_have_text("Women candidates Edited")
    page.goto("/")
    expect(page.locator("#attacked tbody th").first).to_have_text("Women candidates")


def test_the_overview_follows_new_posts_and_empties_on_sign_out(filled, visit, monkeypatch):
    monkeypatch.setattr("marqab.web.feed.CHECK_SECONDS", 0.5)
    page = visit("/", "viewer")
    expect(page.locator(".live")).to_have_text("Live")
    put(filled.store, post("new", created_at=now()), label="hate")
    expect(page.locator("#flagged .post").first).to_have_attribute("data-post", "x/new")
    expect(page.locator(".stat b").first).to_have_text("41")
    revoke_all(filled.store, filled.account("viewer").id, "session")
    expect(page).to_have_url(re.compile("/sign-in"))


def test_search_ignores_spelling_and_exports_what_it_finds(filled, visit):
    page = visit("/posts", "viewer")
    page.get_by_role("searchbox").fill("اذاعـة")
    page.keyboard.press("Enter")
    expect(page.locator(".post-text")).to_have_text(["افتتاح الإذاعة"])
    expect(page.locator("mark")).to_have_text("الإذاعة")
    page.get_by_text("Export").click()
    with page.expect_download() as saved:
        page.get_by_label("Posts, CSV").click()
    rows = csv.DictReader(saved.value.path().read_text("utf-8-sig").splitlines())
    assert [row["id"] for row in rows] == ["root"]


def test_flagged_text_is_blurred_until_asked_for_and_stays_text(filled, visit):
    page = visit("/posts?label=identity")
    expect(page.locator(".live")).to_have_text("Live")
    put(filled.store, post("no", created_at=now()))
    put(filled.store, post("new", f"{HOSTILE}\n\ndata: x", created_at=now()), label="hate")
    card = page.locator("[data-post='x/new']")
    expect(card.locator(".post-text")).to_have_css("filter", re.compile("blur"))
    card.get_by_role("button", name="Show text").click()
    expect(card.locator(".post-text")).to_have_css("filter", "none")
    expect(card.locator(".post-text")).to_contain_text(HOSTILE)
    expect(page.locator(".post")).to_have_count(5)

    expect(page.locator(".live")).to_have_text("Paused")
    put(filled.store, post("later", created_at=now()), label="hate")
    page.get_by_role("button", name="Pause").click()
    expect(page.locator(".post").first).to_have_attribute("data-post", "x/later")


def test_a_reviewer_opens_a_post_in_its_thread_and_marks_an_incident(filled, visit, classifier):
    reply = {"thread_id": "root", "parent_id": "h0", "url": "https://x.com/i/status/1"}
    new = Post(platform="x", id="rude", text=INSULT, created_at=now(), **reply)
    Processor(filled.store, classifier).process([new])
    page = visit("/posts", "reviewer")
    page.get_by_role("link", name="Open").first.click()
    expect(page.locator(".thread .post")).to_have_count(7)
    expect(page.locator(".deep .current mark").first).to_be_attached()
    expect(page.get_by_role("link", name="Open the original")).to_have_attribute(
        "href", reply["url"]
    )
    page.locator("#incident textarea").fill(HOSTILE)
    page.get_by_role("button", name="Mark as an incident").click()
    expect(page.locator("#incident .post-text")).to_have_text(HOSTILE)
    assert [incident["id"] for incident in list_incidents(filled.store)] == ["rude"]
    mark_incident(filled.store, "x", "rude", "reported", by="a colleague")
    page.locator("#incident textarea").fill("Only a note")
    page.locator("#incident").get_by_role("button", name="Save").click()
    expect(page.locator("#incident .post-text")).to_have_count(2)
    mark_incident(filled.store, "x", "h1", note="Not for the platform")
    page.goto("/posts/incidents?status=reported")
    expect(page.locator(".post")).to_contain_text("Only a note")
    link = page.get_by_role("link", name="Download the evidence").get_attribute("href")
    with ZipFile(BytesIO(page.request.get(link).body())) as bundle:
        content = b"".join(map(bundle.read, bundle.namelist()))
    assert b"Only a note" in content and b"Not for the platform" not in content


def test_a_reply_to_a_handle_is_labelled_right_to_left(site, visit):
    put(site.store, post(1, "@user https://example.org/a صباح الخير يا جماعة"))
    audit = site.client().post("/api/v1/review/audits", json={"name": "first"}).json()
    text = visit(f"/review/{audit['id']}/label", "reviewer").locator("[data-text]")
    expect(text).to_have_text("@user https://example.org/a صباح الخير يا جماعة")
    expect(text).to_have_css("direction", "rtl")


def test_an_article_is_shown_passage_by_passage(site, visit):
    page = visit("/try", "viewer")
    calm = "افتتحت البلدية اليوم مكتبة عامة جديدة في وسط المدينة بحضور عدد من السكان. " * 6
    page.get_by_role("textbox").fill(f"😀 {calm}\n\n{INSULT}\n\n{calm}\n\n{HOSTILE}")
    page.get_by_role("button", name="Classify").click()
    rude = page.locator("#result .post", has=page.locator(".badge:is(.abusive, .hate)"))
    expect(rude.first).to_contain_text(INSULT)
    assert all(word in INSULT for word in rude.first.locator("mark").all_inner_texts())
    expect(page.locator("#result .post").first).to_contain_text(INSULT)
    expect(page.locator("#result details .post .badge").first).to_have_text("Normal")
    page.get_by_role("link", name="Français").click()
    expect(page.locator("html")).to_have_attribute("lang", "fr")
    expect(page.locator("#result .post").first).to_contain_text(INSULT)


def test_the_saved_report_needs_no_server_and_quotes_no_post(filled, visit, tmp_path):
    page = visit("/report?since=1h", "viewer")
    page.locator(".page-head summary").click()
    with page.expect_download() as saved:
        page.get_by_role("link", name="English, HTML").click()
    saved.value.save_as(file := tmp_path / "report.html")
    assert not re.search(r"href=|src=\"|<script|خونة", file.read_text("utf-8"))
    page.goto(file.as_uri())
    expect(page.locator("article")).to_have_css("display", "flex")
    expect(page.locator("#summary tbody tr").first).to_contain_text("+80.0")
    expect(page.locator("#method")).to_contain_text("Hate is offensive language")


TABLES = ["/", "/rates?by=watch&by=group", "/sources", "/subjects", "/report?since=24h"]
OTHERS = [
    "/posts",
    "/posts/thread?platform=x&id=h0",
    "/wall",
    "/campaigns",
    "/narratives",
    "/accuracy",
    "/try",
    "/team",
    "/account",
    "/alerts",
    "/review",
]


@pytest.mark.parametrize(
    ("lang", "width", "paths"), [("ar", 360, TABLES + OTHERS), ("fr", 1200, TABLES)]
)
def test_no_page_is_wider_than_the_screen(filled, visit, lang, width, paths):
    put(filled.store, post("long", "w" * 3000, created_at=now(), watches=("w" * 100,)))
    page = visit("/healthz", viewport={"width": width, "height": 700}, locale=lang)
    for path in paths:
        assert page.goto(path).ok
        assert page.evaluate("document.dir") == ("rtl" if lang == "ar" else "ltr")
        assert page.evaluate("document.documentElement.scrollWidth") <= width, path
