"""What a route can ask for: the store, the model, the filters, the caller and the audit log."""

from collections.abc import AsyncIterator
from dataclasses import dataclass
from datetime import tzinfo
from inspect import Parameter, Signature, signature
from typing import Annotated, Any

from fastapi import Depends, Query, Request
from pydantic import Field

from marqab.facets import FACETS, Facet
from marqab.post import Sink
from marqab.settings import Settings
from marqab.storage.access import audit_log
from marqab.storage.query.choices import check_names
from marqab.storage.query.filters import Filters, parse_time, time_zone
from marqab.storage.store import Store
from marqab.web.access.gate import SAFE_METHODS
from marqab.web.access.guards import current_caller, needs
from marqab.web.access.hosts import base_url
from marqab.web.access.scopes import Caller
from marqab.web.pages.preferences import preferences
from marqab.web.runtime import Runtime, runtime_of

__all__ = [
    "AuditDep",
    "CallerDep",
    "ClassifierDep",
    "FiltersDep",
    "Id",
    "RuntimeDep",
    "SettingsDep",
    "SinkDep",
    "StoreDep",
    "ZoneDep",
    "needs",
]

# The most that an INTEGER column holds on PostgreSQL.
Id = Annotated[int, Field(ge=0, le=2**31 - 1)]


def client_address(request: Request) -> str | None:
    return request.client.host if request.client else None


def site_url(request: Request) -> str:
    """The start of a link that is passed on to someone, with no slash at the end."""
    settings = request.app.state.settings
    return base_url(settings) if settings.public_url else str(request.base_url).rstrip("/")


@dataclass
class Audit:
    request: Request

    def __call__(self, action: str, target: object = "", /, **details: Any) -> None:
        """Call it once the change is made, and never inside a `store.write()`."""
        store, actor = runtime_of(self.request).store, self.request.state.caller.actor
        audit_log.record(store, actor, action, target, details, client_address(self.request))


# Those that do no work are coroutines, which saves FastAPI a trip to a thread.
async def _runtime(request: Request) -> Runtime:
    return runtime_of(request)


async def _store(request: Request) -> Store:
    return runtime_of(request).store


async def _settings(request: Request) -> Settings:
    return runtime_of(request).settings


async def _audit(request: Request) -> Audit:
    return Audit(request)


def _classifier(request: Request) -> Any:
    return runtime_of(request).classifier()


def _sink(request: Request) -> Sink:
    return runtime_of(request).sink()


async def _forget_callers(request: Request) -> AsyncIterator[None]:
    try:
        yield
    finally:
        if request.method not in SAFE_METHODS:
            runtime_of(request).callers.forget()


_Tz = Annotated[str, Query(description="The time zone of days, such as `Asia/Beirut`.")]


async def _readers_zone(request: Request, tz: _Tz = "") -> tzinfo:
    return time_zone(tz or preferences(request).tz)


async def _address_zone(request: Request, tz: _Tz = "") -> tzinfo:
    return time_zone(tz or request.app.state.settings.timezone)


ZoneDep = Annotated[tzinfo, Depends(_readers_zone)]
# For figures, which must be the same for everyone who opens one address.
AddressZoneDep = Annotated[tzinfo, Depends(_address_zone)]
_TIME = "A date, an ISO time, or a time ago such as `24h` or `7d`."


def period(since: str, until: str, zone: tzinfo) -> dict[str, Any]:
    """A period as it was typed, as arguments for `Filters`."""
    return {
        "since": parse_time(since, zone) if since else None,
        "until": parse_time(until, zone, end=True) if until else None,
    }


async def _filters(
    zone: AddressZoneDep,
    since: Annotated[str, Query(description=_TIME)] = "",
    until: Annotated[str, Query(description=f"{_TIME} A date includes that day.")] = "",
    q: Annotated[str, Query(description="Words to search for.")] = "",
    thread: Annotated[str, Query(description="A thread's id.")] = "",
    **chosen: list[str],
) -> Filters:
    lists: dict[str, Any] = {facet.field: chosen[facet.name] for facet in FACETS}
    return Filters(**lists, search=q, thread_id=thread, **period(since, until, zone))


def _any_of(facet: Facet) -> Parameter:
    query = Query(default_factory=list, description=f"{facet.help} Repeat it for any of several.")
    return Parameter(facet.name, Parameter.KEYWORD_ONLY, annotation=Annotated[list[str], query])


# FastAPI reads the signature, so there `chosen` gives way to a parameter for each facet.
*_FIXED, _ = signature(_filters).parameters.values()
_filters.__signature__ = Signature([*_FIXED, *map(_any_of, FACETS)])  # type: ignore[attr-defined]

# For a stream, which may wait for a watch that has yet to deliver.
UncheckedFiltersDep = Annotated[Filters, Depends(_filters)]


def _known_filters(request: Request, filters: UncheckedFiltersDep) -> Filters:
    check_names(runtime_of(request).store, filters)
    return filters


RuntimeDep = Annotated[Runtime, Depends(_runtime)]
StoreDep = Annotated[Store, Depends(_store)]
SettingsDep = Annotated[Settings, Depends(_settings)]
ClassifierDep = Annotated[Any, Depends(_classifier)]
SinkDep = Annotated[Sink, Depends(_sink)]
FiltersDep = Annotated[Filters, Depends(_known_filters)]
CallerDep = Annotated[Caller, Depends(current_caller)]
AuditDep = Annotated[Audit, Depends(_audit)]
# For routers that change accounts or credentials, so that a change holds from the next request.
CHANGES_ACCESS = Depends(_forget_callers, scope="function")
