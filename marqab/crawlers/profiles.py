"""Where the browser is, and where each platform's sign-in is kept."""

import json
import os
import shutil
import sqlite3
import sys
import time
from contextlib import closing
from pathlib import Path

from marqab.crawlers.registry import BROWSERS
from marqab.errors import MarqabError
from marqab.settings import Settings

_COMMANDS = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome")
_MAC = ("Google Chrome.app/Contents/MacOS/Google Chrome", "Chromium.app/Contents/MacOS/Chromium")
_WINDOWS = ("Google/Chrome/Application/chrome.exe", "Microsoft/Edge/Application/msedge.exe")
_SIGNED_IN = "marqab-signed-in"
# Chromium counts time from 1601.
_CHROMIUM_EPOCH = 11_644_473_600
_NO_PASSWORDS = {
    "credentials_enable_service": False,
    "profile": {"password_manager_enabled": False},
}


def find_browser(settings: Settings) -> Path | None:
    """An installed Chromium or Chrome. With none, Playwright fetches its own on first use."""
    if settings.browser:
        if named := shutil.which(settings.browser.expanduser()):
            return Path(named)
        raise MarqabError("MARQAB_BROWSER={path} is not a program.", path=settings.browser)
    roots = filter(None, map(os.environ.get, ("PROGRAMFILES", "PROGRAMFILES(X86)", "LOCALAPPDATA")))
    places = [
        *(Path(found) for found in map(shutil.which, _COMMANDS) if found),
        *(Path("/Applications", program) for program in _MAC),
        *(Path(root, program) for root in roots for program in _WINDOWS),
    ]
    return next((place for place in places if place.is_file()), None)


def has_screen() -> bool:
    always = sys.platform in ("darwin", "win32")
    return always or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY")))


def profile_folder(settings: Settings, platform: str) -> Path:
    """Readable by its owner only, and set never to offer to save a password."""
    preferences = settings.folder("browser", platform, "Default") / "Preferences"
    if not preferences.exists():
        preferences.write_text(json.dumps(_NO_PASSWORDS), "utf-8")
    return preferences.parents[1]


def signed_in(settings: Settings, platform: str) -> float | None:
    """When `marqab login` last ended signed in, in Unix time. The session may have expired."""
    marker = settings.home.expanduser() / "browser" / platform / _SIGNED_IN
    return marker.stat().st_mtime if marker.exists() else None


def note_sign_in(settings: Settings, platform: str) -> bool:
    """Whether the closed profile has the platform's sign-in cookie. Its value is never read."""
    profile, browser = profile_folder(settings, platform), BROWSERS[platform]
    query = "SELECT host_key FROM cookies WHERE name = ? AND expires_utc / 1000000 > ?"
    hosts: list[str] = []
    for jar in (*profile.glob("Default/Cookies"), *profile.glob("Default/Network/Cookies")):
        with closing(sqlite3.connect(jar)) as cookies:
            rows = cookies.execute(query, (browser.cookie, time.time() + _CHROMIUM_EPOCH))
            hosts += (host.lstrip(".") for (host,) in rows)
    done = any(browser.home.endswith((f"/{host}", f".{host}")) for host in hosts)
    marker = profile / _SIGNED_IN
    marker.touch() if done else marker.unlink(missing_ok=True)
    return done
