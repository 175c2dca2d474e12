"""Alerts: reading them, acknowledging and muting them, and their feeds."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, Query, Request, Response

from marqab.alerts.detection.learning import Progress, read_progress
from marqab.alerts.lifecycle import reading, recording
from marqab.alerts.lifecycle.alert import Alert
from marqab.alerts.sending import feeds
from marqab.alerts.wording import Wording, as_json
from marqab.post import now
from marqab.storage.alerts.alerts import attached_posts
from marqab.storage.store import Store
from marqab.web.dependencies import AuditDep, CallerDep, Id, StoreDep, ZoneDep, needs, site_url
from marqab.web.pages.preferences import preferences

router = APIRouter(tags=["alerts"])
ALERTS = "/api/v1/alerts"
Json = dict[str, Any]
_RESOLVED = {"open": False, "resolved": True, "all": None}


async def _wording(request: Request, store: StoreDep, zone: ZoneDep) -> Wording:
    return Wording(store, preferences(request).lang, zone)


WordingDep = Annotated[Wording, Depends(_wording)]


@router.get(ALERTS, dependencies=[needs("read")])
def list_alerts(
    store: StoreDep,
    wording: WordingDep,
    state: Literal["open", "resolved", "all"] = "all",
    watch: str = "",
    before: Annotated[int, Query(ge=0, le=2**31 - 1, description="The last id seen.")] = 0,
    limit: Annotated[int, Query(ge=1, le=500)] = 50,
) -> list[Json]:
    """Newest first. `open` includes those acknowledged or muted."""
    found = reading.list_alerts(store, _RESOLVED[state], watch, before, limit=limit)
    return [_shown(alert, wording) for alert in found]


@router.get(f"{ALERTS}/baselines", dependencies=[needs("read")])
def list_baselines(store: StoreDep) -> list[Progress]:
    """Each watch's usual rate, or how far it has got with learning it."""
    return read_progress(store)


@router.get(ALERTS + "/{id}", dependencies=[needs("read")])
def get_alert(id: Id, store: StoreDep, wording: WordingDep, before: Id = 0) -> Json:
    """The alert, with a hundred of its posts, newest first. `older` is `before` for the next."""
    alert = reading.get_alert(store, id)
    return _shown(alert, wording) | page_of_posts(store, id, before, 100)


@router.post(ALERTS + "/{id}/{action}", dependencies=[needs("review")])
def mark_alert(
    id: Id,
    action: Literal["acknowledge", "mute", "unmute"],
    store: StoreDep,
    caller: CallerDep,
    audit: AuditDep,
    wording: WordingDep,
) -> Json:
    """An acknowledged alert sends no message for growth alone; a muted one sends none at all."""
    acknowledged = action == "acknowledge"
    marks = {"acknowledged_by": caller.name} if acknowledged else {"muted": action == "mute"}
    alert = recording.mark_alert(store, id, now(), **marks)
    audit(f"alert.{action}", id)
    return _shown(alert, wording)


@router.get(feeds.PATH, dependencies=[needs("feed")], response_class=Response)
def alert_feed(request: Request, store: StoreDep, wording: WordingDep, watch: str = "") -> Response:
    """An Atom feed of one watch's alerts, or of all. A reader may pass its token as `token`."""
    found = reading.list_alerts(store, watch=watch)
    body = feeds.atom(found, watch, wording, site_url(request), now())
    return Response(body, media_type="application/atom+xml; charset=utf-8")


def page_of_posts(store: Store, alert: int, before: int, size: int) -> Json:
    posts = attached_posts(store, alert, size + 1, before)
    return {"posts": posts[:size], "older": posts[size - 1]["pk"] if len(posts) > size else None}


def _shown(alert: Alert, wording: Wording) -> Json:
    return as_json(alert, wording) | {"acknowledged_by": alert.acknowledged_by}
