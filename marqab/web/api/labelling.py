"""Labelling and adjudicating. No answer here holds the model's opinion of a post."""

from datetime import datetime
from typing import Any, Literal

from fastapi import APIRouter
from pydantic import BaseModel, Field

from marqab.review import labelling
from marqab.review.projects import summary
from marqab.storage.review.projects import Project, get_project
from marqab.storage.store import Store
from marqab.web.api.posts import Pk
from marqab.web.api.review import Progress
from marqab.web.dependencies import AuditDep, CallerDep, Id, StoreDep, needs

router = APIRouter(prefix="/api/v1/review", tags=["review"], dependencies=[needs("review")])


class Decision(BaseModel):
    answers: dict[str, str | list[str]] = Field(
        {}, description='By question, as in `{"label": "hate", "categories": ["religion"]}`.'
    )


class Label(Decision):
    state: Literal["labelled", "skipped", "discuss"] = "labelled"
    note: str | None = Field(None, max_length=2000)


class Opinion(BaseModel):
    reviewer: str
    state: str
    answers: dict[str, str | list[str]] | None
    note: str | None


class Shown(BaseModel):
    text: str
    platform: str
    created_at: datetime | None


class Item(Shown):
    item: int
    before: list[Shown] = Field(description="The posts that it answers, from the top.")
    after: list[Shown] = Field(description="Its first replies.")
    opinions: list[Opinion] = Field([], description="Given only for adjudication.")


class Turn(BaseModel):
    post: Item | None = Field(description="Null when there is nothing left for the caller.")
    progress: Progress


@router.post("/projects/{id}/next")
def claim_item(id: Id, store: StoreDep, caller: CallerDep) -> Turn:
    """Reserve an item for 30 minutes. Until it is answered, asking again gives the same one."""
    return _claimed(store, id, labelling.next_item(store, id, caller.name))


@router.put("/projects/{id}/items/{item}/label")
def label_item(id: Id, item: Id, given: Label, store: StoreDep, caller: CallerDep) -> Turn:
    """Answer, skip or put up for discussion, and get the next item."""
    labelling.record(store, id, item, caller.name, given.state, given.answers, given.note)
    return claim_item(id, store, caller)


@router.post("/projects/{id}/undo")
def undo_label(id: Id, store: StoreDep, caller: CallerDep) -> Turn:
    """Take back the caller's last action, and get that item again."""
    return _claimed(store, id, labelling.undo(store, id, caller.name))


@router.get("/projects/{id}/unsettled")
def read_unsettled(id: Id, store: StoreDep, place: Id = 0) -> Turn:
    """One of the items that are disputed, up for discussion or skipped."""
    project = get_project(store, id)
    return _turn(store, project, labelling.dispute(store, project, place))


@router.put("/projects/{id}/items/{item}/decision", status_code=204)
def adjudicate_item(
    id: Id, item: Id, given: Decision, store: StoreDep, caller: CallerDep, audit: AuditDep
) -> None:
    labelling.adjudicate(store, id, item, caller.name, given.answers)
    audit("review.adjudicate", get_project(store, id).name, item=item)


@router.put("/posts/{pk}/decision", status_code=204)
def correct_post(
    pk: Pk, given: Decision, store: StoreDep, caller: CallerDep, audit: AuditDep
) -> None:
    """Decide any post's `label` and `categories`. It changes no rate and enters no audit."""
    labelling.correct_post(store, pk, caller.name, given.answers)
    audit("review.correct", pk)


def _claimed(store: Store, id: int, item: int | None) -> Turn:
    project = get_project(store, id)
    return _turn(
        store, project, None if item is None else labelling.blind_view(store, project, item)
    )


def _turn(store: Store, project: Project, post: dict[str, Any] | None) -> Turn:
    return Turn.model_validate({"post": post, "progress": summary(store, project)})
