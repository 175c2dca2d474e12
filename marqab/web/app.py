"""Puts the dashboard and the API together."""

import pkgutil
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager
from importlib import import_module
from importlib.metadata import version
from types import ModuleType

from fastapi import APIRouter, Depends, FastAPI
from fastapi.staticfiles import StaticFiles
from uvicorn.middleware.proxy_headers import ProxyHeadersMiddleware

from marqab.settings import Settings
from marqab.storage.store import Store
from marqab.web import api, compat, openapi, pages
from marqab.web.access.gate import Gate
from marqab.web.access.guards import refuse_unguarded
from marqab.web.access.hosts import Hosts
from marqab.web.errors import handle_errors
from marqab.web.pages.render import STATIC
from marqab.web.plain_input import PlainInput
from marqab.web.redraws import RedrawsInTurn
from marqab.web.runtime import Runtime

MAX_BODY_BYTES = 4 * 2**20


def create_app(settings: Settings, store: Store | None = None) -> FastAPI:
    """The app, with every `router` in `api`, `compat` and `pages`. A given store is left open."""
    hosts = Hosts(settings)
    app = FastAPI(
        title="Marqab",
        version=version("marqab"),
        summary="A live monitor for hate speech in Arabic social media.",
        openapi_url=None,
        dependencies=[Depends(refuse_unguarded)],
        max_body_size=MAX_BODY_BYTES,
        lifespan=_lifespan,
        telemetry={"auto_configure": False, "tracing": False, "metrics": False, "logs": False},
    )
    app.state.settings = settings
    app.state.runtime = runtime = Runtime(settings, store)
    handle_errors(app)
    # The last one added is the first to see a request.
    app.add_middleware(RedrawsInTurn, is_stopping=lambda: runtime.feed.closed)
    app.add_middleware(Gate, hosts=hosts, callers=runtime.callers)
    app.add_middleware(PlainInput)
    app.add_middleware(ProxyHeadersMiddleware, trusted_hosts=settings.trusted_proxies)
    for router in (*_routers(api), *_routers(compat), openapi.router):
        openapi.describe_access(router.routes)
        app.include_router(router)
    for router in _routers(pages):
        app.include_router(router, include_in_schema=False)
    app.mount("/static", StaticFiles(directory=STATIC))
    return app


def _routers(package: ModuleType) -> Iterator[APIRouter]:
    for found in pkgutil.iter_modules(package.__path__, f"{package.__name__}."):
        if isinstance(router := getattr(import_module(found.name), "router", None), APIRouter):
            yield router


@asynccontextmanager
async def _lifespan(app: FastAPI) -> AsyncIterator[None]:
    try:
        yield
    finally:
        app.state.runtime.close()
