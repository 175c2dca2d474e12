"""Runs the migrations on the connection given, or else on the store that the settings name."""

from typing import Any, Literal

from alembic import context
from sqlalchemy import Connection, TypeDecorator

from marqab.settings import load_settings
from marqab.storage.opening import open_store
from marqab.storage.schema import full_metadata


def is_declared(name: str | None, *_: Any) -> bool:
    """The search index is made by hand."""
    return not (name or "").startswith(("post_words", "ix_posts_words"))


def plain_type(kind: str, item: Any, _context: Any) -> str | Literal[False]:
    """A migration must not change when one of Marqab's own column types does."""
    return kind == "type" and isinstance(item, TypeDecorator) and f"sa.{item.impl_instance!r}"


def run(connection: Connection) -> None:
    context.configure(
        connection,
        target_metadata=full_metadata(),
        include_name=is_declared,
        render_item=plain_type,
    )
    context.run_migrations()


if given := context.config.attributes.get("connection"):
    run(given)
else:
    with open_store(load_settings()) as store, store.write(exclusive=True) as own:
        run(own)
