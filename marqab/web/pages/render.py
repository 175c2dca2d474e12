"""Turns a template into a page in the reader's language."""

from functools import cache, partial
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from fastapi import Request
from fastapi.responses import HTMLResponse
from jinja2 import Environment, FileSystemLoader

from marqab import labels
from marqab.alerts.kinds.registry import KINDS
from marqab.counted import hate_kind
from marqab.facets import FACETS, STEPS
from marqab.intervals import share
from marqab.jobs.rates import is_measured
from marqab.storage.groups import group_names
from marqab.translation import LANGUAGES, translate, translations
from marqab.web.pages.change import change
from marqab.web.pages.charts import share_scale
from marqab.web.pages.formats import Formats, browser
from marqab.web.pages.links import query_of, segment, url
from marqab.web.pages.post_text import direction, excerpt, highlight, search_hits
from marqab.web.pages.preferences import preferences, remember

STATIC = Path(__file__).parent.parent / "static"
TEMPLATES = Path(__file__).parent.parent / "templates"


def render(request: Request, template: str, status_code: int = 200, **context: Any) -> HTMLResponse:
    response = HTMLResponse(render_text(request, template, **context), status_code)
    remember(request, response, preferences(request))
    return response


def render_text(request: Request, template: str, **context: Any) -> str:
    chosen = preferences(request)
    account = getattr(request.state, "caller", None)
    role = getattr(account, "role", None)
    shared = {
        "request": request,
        "query": query_of(request),
        "theme": chosen.theme,
        "tz": str(context["view"].zone) if "view" in context else chosen.tz,
        # For links that begin a view, as an address with no zone has the server's.
        "own_tz": "" if chosen.tz == request.app.state.settings.timezone else chosen.tz,
        # A function, since most pages name no group.
        "group_names": cache(lambda: group_names(request.app.state.runtime.store, chosen.lang)),
        "account": account,
        "is_admin": role == "admin",
        "can_review": role in ("admin", "reviewer"),
        "csrf_token": getattr(request.state, "csrf_token", ""),
        "synthetic": getattr(request.app.state, "synthetic", False),
    }
    return environment(chosen.lang).get_template(template).render(shared | context)


@cache
def environment(language: str) -> Environment:
    jinja = Environment(
        loader=FileSystemLoader(TEMPLATES),
        autoescape=True,
        auto_reload=False,
        extensions=["jinja2.ext.i18n", "jinja2.ext.do"],
        trim_blocks=True,
        lstrip_blocks=True,
    )
    jinja.install_gettext_translations(translations(language), newstyle=True)  # type: ignore[attr-defined]
    jinja.filters.update(Formats(language).filters(), message=partial(translate, language))
    jinja.filters.update(browser=browser, segment=segment, readable=unquote)
    jinja.filters.update({f.__name__: f for f in (direction, excerpt, highlight, search_hits)})
    jinja.globals.update(lang=language, languages=LANGUAGES, labels=labels, alert_kinds=KINDS)
    jinja.globals.update(facets={f.name: f for f in FACETS}, steps=STEPS, hate_kind=hate_kind)
    jinja.globals.update(is_measured=is_measured)
    jinja.globals["colon"] = "\u00a0:" if language == "fr" else ":"
    jinja.globals.update(url=url, share=share, share_scale=share_scale, change=change)
    return jinja
