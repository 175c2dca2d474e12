"""A language model as a project's reviewer."""

from fastapi import APIRouter
from pydantic import BaseModel, Field

from marqab.jobs.background import BackgroundTask, read_task, start_task, stop_task
from marqab.jobs.model_review import ModelStatus, model_status, prepare_sending
from marqab.review.model_reviewer import add_model, remove_model
from marqab.storage.review.projects import get_project
from marqab.web.api.review import Line
from marqab.web.dependencies import AuditDep, Id, StoreDep, needs

router = APIRouter(
    prefix="/api/v1/review/projects/{id}/model", tags=["review"], dependencies=[needs("manage")]
)


class Endpoint(BaseModel):
    url: Line = Field(description="An OpenAI-compatible address, up to `/v1`.")
    model: Line
    key: str = Field("", max_length=4000, description="It is stored sealed, and never shown.")


class Consent(BaseModel):
    url: Line = Field(description="The endpoint's `url`, as it was shown.")
    posts: Id = Field(description="The most posts to send.")


def task_name(project: int) -> str:
    return f"model-review-{project}"


@router.put("")
def add_language_model(id: Id, given: Endpoint, store: StoreDep, audit: AuditDep) -> ModelStatus:
    """Nothing is sent yet. The answer shows what would be."""
    allowed = store.settings.allow_private_addresses
    add_model(store, id, given.url, given.model, given.key, allow_private=allowed)
    status = model_status(store, project := get_project(store, id))
    audit("review.add_model", project.name, model=status.model, url=status.url)
    return status


@router.get("")
def read_language_model(id: Id, store: StoreDep) -> ModelStatus:
    """What it has labelled, how far it agrees with the people, and what would be sent next."""
    return model_status(store, get_project(store, id))


@router.delete("", status_code=204)
def remove_language_model(id: Id, store: StoreDep, audit: AuditDep) -> None:
    """Its labels go too."""
    remove_model(store, id)
    audit("review.remove_model", get_project(store, id).name)


@router.post("/task", status_code=202)
def send_to_language_model(
    id: Id, given: Consent, store: StoreDep, audit: AuditDep
) -> BackgroundTask:
    """Send the posts that it has not labelled, in the background."""
    project = get_project(store, id)
    task = start_task(
        store, task_name(id), "send", prepare_sending(store, project, given.url, given.posts)
    )
    audit("review.send", project.name, url=given.url, posts=given.posts)
    return task


@router.get("/task")
def read_sending(id: Id, store: StoreDep) -> BackgroundTask | None:
    return read_task(store, task_name(get_project(store, id).id))


@router.delete("/task", status_code=204)
def stop_sending(id: Id, store: StoreDep) -> None:
    stop_task(store, task_name(get_project(store, id).id))
