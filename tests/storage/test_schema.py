"""The migrations, and opening a store that is older or newer than the code."""

import re
import shutil

import pytest
from sqlalchemy import inspect, text

from marqab.errors import MarqabError
from marqab.storage import schema
from marqab.storage.opening import open_store
from tests.storage.samples import post, put
from tests.stream.cluster import stored

POSTGRES = """
SELECT concat_ws(' ', table_name, column_name, data_type, is_nullable, column_default,
    collation_name) FROM information_schema.columns WHERE table_schema = 'public'
UNION SELECT indexdef FROM pg_indexes WHERE schemaname = 'public'
UNION SELECT conname || pg_get_constraintdef(oid) FROM pg_constraint
UNION SELECT concat(relname, reloptions) FROM pg_class WHERE reloptions IS NOT NULL
"""
SQLITE = "SELECT sql FROM sqlite_master WHERE sql IS NOT NULL"
MIGRATION = """
import sqlalchemy as sa
from alembic import op
revision, down_revision = "9999", {latest!r}
def upgrade():
    op.add_column("posts", sa.Column("mood", sa.Text()))
    {then}
"""


def described(connection):
    if connection.dialect.name == "postgresql":
        return set(connection.exec_driver_sql(POSTGRES).scalars())
    # SQLite writes a column that was added later on the line of the one before it.
    statements = [re.split(r"\n|, (?=\S+ [A-Z])", s) for s in connection.scalars(text(SQLITE))]
    return {(s[0], part) for s in statements for line in s if (part := line.strip(", \t)"))}


def columns(store):
    with store.read() as connection:
        return [column["name"] for column in inspect(connection).get_columns("posts")]


@pytest.fixture
def add_migration(tmp_path, monkeypatch):
    latest = schema.revisions()[-1]
    copy = shutil.copytree(schema.MIGRATIONS, tmp_path / "100% migrations")

    def add(then="pass"):
        (copy / "versions/9999_mood.py").write_text(MIGRATION.format(latest=latest, then=then))
        monkeypatch.setattr(schema, "MIGRATIONS", copy)

    return add


def test_the_migrations_make_the_same_schema_as_the_tables(store):
    with store.write(exclusive=True) as connection:
        declared = described(connection)
        connection.exec_driver_sql("DROP TABLE IF EXISTS post_words")
        connection.exec_driver_sql("DROP TABLE alembic_version")
        schema.full_metadata().drop_all(connection)
        schema.upgrade(connection)
        assert described(connection) == declared


def test_an_older_store_is_upgraded_and_then_refused_to_older_code(store, add_migration):
    put(store, post())
    released = schema.MIGRATIONS
    add_migration()
    with open_store(store.settings) as upgraded:
        assert (columns(upgraded)[-1], stored(upgraded)) == ("mood", 1)
    schema.MIGRATIONS = released
    with pytest.raises(MarqabError, match="newer Marqab"):
        open_store(store.settings)


def test_a_migration_that_fails_changes_nothing(store, add_migration):
    add_migration(then="op.execute('SELECT * FROM missing')")
    with pytest.raises(MarqabError, match="missing"):
        open_store(store.settings)
    assert "mood" not in columns(store)
