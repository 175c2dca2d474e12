"""Posts that the team is following up."""

from datetime import datetime
from typing import Literal

from fastapi import APIRouter
from pydantic import BaseModel, Field

from marqab.storage.query.posts import get_post
from marqab.storage.review import incidents
from marqab.web.api.posts import Pk
from marqab.web.dependencies import AuditDep, CallerDep, StoreDep, needs

router = APIRouter(prefix="/api/v1/incidents", tags=["incidents"])

Status = Literal[incidents.STATUSES]  # type: ignore[valid-type]


class Update(BaseModel):
    status: Status | None = Field(None, description="Default: as it is, or `open`.")
    note: str | None = None


class Note(BaseModel):
    at: datetime
    by: str | None
    status: str
    note: str | None


class Incident(BaseModel, extra="allow"):
    pk: int
    platform: str
    id: str
    text: str
    status: Status
    opened_at: datetime
    updated_at: datetime
    notes: list[Note]


@router.get("", dependencies=[needs("read")])
def list_incidents(store: StoreDep, status: Status | None = None) -> list[Incident]:
    return list(map(Incident.model_validate, incidents.list_incidents(store, status)))


@router.put("/{pk}", dependencies=[needs("review")])
def mark_incident(
    pk: Pk, given: Update, store: StoreDep, caller: CallerDep, audit: AuditDep
) -> Incident:
    """Make a post an incident, which exempts it from retention, or add a note or a status."""
    post = get_post(store, pk)
    key = post["platform"], post["id"]
    incident = incidents.mark_incident(store, *key, given.status, given.note, caller.name)
    audit("incident.mark", pk, status=incident["status"])
    return Incident.model_validate(incident)


@router.delete("/{pk}", dependencies=[needs("review")], status_code=204)
def unmark_incident(pk: Pk, store: StoreDep, audit: AuditDep) -> None:
    post = get_post(store, pk)
    incidents.unmark_incident(store, post["platform"], post["id"])
    audit("incident.unmark", pk)
