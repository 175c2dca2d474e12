"""A project's language model, and its labels."""

from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, delete, select

from marqab.post import now
from marqab.storage.review.decisions import checksum
from marqab.storage.review.projects import Project
from marqab.storage.review.tables import items, model_labels, models
from marqab.storage.sql import upsert
from marqab.storage.store import Store
from marqab.storage.tables import posts


@dataclass(frozen=True, slots=True)
class ModelReviewer:
    id: int
    project: int
    name: str
    url: str
    sealed_key: str | None
    is_private: bool


@dataclass(frozen=True, slots=True)
class ModelItem:
    id: int
    text: str
    # Whether the model has been asked about the text as it now is, and what it answered.
    asked: bool
    answers: dict[str, Any] | None


def find_model(connection: Connection, project: Project) -> ModelReviewer | None:
    row = connection.execute(select(models).where(models.c.project == project.id)).first()
    return ModelReviewer(*row) if row else None


def save_model(connection: Connection, project: Project, **values: Any) -> None:
    upsert(connection, models, {"project": project.id, **values}, key=("project", "name"))


def delete_model(connection: Connection, model: ModelReviewer) -> None:
    connection.execute(delete(models).where(models.c.id == model.id))


def model_items(connection: Connection, model: ModelReviewer, only: int = 0) -> list[ModelItem]:
    """The project's items that still have a text, in order; or `only` the one with that id."""
    own = (model_labels.c.item == items.c.id) & (model_labels.c.model == model.id)
    query = select(items.c.id, posts.c.text, *model_labels.c["answers", "checksum"])
    query = query.select_from(items.join(posts).join(models, models.c.project == items.c.project))
    query = query.outerjoin(model_labels, own).where(models.c.id == model.id, posts.c.text != "")
    found = []
    for row in connection.execute(
        query.where(items.c.id == only) if only else query.order_by(items.c.position)
    ):
        asked = row.checksum == checksum(row.text)
        found.append(ModelItem(row.id, row.text, asked, row.answers if asked else None))
    return found


def save_answers(store: Store, model: ModelReviewer, item: ModelItem, answers: Any) -> None:
    """Nothing is kept if the post or the model has gone while it answered."""
    with store.write(exclusive=True) as connection:
        if model_items(connection, model, item.id):
            row = {"item": item.id, "model": model.id, "checksum": checksum(item.text)}
            upsert(connection, model_labels, row | {"answers": answers, "at": now()})
