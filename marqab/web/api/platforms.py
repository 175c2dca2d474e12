"""Pausing a whole platform, and signing in to one without a terminal."""

import threading
from concurrent.futures import Future, wait
from typing import Literal, TypeAlias

from fastapi import APIRouter, Request

from marqab.crawlers.registry import BROWSERS
from marqab.errors import MarqabError
from marqab.jobs import watches
from marqab.settings import Settings
from marqab.web.access.scopes import OWN_ACCOUNT
from marqab.web.dependencies import AuditDep, SettingsDep, StoreDep, client_address, needs

router = APIRouter(prefix="/api/v1/platforms", tags=["watches"])

# Long enough to hear that there is no screen, or that the profile is in use.
OPENING_SECONDS = 6
SignedIn: TypeAlias = Literal[tuple(BROWSERS)]  # type: ignore[valid-type]


@router.get("/pauses", dependencies=[needs("read")])
def list_platform_pauses(store: StoreDep) -> list[watches.PlatformPause]:
    """Platforms that are not being collected, why, and what to do."""
    return watches.platform_pauses(store)


@router.post("/{platform}/pause", dependencies=[needs("manage")], status_code=204)
def pause_platform(platform: str, store: StoreDep, audit: AuditDep) -> None:
    watches.pause_platform(store, platform)
    audit("platform.pause", platform)


@router.post("/{platform}/resume", dependencies=[needs("manage")], status_code=204)
def resume_platform(platform: str, store: StoreDep, audit: AuditDep) -> None:
    watches.resume_platform(store, platform)
    audit("platform.resume", platform)


@router.post(
    "/{platform}/login", dependencies=[needs("manage"), needs(OWN_ACCOUNT)], status_code=204
)
def open_sign_in_window(
    platform: SignedIn, request: Request, settings: SettingsDep, audit: AuditDep
) -> None:
    """Open the collector's browser, as `marqab login` does. Only for someone at this machine."""
    if settings.public_url or client_address(request) not in ("127.0.0.1", "::1"):
        raise MarqabError(
            "The window would open on the server; run `marqab login {platform}` on the "
            "machine that collects.",
            platform=platform,
        )
    window: Future[bool] = Future()
    threading.Thread(target=_sign_in, args=[settings, platform, window], daemon=True).start()
    for ended in wait([window], OPENING_SECONDS).done:
        ended.result()
    audit("platform.login", platform)


def _sign_in(settings: Settings, platform: str, window: Future[bool]) -> None:
    try:
        from marqab.crawlers import browser

        window.set_result(browser.sign_in(settings, platform))
    except Exception as error:
        window.set_exception(error)
