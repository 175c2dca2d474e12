"""Every failure becomes one sentence, in the shape that the address's clients expect."""

import logging
from collections.abc import Mapping

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from sqlalchemy.exc import OperationalError
from sqlalchemy.exc import TimeoutError as PoolTimeoutError
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse, Response

from marqab.errors import MarqabError, NotFoundError
from marqab.storage import store
from marqab.stream.logs import kind_of
from marqab.translation import Message, translate
from marqab.validation import field_problem
from marqab.web.compat.errors import google_error, openai_error
from marqab.web.pages.preferences import preferences
from marqab.web.pages.render import render

UNAVAILABLE = (OperationalError, PoolTimeoutError, store.StoreUnavailableError)
_GOOGLE_PATHS = ("/v1alpha1/", "/$discovery/")
_OPENAI_PATHS = ("/v1/",)
_ENGLISH_PATHS = (*_GOOGLE_PATHS, *_OPENAI_PATHS)
_NOT_PAGES = ("/api/v1/", "/api/openapi", "/feeds/", "/metrics", "/healthz", "/static/")
_ROUTER_REFUSALS = {
    "Not Found": Message("There is nothing at this address."),
    "Method Not Allowed": Message("This address does not take that kind of request."),
}

log = logging.getLogger(__name__)


def is_page(request: Request) -> bool:
    return not request.scope["path"].startswith((*_NOT_PAGES, *_GOOGLE_PATHS, *_OPENAI_PATHS))


def error_response(
    request: Request, status: int, message: str, headers: Mapping[str, str] | None = None
) -> Response:
    path = request.scope["path"]
    message = translated(request, message) if not path.startswith(_ENGLISH_PATHS) else message
    message = message.encode(errors="replace").decode()
    if path.startswith(_GOOGLE_PATHS):
        response = google_error(status, message)
    elif path.startswith(_OPENAI_PATHS):
        response = openai_error(status, message)
    elif is_page(request):
        response = render(request, "access/error.html", status, status=status, message=message)
    else:
        response = JSONResponse({"detail": message}, status)
    response.headers.update(headers or {})
    return response


def unavailable(request: Request, error: Exception) -> Response:
    log.error("The store did not answer: %s", kind_of(error))
    return error_response(request, 503, store.unavailable(error).message, {"Retry-After": "5"})


def handle_errors(app: FastAPI) -> None:
    @app.exception_handler(HTTPException)
    def refused(request: Request, error: HTTPException) -> Response:
        message = _ROUTER_REFUSALS.get(error.detail, error.detail)
        return error_response(request, error.status_code, message, error.headers)

    @app.exception_handler(MarqabError)
    def fixable(request: Request, error: MarqabError) -> Response:
        return error_response(
            request, 404 if isinstance(error, NotFoundError) else 400, error.message
        )

    @app.exception_handler(RequestValidationError)
    def invalid(request: Request, error: RequestValidationError) -> Response:
        problem = error.errors()[0]
        if problem["type"] == "json_invalid":
            return error_response(request, 422, Message("The body is not valid JSON."))
        return error_response(request, 422, field_problem(problem))

    for kind in UNAVAILABLE:
        app.add_exception_handler(kind, unavailable)

    @app.exception_handler(Exception)
    def unexpected(request: Request, error: Exception) -> Response:
        return error_response(
            request, 500, Message("Something went wrong; the server's log says what.")
        )


def translated(request: Request, message: str) -> str:
    return translate(preferences(request).lang, message)
