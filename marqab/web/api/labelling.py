"""Labelling and adjudicating. No answer here holds the model's opinion of a post."""

from collections.abc import Callable
from datetime import datetime
from typing import Any, Literal

from fastapi import APIRouter, HTTPException
from pydantic import BaseModel, Field

from marqab.review import labelling
from marqab.review.projects import summary
from marqab.storage.review.projects import get_project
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


class OwnProgress(Progress):
    yours: int = Field(description="Items that the caller has dealt with.")
    left: int = Field(description="Items that the caller can still label.")


class Turn(BaseModel):
    post: Item | None = Field(description="Null when there is nothing left for the caller.")
    progress: OwnProgress


@router.post("/projects/{id}/next")
def claim_item(id: Id, store: StoreDep, caller: CallerDep) -> Turn:
    """Reserve an item for 30 minutes. Until it is answered, asking again gives the same one."""
    return _turn(store, id, caller.name, labelling.next_item(store, id, caller.name))


@router.put("/projects/{id}/items/{item}/label")
def label_item(id: Id, item: Id, given: Label, store: StoreDep, caller: CallerDep) -> Turn:
    """Answer, skip or put up for discussion, and get the next item."""
    labelling.record(store, id, item, caller.name, given.state, given.answers, given.note)
    return claim_item(id, store, caller)


@router.post("/projects/{id}/undo")
def undo_label(id: Id, store: StoreDep, caller: CallerDep) -> Turn:
    """Take back the caller's last action, and get that item again."""
    return _turn(store, id, caller.name, labelling.undo(store, id, caller.name))


@router.get("/projects/{id}/unsettled")
def read_unsettled(id: Id, store: StoreDep, caller: CallerDep, place: Id = 0) -> Turn:
    """An item that is disputed, up for discussion or skipped. Others do not get it meanwhile."""
    item = labelling.next_dispute(store, id, caller.name, place)
    return _turn(store, id, caller.name, item, labelling.dispute_view)


@router.post("/projects/{id}/unsettled/undo")
def undo_adjudication(id: Id, store: StoreDep, caller: CallerDep, audit: AuditDep) -> Turn:
    """Take back the caller's last adjudication, and get that item again."""
    item = labelling.undo_adjudication(store, id, caller.name)
    audit("review.withdraw", get_project(store, id).name, item=item)
    return _turn(store, id, caller.name, item, labelling.dispute_view)


@router.put("/projects/{id}/items/{item}/decision", status_code=204)
def adjudicate_item(
    id: Id, item: Id, given: Decision, store: StoreDep, caller: CallerDep, audit: AuditDep
) -> None:
    """The answer is 409 if somebody else has settled it."""
    try:
        labelling.adjudicate(store, id, item, caller.name, given.answers)
    except labelling.AlreadyDecidedError as error:
        raise HTTPException(409, error.message) from None
    audit("review.adjudicate", get_project(store, id).name, item=item)


@router.put("/posts/{pk}/decision", status_code=204)
def correct_post(
    pk: Pk, given: Decision, store: StoreDep, caller: CallerDep, audit: AuditDep
) -> None:
    """Decide any post's `label`, `categories`, `groups` and `violence`. It enters no audit."""
    labelling.correct_post(store, pk, caller.name, given.answers)
    audit("review.correct", pk)


@router.delete("/posts/{pk}/decision", status_code=204)
def withdraw_correction(pk: Pk, store: StoreDep, audit: AuditDep) -> None:
    """Any decision that a project made on the post stands again."""
    labelling.withdraw_correction(store, pk)
    audit("review.withdraw", pk)


def _turn(
    store: Store,
    id: int,
    reviewer: str,
    item: int | None,
    view: Callable[..., dict[str, Any]] = labelling.blind_view,
) -> Turn:
    project = get_project(store, id)
    post = None if item is None else view(store, project, item)
    return Turn.model_validate({"post": post, "progress": summary(store, project, reviewer)})
