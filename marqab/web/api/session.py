"""Signing in and out."""

from typing import Annotated

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, Field

from marqab.storage.access.credentials import revoke
from marqab.web.access.cookies import cookie_name
from marqab.web.access.guards import ANYONE
from marqab.web.access.scopes import OWN_ACCOUNT
from marqab.web.access.sessions import check_sign_in, find_link, spend_link, start_session
from marqab.web.dependencies import CHANGES_ACCESS, AuditDep, CallerDep, StoreDep, needs

router = APIRouter(prefix="/api/v1/session", tags=["access"], dependencies=[CHANGES_ACCESS])

Secret = Annotated[str, Field(max_length=1024)]


class SignIn(BaseModel):
    name: str = Field(max_length=200)
    password: Secret
    code: Secret = Field("", description="From the authenticator app, if the account has one.")


class LinkUse(BaseModel):
    secret: Secret = Field(description="The last part of the one-time link.")
    password: Secret


class Session(BaseModel):
    name: str
    role: str
    csrf_token: str = Field(description="Send it as `X-CSRF-Token` with every change.")


@router.post("", dependencies=[ANYONE])
def sign_in(given: SignIn, request: Request, response: Response) -> Session:
    """Start a browser session. Scripts use a token instead."""
    account = check_sign_in(request, given.name, given.password, given.code)
    csrf_token = start_session(request, response, account, "password")
    return Session(name=account.name, role=account.role, csrf_token=csrf_token)


@router.post("/link", dependencies=[ANYONE])
def choose_password(
    given: LinkUse, request: Request, response: Response, store: StoreDep
) -> Session:
    """Use an invitation or a reset link: set the password and sign in."""
    account = spend_link(store, find_link(store, given.secret, "password_link"), given.password)
    csrf_token = start_session(request, response, account, "password link")
    return Session(name=account.name, role=account.role, csrf_token=csrf_token)


@router.post("/end", dependencies=[needs(OWN_ACCOUNT)], status_code=204)
def sign_out(
    request: Request, response: Response, store: StoreDep, caller: CallerDep, audit: AuditDep
) -> None:
    revoke(store, caller.credential_id)
    audit("session.end", caller.name)
    response.delete_cookie(cookie_name(request))
