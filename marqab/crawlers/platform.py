"""What a platform declares about itself. Commands, pages and the importer read nothing else."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any
from urllib.parse import SplitResult

from marqab.crawlers.outcomes import PlatformError
from marqab.crawlers.shapes import Parsed
from marqab.crawlers.target import Audience, Target
from marqab.post import Capture

if TYPE_CHECKING:
    from marqab.settings import Settings


@dataclass(frozen=True, kw_only=True)
class Payloads:
    """How to read the platform's responses, live or in a file."""

    # A pattern for keys that only its payloads have. It follows a quote, unlike someone's text.
    marks: str
    parse: Callable[[list[Any]], Parsed]
    # Given the documents, the HTTP status and the body of a response that held no posts.
    failure: Callable[[list[Any], int, str], PlatformError | None]
    # How those of its ids begin that are other ids in base64.
    encoded_ids: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Browser:
    """Collection in a signed-in browser. Its buttons are in `labels.toml`, in the same folder."""

    home: str
    # The cookie that a finished sign-in leaves.
    cookie: str
    # Takes a `Tab`, and has `run()`.
    steps: Callable[..., Any]
    # For `marqab browse`: the posts of a response that belong to the address being read. It is
    # given the response's name and documents, and the set of that address's threads so far.
    overheard: Callable[[Target, str, list[Any], set[str]], list[Capture]]
    # By thread id, who may read it, where a response says so.
    audiences: Callable[[list[Any]], dict[str, Audience]] = lambda documents: {}
    # At such an address, only what is said to be public is taken.
    may_be_closed: Callable[[Target], bool] = lambda target: False
    # The site refuses a browser that has no window.
    needs_screen: bool = False


@dataclass(frozen=True, kw_only=True)
class Http:
    """Collection with no browser. Once its key is set, it is used instead of one."""

    # Takes the settings, and has `collect(visit)` and `close()`.
    client: Callable[..., Any]
    # Its key, if it needs one: "forum_key" is MARQAB_FORUM_KEY, and `settings.key` reads it.
    key: str | None = None
    # The key reaches only the team's own accounts, and the client has `serves(visit)`.
    own_only: bool = False
    # Reads its answers in a recording, where they differ from the site's.
    parse: Callable[[list[Any]], Parsed] | None = None
    # Dollars for each post read, and the setting that caps them by the month.
    price: float = 0
    cap: str | None = None
    # What its terms ask of stored posts: to clear one as soon as it is deleted, or to keep none
    # for longer than this unrefreshed. With either, the client has `look_up(visit, ids)`.
    mirrors_deletions: bool = False
    kept_for: timedelta | None = None

    @property
    def rechecked(self) -> bool:
        return self.mirrors_deletions or bool(self.kept_for)

    def has_key(self, settings: "Settings") -> bool:
        return not self.key or bool(settings.key(self.key))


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

    def needs_browser(self, settings: "Settings") -> bool:
        replaced = self.http and self.http.has_key(settings) and not self.http.own_only
        return bool(self.browser) and not replaced


def lazily(name: str) -> Callable[..., Any]:
    """`module:attribute`, imported on the first call so that `--help` stays quick."""
    return lambda *arguments: resolve_name(name)(*arguments)
