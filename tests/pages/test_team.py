"""A team's first day, in a real browser."""

import time

import pyotp
from playwright.sync_api import expect

from marqab.web.access import team

PASSWORD = "olive lantern harbour"
HOSTILE = "<img src=x onerror=alert`1`>"


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def shown_once(page, panel):
    expect(page.locator(panel)).to_be_visible()
    return page.locator(f"{panel} input").input_value()


def test_the_owner_secures_the_account_and_signs_in_again(site, visit):
    page = visit(team.owner_link(site.store), None)
    page.goto("/account")
    page.get_by_label("New password").fill(PASSWORD)
    press(page, "Save the password")
    page.locator("#saved a").click()
    page.locator("#begin-totp input").fill(PASSWORD)
    press(page, "Set up")
    expect(page.get_by_alt_text("QR code")).to_be_visible()
    codes = pyotp.TOTP(page.locator("#totp code").inner_text())
    page.locator("#totp input").fill(codes.now())
    press(page, "Turn on")
    expect(page.get_by_text("Turned on")).to_be_visible()
    press(page, "Sign out")
    page.wait_for_url("**/sign-in")

    page.goto("/audit-log")
    page.get_by_label("Name").fill("owner")
    page.get_by_label("Password").fill(PASSWORD)
    press(page, "Sign in")
    expect(page.get_by_role("alert")).to_contain_text("is wrong")
    page.get_by_label("Code").fill(codes.at(int(time.time()) + 30))
    press(page, "Sign in")
    expect(page.get_by_role("cell", name="Authenticator turned on")).to_be_visible()


def test_an_admin_invites_a_reviewer_who_makes_a_token_and_is_then_disabled(site, visit):
    admin, script = visit("/team"), site.client(None)
    admin.get_by_label("Name").fill(HOSTILE)
    admin.locator("form.inline select").select_option("reviewer")
    press(admin, "Make an invitation link")

    expect(admin.locator("#link strong")).to_have_text(HOSTILE)
    guest = visit(shown_once(admin, "#link"), None)
    guest.get_by_label("New password").fill(PASSWORD)
    press(guest, "Save and sign in")
    guest.get_by_role("link", name="Account").click()
    guest.get_by_label("Used by").fill(HOSTILE)
    press(guest, "Make a token")
    script.headers["Authorization"] = f"Bearer {shown_once(guest, '#new-token')}"
    assert script.get("/api/v1/rates").status_code == 200
    assert guest.goto("/team").status == 403

    admin.goto("/audit-log")
    expect(admin.get_by_text(HOSTILE).first).to_be_visible()
    admin.goto("/team")
    press(admin, "Disable the account")
    expect(admin.get_by_text("Account disabled")).to_be_visible()
    assert script.get("/api/v1/rates").status_code == 401
    guest.goto("/account")
    expect(guest.get_by_role("heading", name="Sign in")).to_be_visible()
