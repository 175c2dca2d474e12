import json
import re

import httpx
import pytest
from fastapi.routing import iter_route_contexts
from hypothesis import given
from hypothesis import strategies as st
from sqlalchemy.exc import OperationalError
from starlette.exceptions import HTTPException

from marqab.errors import MarqabError
from marqab.storage.access.audit_log import list_entries
from marqab.web.access.guards import guards_of
from marqab.web.access.throttle import PER_ADDRESS, WINDOW_SECONDS, Throttle
from marqab.web.app import MAX_BODY_BYTES
from marqab.web.plain_input import plain_json
from tests.services.base import wait_until
from tests.web.site import Site

OPEN = {"/healthz", "/sign-in", "/enter/{secret}", "/api/v1/session", "/api/v1/session/link"}
INVITATION = {"name": "lina"}


def every_route(site):
    for route in iter_route_contexts(site.app.routes):
        for method in route.methods or ():
            scopes = [guard.scope for guard in guards_of(route)]
            yield method, route.path, re.sub(r"\{.*?\}", "1", route.path), scopes


def test_every_route_names_a_scope_and_only_signing_in_is_open(site):
    routes = list(every_route(site))
    assert [pattern for _, pattern, _, scopes in routes if not scopes] == []
    assert {pattern for _, pattern, _, scopes in routes if None in scopes} == OPEN


def test_strangers_and_tokens_of_another_scope_get_nowhere(site):
    stranger, script = site.client(None), site.script("metrics")
    for method, pattern, path, scopes in every_route(site):
        if pattern not in OPEN:
            answer = stranger.request(method, path, follow_redirects=False)
            assert answer.status_code == 401 or answer.headers["location"].startswith("/sign-in")
            assert scopes == ["metrics"] or script.request(method, path).status_code == 403, path


def test_a_viewer_can_change_nothing_but_their_own_account(site):
    harmless = {"account", "classify", "export", None}
    changes = [(path, scopes) for method, path, _, scopes in every_route(site) if method != "GET"]
    open_to_viewers = [path for path, scopes in changes if set(scopes) <= {"read", "feed"}]
    assert [path for path in open_to_viewers if not path.startswith("/try")] == []
    viewer = site.client("viewer")
    for method, _, path, scopes in every_route(site):
        if method != "GET" and not set(scopes) <= harmless | {"read"}:
            assert viewer.request(method, path).status_code == 403, path


def test_a_page_sends_strangers_to_sign_in_and_back(site):
    page = site.client(None).get("/audit-log?actor=lina")
    assert page.url.path == "/sign-in"
    assert 'data-then="/audit-log?actor=lina"' in page.text


@pytest.mark.parametrize(
    "headers",
    [{"X-CSRF-Token": ""}, {"Origin": "http://127.0.0.1:9"}, {"Origin": "null"}],
    ids=str,
)
def test_a_change_needs_the_csrf_token_and_this_origin(site, headers):
    admin = site.client()
    assert admin.post("/api/v1/accounts", json=INVITATION, headers=headers).status_code == 403
    own = {"Origin": "http://127.0.0.1"}
    assert admin.post("/api/v1/accounts", json=INVITATION, headers=own).status_code == 201


def test_another_site_cannot_sign_a_visitor_in(site):
    given, elsewhere = {"name": "a", "password": "b"}, {"Origin": "https://evil.test"}
    assert (
        site.client(None).post("/api/v1/session", json=given, headers=elsewhere).status_code == 403
    )


@pytest.mark.parametrize(
    ("host", "status"),
    [
        *((host, 200) for host in ("localhost:8750", "[::1]:1", "192.168.1.4", "LOCALHOST")),
        *((host, 400) for host in ("evil.test", "localhost.evil.test", "a@localhost", "", "[x")),
        *((host, 400) for host in ("localhost/x", "localhost:x", "127.0.0.1.evil.test")),
    ],
)
def test_only_known_host_names_are_answered(site, host, status):
    assert site.client(None).get("/sign-in", headers={"Host": host}).status_code == status
    assert site.client(None).get("/healthz", headers={"Host": host}).status_code == 200


def test_pages_forbid_inline_and_foreign_code_and_are_not_cached(site):
    headers = site.client().get("/account").headers
    assert "default-src 'self'" in headers["content-security-policy"]
    assert "unsafe" not in headers["content-security-policy"]
    assert (headers["cache-control"], headers["x-frame-options"]) == ("no-store", "DENY")


@pytest.mark.parametrize(
    ("proxy", "seen"), [("127.0.0.1", "203.0.113.9"), ("10.0.0.1", "127.0.0.1")]
)
def test_behind_a_proxy_links_are_public_and_cookies_secure(configure, sqlite_store, proxy, seen):
    site = Site(configure(public_url="https://Marqab.test/", trusted_proxies=proxy), sqlite_store)
    forwarded = {"Host": "marqab.test", "X-Forwarded-For": "203.0.113.9"}
    bearer = {"Authorization": f"Bearer {site.token('admin')}"}
    with httpx.Client(base_url=site.url, headers=forwarded) as client:
        link = client.post("/api/v1/accounts", json=INVITATION, headers=bearer).json()["link"]
        chosen = {"secret": link.rpartition("/")[2], "password": "olive lantern harbour"}
        origin = {"Origin": "https://marqab.test"}
        session = client.post("/api/v1/session/link", json=chosen, headers=origin)
    site.close()
    assert link.startswith("https://marqab.test/enter/")
    assert "Secure" in session.headers["set-cookie"]
    assert list_entries(sqlite_store)[0].address == seen


def test_a_public_url_with_a_path_is_refused_at_start(configure, sqlite_store):
    with pytest.raises(MarqabError, match="MARQAB_PUBLIC_URL"):
        Site(configure(public_url="https://example.test/marqab"), sqlite_store)


def test_large_and_deep_bodies_are_refused(site):
    script, as_json = site.script("classify"), {"Content-Type": "application/json"}

    def status(content):
        return script.post("/api/v1/classify", content=content, headers=as_json).status_code

    assert status(b" " * (MAX_BODY_BYTES + 1)) == 413
    assert status(iter([b" " * MAX_BODY_BYTES, b" "])) == 413
    assert status(b"[" * 100_000) in (400, 422)
    assert status(b"\xff{") in (400, 422)


@given(st.text(st.sampled_from('\0\\u0d8"ع😀') | st.characters(categories=["Cs"])))
def test_json_keeps_its_length_and_loses_only_what_cannot_be_stored(text):
    body = json.dumps(text).encode()
    expected = re.sub("[\0\ud800-\udfff]", " ", json.loads(body))
    assert json.loads(plain_json(body)) == expected


def test_the_throttle_counts_an_address_across_names_and_forgets_in_time():
    now = [0.0]
    throttle = Throttle(lambda: now[0])
    for number in range(PER_ADDRESS):
        throttle.attempt(f"name {number}", f"2001:db8::{number}")
    with pytest.raises(HTTPException):
        throttle.attempt("another", "2001:db8::ffff")
    throttle.attempt("another", "203.0.113.9")
    now[0] += WINDOW_SECONDS
    throttle.attempt("another", "2001:db8::ffff")


def test_a_database_that_is_away_gets_503_and_is_used_again_when_it_is_back(site, monkeypatch):
    def away():
        raise OperationalError("SELECT 1", None, OSError())

    script = site.script("read")
    with monkeypatch.context() as outage:
        outage.setattr(site.store.engine, "connect", away)
        assert [script.get(path).status_code for path in ("/healthz", "/api/v1/posts")] == [
            503,
            503,
        ]
    wait_until(lambda: script.get("/api/v1/posts").is_success, "the database")
