"""The people who may sign in. An account is disabled, never deleted, so that logs keep a name."""

import unicodedata
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from marqab.errors import MarqabError, NotFoundError
from marqab.post import now
from marqab.storage.review.labels import rename_reviewer
from marqab.storage.store import Store
from marqab.storage.tables import CleanText, UtcTime, metadata

accounts = sa.Table(
    "accounts",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("name", CleanText, nullable=False, unique=True),
    sa.Column("role", CleanText, nullable=False),
    sa.Column("password_hash", CleanText),
    # Sealed with the pseudonym key.
    sa.Column("totp_secret", CleanText),
    # The time step of the last code that was accepted. None until a first code confirms the secret.
    sa.Column("totp_step", sa.BigInteger),
    sa.Column("disabled", sa.Boolean, nullable=False, default=False),
    sa.Column("created_at", UtcTime, nullable=False, default=now),
)


@dataclass(frozen=True, slots=True)
class Account:
    id: int
    name: str
    role: str
    password_hash: str | None
    totp_secret: str | None
    totp_step: int | None
    disabled: bool
    created_at: datetime

    @property
    def has_password(self) -> bool:
        return self.password_hash is not None

    @property
    def has_totp(self) -> bool:
        return self.totp_step is not None


def canonical_name(name: str) -> str:
    """Names match whatever their case, spacing or invisible direction marks."""
    letters = unicodedata.normalize("NFKC", name).casefold()
    return " ".join("".join(c for c in letters if unicodedata.category(c) != "Cf").split())


def add_account(store: Store, name: str, role: str) -> Account:
    insert = accounts.insert().values(name=name, role=role).returning(accounts)
    try:
        with store.write() as connection:
            return Account(**connection.execute(insert).mappings().one())
    except sa.exc.IntegrityError:
        raise MarqabError("That name is taken; choose another.") from None


def list_accounts(store: Store) -> list[Account]:
    return _select(store)


def find_account(store: Store, name: str) -> Account | None:
    return next(iter(_select(store, accounts.c.name == name)), None)


def get_account(store: Store, account_id: int) -> Account:
    for account in _select(store, accounts.c.id == account_id):
        return account
    raise NotFoundError("There is no such account.")


def update_account(store: Store, account_id: int, **values: Any) -> Account:
    """For the role and `disabled`, use `change_standing`."""
    try:
        with store.write() as connection:
            old = _update(connection, account_id, {}).name
            account = _update(connection, account_id, values)
            if account.name != old:
                rename_reviewer(connection, old, account.name)
            return account
    except sa.exc.IntegrityError:
        raise MarqabError("That name is taken; choose another.") from None


def change_standing(store: Store, account_id: int, by: int, **values: Any) -> Account:
    """Set `role` or `disabled`, unless no admin could then sign in. `by` is signed in already."""
    can_enter = accounts.c.password_hash.is_not(None) | (accounts.c.id == by)
    admins = sa.select(accounts.c.id).where(accounts.c.role == "admin", ~accounts.c.disabled)
    with store.write() as connection:
        # Locked, so that two admins cannot demote each other at the same moment.
        connection.execute(admins.order_by(accounts.c.id).with_for_update()).all()
        account = _update(connection, account_id, values)
        if not connection.execute(admins.where(can_enter)).first():
            raise MarqabError(
                "The team needs one admin who can sign in; first make someone who has a "
                "password an admin."
            )
    return account


def spend_totp_step(store: Store, account_id: int, step: int) -> bool:
    """Record that a code was used. False if it, or a later one, has been used already."""
    unspent = sa.func.coalesce(accounts.c.totp_step, 0) < step
    update = accounts.update().where(accounts.c.id == account_id, unspent).values(totp_step=step)
    with store.write() as connection:
        return connection.execute(update).rowcount == 1


def _update(connection: sa.Connection, account_id: int, values: dict[str, Any]) -> Account:
    update = accounts.update().where(accounts.c.id == account_id).values(id=account_id, **values)
    if (row := connection.execute(update.returning(accounts)).mappings().first()) is None:
        raise NotFoundError("There is no such account.")
    return Account(**row)


def _select(store: Store, *conditions: sa.ColumnElement[bool]) -> list[Account]:
    with store.read() as connection:
        rows = connection.execute(accounts.select().where(*conditions).order_by(accounts.c.id))
        return [Account(*row) for row in rows]
