"""Kept cells as the store already spells them, so that files from several hands add up."""

from collections.abc import Mapping

from marqab.storage.query.choices import kept_values
from marqab.storage.store import Store


class KeptSpellings:
    """A column or a value that differs from a stored one only in letter case is that one."""

    def __init__(self, store: Store) -> None:
        with store.read() as connection:
            stored = kept_values(connection)
        self._columns = {column.casefold(): column for column in stored}
        self._values = {(c, value.casefold()): value for c in stored for value in stored[c]}

    def of(self, cells: Mapping[str, str]) -> dict[str, str]:
        named = ((self._columns.get(c.casefold(), c), value) for c, value in cells.items())
        return {c: self._values.get((c, value.casefold()), value) for c, value in named}
