"""Keeps one analyst's save from wiping another's words unseen."""

from sqlalchemy import Connection, Select

from marqab.errors import MarqabError


def refuse_unseen(connection: Connection, saved: Select, previous: str | None, new: str) -> None:
    """`previous` is what the writer was shown: empty for nothing, or None to replace anything."""
    found = connection.scalar(saved.with_for_update())
    if previous is not None and found and found not in (previous, new):
        raise MarqabError(
            "Something else is already saved here, perhaps by a colleague, so nothing was changed. "
            "Copy your words, and reload the page to see it."
        )
