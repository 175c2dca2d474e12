"""The store: transactions on SQLite or PostgreSQL, and a little shared state."""

import threading
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any, Self

from sqlalchemy import Connection, Engine, delete, func, select
from sqlalchemy.exc import DBAPIError

from marqab.errors import MarqabError
from marqab.pseudonyms import Pseudonymiser
from marqab.settings import Settings
from marqab.storage.engines import database_url, make_engine
from marqab.storage.sql import upsert
from marqab.storage.tables import state

_WRITERS_LOCK = 0x6D61727161620001
# PostgreSQL cuts off a writer that is silent for this long, or its locks would stop all the others.
FROZEN_AFTER = "60s"


class StoreUnavailableError(MarqabError):
    """The database cannot be opened. It may be worth trying again later."""


class Store:
    """Safe to share between threads. Never open one `write` inside another."""

    def __init__(self, engine: Engine, settings: Settings) -> None:
        self.engine = engine
        self.settings = settings
        self.is_postgres = engine.dialect.name == "postgresql"
        # Threads queue here, since SQLite's own wait is a sleep that a busy writer can starve.
        self._turn: AbstractContextManager[Any] = (
            nullcontext() if self.is_postgres else threading.RLock()
        )

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """A connection that sees one moment of the store, and never holds up a writer."""
        with self.engine.connect() as connection:
            if self.is_postgres:
                connection.execution_options(isolation_level="REPEATABLE READ")
            else:
                connection.exec_driver_sql("BEGIN")
            yield connection

    @contextmanager
    def write(self, *, exclusive: bool = False) -> Iterator[Connection]:
        """A transaction, committed unless the block raises. `exclusive` shuts out other writers."""
        with self._turn, self.engine.begin() as connection:
            if not self.is_postgres:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            elif exclusive:
                connection.execute(select(func.pg_advisory_xact_lock(_WRITERS_LOCK)))
            else:
                limit = func.set_config("idle_in_transaction_session_timeout", FROZEN_AFTER, True)
                connection.execute(select(func.pg_advisory_xact_lock_shared(_WRITERS_LOCK), limit))
            yield connection

    def get_state(self, key: str, default: Any = None) -> Any:
        with self.read() as connection:
            return get_state(connection, key, default)

    def set_state(self, key: str, value: Any) -> None:
        with self.write() as connection:
            set_state(connection, key, value)

    def pseudonymiser(self, public: Iterable[str] = ()) -> Pseudonymiser:
        """It leaves the watched accounts unmasked, so that every source gives the same text.

        Raises if this process has another key than the one that the store was filled with.
        """
        from marqab.storage.collection.watches import public_names
        from marqab.storage.keys import checked_key

        return Pseudonymiser(checked_key(self), [*public, *public_names(self)])

    def close(self) -> None:
        self.engine.dispose()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_error: object) -> None:
        self.close()


def open_store(settings: Settings) -> Store:
    """Open the store that the settings name, creating or upgrading its schema if need be."""
    from marqab.storage.schema import ensure_schema

    url = database_url(settings)
    store = Store(make_engine(url), settings)
    try:
        ensure_schema(store)
    except DBAPIError as error:
        store.close()
        place = url.set(query={}).render_as_string() if store.is_postgres else url.database
        reason = str(error.orig).partition("\n")[0]
        raise StoreUnavailableError(
            "Cannot open the database at {place}: {reason}.", place=place, reason=reason
        ) from None
    return store


def get_state(connection: Connection, key: str, default: Any = None) -> Any:
    value = connection.scalar(select(state.c.value).where(state.c.key == key))
    return default if value is None else value[0]


def set_state(connection: Connection, key: str, value: Any) -> None:
    """Keep any JSON value under the key; `None` removes it."""
    if value is None:
        connection.execute(delete(state).where(state.c.key == key))
    else:
        # In a list, because SQLite would turn a bare JSON number into one of its own.
        upsert(connection, state, {"key": key, "value": [value]})
