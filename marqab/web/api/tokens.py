"""Tokens for scripts and feed readers. Everyone manages their own, and admins see them all."""

from fastapi import APIRouter
from pydantic import BaseModel, Field

from marqab.errors import NotFoundError
from marqab.storage.access.accounts import get_account
from marqab.storage.access.credentials import Credential, list_credentials, revoke
from marqab.web.access import team
from marqab.web.access.scopes import OWN_ACCOUNT, Scope
from marqab.web.dependencies import CHANGES_ACCESS, AuditDep, CallerDep, Id, StoreDep, needs

router = APIRouter(
    prefix="/api/v1/tokens", tags=["access"], dependencies=[needs(OWN_ACCOUNT), CHANGES_ACCESS]
)


class TokenRequest(BaseModel):
    label: str = Field(max_length=100, description="What will use it.")
    scopes: list[Scope]
    days: int | None = Field(None, ge=1, le=3650, description="Default: it never expires.")


class NewToken(BaseModel):
    id: int
    token: str = Field(description="Shown only this once.")


@router.get("")
def list_tokens(store: StoreDep, caller: CallerDep) -> list[Credential]:
    return list_credentials(store, "token", None if caller.can("admin") else caller.account_id)


@router.post("", status_code=201)
def add_token(given: TokenRequest, store: StoreDep, caller: CallerDep, audit: AuditDep) -> NewToken:
    account = get_account(store, caller.account_id)
    token_id, secret = team.make_token(store, account, given.label, given.scopes, given.days)
    audit("token.add", given.label, scopes=given.scopes)
    return NewToken(id=token_id, token=secret)


@router.delete("/{token_id}", status_code=204)
def revoke_token(token_id: Id, store: StoreDep, caller: CallerDep, audit: AuditDep) -> None:
    token = next((each for each in list_tokens(store, caller) if each.id == token_id), None)
    if token is None:
        raise NotFoundError("There is no such token.")
    revoke(store, token.id)
    audit("token.revoke", token.label, account=token.account)
