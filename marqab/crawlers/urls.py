"""From whatever was pasted to a target."""

import re
from urllib.parse import SplitResult, urlsplit

from marqab.crawlers.registry import PLATFORMS, named, owner_of
from marqab.crawlers.target import Target, is_under, query_of
from marqab.errors import MarqabError
from marqab.translation import Message

MAX_LENGTH = 4000
# Copying from right-to-left text brings direction marks with it.
_INVISIBLE = re.compile("[\x00-\x1f\u061c\u200b\u200e\u200f\u202a-\u202e\u2066-\u2069\ufeff]")
_BARE_ADDRESS = re.compile(r"[\w-]+(\.[\w-]+)*\.[^\W\d]{2,}(:\d+)?([/?#]\S*)?")
_TWO_ADDRESSES = re.compile(r"://\S+\s.*://", re.DOTALL)
# What ends the sentence that a link was copied from.
_PUNCTUATION = ".,;:!?)]\"'»”،؛؟"
_UNSUPPORTED = (
    *("tiktok.com", "t.me", "telegram.me", "whatsapp.com", "threads.net"),
    *("threads.com", "snapchat.com", "linkedin.com", "reddit.com", "messenger.com"),
)


def parse_target(text: str, platform: str | None = None) -> Target:
    """Read an address, `#hashtag`, `@account` or `x:search words`, or say why it is not one.

    `platform`, or a prefix such as `facebook:`, says where a bare hashtag or account is.
    The default is X.
    """
    if len(text) > MAX_LENGTH:
        raise MarqabError("An address may have {most:,} characters at most.", most=MAX_LENGTH)
    if _TWO_ADDRESSES.search(text):
        raise MarqabError("Give one address at a time.")
    text = _INVISIBLE.sub("", text).strip().lstrip("<").rstrip(">").replace("&amp;", "&")
    prefix, colon, rest = text.partition(":")
    if prefixed := bool(colon) and prefix.lower() in PLATFORMS:
        platform, text = prefix.lower(), rest.strip()
    site = named(platform) if platform else PLATFORMS["x"] if text.startswith(("#", "@")) else None
    # A page's name may have a dot in it, as in `facebook:Daily.News`.
    if "://" in text or (_BARE_ADDRESS.fullmatch(text) and ("/" in text or not prefixed)):
        return _from_address(text)
    if site and text.strip("#@") and (target := site.from_words(text)):
        return target
    raise MarqabError(
        "{text!r} is not something to collect: give the address of a Facebook, X, YouTube or "
        "news page, a #hashtag, an @account, or x:WORDS for a search.",
        text=text,
    )


def _from_address(text: str) -> Target:
    url = _split(text)
    site = owner_of(url)
    if hidden := site.behind(url):
        return _from_address(hidden)
    if is_under(url, "t.co"):
        raise MarqabError("Open the t.co link in a browser and give the address that it leads to.")
    if is_under(url, *_UNSUPPORTED):
        raise MarqabError(
            "Marqab does not collect {host}; import an export from it instead.",
            host=url.hostname,
            cli="`marqab import` reads them.",
        )
    # Search words, and a newspaper's paths, may end in punctuation of their own.
    whole = site.any_site or "q" in query_of(url)
    if target := site.from_url(url if whole else _split(text.rstrip(_PUNCTUATION))):
        return target
    raise MarqabError(
        "{text} is not a form that Marqab collects: give {forms}.",
        text=text,
        forms=Message(site.forms),
    )


def _split(text: str) -> SplitResult:
    try:
        url = urlsplit(text if "://" in text else f"https://{text}")
        valid = url.scheme in ("http", "https") and url.hostname and url.port != 0
    except ValueError:
        valid = False
    if not valid or " " in url.netloc:
        raise MarqabError(
            "{text!r} is not a web address; it should start with https://.", text=text
        )
    if url.username:
        raise MarqabError("Remove the user name and password from the address.")
    return url
