"""What most commands share."""

from typing import TYPE_CHECKING, Annotated, Literal

import typer

if TYPE_CHECKING:
    from marqab.storage.store import Store

TableOrJson = Annotated[Literal["table", "json"], typer.Option(help="How to print the result.")]


def opened_store(*, create: bool = False) -> "Store":
    """Only a command that can be someone's first, and adds something, may `create` the store."""
    from marqab.settings import load_settings
    from marqab.storage.opening import open_store

    return open_store(load_settings(), create=create)
