"""The pages for signing in, one's own account, the team and the audit log."""

import re

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse

from marqab.storage.access.accounts import get_account, list_accounts
from marqab.storage.access.audit_log import list_entries
from marqab.storage.access.credentials import find_credential, list_credentials
from marqab.web.access.guards import ANYONE
from marqab.web.access.scopes import OWN_ACCOUNT, ROLES
from marqab.web.access.sessions import find_link, spend_link, start_session
from marqab.web.access.team import LINKS
from marqab.web.api.tokens import list_tokens
from marqab.web.dependencies import CallerDep, Id, StoreDep, needs
from marqab.web.pages.render import render

router = APIRouter()

ENTRIES_PER_PAGE = 100
# Browsers read `//host` and `/\host` as another site, and skip tabs and line breaks.
_LOCAL_PATH = re.compile(r"/(?![/\\])[^\x00-\x20\\]*")


@router.get("/sign-in", dependencies=[ANYONE])
def sign_in_page(request: Request, next: str = "/") -> Response:
    destination = next if _LOCAL_PATH.fullmatch(next) else "/"
    if request.state.caller:
        return RedirectResponse(destination, 303)
    return render(request, "access/sign_in.html", destination=destination)


@router.get("/enter/{secret}", dependencies=[ANYONE])
def enter(secret: str, request: Request, store: StoreDep) -> Response:
    if request.state.caller and not find_credential(store, secret, *LINKS):
        return RedirectResponse("/", 303)
    link = find_link(store, secret, *LINKS)
    # Chat apps open a link to preview it, so one that is passed on is spent only by its form.
    if link.kind == "password_link" or request.method != "GET":
        return render(request, "access/choose_password.html", secret=secret, name=link.account)
    response = RedirectResponse("/", 303)
    start_session(request, response, spend_link(store, link), "owner link")
    return response


@router.get("/account", dependencies=[needs(OWN_ACCOUNT)])
def account_page(request: Request, store: StoreDep, caller: CallerDep) -> Response:
    return render(
        request,
        "access/account.html",
        me=get_account(store, caller.account_id),
        sessions=list_credentials(store, "session", caller.account_id),
        tokens=list_tokens(store, caller),
    )


@router.get("/team", dependencies=[needs("admin")])
def team_page(request: Request, store: StoreDep) -> Response:
    members, sessions = list_accounts(store), list_credentials(store, "session")
    return render(request, "access/team.html", members=members, sessions=sessions, roles=ROLES)


@router.get("/audit-log", dependencies=[needs("admin")])
def audit_log_page(
    request: Request, store: StoreDep, actor: str = "", action: str = "", before: Id | None = None
) -> Response:
    entries = list_entries(store, actor.strip(), action.strip(), before, ENTRIES_PER_PAGE + 1)
    more = len(entries) > ENTRIES_PER_PAGE
    return render(request, "access/audit_log.html", entries=entries[:ENTRIES_PER_PAGE], more=more)
