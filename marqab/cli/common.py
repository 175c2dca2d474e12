"""What most commands share."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated, Literal

import typer

if TYPE_CHECKING:
    from marqab.storage.query.filters import Filters
    from marqab.storage.store import Store

TableOrJson = Annotated[Literal["table", "json"], typer.Option(help="How to print the result.")]


def opened_store(*, create: bool = False) -> "Store":
    """Only a command that can be someone's first, and adds something, may `create` the store."""
    from marqab.settings import load_settings
    from marqab.storage.opening import open_store

    return open_store(load_settings(), create=create)


@contextmanager
def store_for(filters: "Filters") -> Iterator["Store"]:
    """The store, once every name in the filters is one that it knows."""
    from marqab.storage.query.choices import check_names

    with opened_store() as store:
        check_names(store, filters)
        yield store
