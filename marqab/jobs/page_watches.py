"""The watch that an imported row belongs to, from the page that the row names."""

from contextlib import suppress

from marqab.crawlers.urls import parse_target
from marqab.errors import MarqabError
from marqab.files.fields.kept import shortened
from marqab.storage.collection.tags import watch_names
from marqab.storage.collection.watches import watch_addresses
from marqab.storage.store import Store


class PageWatches:
    """A page is given by a watch's name in any case, or by its address; any other is a new name."""

    def __init__(self, store: Store) -> None:
        addresses = watch_addresses(store)
        self._by_name = {name.casefold(): name for name in (*watch_names(store), *addresses)}
        self._by_address = {url.casefold(): name for name, url in addresses.items()}

    def of(self, page: str) -> str:
        if (key := page.casefold()) not in self._by_name:
            self._by_name[key] = self._watch_at(page) or shortened(page)
        return self._by_name[key]

    def _watch_at(self, page: str) -> str | None:
        with suppress(MarqabError):
            target = parse_target(page)
            # Every way of writing one page's address gives one name.
            name = shortened(target.url.partition("://")[2].removeprefix("www.").rstrip("/"))
            watched = self._by_address.get(target.url.casefold())
            return watched or (
                self._by_name.setdefault(name.casefold(), name) if "/" in page else None
            )
        return None
