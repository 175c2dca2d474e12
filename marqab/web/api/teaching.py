"""Training on the team's decisions, and changing the model in use."""

from typing import Any

from fastapi import APIRouter
from pydantic import BaseModel, Field

from marqab.jobs import teaching
from marqab.jobs.background import BackgroundTask, read_task, stop_task
from marqab.web.dependencies import AuditDep, StoreDep, needs

router = APIRouter(
    prefix="/api/v1/review/teaching", tags=["review"], dependencies=[needs("manage")]
)


class Training(BaseModel):
    model_labels: bool = Field(False, description="Also learn from language models' labels.")


class Promotion(BaseModel):
    name: str = Field(description="The candidate's name.")
    force: bool = Field(False, description="Promote it whatever the comparison shows.")


@router.get("")
def read_teaching(store: StoreDep) -> dict[str, Any]:
    """The model in use, the labels at hand, and the newest candidate with its comparison."""
    return teaching.status(store)


@router.post("/train", status_code=202)
def train_model(given: Training, store: StoreDep, audit: AuditDep) -> BackgroundTask:
    """Continue the model in use and compare the result with it, in the background."""
    task = teaching.start_training(store, given.model_labels)
    audit("model.train")
    return task


@router.post("/compare", status_code=202)
def compare_models(store: StoreDep) -> BackgroundTask:
    return teaching.start_comparing(store)


@router.post("/promote", status_code=204)
def promote_model(given: Promotion, store: StoreDep, audit: AuditDep) -> None:
    teaching.promote(store, given.name, given.force)
    audit("model.promote", given.name)


@router.post("/rescore", status_code=202)
def rescore_posts(store: StoreDep, audit: AuditDep) -> BackgroundTask:
    task = teaching.start_rescoring(store)
    audit("model.rescore")
    return task


@router.post("/rollback", status_code=204)
def roll_back_model(store: StoreDep, audit: AuditDep) -> None:
    teaching.roll_back(store)
    audit("model.rollback")


@router.get("/task")
def read_teaching_task(store: StoreDep) -> BackgroundTask | None:
    """The progress of the latest training, comparison or rescoring."""
    return read_task(store, teaching.TASK)


@router.delete("/task", status_code=204)
def stop_teaching_task(store: StoreDep) -> None:
    stop_task(store, teaching.TASK)
