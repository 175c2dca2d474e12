"""A language model as a project's reviewer: naming it, and reading what it has said.

It takes no person's place and decides nothing. Its labels stand beside the people's.
"""

import httpx

from marqab.addresses import PrivateAddressError, check_url
from marqab.errors import MarqabError, NotFoundError
from marqab.labels import Example
from marqab.review.agreement import Agreement, agreement
from marqab.review.chat import PATH
from marqab.review.corpus import decided_items
from marqab.review.duplicates import split_of
from marqab.review.projects import questions_of
from marqab.review.questions import as_labels
from marqab.storage.keys import checked_key
from marqab.storage.review import models
from marqab.storage.review.decisions import audited_texts, decided_texts
from marqab.storage.review.models import ModelItem, ModelReviewer
from marqab.storage.review.projects import Project, changing, list_projects
from marqab.storage.review.tables import CORRECTIONS
from marqab.storage.sealing import seal_with_key
from marqab.storage.store import Store


def add_model(
    store: Store, which: int | str, url: str, name: str, key: str = "", *, allow_private: bool
) -> None:
    """Nothing is sent. Naming the same model again changes its address and key."""
    url, name, key = url.strip().rstrip("/").removesuffix(PATH), name.strip(), key.strip()
    if not (name and name.isprintable() and key.isascii() and key.isprintable()):
        raise MarqabError("Give the model's name, and any key, as the service writes them.")
    is_private = _is_private(store, url, allow_private)
    sealed = seal_with_key(key, checked_key(store)) if key else None
    with changing(store, which) as (connection, project):
        if project.audit or project.name == CORRECTIONS:
            raise MarqabError("Only people label an audit or correct a post: choose a project.")
        if (other := models.find_model(connection, project)) and other.name != name:
            raise MarqabError(
                "{name} already reviews this project: remove it first.", name=other.name
            )
        values = {"name": name, "url": url, "sealed_key": sealed, "is_private": is_private}
        models.save_model(connection, project, **values)


def remove_model(store: Store, which: int | str) -> None:
    """Its labels go too."""
    with changing(store, which) as (connection, project):
        models.delete_model(connection, _required(models.find_model(connection, project)))


def model_of(store: Store, project: Project) -> tuple[ModelReviewer, list[ModelItem]]:
    with store.read() as connection:
        model = _required(models.find_model(connection, project))
        return model, models.model_items(connection, model)


def has_model(store: Store, project: Project) -> bool:
    with store.read() as connection:
        return models.find_model(connection, project) is not None


def agreement_with_people(
    store: Store, project: Project, items: list[ModelItem]
) -> list[Agreement]:
    """Between the model's answers and the team's decisions."""
    questions, given = questions_of(project), {item.id: item.answers for item in items}
    pairs = []
    for item, labels, _ in decided_items(store, project):
        if answers := given.get(item.id):
            people = {q.key: a for q in questions if (a := q.answer_in(labels)) is not None}
            pairs.append({"model": answers, "people": people})
    return agreement(questions, pairs)


def model_labels(store: Store, project: Project) -> dict[int, Example]:
    """By item, as corpus rows that name their `model`."""
    if not has_model(store, project):
        return {}
    (model, items), questions = model_of(store, project), questions_of(project)
    return {
        item.id: {"text": item.text, **as_labels(questions, item.answers), "model": model.name}
        for item in items
        if item.answers
    }


def rows_to_learn(store: Store) -> list[Example]:
    """Model-labelled posts that no person has decided. None is held back to judge a model by."""
    taken = {*(text for text, _ in decided_texts(store)), *audited_texts(store)}
    rows = (row for each in list_projects(store) for row in model_labels(store, each).values())
    return [
        row | {"split": "train"}
        for text, row in {row["text"]: row for row in rows}.items()
        if text not in taken and split_of(text) == "train"
    ]


def _required(model: ModelReviewer | None) -> ModelReviewer:
    if model is None:
        raise NotFoundError(
            "This project has no language model.", cli="See marqab review model add."
        )
    return model


def _is_private(store: Store, url: str, allowed: bool) -> bool:
    is_private = False
    try:
        check_url(url, store.settings.model_copy(update={"allow_private_addresses": False}))
    except PrivateAddressError:
        if not allowed:
            raise
        is_private = True
    parts = httpx.URL(url)
    if parts.userinfo or parts.query or parts.fragment:
        raise MarqabError("Give the address up to /v1, and any key separately.")
    if parts.scheme != "https" and not is_private:
        raise MarqabError("Outside your own network the address must begin with https://.")
    return is_private
