"""The forms of an Instagram address."""

import re
from urllib.parse import SplitResult

from marqab.crawlers.target import Target, path_parts

HOME = "https://www.instagram.com"
_HANDLE, _CODE = re.compile(r"[A-Za-z0-9._]{1,30}"), re.compile(r"[A-Za-z0-9_-]+")
_RESERVED = {"explore", "accounts", "direct", "stories", "reels", "p"}


def from_url(url: SplitResult) -> Target | None:
    match path_parts(url):
        case ["p" | "reel" | "reels" | "tv", code, *_] | [_, "p" | "reel", code]:
            return (
                Target("instagram", "post", f"{HOME}/p/{code}/", code)
                if _CODE.fullmatch(code)
                else None
            )
        case [handle] | [handle, "reels"]:
            return from_words(handle)
    return None


def from_words(words: str) -> Target | None:
    handle = words.lstrip("@").lower()
    valid = _HANDLE.fullmatch(handle) and handle not in _RESERVED
    return Target("instagram", "account", f"{HOME}/{handle}/", handle) if valid else None
