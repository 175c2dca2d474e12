"""Each route names the scope that it needs. One that names none is refused."""

import hmac
from collections.abc import Callable, Coroutine
from typing import Any

from fastapi import Depends, HTTPException, Request, Response
from fastapi.routing import APIRoute

from marqab.translation import Message
from marqab.web.access.gate import SAFE_METHODS
from marqab.web.access.scopes import OWN_ACCOUNT, SCOPES, Caller

_FORMS = ("application/x-www-form-urlencoded", "multipart/form-data")


class Guard:
    def __init__(self, scope: str | None) -> None:
        self.scope = scope

    async def __call__(self, request: Request) -> None:
        if self.scope is None:
            return
        caller = await current_caller(request)
        if not caller.can(self.scope):
            raise HTTPException(403, _refusal(caller, self.scope))
        if caller.token is None and request.method not in SAFE_METHODS:
            await _check_csrf(request)


def needs(scope: str) -> Any:
    if scope not in (*SCOPES, OWN_ACCOUNT):
        raise ValueError(f"{scope!r} is not a scope")
    return Depends(Guard(scope))


# For the routes that the gate leaves open.
ANYONE = Depends(Guard(None))


def guards_of(route: Any) -> list[Guard]:
    return [each.dependency for each in route.dependencies if isinstance(each.dependency, Guard)]


async def refuse_unguarded(request: Request) -> None:
    if not guards_of(request.scope["route"]):
        raise HTTPException(403, Message("This route names no scope, so nobody may use it."))


async def current_caller(request: Request) -> Caller:
    if request.state.caller is None:
        raise HTTPException(
            401, Message("Sign in, or send a valid token."), {"WWW-Authenticate": "Bearer"}
        )
    return request.state.caller


def _refusal(caller: Caller, scope: str) -> str:
    if caller.token is None:
        return Message("Your role does not allow this; ask an admin.")
    if scope == OWN_ACCOUNT:
        return Message("A token cannot do this; sign in with a browser.")
    return Message(
        "This needs a token with the {scope} scope, sent in the Authorization header.", scope=scope
    )


async def _check_csrf(request: Request) -> None:
    given: object = request.headers.get("x-csrf-token")
    if given is None and request.headers.get("content-type", "").startswith(_FORMS):
        given = (await request.form()).get("csrf_token")
    if not hmac.compare_digest(str(given).encode(), request.state.csrf_token.encode()):
        raise HTTPException(403, Message("This page is out of date; reload it and try again."))


class GuardedFirst(APIRoute):
    """For uploads: FastAPI would take in the whole file before it asked who may send one."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handler = super().get_route_handler()

        async def guarded(request: Request) -> Response:
            for guard in guards_of(self):
                await guard(request)
            return await handler(request)

        return guarded
