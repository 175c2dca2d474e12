"""Sessions, tokens and one-time links. Only a digest of each secret is stored."""

import hashlib
import secrets
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, Literal

import sqlalchemy as sa

from marqab.post import now
from marqab.storage.access.accounts import accounts
from marqab.storage.store import Store
from marqab.storage.tables import CleanText, UtcTime, metadata

# An owner link signs in when it is opened; a password link asks for a new password first.
Kind = Literal["session", "token", "owner_link", "password_link"]
TOKEN_PREFIX = "mq_"

credentials = sa.Table(
    "credentials",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("digest", CleanText, nullable=False, unique=True),
    sa.Column("kind", CleanText, nullable=False),
    sa.Column("account_id", sa.ForeignKey("accounts.id"), nullable=False, index=True),
    sa.Column("label", CleanText, nullable=False),
    sa.Column("scopes", sa.JSON, nullable=False),
    sa.Column("created_at", UtcTime, nullable=False),
    sa.Column("used_at", UtcTime),
    sa.Column("expires_at", UtcTime),
    # The account that made a link for someone else. None at the command line.
    sa.Column("issued_by", sa.Integer),
    # Without this SQLite gives a revoked token's id to the next one.
    sqlite_autoincrement=True,
)
_COLUMNS = [column for column in credentials.c if column.name not in ("digest", "issued_by")]


@dataclass(frozen=True, slots=True)
class Credential:
    id: int
    kind: Kind
    account_id: int
    label: str
    scopes: list[str]
    created_at: datetime
    used_at: datetime | None
    expires_at: datetime | None
    account: str


def issue(
    store: Store,
    kind: Kind,
    account_id: int,
    lifetime: timedelta | None,
    label: str = "",
    scopes: Iterable[str] = (),
    issued_by: int | None = None,
) -> tuple[int, str]:
    """A new credential's id, and its secret, which cannot be read back later."""
    secret = (TOKEN_PREFIX if kind == "token" else "") + secrets.token_urlsafe(32)
    insert = credentials.insert().values(
        digest=_digest(secret),
        kind=kind,
        account_id=account_id,
        label=label,
        scopes=sorted(scopes),
        issued_by=issued_by,
        created_at=now(),
        expires_at=now() + lifetime if lifetime else None,
    )
    with store.write() as connection:
        connection.execute(credentials.delete().where(credentials.c.expires_at < now()))
        return connection.execute(insert.returning(credentials.c.id)).scalar_one(), secret


def find_credential(store: Store, secret: str, *kinds: Kind) -> Credential | None:
    """The credential with this secret, if it is in date and its account is enabled."""
    matches = credentials.c.digest == _digest(secret), credentials.c.kind.in_(kinds)
    return next(iter(_select(store, *matches, ~accounts.c.disabled)), None)


def list_credentials(store: Store, kind: Kind, account_id: int | None = None) -> list[Credential]:
    owned = [] if account_id is None else [credentials.c.account_id == account_id]
    return _select(store, credentials.c.kind == kind, *owned)


def mark_used(store: Store, credential_id: int) -> None:
    with store.write() as connection:
        this = credentials.c.id == credential_id
        connection.execute(credentials.update().where(this).values(used_at=now()))


def revoke(store: Store, credential_id: int) -> bool:
    """False if it had already gone, so that of two people using one link only one succeeds."""
    return _delete(store, credentials.c.id == credential_id) == 1


def revoke_all(store: Store, account_id: int, *kinds: Kind, keep: int = 0) -> int:
    owned = credentials.c.account_id == account_id
    return _delete(store, owned, credentials.c.kind.in_(kinds), credentials.c.id != keep)


def revoke_issued_by(store: Store, account_id: int) -> int:
    return _delete(store, credentials.c.issued_by == account_id)


def _select(store: Store, *conditions: sa.ColumnElement[bool]) -> list[Credential]:
    in_date = credentials.c.expires_at.is_(None) | (credentials.c.expires_at > now())
    query = sa.select(*_COLUMNS, accounts.c.name).join(accounts).where(in_date, *conditions)
    with store.read() as connection:
        rows: Sequence[Any] = connection.execute(query.order_by(credentials.c.id)).all()
    return [Credential(*row) for row in rows]


def _delete(store: Store, *conditions: sa.ColumnElement[bool]) -> int:
    with store.write() as connection:
        return connection.execute(credentials.delete().where(*conditions)).rowcount


def _digest(secret: str) -> str:
    # The secrets are random and long, so a fast hash is enough.
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
