import pytest
from playwright.sync_api import expect, sync_playwright

from marqab.review import labelling
from marqab.review.corpus import team_labels
from marqab.storage.query.posts import get_post
from marqab.storage.review.projects import read_items
from marqab.storage.write.writing import erase_posts
from tests.browsing import patient_context
from tests.review.samples import add_posts, label
from tests.storage.samples import post, put

HOSTILE = "<img src=x onerror=alert(1)> 100%s"


@pytest.fixture
def page(site, chromium):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        context = patient_context(browser)
        site.sign_in(context, "admin")
        page, problems = context.new_page(), []
        page.on("pageerror", lambda error: problems.append(error))
        page.on("dialog", lambda dialog: problems.append(dialog.message))
        yield page
        browser.close()
    assert problems == []


def press(page, *keys):
    """Press the keys, and wait for the desk to move to another post."""
    desk = page.locator("[data-desk]")
    expect(desk).to_have_attribute("aria-busy", "false")
    item = desk.get_attribute("data-item")
    for key in keys:
        page.keyboard.press(key)
    expect(desk).not_to_have_attribute("data-item", item)


def test_a_project_is_set_up_and_labelled_by_keyboard(page, site):
    put(site.store, post(1, "المنشور الأصلي هنا", thread_id="1"))
    put(site.store, post(2, HOSTILE, thread_id="1", parent_id="1"), label="hate")
    put(site.store, post(3, "كلام آخر مختلف"), label="abusive")
    page.goto(f"{site.url}/review")
    form = page.locator("#new-project")
    form.get_by_text("Start a project").click()
    form.get_by_label("Name", exact=True).fill("pilot")
    form.locator("[name=preset]").select_option("categories")
    form.get_by_text("Add a question of your own").click()
    form.locator("[data-part=prompt]").fill(HOSTILE)
    form.locator("[data-part=key]").fill("rumour")
    form.get_by_text("Create the project").click()
    page.get_by_role("button", name="Add posts").click()
    page.get_by_role("link", name="Label posts").click()

    expect(page.locator("[data-text]")).to_have_text(HOSTILE)
    expect(page.locator("[data-before]")).to_have_text("المنشور الأصلي هنا")
    expect(page.get_by_text("Attacks, demeans or threatens people").first).to_be_visible()
    press(page, "1", "1")
    press(page, "u")
    press(page, "2", "u", "3", "1", "2", "Enter", "2")
    assert page.locator("main img").count() == 0
    [row] = team_labels(site.store)
    assert (row["label"], row["categories"], row["rumour"]) == ("hate", ["origin", "religion"], 1)
    press(page, "s")
    press(page, "d", "s", "Enter")
    expect(page.get_by_text("Nothing is left for you here.")).to_be_visible()

    page.get_by_text("See the result").click()
    page.get_by_role("link", name="To settle: 2").click()
    expect(page.locator("[data-opinions]")).to_contain_text("Wants to discuss it s")
    press(page, "1", "1", "Enter")
    press(page, "2", "1", "Enter")
    assert [row["label"] for row in team_labels(site.store)] == ["hate", "normal", "abusive"]


def test_an_audit_is_started_and_labelled_in_arabic(page, site):
    add_posts(site.store, 20)
    page.goto(f"{site.url}/review?lang=ar")
    page.locator("#new-audit summary").click()
    page.locator("#new-audit [name=name]").fill("آذار")
    page.locator("#new-audit button.primary").click()
    page.locator("a[href$='/label']").click()
    expect(page.locator("legend").first).to_have_text("ما نوع هذا المنشور؟")
    press(page, "1")
    expect(page.locator("[data-desk]")).to_have_attribute("aria-busy", "false")
    # On an Arabic layout, the key at U types ع.
    page.dispatch_event("body", "keydown", {"key": "ع", "code": "KeyU"})
    expect(page.locator("[data-count]")).to_have_text("0 / 20")


def test_the_desk_survives_double_clicks_erasures_and_second_thoughts(page, site, new_project):
    store, text = site.store, page.locator("[data-text]")
    project = new_project(store, posts=4, reviewers=2, preset="groups")
    hate = {"label": "hate", "categories": ["origin", "gender"], "violence": "no"}
    label(store, project, "other", answer=lambda _: hate)
    items = read_items(store, project)
    page.goto(f"{site.url}/review/{project.id}/label")
    expect(text).to_have_text(items[0].text)
    normal = page.locator("[data-option=normal]")
    normal.click()
    expect(text).to_have_text(items[1].text)
    normal.dispatch_event("click", {"detail": 2})
    with store.write(exclusive=True) as connection:
        erase_posts(connection, [items[1].post])
    press(page, "1")
    expect(page.locator("[data-error]")).to_be_visible()
    expect(text).to_have_text(items[2].text)
    press(page, "3", "1", "2", "Enter", *"syrian", "Enter", "Enter", "1")
    press(page, "1", "1")
    expect(page.locator("[data-count]")).to_have_text("3 / 3")

    page.goto(f"{site.url}/review/{project.id}/settle")
    press(page, "s")
    press(page, "Enter", *"syrian", "Enter", "Enter")
    [row] = team_labels(store)
    assert (row["categories"], row["groups"]) == (["origin"], ["syrians"])
    press(page, "u")
    assert team_labels(store) == []

    labelling.correct_post(store, items[0].post, "a", {"label": "hate", "categories": ["class"]})
    page.goto(f"{site.url}/posts/thread?platform=x&id={get_post(store, items[0].post)['id']}")
    for step in ("Save the decision", "Withdraw the correction"):
        page.get_by_text("Record your decision").click()
        page.locator("[value=gender]").check()
        with page.expect_navigation():
            page.get_by_text(step).click()
        saved = [(row["label"], row["categories"]) for row in team_labels(store)]
        assert saved == [("hate", ["gender", "class"])] * step.startswith("Save")

    labelling.adjudicate(store, project.id, items[0].id, "a", hate)
    page.goto(f"{site.url}/review/{project.id}")
    page.get_by_text("Terms for a watchlist").click()
    expect(page.get_by_role("alert").filter(visible=True)).to_contain_text("needs decided posts")
    with page.expect_download() as download:
        page.get_by_text("Corpus (JSON Lines)").click()
    assert download.value.suggested_filename.endswith(".zip")


@pytest.mark.parametrize("language", ["en", "fr", "ar"])
def test_every_page_opens_in_each_language(site, new_project, language):
    project = new_project(site.store, reviewers=2, preset="categories")
    for reviewer in "ab":
        label(site.store, project, reviewer)
    client = site.client("admin")
    client.post(f"/api/v1/review/projects/{project.id}/queue", json={"by": "quotas"})
    audit = client.post("/api/v1/review/audits", json={"name": "a"}).json()["id"]
    ids = project.id, audit, client.put("/api/v1/review/standing-audit", json={}).json()["id"]
    for path in ("", *(f"/{i}{p}" for i in ids for p in ("", "/label", "/settle"))):
        assert (
            f'<html lang="{language}"'
            in client.get(f"/review{path}?lang={language}").raise_for_status().text
        )
