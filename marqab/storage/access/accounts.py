"""The people who may sign in. An account is disabled, never deleted, so that logs keep a name."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from marqab.errors import MarqabError, NotFoundError
from marqab.post import now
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
    """Change columns, unless that would leave the team with no admin."""
    admins = sa.select(accounts.c.id).where(accounts.c.role == "admin", ~accounts.c.disabled)
    update = accounts.update().where(accounts.c.id == account_id).values(values)
    try:
        with store.write() as connection:
            # Locked, so that two admins cannot demote each other at the same moment.
            before = connection.execute(admins.order_by(accounts.c.id).with_for_update()).all()
            row = connection.execute(update.returning(accounts)).mappings().first()
            if before and not connection.execute(admins).first():
                raise MarqabError("The team needs one admin; make someone else an admin first.")
    except sa.exc.IntegrityError:
        raise MarqabError("That name is taken; choose another.") from None
    if row is None:
        raise NotFoundError("There is no such account.")
    return Account(**row)


def spend_totp_step(store: Store, account_id: int, step: int) -> bool:
    """Record that a code was used. False if it, or a later one, has been used already."""
    unspent = sa.func.coalesce(accounts.c.totp_step, 0) < step
    update = accounts.update().where(accounts.c.id == account_id, unspent).values(totp_step=step)
    with store.write() as connection:
        return connection.execute(update).rowcount == 1


def _select(store: Store, *conditions: sa.ColumnElement[bool]) -> list[Account]:
    with store.read() as connection:
        rows = connection.execute(accounts.select().where(*conditions).order_by(accounts.c.id))
        return [Account(*row) for row in rows]
