"""The forms of an X address."""

import re
from urllib.parse import SplitResult, quote

from marqab.crawlers.target import Target, path_parts, query_of

HOME = "https://x.com"
_HANDLE = re.compile(r"[A-Za-z0-9_]{1,15}")
_ID = re.compile(r"[0-9]{1,20}")
_TABS = {"with_replies", "media", "highlights", "articles"}
_RESERVED = {
    *("home", "explore", "search", "i", "login", "logout", "messages", "notifications"),
    *("settings", "compose", "hashtag", "account", "intent", "share", "tos", "privacy"),
}


def from_url(url: SplitResult) -> Target | None:
    match path_parts(url):
        case ["i", "web", "status", post, *_] | [_, "status" | "statuses", post, *_]:
            return post_target(post) if _ID.fullmatch(post) else None
        case ["hashtag", tag]:
            return _search(f"#{tag.lstrip('#')}")
        case ["search"] if words := query_of(url).get("q", "").strip():
            return _search(words)
        case [handle, *tabs] if _TABS.issuperset(tabs):
            return _account(handle, "/with_replies" if "with_replies" in tabs else "")
    return None


def from_words(words: str) -> Target | None:
    return _account(words) if words.startswith("@") and " " not in words else _search(words)


def post_url(post_id: str) -> str:
    return f"{HOME}/i/status/{post_id}"


def newest_first(post_id: str) -> str:
    """X ranks replies by default and shows only some, which would bias rates."""
    return f"{post_url(post_id)}?sort_replies=recency"


def post_target(post_id: str) -> Target:
    return Target("x", "post", post_url(post_id), post_id)


def _account(handle: str, tab: str = "") -> Target | None:
    handle = handle.lstrip("@")
    if not _HANDLE.fullmatch(handle) or handle.lower() in _RESERVED:
        return None
    return Target("x", "account", f"{HOME}/{handle}{tab}", handle)


def _search(words: str) -> Target:
    kind = "hashtag" if words.startswith("#") and " " not in words else "search"
    # Latest, because Top is a ranked sample.
    return Target("x", kind, f"{HOME}/search?q={quote(words, safe='')}&f=live", words)
