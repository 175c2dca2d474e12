"""Connections to SQLite and PostgreSQL, set up for several processes at once."""

import sqlite3
import time
from functools import partial
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Engine, create_engine, event, make_url
from sqlalchemy.exc import ArgumentError

from marqab.errors import MarqabError, require_extra
from marqab.settings import Settings
from marqab.storage.sqlite_files import read_only_address

# A writer waits this long for another process, which may be rebuilding millions of rollups.
BUSY_SECONDS = 600
# The first with RETURNING and DROP COLUMN.
_OLDEST_SQLITE = (3, 35)
_POOL = {"pool_size": 10, "max_overflow": 30, "pool_use_lifo": True, "hide_parameters": True}
# Without these, a server that vanishes leaves a worker waiting for hours.
_TIMEOUTS = {
    "connect_timeout": 10,
    "keepalives_idle": 30,
    "keepalives_interval": 10,
    "keepalives_count": 3,
    "tcp_user_timeout": 60_000,
}
_PRAGMAS = (
    "synchronous = FULL",
    "foreign_keys = ON",
    "secure_delete = ON",
    "cache_size = -16000",
    "wal_autocheckpoint = 10000",
    "journal_size_limit = 67108864",
)


def database_url(settings: Settings) -> URL:
    if settings.database_url is None:
        return URL.create("sqlite", database=str(settings.default_database))
    try:
        url = make_url(settings.database_url.get_secret_value())
    except (ArgumentError, ValueError):
        url = URL.create("unknown")
    if url.get_backend_name() in ("postgresql", "postgres"):
        return url.set(drivername="postgresql+psycopg")
    if url.get_backend_name() == "sqlite" and url.database not in (None, "", ":memory:"):
        return url.set(drivername="sqlite")
    raise MarqabError(
        "MARQAB_DATABASE_URL must look like postgresql://user:password@host/database "
        "or sqlite:///path/to/file.db."
    )


def make_engine(url: URL, must_write: bool = True) -> Engine:
    if url.get_backend_name() == "sqlite":
        return _sqlite_engine(url, must_write)
    require_extra("postgres")
    # A prepared plan made while a table was small stays in use after it has grown.
    options: dict[str, Any] = {"prepare_threshold": None, "client_encoding": "utf8"}
    options |= {name: value for name, value in _TIMEOUTS.items() if name not in url.query}
    engine = create_engine(url, connect_args=options, pool_pre_ping=True, **_POOL)
    event.listen(engine, "connect", _set_up_postgres)
    return engine


def _sqlite_engine(url: URL, must_write: bool) -> Engine:
    if sqlite3.sqlite_version_info < _OLDEST_SQLITE:
        raise MarqabError(
            f"Marqab needs SQLite 3.35 or later, and this Python has {sqlite3.sqlite_version}. "
            "Install a newer Python, as with `uv python install`, and Marqab on it; or set "
            "MARQAB_DATABASE_URL to a PostgreSQL database."
        )
    file = Path(url.database or "")
    # With no isolation level the driver begins no transactions; `Store` does.
    arguments: dict[str, Any] = {"timeout": BUSY_SECONDS, "isolation_level": None}
    if not must_write and (address := read_only_address(file)):
        arguments |= {"uri": True, "check_same_thread": False}
        return create_engine(url, creator=partial(sqlite3.connect, address, **arguments), **_POOL)
    if not file.exists():
        file.touch(mode=0o600)
    engine = create_engine(url, connect_args=arguments, **_POOL)
    event.listen(engine, "connect", _set_up_sqlite)
    return engine


def _set_up_sqlite(connection: sqlite3.Connection, _record: Any) -> None:
    _enter_wal_mode(connection)
    for pragma in _PRAGMAS:
        connection.execute(f"PRAGMA {pragma}")


def _enter_wal_mode(connection: sqlite3.Connection) -> None:
    # This switch does not wait for other processes that are opening the same new file.
    deadline = time.monotonic() + BUSY_SECONDS
    while True:
        try:
            connection.execute("PRAGMA journal_mode = WAL")
            return
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.02)


def _set_up_postgres(connection: Any, _record: Any) -> None:
    # Compiling a query or starting helpers for it takes longer than any of ours takes to run.
    connection.execute(
        "SET jit = off; SET max_parallel_workers_per_gather = 0; "
        "SET random_page_cost = 1.1; SET work_mem = '32MB'"
    )
    # Every search reads all the words that wait to enter the index, once for each spelling.
    connection.execute("SET gin_pending_list_limit = '512kB'")
    # An export reads its cursor to the end, so a plan that only starts quickly is no gain.
    connection.execute("SET cursor_tuple_fraction = 1")
    # So that the server, too, notices a machine that has vanished, and frees its locks.
    connection.execute("SET tcp_keepalives_idle = 30; SET tcp_keepalives_interval = 5")
    connection.commit()
