"""The web app for tests. Another folder gets the fixtures with `from tests.web.site import ...`."""

import threading
from contextlib import ExitStack, closing
from datetime import timedelta
from functools import cached_property

import pytest
from fastapi.testclient import TestClient

from marqab.storage.access.accounts import add_account, find_account
from marqab.storage.access.credentials import issue
from marqab.web.access import team
from marqab.web.access.cookies import csrf_token
from marqab.web.app import create_app
from marqab.web.server import Server, listen


class Site:
    def __init__(self, settings, store):
        self.settings, self.store = settings, store
        self.app = create_app(settings, store)
        self._open = ExitStack()
        self._open.callback(self.app.state.runtime.close)

    def client(self, role="admin", name=None):
        """A client signed in with this role, which sends its CSRF token. None is signed out."""
        client = TestClient(self.app, base_url="http://127.0.0.1")
        if role:
            secret = self._session(role, name)
            client.cookies.set("marqab", secret)
            client.headers["X-CSRF-Token"] = csrf_token(secret)
        return self._open.enter_context(closing(client))

    def token(self, *scopes):
        return team.make_token(self.store, self.account("admin"), "test", scopes, None)[1]

    def script(self, *scopes):
        """A client that sends a token with these scopes."""
        client = self.client(None)
        client.headers["Authorization"] = f"Bearer {self.token(*scopes)}"
        return client

    def account(self, role, name=None):
        name = name or role
        return find_account(self.store, name) or add_account(self.store, name, role)

    @cached_property
    def url(self):
        """The address of a real server on loopback, started on first use."""
        listener = self._open.enter_context(listen(self.settings.model_copy(update={"port": 0})))
        ready = threading.Event()
        server = Server(self.app, ready.set)
        thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
        thread.start()
        self._open.callback(thread.join, 30)
        self._open.callback(setattr, server, "should_exit", True)
        assert ready.wait(60), "the server did not start"
        return f"http://127.0.0.1:{listener.getsockname()[1]}"

    def sign_in(self, browser_context, role="admin", name=None):
        """Give a Playwright context a session on the server at `url`."""
        cookie = {"name": self._cookie_name(), "url": self.url}
        browser_context.add_cookies([{**cookie, "value": self._session(role, name)}])

    def session_headers(self, role="admin"):
        """What signs any HTTP client in to the server at `url`."""
        secret = self._session(role, None)
        return {"Cookie": f"{self._cookie_name()}={secret}", "X-CSRF-Token": csrf_token(secret)}

    def close(self):
        self._open.close()

    def _cookie_name(self):
        return f"marqab_{self.url.rpartition(':')[2]}"

    def _session(self, role, name):
        return issue(self.store, "session", self.account(role, name).id, timedelta(days=1))[1]


@pytest.fixture
def site(settings, sqlite_store):
    with closing(Site(settings, sqlite_store)) as site:
        yield site


@pytest.fixture
def any_site(settings, store):
    """The same, once on each database."""
    with closing(Site(settings, store)) as site:
        yield site
