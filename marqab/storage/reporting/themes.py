"""Themes that an analyst has named. Each is a search, so it can be followed through any period."""

from dataclasses import dataclass

from sqlalchemy import Column, Table, delete, select

from marqab.errors import MarqabError, NotFoundError
from marqab.storage.collection.tags import checked_name
from marqab.storage.query.filters import Filters
from marqab.storage.query.queries import parse_query, required
from marqab.storage.reporting.overwriting import refuse_unseen
from marqab.storage.sql import upsert
from marqab.storage.store import Store
from marqab.storage.tables import CleanText, metadata

themes = Table(
    "themes",
    metadata,
    Column("name", CleanText, primary_key=True),
    Column("search", CleanText, nullable=False),
)


@dataclass(frozen=True)
class NamedTheme:
    name: str
    search: str


def list_themes(store: Store) -> list[NamedTheme]:
    with store.read() as connection:
        found = [NamedTheme(*row) for row in connection.execute(select(themes))]
    return sorted(found, key=lambda theme: theme.name)


def get_theme(store: Store, name: str) -> NamedTheme:
    if found := next((theme for theme in list_themes(store) if theme.name == name), None):
        return found
    raise _missing(name)


def save_theme(store: Store, name: str, search: str, previous: str | None = None) -> NamedTheme:
    """Add a theme, or replace the search of the one with that name."""
    theme = NamedTheme(checked_name("theme", name), Filters(search=search).search or "")
    if required(parse_query(theme.search)) is None:
        raise MarqabError("A theme needs a word that its posts have.")
    with store.write() as connection:
        saved = select(themes.c.search).filter_by(name=theme.name)
        refuse_unseen(connection, saved, previous, theme.search)
        upsert(connection, themes, vars(theme))
    return theme


def remove_theme(store: Store, name: str) -> None:
    with store.write() as connection:
        if not connection.execute(delete(themes).where(themes.c.name == name)).rowcount:
            raise _missing(name)


def _missing(name: str) -> NotFoundError:
    return NotFoundError("There is no theme named {name!r}.", name=name)
