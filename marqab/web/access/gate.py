"""The checks that every request passes before it is routed, and before its body is read."""

import secrets
from functools import partial
from urllib.parse import quote

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send
from starlette.types import Message as AsgiMessage

from marqab.storage.access.credentials import TOKEN_PREFIX
from marqab.translation import Message
from marqab.web.access.callers import Callers
from marqab.web.access.cookies import cookie_name, csrf_token
from marqab.web.access.hosts import Hosts
from marqab.web.errors import UNAVAILABLE, error_response, is_page, unavailable

SAFE_METHODS = frozenset({"GET", "HEAD", "OPTIONS"})
# Besides the health check, only what it takes to sign in.
_OPEN_PATHS = frozenset({"/healthz", "/sign-in", "/api/v1/session", "/api/v1/session/link"})
_OPEN_FOLDERS = ("/static/", "/enter/")

_POLICY = (
    "default-src 'self'; script-src 'self'; style-src 'self'{}; img-src 'self' data:; "
    "object-src 'none'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
)
_HEADERS = {
    b"cache-control": b"no-store",
    b"cross-origin-opener-policy": b"same-origin",
    b"cross-origin-resource-policy": b"same-origin",
    b"referrer-policy": b"same-origin",
    b"x-content-type-options": b"nosniff",
    b"x-frame-options": b"DENY",
}

Headers = dict[bytes, str]


class Gate:
    """Fills `request.state` with `caller`, `csrf_token`, `nonce` and `secure`, or refuses."""

    def __init__(self, app: ASGIApp, hosts: Hosts, callers: Callers) -> None:
        self.app = app
        self._hosts = hosts
        self._callers = callers

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        request = Request(scope)
        headers = {name: value.decode("latin-1") for name, value in reversed(scope["headers"])}
        secure = self._hosts.is_secure(scope["scheme"], headers.get(b"host", ""))
        nonce = secrets.token_urlsafe(12) if is_page(request) else ""
        scope.setdefault("state", {}).update(caller=None, csrf_token="", nonce=nonce, secure=secure)
        send = _with_headers(send, scope["path"], nonce, secure)
        try:
            refusal = await self._check(request, headers)
        except HTTPException as error:
            refusal = error_response(request, error.status_code, error.detail, error.headers)
        except UNAVAILABLE as error:
            refusal = unavailable(request, error)
        await (refusal or self.app)(scope, receive, send)

    async def _check(self, request: Request, headers: Headers) -> Response | None:
        path = request.scope["path"]
        if path == "/healthz":
            return None
        if not self._hosts.allows(headers.get(b"host", "")):
            message = Message(
                "Marqab does not answer to this host name; set MARQAB_PUBLIC_URL to use it."
            )
            return Response(message, 400, media_type="text/plain")
        if path.startswith("/static/"):
            return None
        await self._identify(request, headers)
        if request.method not in SAFE_METHODS and self._is_cross_site(request, headers):
            raise HTTPException(403, Message("This request came from another site."))
        if request.state.caller or path in _OPEN_PATHS or path.startswith(_OPEN_FOLDERS):
            return None
        if request.method == "GET" and is_page(request):
            return _to_sign_in(request)
        raise HTTPException(
            401, Message("Sign in, or send a valid token."), {"WWW-Authenticate": "Bearer"}
        )

    async def _identify(self, request: Request, headers: Headers) -> None:
        state = request.scope["state"]
        if token := _header_token(headers):
            identify = partial(self._callers.identify, "token", token)
        elif token := _address_token(request):
            identify = partial(self._callers.identify, "token", token, in_address=True)
        elif secret := request.cookies.get(cookie_name(request)):
            identify = partial(self._callers.identify, "session", secret)
            state["csrf_token"] = csrf_token(secret)
        else:
            return
        # Kept, so that a long stream can notice that its caller has been signed out.
        state["caller"], state["identify"] = await identify(), identify

    def _is_cross_site(self, request: Request, headers: Headers) -> bool:
        origin = headers.get(b"origin")
        if origin is None or headers.get(b"sec-fetch-site") == "same-origin":
            return False
        caller = request.state.caller
        # A browser sends cookies by itself, but never a token.
        uses_token = caller is not None and caller.token is not None
        return not uses_token and not self._hosts.is_own_origin(origin, headers[b"host"])


def _header_token(headers: Headers) -> str | None:
    scheme, _, value = headers.get(b"authorization", "").partition(" ")
    return value.strip() if scheme.lower() == "bearer" else headers.get(b"x-goog-api-key")


def _address_token(request: Request) -> str | None:
    """Feed readers and Perspective's clients cannot send a header."""
    given = request.query_params.get("token") or request.query_params.get("key", "")
    return given if given.startswith(TOKEN_PREFIX) else None


def _to_sign_in(request: Request) -> Response:
    query = request.scope["query_string"].decode("latin-1")
    wanted = quote(request.scope["path"]) + (f"?{query}" if query else "")
    return RedirectResponse("/sign-in" if wanted == "/" else f"/sign-in?next={quote(wanted)}", 303)


def _with_headers(send: Send, path: str, nonce: str, secure: bool) -> Send:
    """Adds the security headers that the response has not set for itself."""
    policy = _POLICY.format(f" 'nonce-{nonce}'" if nonce else "")
    defaults = {**_HEADERS, b"content-security-policy": policy.encode()}
    if secure:
        defaults[b"strict-transport-security"] = b"max-age=31536000"
    if path.startswith("/static/"):
        defaults[b"cache-control"] = b"no-cache"

    async def send_with_headers(message: AsgiMessage) -> None:
        if message["type"] == "http.response.start":
            own = message.get("headers", [])
            for name, _ in own:
                defaults.pop(name, None)
            message["headers"] = [*own, *defaults.items()]
        await send(message)

    return send_with_headers
