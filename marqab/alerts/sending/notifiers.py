"""E-mail, Slack, Telegram and the other services that Apprise reaches."""

import re
from contextlib import suppress
from functools import lru_cache
from typing import Any
from urllib.parse import parse_qsl

from marqab.addresses import check_host
from marqab.alerts.sending import mail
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


@lru_cache(maxsize=256)
def is_known_service(url: str) -> bool:
    """Whether Apprise knows this http(s) address as that of Slack, Teams, Discord or the like."""
    from apprise import NotificationManager

    for plugin in NotificationManager().plugins():
        # Like Apprise itself, let no plugin's failure keep the others from being asked.
        with suppress(Exception):
            if found := plugin.parse_native_url(url):
                return not _RAW_HTTP.match(f"{found['schema']}:")
    return False


def open_service(url: str, settings: Settings) -> Any:
    """The Apprise plugin for the URL, once its server's address has been checked."""
    service = parsed_service(url)
    if host := _own_server(service):
        check_host(host.strip("[]"), settings)
    return service


def parsed_service(url: str) -> Any:
    from apprise import Apprise, AppriseAsset

    if _RAW_HTTP.match(url):
        raise MarqabError("Give that endpoint as an https:// webhook, which is signed and guarded.")
    if "template" in dict(parse_qsl(url.partition("?")[2].lower().replace(";", "&"))):
        raise MarqabError("Remove `template` from the URL: Marqab writes the message itself.")
    service = Apprise.instantiate(url, asset=AppriseAsset(app_id="Marqab", app_desc="Marqab"))
    if service is None or not service.enabled:
        raise MarqabError(
            "That is neither an https:// webhook nor a complete Apprise URL, such as {example}.",
            example="mailtos://user:password@example.org?to=team@example.org",
        )
    service.redirects = False
    return service


def recipients_of(service: Any) -> list[str]:
    """E-mail addresses. Another service's targets may be secret, and so are only numbered."""
    if mail.is_mail(service):
        return mail.addresses(service)
    targets = getattr(service, _target_list(service) or "", [None])
    return [f"#{place}" for place, _ in enumerate(targets, 1)]


def notify(
    settings: Settings, url: str, recipient: str, message_id: str, title: str, body: str
) -> None:
    """Send to one recipient. Raises `RecipientError` if others might still be reached."""
    from apprise import Apprise

    service = open_service(url, settings)
    if is_mail := mail.is_mail(service):
        mail.address_to(service, recipient)
        service.headers["X-Marqab-Id"] = message_id
    elif targets := _target_list(service):
        setattr(service, targets, [getattr(service, targets)[int(recipient[1:]) - 1]])
    if Apprise(service).notify(title=title, body=body, body_format="text"):
        return
    if is_mail:
        mail.raise_cause(service, recipient)
    raise mail.RecipientError(
        "{service} could not be reached, or refused the message.", service=str(service.service_name)
    )


def _target_list(service: Any) -> str | None:
    """The attribute that holds all of a service's targets, where it has several."""
    for name in ("targets", "topics", "channels"):
        if isinstance(own := getattr(service, name, None), list) and len(own) == len(service) > 1:
            return name
    return None


def _own_server(service: Any) -> str | None:
    """The server named in the URL. For a hosted service that place holds a token, which must not
    be looked up in the DNS."""
    if mail.is_mail(service):
        return str(service.smtp_host)
    named = any("{host}" in template for template in service.templates)
    return service.host if named and getattr(service, "mode", None) != "cloud" else None
