"""A reader's language, theme and time zone: from the URL, else a cookie, else the default."""

from collections.abc import Container
from dataclasses import dataclass
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

from fastapi import Request, Response

from marqab.translation import LANGUAGES

THEMES = ("auto", "light", "dark")
_YEAR = 365 * 24 * 3600

time_zones = cache(available_timezones)


@dataclass(frozen=True)
class Preferences:
    lang: str
    theme: str
    tz: str

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.tz)


def preferences(request: Request) -> Preferences:
    return Preferences(
        lang=_chosen(request, "lang", LANGUAGES) or _browser_language(request),
        theme=_chosen(request, "theme", THEMES) or "auto",
        tz=_chosen(request, "tz", time_zones()) or request.app.state.settings.timezone,
    )


def remember(request: Request, response: Response, chosen: Preferences) -> None:
    for name, value in vars(chosen).items():
        if request.query_params.get(name) == value:
            response.set_cookie(f"marqab_{name}", value, max_age=_YEAR, httponly=True)


def _chosen(request: Request, name: str, allowed: Container[str]) -> str | None:
    offered = (request.query_params.get(name), request.cookies.get(f"marqab_{name}"))
    return next((value for value in offered if value and value in allowed), None)


def _browser_language(request: Request) -> str:
    wanted = request.headers.get("accept-language", "").lower().split(",")
    codes = (entry.split(";")[0].split("-")[0].strip() for entry in wanted)
    return next((code for code in codes if code in LANGUAGES), "en")
