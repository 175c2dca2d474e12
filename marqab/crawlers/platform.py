"""What a platform declares about itself. Commands, pages and the importer read nothing else."""

from collections.abc import Callable
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any
from urllib.parse import SplitResult

from marqab.crawlers.outcomes import PlatformError
from marqab.crawlers.shapes import Parsed
from marqab.crawlers.target import Target


@dataclass(frozen=True, kw_only=True)
class Payloads:
    """How to read the platform's responses, live or in a file."""

    # A pattern for keys that only its payloads have. It follows a quote, unlike someone's text.
    marks: str
    parse: Callable[[list[Any]], Parsed]
    # Given the documents, the HTTP status and the body of a response that held no posts.
    failure: Callable[[list[Any], int, str], PlatformError | None]


@dataclass(frozen=True, kw_only=True)
class Browser:
    """Collection in a signed-in browser. Its buttons are in `labels.toml`, in the same folder."""

    home: str
    # The cookie that a finished sign-in leaves.
    cookie: str
    # Takes a `Tab`, and has `run()`.
    steps: Callable[..., Any]


@dataclass(frozen=True, kw_only=True)
class Http:
    """Collection with no browser."""

    # Takes the settings, and has `collect(visit)` and `close()`.
    client: Callable[..., Any]
    # The setting that holds its key, if it needs one.
    key: str | None = None


@dataclass(frozen=True, kw_only=True)
class Platform:
    name: str
    title: str
    # What other tools and people's spreadsheets call it.
    aliases: tuple[str, ...] = ()
    domains: tuple[str, ...] = ()
    # The addresses that it takes, for the message that refuses another.
    forms: str = ""
    from_url: Callable[[SplitResult], Target | None]
    # Reads `#hashtag`, `@account` or whatever else follows `NAME:`.
    from_words: Callable[[str], Target | None] = lambda words: None
    # The address that one of its redirecting pages stands for.
    behind: Callable[[SplitResult], str | None] = lambda url: None
    # A link made of a thread's id and a comment's, so that it names nobody.
    link: Callable[[str, str | None], str] | None = None
    # A reply has an address like a post's, which says nothing of its thread.
    replies_are_posts: bool = False
    payloads: Payloads | None = None
    browser: Browser | None = None
    http: Http | None = None
    # Requests an hour, unless MARQAB_REQUEST_BUDGET says otherwise.
    budget: int = 400
    # It takes every address that no other platform claims. One site's limit is not another's,
    # several are visited at once, and their lists hold only links.
    any_site: bool = False


def lazily(name: str) -> Callable[..., Any]:
    """`module:attribute`, imported on the first call so that `--help` stays quick."""
    return lambda *arguments: resolve_name(name)(*arguments)
