"""The three ways to a session: a password, an owner link, and a link that sets a password."""

from fastapi import HTTPException, Request, Response

from marqab.errors import NotFoundError
from marqab.storage.access import audit_log
from marqab.storage.access.accounts import (
    Account,
    canonical_name,
    find_account,
    get_account,
    update_account,
)
from marqab.storage.access.credentials import (
    Credential,
    Kind,
    find_credential,
    issue,
    revoke,
    revoke_all,
)
from marqab.storage.store import Store
from marqab.translation import Message
from marqab.web.access.authenticator import spend_code
from marqab.web.access.cookies import SESSION_LIFETIME, csrf_token, set_session
from marqab.web.access.passwords import hash_password, is_password
from marqab.web.dependencies import client_address
from marqab.web.runtime import runtime_of

_SPENT = Message("This link has been used or has expired; ask an admin for a new one.")


def check_sign_in(request: Request, name: str, password: str, code: str) -> Account:
    runtime, name, address = runtime_of(request), canonical_name(name), client_address(request)
    account = find_account(runtime.store, name)
    guessed = _guessed(account) if account else name
    runtime.throttle.attempt(guessed, address)
    accepted = is_password(account, password)
    if account is None or not _passes(runtime.store, account, accepted, code):
        # An unknown name is not kept: it is often a password typed in the wrong box.
        actor = account.name if account else "(unknown)"
        audit_log.record(runtime.store, actor, "session.refuse", address=address)
        raise HTTPException(401, Message("The name, password or code is wrong."))
    runtime.throttle.forgive(guessed, address)
    return account


def confirm_password(request: Request, account: Account, password: str) -> None:
    """Ask again before a change that would let someone at an open laptop keep the account."""
    if account.has_password:
        throttle, address = runtime_of(request).throttle, client_address(request)
        throttle.attempt(_guessed(account), address)
        if not is_password(account, password):
            raise HTTPException(403, Message("The current password is wrong."))
        throttle.forgive(_guessed(account), address)


def find_link(store: Store, secret: str, *kinds: Kind) -> Credential:
    if (link := find_credential(store, secret, *kinds)) is None:
        raise NotFoundError(_SPENT)
    return link


def spend_link(store: Store, link: Credential, password: str | None = None) -> Account:
    """Use the link up, but not if the password is refused."""
    password_hash = None if password is None else hash_password(password, link.account)
    if not revoke(store, link.id):
        raise NotFoundError(_SPENT)
    if password_hash is None:
        return get_account(store, link.account_id)
    revoke_all(store, link.account_id, "session")
    return update_account(store, link.account_id, password_hash=password_hash)


def start_session(request: Request, response: Response, account: Account, way: str) -> str:
    """Set the cookie, and return the session's CSRF token."""
    store, address = runtime_of(request).store, client_address(request)
    browser = request.headers.get("user-agent", "")[:200]
    _, secret = issue(store, "session", account.id, SESSION_LIFETIME, browser)
    audit_log.record(store, account.name, "session.start", details={"by": way}, address=address)
    set_session(request, response, secret)
    return csrf_token(secret)


def _guessed(account: Account) -> str:
    """Attempts count against one password, so that a reset by any process ends a lockout."""
    return f"{account.id}\n{account.password_hash}"


def _passes(store: Store, account: Account, password_accepted: bool, code: str) -> bool:
    if not password_accepted or account.disabled:
        return False
    return not account.has_totp or spend_code(store, account, code)
