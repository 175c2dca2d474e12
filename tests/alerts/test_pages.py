"""The alert pages in a real browser."""

import feedparser
import pytest
from playwright.sync_api import expect, sync_playwright

from marqab.alerts.rules import change_rule, get_rule
from marqab.alerts.sending.channels import change_channel, get_channel
from marqab.alerts.sending.notifiers import open_service
from tests.alerts.conftest import rule
from tests.browsing import patient_context

HOSTILE = "<img src=x onerror=alert(1)> صراصير"


@pytest.fixture(scope="module")
def browser(chromium):
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def visit(browser, site):
    problems = []
    with patient_context(browser, base_url=site.url) as context:
        context.route(lambda url: not url.startswith(site.url), lambda route: route.abort())

        def open_page(path, role="admin"):
            site.sign_in(context, role)
            page = context.new_page()
            page.on("pageerror", problems.append)
            page.goto(path)
            return page

        yield open_page
    assert not problems


def test_a_reviewer_sees_an_alert_arrive_reads_its_posts_and_acknowledges_it(scene, visit):
    page = visit("/alerts", "reviewer")
    expect(page.get_by_text("Nothing needs attention.")).to_be_visible()
    scene.threat(HOSTILE, watches=(HOSTILE,))
    scene.look()
    page.get_by_role("link", name=f"Threat of violence in {HOSTILE}").click()
    page.get_by_role("button", name="Show text").click()
    expect(page.locator(".post-text")).to_have_text(HOSTILE)
    assert page.locator("main img").count() == 0
    page.get_by_role("button", name="Acknowledge").click()
    expect(page.get_by_text("Acknowledged by reviewer")).to_be_visible()


def test_an_admin_tries_a_rule_then_saves_and_edits_it(scene, visit):
    scene.put(scene.post(HOSTILE, live=False))
    page = visit("/alerts/rules")
    form = page.locator("#new-rule")
    form.get_by_label("Name").fill("شتائم?")
    form.get_by_label("Terms").fill("صراصير\nجرذان")
    form.get_by_role("button", name="Try on history").click()
    expect(form.get_by_role("status")).to_contain_text("would have raised: 1")
    form.get_by_role("button", name="Add the rule").click()

    saved = page.locator('[data-rule="شتائم?"]')
    saved.get_by_text("Edit").click()
    saved.locator("[name=watch]").select_option("news")
    saved.get_by_role("button", name="Try on history").click()
    expect(saved.get_by_role("status")).to_contain_text("would have raised")
    # A colleague's change, made while this page is open.
    change_rule(scene.store, "شتائم?", {"terms": ["صراصير", "جرذان", "قمل"]})
    saved.get_by_role("button", name="Save").click()
    expect(saved.locator(".chip")).to_have_text("news")
    assert get_rule(scene.store, "شتائم?").terms == ("صراصير", "جرذان", "قمل")


def test_an_admin_adds_a_webhook_and_sends_a_test(hook, visit):
    page = visit("/alerts/channels")
    page.get_by_label("Name", exact=True).fill("desk")
    page.get_by_label("Send to").select_option("address")
    page.get_by_label("Address of the channel").fill(hook.url)
    page.get_by_role("button", name="Add the channel").click()
    expect(page.get_by_label("Signing secret")).to_be_visible()
    assert page.get_by_label("Signing secret").input_value().startswith("whsec_")
    page.get_by_role("link", name="Done").click()
    page.get_by_role("button", name="Send test").click()
    expect(page.get_by_text("Test sent")).to_be_visible()
    assert [request.json["type"] for request in hook.requests] == ["test"]
    hook.statuses.append(500)
    page.get_by_role("button", name="Send test").click()
    expect(page.get_by_text("status 500")).to_be_visible()
    expect(page.get_by_text("Test sent")).to_be_hidden()


def test_an_admin_adds_e_mail_and_telegram_without_writing_a_url(mailbox, site, visit):
    page, password = visit("/alerts/channels"), "a%41&+ @/?#:ب"
    typed = {"Name": "mail", "Recipients": "a+b@example.org,c@example.org", "Port": "465"}
    typed |= {"Sender": "marqab@example.org", "Mail server (SMTP)": "127.0.0.1"}
    typed |= {"User name on that server": "me@example.org", "Password on that server": password}
    telegram = {"Name": "chat", "Bot token, from @BotFather": "123456789:ab_c", "Chat ID": "-42"}
    for service, fields in (("mail", typed), ("telegram", telegram)):
        form = page.locator("#new-channel")
        form.get_by_label("Send to").select_option(service)
        for label, value in fields.items():
            form.get_by_label(label, exact=True).fill(value)
        form.get_by_role("button", name="Add the channel").click()
        expect(page.locator(f"[data-channel={fields['Name']}]")).to_be_visible()
    urls = (get_channel(site.store, name).url for name in ("chat", "mail"))
    chat, mail = (open_service(url, site.store.settings) for url in urls)
    assert (mail.user, mail.password, mail.secure_mode) == ("me@example.org", password, "ssl")
    assert get_channel(site.store, "mail").all_recipients() == ["a+b@example.org", "c@example.org"]
    assert (chat.bot_token, chat.targets) == ("123456789:ab_c", [(-42, None)])

    saved = page.locator("[data-channel=mail]")
    saved.get_by_text("Edit").click()
    expect(saved.get_by_label("Recipients")).to_have_value("a+b@example.org\nc@example.org")
    change_channel(site.store, "mail", {"recipients": ["d@example.org"]})
    saved.get_by_label("Language").select_option("fr")
    saved.get_by_role("button", name="Save").click()
    expect(saved.locator(".chip", has_text="d@example.org")).to_be_visible()
    saved.get_by_text("Edit").click()
    saved.locator("[data-chooses]").select_option("mail")
    plain = {"from": "marqab@example.org", "smtp": "127.0.0.1", "port": str(mailbox.port)}
    for part, value in plain.items():
        saved.locator(f"[data-part={part}]").fill(value)
    saved.get_by_label("Encryption").select_option("insecure")
    with page.expect_navigation():
        saved.get_by_role("button", name="Save").click()
    saved.get_by_role("button", name="Send test").click()
    expect(saved.get_by_text("Test sent")).to_be_visible()
    assert [message["To"] for message in mailbox.messages] == ["d@example.org"]


def test_a_viewer_reads_in_arabic_and_takes_a_feed_but_changes_nothing(scene, site, visit):
    rule(scene, "list", "watchlist", terms=["صراصير"])
    scene.put(scene.post(HOSTILE))
    scene.look()
    page = visit("/alerts?lang=ar&watch=news", "viewer")
    expect(page.get_by_text("ما زال يتعلّم")).to_be_visible()
    assert page.locator("[data-alert] button").count() == 0
    page.get_by_role("button", name="إنشاء عنوان للخلاصة").click()
    address = page.locator("input[readonly]")
    expect(address).to_be_visible()
    feed = feedparser.parse(site.client(None).get(address.input_value()).content)
    assert "ظهرت كلمات من القائمة" in feed.entries[0].title
    page.goto("/alerts/rules")
    assert page.locator("main form").count() == 0
