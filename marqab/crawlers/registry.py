"""Every platform: each folder here whose `declaration.py` has a `PLATFORM`."""

from importlib import import_module
from pathlib import Path
from urllib.parse import SplitResult

from marqab import crawlers
from marqab.crawlers.platform import Platform
from marqab.crawlers.target import is_under
from marqab.errors import MarqabError

_FILES = sorted(file for path in crawlers.__path__ for file in Path(path).glob("*/declaration.py"))
_DECLARED = (import_module(f"marqab.crawlers.{file.parent.name}.declaration") for file in _FILES)
PLATFORMS: dict[str, Platform] = {each.PLATFORM.name: each.PLATFORM for each in _DECLARED}
BROWSERS = {name: each.browser for name, each in PLATFORMS.items() if each.browser}
PAYLOADS = {name: each.payloads for name, each in PLATFORMS.items() if each.payloads}


def named(name: str) -> Platform:
    if name not in PLATFORMS:
        raise MarqabError("The platform must be one of {names}.", names=list(PLATFORMS))
    return PLATFORMS[name]


def owner_of(url: SplitResult) -> Platform:
    claimed = (each for each in PLATFORMS.values() if is_under(url, *each.domains))
    return next(claimed, None) or next(each for each in PLATFORMS.values() if each.any_site)
