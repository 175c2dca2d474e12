"""Incidents: posts that the team is following up. Retention leaves them whole."""

from collections import defaultdict
from collections.abc import Collection
from typing import Any

from sqlalchemy import Column, ColumnElement, Connection, ForeignKey, Table, delete, select

from marqab.errors import MarqabError, NotFoundError
from marqab.post import now
from marqab.storage.query.posts import has_key
from marqab.storage.sql import among, upsert
from marqab.storage.store import Store
from marqab.storage.tables import CleanText, Id, Key, UtcTime, metadata, post_reference, posts

STATUSES = ("open", "reported", "removed")
MAX_NOTE_LENGTH = 10_000
Incident = dict[str, Any]

incidents = Table(
    "incidents",
    metadata,
    post_reference(primary_key=True),
    Column("status", Key, nullable=False),
    Column("opened_at", UtcTime, nullable=False),
    Column("updated_at", UtcTime, nullable=False),
)

# The history of each incident: every note and every change of status.
incident_notes = Table(
    "incident_notes",
    metadata,
    Column("pk", Id, primary_key=True),
    Column(
        "post", Id, ForeignKey("incidents.post", ondelete="CASCADE"), nullable=False, index=True
    ),
    Column("at", UtcTime, nullable=False),
    Column("by", CleanText),
    Column("status", Key, nullable=False),
    Column("note", CleanText),
)


def post_pk(connection: Connection, platform: str, id: str) -> int:
    pk = connection.scalar(select(posts.c.pk).where(has_key(platform, id)))
    if pk is None:
        raise NotFoundError(
            "No post with the id {id!r} is stored under {platform!r}.", id=id, platform=platform
        )
    return pk


def mark_incident(
    store: Store,
    platform: str,
    id: str,
    status: str | None = None,
    note: str | None = None,
    by: str | None = None,
) -> Incident:
    """Open an incident, or add a note to one or change its status."""
    _check_status(status)
    if len(note := (note or "").strip()) > MAX_NOTE_LENGTH:
        raise MarqabError("A note may have {limit:,} characters at most.", limit=MAX_NOTE_LENGTH)
    with store.write() as connection:
        pk, moment = post_pk(connection, platform, id), now()
        # Locked, or a note could put back the status that a colleague is changing.
        current = select(incidents.c.status).where(incidents.c.post == pk).with_for_update()
        before = connection.scalar(current)
        status = status or before or STATUSES[0]
        if note or status != before:
            row = {"post": pk, "status": status, "opened_at": moment, "updated_at": moment}
            upsert(connection, incidents, row, update=("status", "updated_at"))
            entry = {"post": pk, "at": moment, "by": by, "status": status, "note": note or None}
            connection.execute(incident_notes.insert(), entry)
        return incidents_of(connection, [pk])[pk]


def unmark_incident(store: Store, platform: str, id: str) -> None:
    with store.write() as connection:
        this = incidents.c.post == post_pk(connection, platform, id)
        if not connection.execute(delete(incidents).where(this)).rowcount:
            raise NotFoundError("The post {id!r} is not an incident.", id=id)


def get_incident(store: Store, platform: str, id: str) -> Incident | None:
    with store.read() as connection:
        return next(iter(_load(connection, has_key(platform, id))), None)


def list_incidents(store: Store, status: str | None = None) -> list[Incident]:
    """The most recently changed come first."""
    _check_status(status)
    with store.read() as connection:
        return _load(connection, incidents.c.status.in_([status] if status else STATUSES))


def incidents_of(connection: Connection, pks: Collection[int]) -> dict[int, Incident]:
    return {found["pk"]: found for found in _load(connection, among(incidents.c.post, pks))}


def _load(connection: Connection, these: ColumnElement[bool]) -> list[Incident]:
    shown = posts.c["pk", "platform", "id", "text", "label", "url", "created_at"]
    query = select(*shown, *incidents.c["status", "opened_at", "updated_at"]).join(incidents)
    found = connection.execute(query.where(these).order_by(incidents.c.updated_at.desc())).all()
    notes = defaultdict(list)
    theirs = select(incident_notes).where(among(incident_notes.c.post, [row.pk for row in found]))
    for entry in connection.execute(theirs.order_by(incident_notes.c.pk)).mappings():
        notes[entry["post"]].append({name: entry[name] for name in ("at", "by", "status", "note")})
    return [{**row._asdict(), "notes": notes[row.pk]} for row in found]


def _check_status(status: str | None) -> None:
    if status and status not in STATUSES:
        raise MarqabError(
            "{status!r} is not a status: choose from {choices}.",
            status=status,
            choices=list(STATUSES),
        )
