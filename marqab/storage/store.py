"""The store: transactions on SQLite or PostgreSQL, and a little shared state."""

import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import Any, Self

from sqlalchemy import Connection, Engine, delete, func, select
from sqlalchemy.exc import OperationalError

from marqab.errors import MarqabError
from marqab.settings import Settings
from marqab.storage.sql import upsert
from marqab.storage.sqlite_files import is_disk_full
from marqab.storage.tables import state
from marqab.translation import Message

_WRITERS_LOCK = 0x6D61727161620001
# PostgreSQL cuts off a writer that is silent for this long, or its locks would stop all the others.
FROZEN_AFTER = "60s"
_SQLITE_DISK_CODES = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_READONLY)
_PG_DISK_FULL = "53100"
# A small write can succeed on a disk that refuses a batch, so one success does not prove health.
_UNHEALTHY_SECONDS = 60
_CANNOT_WRITE = Message(
    "The database cannot be written, because its disk is full or read-only. What it already "
    "holds is safe; put the disk right and try again."
)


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
        self._unhealthy_until = 0.0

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
        with self._turn, self._noting_disk_failure(), self.engine.begin() as connection:
            if not self.is_postgres:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            elif exclusive:
                connection.execute(select(func.pg_advisory_xact_lock(_WRITERS_LOCK)))
            else:
                limit = func.set_config("idle_in_transaction_session_timeout", FROZEN_AFTER, True)
                connection.execute(select(func.pg_advisory_xact_lock_shared(_WRITERS_LOCK), limit))
            yield connection

    def check_health(self) -> None:
        """Raise unless the database answers and, as far as can be told, takes writes."""
        with self.read() as connection:
            connection.execute(select(state.c.key).limit(1))
        is_full = not self.is_postgres and is_disk_full(Path(self.engine.url.database or ""))
        if is_full or time.monotonic() < self._unhealthy_until:
            raise StoreUnavailableError(_CANNOT_WRITE)

    @contextmanager
    def _noting_disk_failure(self) -> Iterator[None]:
        try:
            yield
        except OperationalError as error:
            if is_disk_failure(error.orig):
                self._unhealthy_until = time.monotonic() + _UNHEALTHY_SECONDS
            raise

    def get_state(self, key: str, default: Any = None) -> Any:
        with self.read() as connection:
            return get_state(connection, key, default)

    def set_state(self, key: str, value: Any) -> None:
        with self.write() as connection:
            set_state(connection, key, value)

    def close(self) -> None:
        self.engine.dispose()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _traceback: object) -> None:
        self.close()
        if isinstance(error, OperationalError) and (
            is_disk_failure(error.orig) or error.connection_invalidated
        ):
            raise unavailable(error) from error


def is_disk_failure(error: BaseException | None) -> bool:
    """Whether the driver's error says that the disk is full, failing or read-only."""
    sqlite_code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    return sqlite_code in _SQLITE_DISK_CODES or getattr(error, "sqlstate", "") == _PG_DISK_FULL


def unavailable(error: BaseException) -> StoreUnavailableError:
    """A database's failure, in words for a user."""
    if isinstance(error, StoreUnavailableError):
        return error
    if is_disk_failure(getattr(error, "orig", None)):
        return StoreUnavailableError(_CANNOT_WRITE)
    return StoreUnavailableError("The database is busy or cannot be reached; try again shortly.")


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
