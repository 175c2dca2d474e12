import re
import time
from contextlib import closing
from datetime import timedelta
from zipfile import ZipFile

import pyotp
import pytest
from fastapi import APIRouter

from marqab.alerts.lifecycle.erasure import erase_from_alerts
from marqab.review import labelling
from marqab.review.presets import PRESETS
from marqab.review.projects import assign_dialects, create_project, summary
from marqab.review.queues import Queue, fill
from marqab.settings import Settings
from marqab.storage.access.audit_log import list_entries, record
from marqab.storage.access.credentials import issue
from marqab.storage.keys import checked_key, save_key
from marqab.storage.opening import open_store
from marqab.storage.review.projects import get_project
from marqab.storage.review.tables import SKIPPED
from marqab.storage.upkeep.backup import restore_backup, write_backup
from marqab.web.access import team
from tests.storage.samples import post, put
from tests.web.site import Site

PASSWORD = "olive lantern harbour"


def joined(site, name="lina", role="viewer"):
    """A client that has accepted an invitation, as a person would."""
    invited = site.client("admin").post("/api/v1/accounts", json={"name": name, "role": role})
    client = site.client(None)
    secret = invited.json()["link"].rpartition("/")[2]
    session = client.post("/api/v1/session/link", json={"secret": secret, "password": PASSWORD})
    client.headers["X-CSRF-Token"] = session.json()["csrf_token"]
    client.account_id = invited.json()["account"]["id"]
    return client


def sign_in(site, name="lina", password=PASSWORD, **more):
    given = {"name": name, "password": password, **more}
    return site.client(None).post("/api/v1/session", json=given)


def test_the_owner_link_signs_in_once(any_site):
    link, owner = team.owner_link(any_site.store), any_site.client(None)
    owner.head(link)
    entered = owner.get(link, follow_redirects=False)
    assert re.search("HttpOnly.*SameSite=lax", entered.headers["set-cookie"])
    assert owner.get("/api/v1/account").json()["role"] == "admin"
    assert any_site.client(None).get(link).status_code == 404


def test_a_new_owner_link_cancels_the_last(site):
    first, _ = team.owner_link(site.store), team.owner_link(site.store)
    assert site.client(None).get(first).status_code == 404


def test_an_invitation_survives_a_preview_and_a_weak_password_but_not_its_use(any_site):
    invited = any_site.client().post("/api/v1/accounts", json={"name": " Lina\u200f "}).json()
    guest, secret = any_site.client(None), invited["link"].rpartition("/")[2]

    def choose(password):
        return guest.post("/api/v1/session/link", json={"secret": secret, "password": password})

    assert "lina" in guest.get(invited["link"]).text
    assert [choose(p).status_code for p in ("short", PASSWORD, PASSWORD)] == [400, 200, 404]
    assert sign_in(any_site, "LINA").json()["role"] == "viewer"


def test_expired_links_and_sessions_are_refused(site):
    account, past = site.account("admin"), timedelta(seconds=-1)
    client = site.client(None)
    client.cookies.set("marqab", issue(site.store, "session", account.id, past)[1])
    assert client.get("/api/v1/account").status_code == 401
    link = issue(site.store, "owner_link", account.id, past)[1]
    assert client.get(f"/enter/{link}").status_code == 404


def test_a_secret_works_only_as_its_own_kind(site):
    client = site.client(None)
    client.cookies.set("marqab", site.token("admin"))
    assert client.get("/api/v1/accounts").status_code == 401
    assert client.get(f"/enter/{site.token('admin')}").status_code == 404


def test_the_store_holds_no_secret_in_the_clear(site):
    secrets = [PASSWORD, joined(site).cookies["marqab"], site.token("read")]
    stored = b"".join(path.read_bytes() for path in site.settings.home.glob("*") if path.is_file())
    assert b"$argon2id$" in stored
    assert not [secret for secret in secrets if secret.encode() in stored]


def test_a_wrong_name_and_a_wrong_password_look_the_same_and_are_logged(site):
    joined(site)
    unknown, wrong = sign_in(site, name="my real password"), sign_in(site, password="guess")
    assert (unknown.status_code, unknown.json()) == (401, wrong.json())
    refused = list_entries(site.store, action="session.refuse")
    assert [entry.actor for entry in refused] == ["lina", "(unknown)"]


def test_guessing_is_throttled_even_when_the_guess_is_right(site):
    joined(site)
    assert [sign_in(site, password="guess").status_code for _ in range(5)] == [401] * 5
    refused = sign_in(site)
    assert refused.status_code == 429
    assert 0 < int(refused.headers["retry-after"]) <= 900


def test_an_authenticator_code_is_needed_and_works_once(any_site):
    lina = joined(any_site)
    begun = lina.post("/api/v1/account/totp", json={"current_password": PASSWORD}).json()
    codes = pyotp.TOTP(begun["secret"])
    assert sign_in(any_site).status_code == 200
    assert lina.post("/api/v1/account/totp/confirm", json={"code": "1"}).status_code == 400
    assert lina.post("/api/v1/account/totp/confirm", json={"code": codes.now()}).is_success
    code = codes.at(int(time.time()) + 30)
    arabic = code.translate(str.maketrans("0123456789", "٠١٢٣٤٥٦٧٨٩"))
    attempts = [sign_in(any_site, code=each).status_code for each in ("", arabic, code)]
    assert attempts == [401, 200, 401]


def test_an_authenticator_in_a_backup_works_only_with_the_key(site, tmp_path):
    lina = joined(site)
    begun = lina.post("/api/v1/account/totp", json={"current_password": PASSWORD}).json()
    codes = pyotp.TOTP(begun["secret"])
    lina.post("/api/v1/account/totp/confirm", json={"code": codes.now()})
    with (backup := tmp_path / "backup").open("wb") as file:
        write_backup(site.store, file)
    with ZipFile(backup) as archive:
        held = b"".join(map(archive.read, archive.namelist()))
    assert b"lina" in held and begun["secret"].encode() not in held

    settings = Settings(home=tmp_path / "elsewhere")
    with open_store(settings) as store, closing(Site(settings, store)) as restored:
        restore_backup(store, backup, erase_from_alerts=erase_from_alerts)
        refused = sign_in(restored, code=codes.at(int(time.time()) + 30))
        assert refused.status_code == 400 and "reset your account" in refused.text
        assert sign_in(restored, password="a wrong one").status_code == 401
        save_key(settings, checked_key(site.store))
        assert sign_in(restored, code=codes.at(int(time.time()) + 30)).is_success


def test_changing_a_password_needs_the_old_one_and_ends_other_sessions(site):
    here, elsewhere = joined(site), site.client("viewer", "lina")
    change = {"password": "كلمة سر طويلة وجديدة"}
    assert here.post("/api/v1/account/password", json=change).status_code == 403
    change["current_password"] = PASSWORD
    assert here.post("/api/v1/account/password", json=change).is_success
    assert [c.get("/api/v1/account").status_code for c in (here, elsewhere)] == [200, 401]
    assert sign_in(site, password=change["password"]).is_success


def test_a_reset_signs_the_person_out_and_removes_the_password(site):
    lina = joined(site)
    reset = site.client().post(f"/api/v1/accounts/{lina.account_id}/reset").json()
    assert lina.get("/api/v1/account").status_code == 401
    assert sign_in(site).status_code == 401
    assert "Choose a password" in lina.get(reset["link"]).text


def test_admins_end_sessions_and_people_sign_out(site):
    first, admin = joined(site), site.client()
    admin.delete(f"/api/v1/accounts/{first.account_id}/sessions")
    assert first.get("/api/v1/account").status_code == 401
    stolen = dict(admin.cookies)
    admin.post("/api/v1/session/end")
    admin.cookies.update(stolen)
    assert admin.get("/api/v1/account").status_code == 401


def test_a_token_shrinks_with_its_account_and_dies_with_it(any_site):
    lina, admin, script = joined(any_site, role="admin"), any_site.client(), any_site.client(None)
    made = lina.post("/api/v1/tokens", json={"label": "cron", "scopes": ["admin", "read"]})
    script.headers["Authorization"] = f"Bearer {made.json()['token']}"

    def after(**change):
        assert admin.patch(f"/api/v1/accounts/{lina.account_id}", json=change).is_success
        return script.get("/api/v1/accounts").status_code

    assert [after(), after(role="viewer"), after(disabled=True)] == [200, 403, 401]
    assert sign_in(any_site).status_code == 401
    assert after(disabled=False) == 401


def test_tokens_are_revoked_at_once_and_only_by_their_owner_or_an_admin(site):
    viewer, script = site.client("viewer"), site.client(None)
    assert viewer.post("/api/v1/tokens", json={"label": "x", "scopes": ["push"]}).status_code == 400
    made = viewer.post("/api/v1/tokens", json={"label": "x", "scopes": ["read"]}).json()
    script.headers["Authorization"] = f"Bearer {made['token']}"
    assert site.client("reviewer").delete(f"/api/v1/tokens/{made['id']}").status_code == 404
    assert script.get("/api/openapi.json").status_code == 200
    assert site.client().delete(f"/api/v1/tokens/{made['id']}").status_code == 204
    assert script.get("/api/openapi.json").status_code == 401


def test_a_token_cannot_make_tokens_or_read_posts_from_an_address(site):
    token = site.token("admin", "read")
    more = {"label": "x", "scopes": ["read"]}
    assert site.script("admin").post("/api/v1/tokens", json=more).status_code == 403
    assert site.client(None).get("/api/v1/posts", params={"token": token}).status_code == 403


def test_the_last_admin_stays(any_site):
    admin = any_site.client()
    path = f"/api/v1/accounts/{any_site.account('admin').id}"
    for change in ({"role": "viewer"}, {"disabled": True}):
        assert "needs one admin" in admin.patch(path, json=change).json()["detail"]
    assert admin.get("/api/v1/account").json()["role"] == "admin"


def test_the_audit_log_names_who_did_what(any_site):
    joined(any_site)
    entries = any_site.client().get("/api/v1/audit-log").json()
    assert [(e["actor"], e["action"], e["target"]) for e in entries] == [
        ("lina", "session.start", ""),
        ("admin", "account.invite", "lina"),
    ]


def test_a_route_that_names_no_scope_is_refused(site):
    router = APIRouter()
    router.get("/api/v1/forgotten")(lambda: "secret")
    site.app.include_router(router)
    assert site.client().get("/api/v1/forgotten").status_code == 403


@pytest.mark.parametrize("wanted", ["//evil.test", "/\\evil.test", "https://evil.test", "/\t/x"])
def test_sign_in_never_leads_to_another_site(site, wanted):
    answer = site.client().get("/sign-in", params={"next": wanted}, follow_redirects=False)
    assert answer.headers["location"] == "/"


def test_refusals_reach_people_in_their_language(site):
    refused = site.client("viewer").get("/api/v1/accounts", headers={"Accept-Language": "ar"})
    assert "دورك" in refused.json()["detail"]


@pytest.mark.parametrize("change", [{"disabled": True}, {"role": "reviewer"}, None])
def test_the_links_that_an_admin_made_end_with_their_powers(site, change):
    leaving, staying = joined(site, "omar", "admin"), site.client("admin")
    lina = joined(site).account_id
    links = [
        leaving.post("/api/v1/accounts", json={"name": "spare", "role": "admin"}),
        leaving.post(f"/api/v1/accounts/{lina}/reset"),
        staying.post("/api/v1/accounts", json={"name": "guest"}),
    ]
    path = f"/api/v1/accounts/{leaving.account_id}"
    staying.patch(path, json=change) if change else staying.post(f"{path}/reset")

    visits = [site.client(None).get(link.json()["link"]) for link in links]
    assert [visit.status_code for visit in visits] == [404, 404, 200]


def test_the_only_admin_who_can_sign_in_cannot_step_down(any_site):
    omar = joined(any_site, "omar", "admin")
    invited = omar.post("/api/v1/accounts", json={"name": "rana", "role": "admin"}).json()
    me = f"/api/v1/accounts/{omar.account_id}"
    for change in ({"role": "viewer"}, {"disabled": True}):
        assert "who can sign in" in omar.patch(me, json=change).json()["detail"]
    assert omar.patch(me, json={}).json()["role"] == "admin"

    accept = {"secret": invited["link"].rpartition("/")[2], "password": PASSWORD}
    any_site.client(None).post("/api/v1/session/link", json=accept)
    assert omar.patch(me, json={"role": "viewer"}).json()["role"] == "viewer"


def test_a_reset_ends_a_lockout(site, cli):
    joined(site)
    assert [sign_in(site, password="wrong").status_code for _ in range(6)][-2:] == [401, 429]
    secret = cli("account", "reset", "lina").stdout.strip().rpartition("/")[2]
    site.client(None).post("/api/v1/session/link", json={"secret": secret, "password": PASSWORD})
    assert sign_in(site).status_code == 200


def test_the_audit_log_follows_a_person_through_renames_and_tokens(store):
    for actor, action, target in [
        ("owner", "watch.add", "1"),
        ("owner (Night Script)", "watch.add", "2"),
        ("owner", "account.password", "sara"),
        ("sara (Night Script)", "watch.add", "4"),
        ("owner", "watch.add", "another person"),
        ("sarah", "watch.add", "a third"),
        ("(command line)", "watch.add", "7"),
    ]:
        record(store, actor, action, target)

    def found(who):
        return [entry.target for entry in reversed(list_entries(store, who))]

    assert found(" SARA ") == ["1", "2", "sara", "4"]
    assert found("Owner") == ["1", "2", "sara", "4", "another person"]
    assert (found("night script"), found("sara (Night Script)")) == (["2", "4"], ["4"])
    assert (found("(command line)"), found("nobody")) == (["7"], [])


def test_a_restore_lets_nobody_back_in(any_site, tmp_path):
    store, admin, lina = any_site.store, any_site.client("admin"), joined(any_site)
    revoked, kept = any_site.script("read"), any_site.script("read")
    with (tmp_path / "saved").open("wb") as stream:
        write_backup(store, stream)
    admin.delete(f"/api/v1/tokens/{admin.get('/api/v1/tokens').json()[0]['id']}")
    admin.patch(f"/api/v1/accounts/{lina.account_id}", json={"disabled": True})

    restore_backup(store, tmp_path / "saved", erase_from_alerts=erase_from_alerts, replace=True)

    any_site.app.state.runtime.callers.forget()
    answers = [client.get("/api/v1/posts") for client in (revoked, lina, kept, admin)]
    assert [answer.status_code for answer in answers] == [401, 401, 200, 200]
    assert sign_in(any_site).status_code == 401
    assert len(list_entries(store, action="token.revoke")) == 1
    assert joined(any_site, "new").get("/api/v1/posts").status_code == 200


def test_a_reviewers_work_follows_a_change_of_name(any_site):
    store, lina = any_site.store, joined(any_site, role="reviewer")
    put(store, post(1))
    id = create_project(store, "check", PRESETS["categories"], reviewers=2).id
    fill(store, id, Queue(size=1))
    labelling.record(store, id, labelling.next_item(store, id, "lina"), "lina", SKIPPED, {}, None)
    assign_dialects(store, id, "lina", ["gulf"])
    renamed = {"name": "lena", "password": PASSWORD, "current_password": PASSWORD}
    assert lina.post("/api/v1/account/password", json=renamed).status_code == 204
    project = get_project(store, id)
    assert [summary(store, project, name)["yours"] for name in ("lena", "lina")] == [1, 0]
    assert project.dialects == {"lena": ["gulf"]}
