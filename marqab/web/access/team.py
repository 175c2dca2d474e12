"""Changes to accounts and tokens, shared by the API and the command line."""

from collections.abc import Collection
from datetime import timedelta
from typing import Any

from marqab.errors import MarqabError, NotFoundError
from marqab.storage.access.accounts import (
    Account,
    add_account,
    canonical_name,
    change_standing,
    find_account,
    list_accounts,
    update_account,
)
from marqab.storage.access.credentials import Kind, issue, revoke_all, revoke_issued_by
from marqab.storage.store import Store
from marqab.web.access.scopes import ROLE_SCOPES, ROLES, SCOPES

FIRST_ACCOUNT = "owner"
# Where `serve` last ran, for the links that other commands print.
SERVED_AT = "served_at"
MAX_NAME_LENGTH = 80
LINK_LIFETIME = {"owner_link": timedelta(days=1), "password_link": timedelta(days=3)}
LINKS: tuple[Kind, ...] = ("owner_link", "password_link")


def checked_name(name: str) -> str:
    name = canonical_name(name)
    if not 0 < len(name) <= MAX_NAME_LENGTH or not name.isprintable() or "(" in name:
        raise MarqabError("Give a name of 1 to 80 characters, with no brackets.")
    return name


def named_account(store: Store, name: str) -> Account:
    if (account := find_account(store, canonical_name(name))) is None:
        raise NotFoundError(
            "No account is named {name!r}.", name=name, cli="`marqab account list` shows them."
        )
    return account


def owner(store: Store) -> Account:
    """The longest-standing admin, made now if this is a new installation."""
    return next(iter(_admins(store)), None) or add_account(store, FIRST_ACCOUNT, "admin")


def is_unclaimed(store: Store) -> bool:
    """Whether no admin has a password, so that the terminal is the only way in."""
    return not any(admin.has_password for admin in _admins(store))


def owner_link(store: Store) -> str:
    """The path of a one-time link that signs the owner in."""
    return _link(store, "owner_link", owner(store))


def invite(store: Store, name: str, role: str, by: int | None = None) -> tuple[Account, str]:
    """A new account, and the path of the one-time link at which it chooses its password."""
    if role not in ROLES:
        raise MarqabError("The role must be one of {choices}.", choices=list(ROLES))
    owner(store)
    account = add_account(store, checked_name(name), role)
    return account, _link(store, "password_link", account, by)


def reset_password(store: Store, account: Account, by: int | None = None) -> str:
    """Remove the password, authenticator and sessions, and return the path of a new link."""
    if account.disabled:
        raise MarqabError("That account is disabled; enable it first.")
    update_account(store, account.id, password_hash=None, totp_secret=None, totp_step=None)
    revoke_all(store, account.id, "session")
    revoke_issued_by(store, account.id)
    return _link(store, "password_link", account, by)


def change_account(store: Store, account_id: int, by: int, **standing: Any) -> Account:
    """Set `role`, `disabled` or both."""
    account = change_standing(store, account_id, by, **standing)
    if account.disabled:
        # Gone for good, so that enabling the account again does not revive a stolen one.
        revoke_all(store, account.id, "session", "token", *LINKS)
    if account.disabled or account.role != "admin":
        # Whoever made a link may have kept it, and could come back through it.
        revoke_issued_by(store, account.id)
    return account


def make_token(
    store: Store, account: Account, label: str, scopes: Collection[str], days: int | None
) -> tuple[int, str]:
    if not scopes or not set(scopes) <= set(SCOPES):
        raise MarqabError("Give one or more of these scopes: {choices}.", choices=list(SCOPES))
    if beyond := sorted(set(scopes) - ROLE_SCOPES[account.role]):
        raise MarqabError(
            "A {role} cannot make a token with the {beyond} scope.",
            role=account.role,
            beyond=beyond[0],
        )
    if account.disabled:
        raise MarqabError("That account is disabled; enable it first.")
    if not label.strip():
        raise MarqabError("Name the token after what will use it.")
    lifetime = timedelta(days=days) if days else None
    return issue(store, "token", account.id, lifetime, label.strip(), set(scopes))


def _admins(store: Store) -> list[Account]:
    return [each for each in list_accounts(store) if each.role == "admin" and not each.disabled]


def _link(store: Store, kind: Kind, account: Account, by: int | None = None) -> str:
    revoke_all(store, account.id, *LINKS)
    _, secret = issue(store, kind, account.id, LINK_LIFETIME[kind], issued_by=by)
    return f"/enter/{secret}"
