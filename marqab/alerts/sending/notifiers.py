"""E-mail, Slack, Telegram and the other services that Apprise reaches."""

import re
from typing import Any
from urllib.parse import parse_qsl

from marqab.addresses import check_host
from marqab.errors import MarqabError
from marqab.settings import Settings

# These post to any URL with any header, which is a webhook with none of its guards.
_RAW_HTTP = re.compile(r"(json|xml|form|apprise)s?:", re.IGNORECASE)
# What chat services read as a mention, a link or an entity becomes its full-width look-alike.
_INERT = str.maketrans("@<>&[]`", "＠＜＞＆［］｀")
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]+")


def inert(text: str) -> str:
    """One line that cannot ping a channel, add a header or hide a link."""
    return _CONTROLS.sub(" ", text).translate(_INERT)


def open_service(url: str, settings: Settings) -> Any:
    """The Apprise plugin for the URL. Nothing is contacted."""
    from apprise import Apprise, AppriseAsset

    if _RAW_HTTP.match(url):
        raise MarqabError("Give that endpoint as an https:// webhook, which is signed and guarded.")
    if "template" in dict(parse_qsl(url.partition("?")[2].lower().replace(";", "&"))):
        raise MarqabError("Remove `template` from the URL: Marqab writes the message itself.")
    service = Apprise.instantiate(url, asset=AppriseAsset(app_id="Marqab", app_desc="Marqab"))
    if service is None or not service.enabled:
        raise MarqabError(
            "That is neither a webhook (https://...) nor a complete Apprise URL, such as "
            "mailtos://user:password@example.org?to=team@example.org or tgram://TOKEN/CHAT."
        )
    service.redirects = False
    if host := _own_server(service):
        check_host(host.strip("[]"), settings)
    return service


def notify(settings: Settings, url: str, message_id: str, title: str, body: str) -> None:
    from apprise import Apprise

    service = open_service(url, settings)
    if getattr(service, "smtp_host", None):
        service.headers["X-Marqab-Id"] = message_id
    if not Apprise(service).notify(title=title, body=body, body_format="text"):
        raise MarqabError(f"{service.service_name} could not be reached, or refused the message.")


def _own_server(service: Any) -> str | None:
    """The server named in the URL. For a hosted service that place holds a token, which must not
    be looked up in the DNS."""
    if smtp_host := getattr(service, "smtp_host", None):
        return str(smtp_host)
    named = any("{host}" in template for template in service.templates)
    return service.host if named and getattr(service, "mode", None) != "cloud" else None
