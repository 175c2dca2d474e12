"""Runs the app and its background services until a signal stops them."""

import socket
import threading
import webbrowser
from collections.abc import Callable, Sequence
from contextlib import closing
from types import FrameType

import uvicorn
from fastapi import FastAPI

from marqab.errors import MarqabError
from marqab.settings import Settings
from marqab.storage.opening import open_store
from marqab.storage.store import Store
from marqab.web import tuning
from marqab.web.access import team
from marqab.web.access.hosts import base_url
from marqab.web.app import create_app
from marqab.web.services import Service, Services

# Longer than common proxies keep a connection, so that they are the ones to close it.
KEEP_ALIVE_SECONDS = 125
REQUEST_GRACE_SECONDS = 5


class Server(uvicorn.Server):
    def __init__(self, app: FastAPI, on_ready: Callable[[], None] = lambda: None) -> None:
        config = uvicorn.Config(
            app,
            # Addresses hold one-time links, feed tokens and search terms.
            access_log=False,
            log_config=None,
            # The app does this itself, from the settings.
            proxy_headers=False,
            server_header=False,
            ws="none",
            timeout_keep_alive=KEEP_ALIVE_SECONDS,
            timeout_graceful_shutdown=REQUEST_GRACE_SECONDS,
        )
        super().__init__(config)
        self._runtime, self._on_ready = app.state.runtime, on_ready

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        self._on_ready()

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        # Event streams never end by themselves.
        self._runtime.feed.close()
        await super().shutdown(sockets)

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        # Uvicorn would raise the signal again afterwards, before the services have stopped.
        self.force_exit, self.should_exit = self.should_exit, True


def serve(
    settings: Settings,
    services: Sequence[Service] = (),
    open_browser: bool = False,
    synthetic: bool = False,
) -> None:
    """Blocks until Ctrl+C or SIGTERM. `synthetic` marks every page as showing made-up posts."""
    with listen(settings) as listener, closing(open_store(settings)) as store:
        tuning.limit_memory(store)
        settings.port = listener.getsockname()[1]
        app = create_app(settings, store)
        app.state.synthetic = synthetic
        runtime = app.state.runtime
        background = Services([runtime.warm_up, *services], runtime)
        runtime.on_close(background.stop)

        def on_ready() -> None:
            address = _announce(store, settings)
            tuning.shorten_pauses()
            background.start()
            if open_browser:
                threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()

        with closing(runtime):
            Server(app, on_ready).run([listener])


def listen(settings: Settings) -> socket.socket:
    host, port = settings.host, settings.port
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, backlog=1024)
    except OSError as error:
        reason = str(error.strerror or error).partition(" (")[0].lower()
        raise MarqabError(
            f"Cannot listen on {host}:{port} ({reason}); choose another --port or --host."
        ) from None


def _announce(store: Store, settings: Settings) -> str:
    """Say where the dashboard is, and return the address to open."""
    address = base_url(settings)
    store.set_state(team.SERVED_AT, address)
    lines = [f"Marqab is running at {address} (Ctrl+C stops it)."]
    if team.is_unclaimed(store):
        address += team.owner_link(store)
        lines += ["Open this link to sign in as the owner. It works once:", f"  {address}"]
    print(*lines, sep="\n", flush=True)
    return address
