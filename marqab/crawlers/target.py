"""What to collect, in one form however its address was written."""

from dataclasses import dataclass
from datetime import datetime
from enum import IntEnum
from urllib.parse import SplitResult, parse_qsl, unquote


@dataclass(frozen=True, slots=True)
class Target:
    platform: str
    # post, page, group, account, channel, hashtag, search, or link where only a visit can tell.
    kind: str
    url: str
    # The platform's id, handle or search words, where the address holds them.
    key: str = ""
    # When a feed says that it was written, for an article that does not say so itself.
    written: datetime | None = None

    @property
    def public_name(self) -> str | None:
        """A watched account is a public one, so its handle is not masked in text."""
        named = self.kind in ("page", "account", "channel") and not self.key.isdigit()
        return self.key.lstrip("@") if named else None


@dataclass(frozen=True, slots=True)
class Found:
    """A thread that a list led to."""

    target: Target
    replies: int | None = None


class Audience(IntEnum):
    """Who may read a thread. Where responses differ, the greater holds."""

    UNSTATED = 0
    # In a group, which nothing says is public.
    MEMBERS = 1
    PUBLIC = 2
    PRIVATE = 3


def path_parts(url: SplitResult) -> list[str]:
    return [unquote(part) for part in url.path.split("/") if part]


def query_of(url: SplitResult) -> dict[str, str]:
    return dict(parse_qsl(url.query))


def is_under(url: SplitResult, *domains: str) -> bool:
    return f".{url.hostname}".endswith(tuple(f".{domain}" for domain in domains))
