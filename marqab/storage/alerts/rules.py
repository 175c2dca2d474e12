"""Alert rules. `marqab.alerts.kinds` says what a definition holds."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from sqlalchemy import JSON, Column, Connection, Table, select
from sqlalchemy.exc import IntegrityError

from marqab.errors import MarqabError
from marqab.storage.sql import upsert
from marqab.storage.store import Store, get_state, set_state
from marqab.storage.tables import CleanText, metadata

Definition = dict[str, Any]
_SEEDED = "alert_rules_seeded"

alert_rules = Table(
    "alert_rules",
    metadata,
    Column("name", CleanText, primary_key=True),
    Column("definition", JSON, nullable=False),
)


def read_rules(store: Store, defaults: Iterable[Definition]) -> list[Definition]:
    """The defaults stand in until the team first changes a rule, so reading writes nothing."""
    with store.read() as connection:
        if not get_state(connection, _SEEDED):
            return sorted(defaults, key=lambda rule: rule["name"])
        return list(connection.scalars(select(alert_rules.c.definition).order_by("name")))


def insert_rule(store: Store, definition: Definition, defaults: Iterable[Definition]) -> None:
    try:
        with _changing(store, defaults) as connection:
            connection.execute(alert_rules.insert().values(_row(definition)))
    except IntegrityError:
        raise MarqabError(
            "There is already a rule named {name!r}.", name=definition["name"]
        ) from None


def update_rule(store: Store, definition: Definition, defaults: Iterable[Definition]) -> None:
    with _changing(store, defaults) as connection:
        upsert(connection, alert_rules, _row(definition))


def delete_rule(store: Store, name: str, defaults: Iterable[Definition]) -> None:
    with _changing(store, defaults) as connection:
        connection.execute(alert_rules.delete().where(alert_rules.c.name == name))


@contextmanager
def _changing(store: Store, defaults: Iterable[Definition]) -> Iterator[Connection]:
    """The defaults are written once, so that one which the team removes stays removed."""
    with store.write(exclusive=True) as connection:
        if not get_state(connection, _SEEDED):
            upsert(connection, alert_rules, [_row(rule) for rule in defaults], update=())
            set_state(connection, _SEEDED, True)
        yield connection


def _row(definition: Definition) -> Definition:
    return {"name": definition["name"], "definition": definition}
