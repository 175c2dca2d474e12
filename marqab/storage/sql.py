"""The few statements that SQLite and PostgreSQL spell differently."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from itertools import chain
from typing import Any

import msgspec
from sqlalchemy import (
    BigInteger,
    Boolean,
    ColumnElement,
    Connection,
    Integer,
    Select,
    Table,
    Text,
    TypeDecorator,
    literal,
    select,
    type_coerce,
)
from sqlalchemy.exc import DataError, DBAPIError
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.functions import FunctionElement

from marqab.storage.columns import SEPARATOR, clean

Values = Mapping[str, Any]
# Few sizes, because the driver keeps each statement that it has compiled.
_ROWS_TO_A_STATEMENT = (200, 20, 1)
_ROWS = msgspec.json.Decoder(list[tuple[Any, ...]])


def is_postgres(connection: Connection) -> bool:
    return connection.dialect.name == "postgresql"


def insert(connection: Connection, table: Table) -> Any:
    """An INSERT that has `on_conflict_do_update` and `on_conflict_do_nothing`."""
    if is_postgres(connection):
        from sqlalchemy.dialects import postgresql

        return postgresql.insert(table)
    from sqlalchemy.dialects import sqlite

    return sqlite.insert(table)


def upsert(
    connection: Connection,
    table: Table,
    rows: Values | Sequence[Values],
    *,
    key: Sequence[str] | None = None,
    update: Sequence[str] | None = None,
) -> None:
    """Insert rows; where `key` (the primary key) exists, set `update` (all other given columns)."""
    if not rows:
        return
    rows = [rows] if isinstance(rows, Mapping) else rows
    key = key or table.primary_key.columns.keys()
    update = [name for name in rows[0] if name not in key] if update is None else update
    statement = insert(connection, table)
    if update:
        changes = {name: statement.excluded[name] for name in update}
        connection.execute(statement.on_conflict_do_update(index_elements=key, set_=changes), rows)
    else:
        connection.execute(statement.on_conflict_do_nothing(index_elements=key), rows)


def raw(column: ColumnElement[Any]) -> ColumnElement[Any]:
    """The column as the database holds it: a time as microseconds, names as one string."""
    kind = column.type
    return type_coerce(column, kind.impl_instance) if isinstance(kind, TypeDecorator) else column


def fetch_raw(connection: Connection, query: Select) -> list[Any]:
    """Plain tuples of raw values, in no particular order. A float keeps 15 digits.

    SQLite's driver gives the interpreter up at every value, and beside a busy thread has to wait
    to get it back. So there the rows come as one value, unless they are too long for one.
    """
    if not is_postgres(connection):
        with suppress(DataError):
            rows = connection.execute(select(_AllRows(query.scalar_subquery()))).scalar_one()
            return _ROWS.decode(rows)
    with connection.execute(query) as result:
        return list(result.cursor.fetchall())


def copy_rows(
    connection: Connection, table: Table, names: Sequence[str], rows: Iterable[Sequence[Any]]
) -> None:
    """Insert raw rows by the driver's quickest way."""
    target = f'"{table.name}" ({_quoted(names)})'
    if not is_postgres(connection):
        return _insert_on_sqlite(connection, target, list(rows))
    error_class = connection.dialect.loaded_dbapi.Error
    try:
        with connection.connection.cursor().copy(f"COPY {target} FROM STDIN") as copy:
            for row in rows:
                copy.write_row(row)
    except error_class as error:
        raise DBAPIError.instance(f"COPY {table.name}", None, error, error_class) from error


def update_rows(
    connection: Connection, table: Table, names: Sequence[str], rows: list[tuple[Any, ...]]
) -> None:
    """Set raw values. The last of `names` is the column that finds the row."""
    *changed, key = names
    if is_postgres(connection):
        changes = ", ".join(f'"{name}" = given."{name}"' for name in changed)
        connection.exec_driver_sql(
            f"UPDATE {table.name} SET {changes} FROM {_records(table)} AS given "
            f"WHERE {table.name}.{key} = given.{key}",
            (_as_json(names, rows),),
        )
    else:
        changes = ", ".join(f'"{name}" = ?' for name in changed)
        connection.exec_driver_sql(f"UPDATE {table.name} SET {changes} WHERE {key} = ?", rows)


def add_rows(connection: Connection, table: Table, rows: list[tuple[Any, ...]]) -> None:
    """Insert whole raw rows in the order given, adding to the numbers of any that exist."""
    names, key = table.columns.keys(), table.primary_key.columns.keys()
    sums = (f'"{n}" = {table.name}."{n}" + excluded."{n}"' for n in names if n not in key)
    conflict = f"ON CONFLICT ({_quoted(key)}) DO UPDATE SET {', '.join(sums)}"
    target = f"{table.name} ({_quoted(names)})"
    if is_postgres(connection):
        source, columns = _by_column(table, rows)
        connection.exec_driver_sql(
            f"INSERT INTO {target} SELECT * FROM {source} {conflict}", columns
        )
    else:
        _insert_on_sqlite(connection, target, rows, conflict)


def among(column: ColumnElement[Any], values: Iterable[Any]) -> ColumnElement[bool]:
    """`column IN values` as one parameter, so that the list may be of any length."""
    return _Among(column, literal(_json(list(values)), Text))


def contains(text: ColumnElement[Any], part: str | ColumnElement[str]) -> ColumnElement[bool]:
    """An exact substring test; SQLite's LIKE ignores case."""
    return _Position(text, literal(clean(part), Text) if isinstance(part, str) else part) > 0


def contains_any(text: ColumnElement[Any], parts: Iterable[str]) -> ColumnElement[bool]:
    """As `contains`, with any number of parts in one parameter."""
    return _ContainsAny(text, literal(_json(list(parts)), Text))


def has_name(names: ColumnElement[Any], name: str | ColumnElement[str]) -> ColumnElement[bool]:
    """Whether a `Names` column holds the name."""
    return contains(names, SEPARATOR + name + SEPARATOR)


class Condition(FunctionElement[bool]):
    """A test that each database compiles in its own way."""

    type = Boolean()
    inherit_cache = True

    def self_group(self, against: Any = None) -> Any:
        # SQLite would get `= 1` after it, which hides the test from its query planner.
        return self


class _Among(Condition):
    inherit_cache = True


class _ContainsAny(Condition):
    inherit_cache = True


class _Position(FunctionElement[int]):
    type = Integer()
    inherit_cache = True


class _AllRows(FunctionElement[str]):
    type = Text()
    inherit_cache = True


@compiles(_AllRows, "sqlite")
def _all_rows(element: _AllRows, compiler: SQLCompiler, **options: Any) -> str:
    query: Any = next(iter(element.clauses))
    names = ", ".join(f"c{place}" for place, _ in enumerate(query.element.selected_columns))
    found = f"WITH found({names}) AS {compiler.process(query, **options)}"
    return f"({found} SELECT json_group_array(json_array({names})) FROM found)"


@compiles(_Among, "sqlite")
def _among_on_sqlite(element: _Among, compiler: SQLCompiler, **options: Any) -> str:
    column, values = (compiler.process(part, **options) for part in element.clauses)
    return f"({column} IN (SELECT value FROM json_each({values})))"


@compiles(_Among, "postgresql")
def _among_on_postgres(element: _Among, compiler: SQLCompiler, **options: Any) -> str:
    column, values = (compiler.process(part, **options) for part in element.clauses)
    kind = next(iter(element.clauses)).type
    item = "value::bigint" if isinstance(kind, Integer | BigInteger) else "value"
    return f"({column} = ANY(ARRAY(SELECT {item} FROM json_array_elements_text({values}::json))))"


@compiles(_ContainsAny)
def _contains_any(element: _ContainsAny, compiler: SQLCompiler, **options: Any) -> str:
    text, parts = (compiler.process(part, **options) for part in element.clauses)
    if compiler.dialect.name == "postgresql":
        each = f"json_array_elements_text({parts}::json) WHERE strpos({text}, value) > 0"
    else:
        each = f"json_each({parts}) WHERE instr({text}, value)"
    # Not EXISTS, which PostgreSQL would plan as a join.
    return f"((SELECT 1 FROM {each} LIMIT 1) IS NOT NULL)"


@compiles(_Position)
def _position(element: _Position, compiler: SQLCompiler, **options: Any) -> str:
    name = "strpos" if compiler.dialect.name == "postgresql" else "instr"
    return f"{name}({compiler.process(element.clauses, **options)})"


def _quoted(names: Sequence[str]) -> str:
    return ", ".join(f'"{name}"' for name in names)


def _insert_on_sqlite(
    connection: Connection, target: str, rows: Sequence[Sequence[Any]], ending: str = ""
) -> None:
    """Many rows to a statement, since the driver gives the interpreter up at each statement."""
    for size in _ROWS_TO_A_STATEMENT:
        if whole := len(rows) // size * size:
            marks = ",".join([f"({','.join('?' * len(rows[0]))})"] * size)
            groups = [tuple(chain(*rows[start : start + size])) for start in range(0, whole, size)]
            # Unlike the default, FAIL keeps no journal to undo the statement; the transaction does.
            statement = f"INSERT OR FAIL INTO {target} VALUES {marks} {ending}"
            connection.exec_driver_sql(statement, groups)
            rows = rows[whole:]


def _by_column(table: Table, rows: list[tuple[Any, ...]]) -> tuple[str, tuple[str, ...]]:
    """Rows of integers and texts with a parameter for each column, which is quickest to parse."""
    sources, columns = [], []
    for column, values in zip(table.c, zip(*rows, strict=True), strict=True):
        is_number = isinstance(column.type, Integer)
        sources.append(
            "unnest(%s::bigint[])" if is_number else "json_array_elements_text(%s::json)"
        )
        columns.append(f"{{{_json(values)[1:-1]}}}" if is_number else _json(values))
    return f"ROWS FROM ({', '.join(sources)})", tuple(columns)


def _records(table: Table) -> str:
    return f"json_populate_recordset(NULL::{table.name}, %s::json)"


def _as_json(names: Sequence[str], rows: list[tuple[Any, ...]]) -> str:
    return _json([dict(zip(names, row, strict=True)) for row in rows])


def _json(value: Any) -> str:
    return msgspec.json.encode(value).decode()
