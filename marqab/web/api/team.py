"""What admins do to other people's accounts, and the audit log."""

from datetime import datetime
from typing import Annotated

from fastapi import APIRouter, Query, Request
from pydantic import BaseModel, ConfigDict, Field

from marqab.errors import MarqabError
from marqab.storage.access.accounts import get_account, list_accounts
from marqab.storage.access.audit_log import Entry, list_entries
from marqab.storage.access.credentials import revoke_all
from marqab.web.access import team
from marqab.web.access.scopes import Role
from marqab.web.dependencies import (
    CHANGES_ACCESS,
    AuditDep,
    CallerDep,
    Id,
    StoreDep,
    needs,
    site_url,
)

router = APIRouter(prefix="/api/v1", tags=["access"], dependencies=[needs("admin"), CHANGES_ACCESS])


class Member(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    id: int
    name: str
    role: str
    disabled: bool
    has_password: bool
    has_totp: bool
    created_at: datetime


class Invitation(BaseModel):
    name: str = Field(max_length=200)
    role: Role = "viewer"


class Change(BaseModel):
    role: Role | None = None
    disabled: bool | None = None


class Link(BaseModel):
    account: Member
    link: str = Field(description="Works once, within three days. Pass it on privately.")


@router.get("/accounts")
def list_members(store: StoreDep) -> list[Member]:
    return [Member.model_validate(account) for account in list_accounts(store)]


@router.post("/accounts", status_code=201)
def invite(
    given: Invitation, request: Request, store: StoreDep, caller: CallerDep, audit: AuditDep
) -> Link:
    account, path = team.invite(store, given.name, given.role, caller.account_id)
    audit("account.invite", account.name, role=account.role)
    return Link(account=Member.model_validate(account), link=site_url(request) + path)


@router.patch("/accounts/{account_id}")
def change_member(
    account_id: Id, given: Change, store: StoreDep, caller: CallerDep, audit: AuditDep
) -> Member:
    """Change a role, or disable an account, which also ends its sessions and tokens.

    The unused links that someone made end when they cease to be an admin.
    """
    standing = given.model_dump(exclude_none=True)
    account = team.change_account(store, account_id, caller.account_id, **standing)
    audit("account.change", account.name, **standing)
    return Member.model_validate(account)


@router.post("/accounts/{account_id}/reset")
def reset_password(
    account_id: Id, request: Request, store: StoreDep, caller: CallerDep, audit: AuditDep
) -> Link:
    """Remove the account's password, authenticator and sessions, and make a one-time link."""
    if account_id == caller.account_id:
        raise MarqabError("Change your own password on the Account page.")
    path = team.reset_password(store, get_account(store, account_id), caller.account_id)
    account = get_account(store, account_id)
    audit("account.reset", account.name)
    return Link(account=Member.model_validate(account), link=site_url(request) + path)


@router.delete("/accounts/{account_id}/sessions", status_code=204)
def end_sessions(account_id: Id, store: StoreDep, audit: AuditDep) -> None:
    account = get_account(store, account_id)
    audit("session.end", account.name, sessions=revoke_all(store, account.id, "session"))


@router.get("/audit-log")
def read_audit_log(
    store: StoreDep,
    actor: Annotated[
        str, Query(description="Any name that a person has had, or a token's label.")
    ] = "",
    action: Annotated[str, Query(description="An action or its beginning, as in `token`.")] = "",
    before: Annotated[Id | None, Query(description="The last id of the previous page.")] = None,
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
) -> list[Entry]:
    """Changes, exports and sign-ins, the newest first."""
    return list_entries(store, actor, action, before, limit)
