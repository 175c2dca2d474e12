"""The signed-in person's own name, password, authenticator and sessions."""

from fastapi import APIRouter, Request
from pydantic import BaseModel, Field

from marqab.errors import MarqabError
from marqab.storage.access.accounts import get_account, update_account
from marqab.storage.access.credentials import Credential, list_credentials, revoke_all
from marqab.web.access.authenticator import new_secret, spend_code
from marqab.web.access.passwords import hash_password
from marqab.web.access.scopes import OWN_ACCOUNT
from marqab.web.access.sessions import confirm_password
from marqab.web.access.team import LINKS, checked_name
from marqab.web.api.session import Secret
from marqab.web.api.team import Member
from marqab.web.dependencies import CHANGES_ACCESS, AuditDep, CallerDep, StoreDep, needs

router = APIRouter(
    prefix="/api/v1/account", tags=["access"], dependencies=[needs(OWN_ACCOUNT), CHANGES_ACCESS]
)


class Confirmation(BaseModel):
    current_password: Secret = Field("", description="Not needed while the account has none.")


class NewPassword(Confirmation):
    password: Secret
    name: str | None = Field(None, max_length=200, description="A new name to sign in with.")


class Code(BaseModel):
    code: Secret


class Authenticator(BaseModel):
    secret: str
    uri: str
    qr_code: str = Field(description="The `uri` as an image in a data URL.")


@router.get("")
def show_account(store: StoreDep, caller: CallerDep) -> Member:
    return Member.model_validate(get_account(store, caller.account_id))


@router.post("/password", status_code=204)
def change_password(
    given: NewPassword, request: Request, store: StoreDep, caller: CallerDep, audit: AuditDep
) -> None:
    """Also ends the account's other sessions."""
    account = get_account(store, caller.account_id)
    confirm_password(request, account, given.current_password)
    name = checked_name(given.name or account.name)
    update_account(store, account.id, name=name, password_hash=hash_password(given.password, name))
    revoke_all(store, account.id, "session", *LINKS, keep=caller.credential_id)
    audit("account.password", name)


@router.post("/totp")
def begin_authenticator(
    given: Confirmation, request: Request, store: StoreDep, caller: CallerDep
) -> Authenticator:
    """Make a secret for an authenticator app. Sign-in asks for codes once one has confirmed it."""
    import segno

    account = get_account(store, caller.account_id)
    if account.has_totp or not account.has_password:
        raise MarqabError("Set a password and turn off any earlier authenticator first.")
    confirm_password(request, account, given.current_password)
    secret, uri = new_secret(store, account)
    qr_code = segno.make(uri).svg_data_uri(scale=5, light="white")
    return Authenticator(secret=secret, uri=uri, qr_code=qr_code)


@router.post("/totp/confirm", status_code=204)
def confirm_authenticator(given: Code, store: StoreDep, caller: CallerDep, audit: AuditDep) -> None:
    account = get_account(store, caller.account_id)
    if account.has_totp or not spend_code(store, account, given.code):
        raise MarqabError("That code is wrong; check the phone's clock and try the next one.")
    audit("account.totp_on", caller.name)


@router.post("/totp/remove", status_code=204)
def remove_authenticator(
    given: Confirmation, request: Request, store: StoreDep, caller: CallerDep, audit: AuditDep
) -> None:
    confirm_password(request, get_account(store, caller.account_id), given.current_password)
    update_account(store, caller.account_id, totp_secret=None, totp_step=None)
    audit("account.totp_off", caller.name)


@router.get("/sessions")
def list_own_sessions(store: StoreDep, caller: CallerDep) -> list[Credential]:
    return list_credentials(store, "session", caller.account_id)


@router.delete("/sessions", status_code=204)
def end_other_sessions(store: StoreDep, caller: CallerDep, audit: AuditDep) -> None:
    ended = revoke_all(store, caller.account_id, "session", keep=caller.credential_id)
    audit("session.end", caller.name, sessions=ended)
