"""The model in use, for a command that stores nothing and must start quickly."""

import json
import sqlite3
from contextlib import closing, suppress

from marqab.settings import Settings
from marqab.storage.sqlite_files import read_only_address
from marqab.storage.state_keys import PROMOTIONS


def model_in_use(settings: Settings) -> str | None:
    """As `promotion.current_model`, but it makes no store and spares SQLite users SQLAlchemy."""
    if settings.model:
        return settings.model
    if settings.database_url:
        from marqab.storage.opening import NoStoreError, open_store
        from marqab.storage.promotion import promoted_model

        with suppress(NoStoreError), open_store(settings, create=False) as store:
            return promoted_model(store)
        return None
    path = settings.default_database
    if not path.exists():
        return None
    with closing(
        sqlite3.connect(read_only_address(path) or path.resolve().as_uri(), uri=True)
    ) as connection:
        if not connection.execute("SELECT 1 FROM sqlite_master WHERE name = 'state'").fetchone():
            return None
        row = connection.execute("SELECT value FROM state WHERE key = ?", [PROMOTIONS]).fetchone()
    history = json.loads(row[0])[0] if row else []
    return history[-1] if history else None
