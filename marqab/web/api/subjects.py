"""Subjects that the team follows, and tags on watches."""

from fastapi import APIRouter
from pydantic import BaseModel, Field

from marqab.storage.collection import tags
from marqab.storage.query import subjects
from marqab.web.dependencies import AuditDep, RuntimeDep, StoreDep, needs

router = APIRouter(prefix="/api/v1", tags=["subjects"])


class NewSubject(BaseModel):
    name: str
    spellings: list[str] = Field([], description="In Arabic or Latin letters. The name counts too.")
    replace: bool = Field(True, description="If false, they join those that the subject has.")


class Tags(BaseModel):
    tags: list[str] = Field([], max_length=50)


@router.get("/subjects", dependencies=[needs("read")])
def list_subjects(store: StoreDep) -> list[subjects.Subject]:
    return subjects.list_subjects(store)


@router.post("/subjects", dependencies=[needs("manage")])
def save_subject(given: NewSubject, runtime: RuntimeDep, audit: AuditDep) -> subjects.Subject:
    """Add or replace a subject. On a large store, past posts go on being matched afterwards."""
    subject = subjects.save_subject(
        runtime.store, given.name, given.spellings, apply=False, replace=given.replace
    )
    audit("subject.save", subject.name, spellings=subject.spellings)
    runtime.match_subjects()
    return subject


@router.delete("/subjects/{name:path}", dependencies=[needs("manage")], status_code=204)
def remove_subject(name: str, runtime: RuntimeDep, audit: AuditDep) -> None:
    subjects.remove_subject(runtime.store, name, apply=False)
    audit("subject.remove", name)
    runtime.match_subjects()


@router.get("/tags", dependencies=[needs("read")])
def list_tags(store: StoreDep) -> dict[str, list[str]]:
    """Each tagged watch's tags."""
    return tags.tags_by_watch(store)


@router.put("/tags/{watch:path}", dependencies=[needs("manage")])
def set_tags(watch: str, given: Tags, store: StoreDep, audit: AuditDep) -> Tags:
    """Replace a watch's tags. A name that was given to an import can be tagged too."""
    saved = tags.set_tags(store, watch, given.tags)
    audit("watch.tag", watch, tags=saved)
    return Tags(tags=saved)
