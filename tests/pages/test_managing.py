"""The pages that change things, and what each role may do there, in a real browser."""

import pytest
from playwright.sync_api import expect

from marqab.jobs.watches import add_watch, list_watches
from marqab.storage.collection.pauses import pause_platform
from marqab.storage.query.filters import Filters
from marqab.storage.query.listing import list_posts
from marqab.storage.query.rates import rates
from tests.pages.conftest import HOSTILE

NAME = "<img src=x onerror=alert(1)> {a} #?%"
DROP = """([zone, name, text]) => {
  const dataTransfer = new DataTransfer();
  dataTransfer.items.add(new File([text], name));
  document.querySelector(zone).dispatchEvent(new DragEvent("drop", { dataTransfer }));
}"""


def test_an_empty_installation_leads_to_adding_a_watch(site, visit):
    page = visit("/")
    expect(page.get_by_text("There are no posts yet")).to_be_visible()
    form = page.locator("#add-watch")
    form.get_by_label("Address or hashtag").fill("ftp://nowhere")
    form.get_by_role("button").click()
    expect(form.get_by_role("alert")).to_be_visible()

    form.get_by_label("Address or hashtag").fill("#الانتخابات")
    form.get_by_label("Name").fill(NAME)
    form.get_by_role("button").click()
    page.locator(".watch").get_by_role("button", name="Pause").click()
    expect(page.locator(".watch .badge")).to_have_text("Paused")
    page.get_by_role("link", name=NAME).click()
    page.get_by_role("button", name="Remove").click()
    expect(page.get_by_text("There are no posts yet")).to_be_visible()


def test_a_blocked_platform_says_what_to_do_and_can_be_resumed(site, visit):
    add_watch(site.store, site.settings, "#الانتخابات")
    pause_platform(site.store, "x", "checkpoint", "A check.")
    page = visit("/sources")
    expect(page.locator(".watch .badge")).to_have_text("Blocked")
    expect(page.locator("#state > .notice")).to_contain_text("marqab login x")
    page.get_by_role("button", name="Resume").click()
    expect(page.locator(".watch .badge")).to_have_text("Next in line")


def test_a_dropped_file_is_previewed_corrected_and_imported(site, visit):
    page = visit("/sources")
    sheet = "text,said\nwrong,صباح الخير يا جماعة\ncolumn,<script>alert(1)</script> مرحبا بكم\n"
    page.evaluate(DROP, ["#import .drop", "survey.csv", sheet])
    expect(page.locator("td .post-text").first).to_have_text("wrong")
    page.locator("[name=text_column]").select_option("said")
    expect(page.locator("td .post-text").last).to_contain_text("<script>")
    assert list_posts(site.store, Filters()).posts == []

    page.get_by_label("under this name").fill("survey")
    page.get_by_role("button", name="Import", exact=True).click()
    expect(page.locator(".stat b")).to_have_text("2")
    page.get_by_role("link", name="See the overview").click()
    expect(page.locator("#trend")).to_contain_text("Posts with no date")
    assert len(list_posts(site.store, Filters(watches=("survey",), search="صباح")).posts) == 1
    page.goto("/sources")
    expect(page.locator("#state li", has_text="Dataset")).to_contain_text("Posts: 2")
    page.get_by_role("button", name="Undo the import").click()
    expect(page.get_by_text("There are no posts yet")).to_be_visible()


def test_a_failed_import_has_a_way_back_and_columns_can_be_kept(site, visit):
    page = visit("/sources")
    header, row = "text,date,page,region\n", "نعم,2026-01-05,p,r\n"
    page.evaluate(DROP, ["#import .drop", "late.csv", f"{header}{row * 5100}لا,02/03/2026,p,r"])
    page.locator("[name=watch_column]").select_option("page")
    page.wait_for_url("**watch_column=page**")
    page.get_by_label("region", exact=True).check()
    page.get_by_role("button", name="Update the preview").click()
    page.wait_for_url("**region**")
    page.get_by_role("button", name="Import", exact=True).click()
    expect(page.locator("#progress")).to_contain_text("Nothing was stored")
    expect(page.locator("#progress")).not_to_contain_text("--")

    failed = page.url
    page.evaluate(DROP, [".when-stopped .drop", "late.csv", header + row * 12])
    page.wait_for_url(lambda url: url != failed)
    page.get_by_role("button", name="Import", exact=True).click()
    expect(page.locator(".stat b")).to_have_text("12")
    (row,) = rates(site.store, Filters(), "watch", "region")
    assert (row["watch"], row["region"]) == ("p", "r")


def test_dates_that_can_be_read_two_ways_are_asked_about(site, visit):
    page = visit("/sources")
    page.evaluate(DROP, ["#import .drop", "days.csv", "text,date\nصباح الخير,02/03/2026\n"])
    expect(page.get_by_role("button", name="Import", exact=True)).to_be_disabled()
    page.locator("[aria-invalid=true]").select_option("month-first")
    expect(page.locator("tbody")).to_contain_text("3 Feb 2026")


def test_watches_are_added_from_a_spreadsheet(site, visit):
    page = visit("/sources")
    sheet = b"url,name,tags\nhttps://x.com/example,paper,media\nftp://nowhere,,\n"
    file = {"name": "list.csv", "mimeType": "text/csv", "buffer": sheet}
    page.locator("#bulk [type=file]").set_input_files(file)
    expect(page.locator("[data-field=added]")).to_have_text("paper")
    expect(page.locator("[data-field=problems]")).to_contain_text("3")
    # The redrawn list must not move the result.
    before = page.locator("#bulk-result").bounding_box()
    expect(page.locator("#state .watch")).to_have_count(1)
    assert page.locator("#bulk-result").bounding_box() == before
    assert [watch.name for watch in list_watches(site.store, site.settings)] == ["paper"]


def test_subjects_and_tags_become_breakdowns_and_filters(filled, visit):
    page = visit("/subjects")
    # The name is searched for too, so it must not be one that the hostile posts mention.
    page.locator("#add-subject").get_by_label("Name").fill(f"{HOSTILE} station")
    page.locator("#add-subject textarea").fill("اذاعة\nradio")
    page.locator("#add-subject").get_by_role("button", name="Add").click()
    expect(page.locator("summary", has_text="radio")).to_be_visible()
    page.get_by_label("vote").fill("media، north")
    page.keyboard.press("Enter")
    expect(page.locator("[data-by=tag] tbody th")).to_have_text(["media", "north"])
    page.locator("[data-by=subject] tbody th a").click()
    expect(page.locator("#totals")).to_contain_text("0 of 1")
    page.go_back()
    page.locator("[data-by=subject] a[href$='label=assessed']").click()
    expect(page.locator(".post-text")).to_have_text(["افتتاح الإذاعة"])


@pytest.mark.parametrize("role", ["viewer", "reviewer", "admin"])
def test_each_role_is_offered_only_what_it_may_do(filled, visit, role):
    add_watch(filled.store, filled.settings, "#الانتخابات", NAME)
    page = visit("/posts/thread?platform=x&id=h0", role)
    expect(page.locator(".current .post-text")).to_contain_text(HOSTILE)
    assert page.get_by_role("link", name="Open the original").count() == 0
    assert page.get_by_role("button", name="Mark as an incident").count() == (role != "viewer")
    assert page.get_by_role("button", name="Erase this post").count() == (role == "admin")
    for path in ("/sources", "/subjects"):
        page.goto(path)
        assert (page.locator("main [data-api]").count() > 0) == (role == "admin")
    for path in page.locator(".side nav a").evaluate_all("links => links.map(link => link.href)"):
        assert page.request.get(path).ok, path
    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_role("navigation")).to_have_count(0)
