"""The model and the groups' spellings in use, for a command that must start quickly."""

import json
import sqlite3
from contextlib import closing, suppress
from typing import Any

from marqab.settings import Settings
from marqab.storage.sqlite_files import read_only_address
from marqab.storage.state_keys import GROUP_EDITS, PROMOTIONS


def model_in_use(settings: Settings) -> str | None:
    """As `promotion.current_model`."""
    return settings.model or (_state(settings, PROMOTIONS) or [None])[-1]


def spellings_in_use(settings: Settings) -> dict[str, list[str]]:
    """As `groups.added_spellings`."""
    edits = _state(settings, GROUP_EDITS) or {}
    return {id: edit["spellings"] for id, edit in edits.items() if edit["spellings"]}


def _state(settings: Settings, key: str) -> Any:
    """As `Store.get_state`, but it makes no store and spares SQLite users SQLAlchemy."""
    if settings.database_url:
        from marqab.storage.opening import NoStoreError, open_store

        with suppress(NoStoreError), open_store(settings, create=False) as store:
            return store.get_state(key)
        return None
    path = settings.default_database
    if not path.exists():
        return None
    with closing(
        sqlite3.connect(read_only_address(path) or path.resolve().as_uri(), uri=True)
    ) as connection:
        if not connection.execute("SELECT 1 FROM sqlite_master WHERE name = 'state'").fetchone():
            return None
        row = connection.execute("SELECT value FROM state WHERE key = ?", [key]).fetchone()
    return json.loads(row[0])[0] if row else None
