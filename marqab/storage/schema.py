"""Creating the schema, and upgrading it with the Alembic migrations in `migrations/`."""

import pkgutil
import secrets
from importlib import import_module
from pathlib import Path

from sqlalchemy import Column, Connection, MetaData, PrimaryKeyConstraint, String, Table, inspect

import marqab.storage
from marqab.errors import MarqabError
from marqab.storage.keys import find_key
from marqab.storage.query.search import create_index
from marqab.storage.sql import is_postgres
from marqab.storage.state_keys import STORE_ID
from marqab.storage.store import Store, set_state
from marqab.storage.tables import metadata
from marqab.storage.upkeep.erasure import scrub
from marqab.storage.upkeep.remasking import is_masked, mask_again
from marqab.storage.write.recount import derive_again, is_up_to_date

MIGRATIONS = Path(__file__).with_name("migrations")

# Read and stamped directly, since importing Alembic would slow the start of every command.
_version = Table(
    "alembic_version",
    MetaData(),
    Column("version_num", String(32), nullable=False),
    PrimaryKeyConstraint("version_num", name="alembic_version_pkc"),
)


def full_metadata() -> MetaData:
    """The metadata, once every storage module has declared its tables."""
    for module in pkgutil.walk_packages(marqab.storage.__path__, "marqab.storage."):
        if not module.name.startswith("marqab.storage.migrations"):
            import_module(module.name)
    return metadata


def revisions() -> list[str]:
    """From the first to the latest. A migration's file begins with its four-digit revision."""
    return sorted(path.name[:4] for path in MIGRATIONS.glob("versions/[0-9]*.py"))


def has_schema(store: Store) -> bool:
    with store.read() as connection:
        return _revision(connection) is not None


def ensure_schema(store: Store) -> None:
    """Create or upgrade the tables in one transaction, so that a failure changes nothing."""
    *older, latest = revisions()
    key = find_key(store.settings)
    with store.read() as connection:
        if (
            _revision(connection) == latest
            and is_up_to_date(connection)
            and is_masked(connection, key)
        ):
            return
    with store.write(exclusive=True) as connection:
        revision = _revision(connection)
        if revision is None:
            _create(connection, latest)
        elif revision in older:
            upgrade(connection)
        elif revision != latest:
            raise MarqabError("This store was upgraded by a newer Marqab: upgrade this one too.")
        derive_again(connection)
        has_masked = mask_again(connection, key)
    if has_masked:
        scrub(store)


def start_again(connection: Connection, revision: str) -> MetaData:
    """Replace every table by the empty ones of an earlier revision, and describe those."""
    connection.exec_driver_sql("DROP TABLE IF EXISTS post_words")
    _version.drop(connection)
    full_metadata().drop_all(connection)
    upgrade(connection, revision)
    earlier = MetaData()
    earlier.reflect(connection)
    return earlier


def upgrade(connection: Connection, revision: str = "head") -> None:
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    command.upgrade(config, revision)


def _revision(connection: Connection) -> str | None:
    stamped = inspect(connection).has_table(_version.name)
    return connection.scalar(_version.select()) if stamped else None


def _create(connection: Connection, revision: str) -> None:
    full_metadata().create_all(connection)
    create_index(connection)
    if is_postgres(connection):
        connection.exec_driver_sql(
            "ALTER TABLE posts SET (autovacuum_vacuum_insert_scale_factor = 0.02)"
        )
    set_state(connection, STORE_ID, secrets.token_hex(16))
    _version.create(connection, checkfirst=True)
    connection.execute(_version.insert().values(version_num=revision))
