"""Having a language model label a project's posts."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import httpx

from marqab.addresses import guarded_client
from marqab.errors import MarqabError
from marqab.files.output.masking import mask_contacts
from marqab.review import prompt
from marqab.review.agreement import Agreement
from marqab.review.chat import TIMEOUT, Chat
from marqab.review.model_reviewer import agreement_with_people, model_of
from marqab.review.projects import questions_of
from marqab.storage.keys import checked_key
from marqab.storage.review.models import ModelItem, ModelReviewer, model_items, save_answers
from marqab.storage.review.projects import Project
from marqab.storage.sealing import unseal_with_key
from marqab.storage.store import Store

# After so many posts in a row with no answer, the fault is the model's and not the posts'.
MOST_FAILURES = 10
_ASKS = 2


@dataclass(frozen=True)
class ModelStatus:
    model: str
    url: str
    is_private: bool
    labelled: int
    # Those on which it refused or gave nothing readable. They are among those `to_send`.
    unanswered: int
    to_send: int
    # All that is sent: these instructions, and a message like this one for each post.
    instructions: str
    example: str | None
    agreement: list[Agreement]


def model_status(store: Store, project: Project) -> ModelStatus:
    model, items = model_of(store, project)
    waiting = _waiting(items)
    return ModelStatus(
        model=model.name,
        url=model.url,
        is_private=model.is_private,
        labelled=len(items) - len(waiting),
        unanswered=sum(item.asked for item in waiting),
        to_send=len(waiting),
        instructions=prompt.instructions(questions_of(project), project.guideline),
        example=_message(waiting[0]) if waiting else None,
        agreement=agreement_with_people(store, project, items),
    )


def prepare_sending(store: Store, project: Project, url: str, posts: int) -> Callable[..., None]:
    """The work of sending what an admin has agreed to: at most so many posts, to that address.

    It takes a function for its progress. Each answer is saved as it comes.
    """
    model, items = model_of(store, project)
    if url != model.url:
        raise MarqabError("The endpoint has changed since it was shown: look again before sending.")
    return partial(_send, store, project, model, _waiting(items)[:posts])


def _send(
    store: Store,
    project: Project,
    model: ModelReviewer,
    items: list[ModelItem],
    progress: Callable[[int, int], None],
) -> None:
    questions, done, failures = questions_of(project), 0, 0
    told = prompt.instructions(questions, project.guideline)
    schema = prompt.answer_schema(questions)

    def wait(seconds: float) -> None:
        for _ in range(round(seconds)):
            progress(done, len(items))
            time.sleep(1)

    with _client(store, model) as client:
        chat = Chat(client, model.url, model.name, wait)
        for done, planned in enumerate(items):
            progress(done, len(items))
            # A post that was erased meanwhile must not be sent.
            with store.read() as connection:
                still_there = model_items(connection, model, planned.id)
            for item in _waiting(still_there):
                replies = (chat.ask(told, _message(item), schema) for _ in range(_ASKS))
                read = (prompt.read_reply(questions, reply) for reply in replies)
                answers = next(filter(None, read), None)
                save_answers(store, model, item, answers)
                failures = 0 if answers else failures + (not item.asked)
            if failures == MOST_FAILURES:
                raise MarqabError(
                    "The model gave no usable answer on {count} posts in a row: check its name, or "
                    "choose a stronger one. Sending again goes on with the next posts.",
                    count=failures,
                )


def _waiting(items: list[ModelItem]) -> list[ModelItem]:
    return sorted((item for item in items if not item.answers), key=lambda item: item.asked)


def _message(item: ModelItem) -> str:
    return prompt.post_message(mask_contacts(item.text))


def _client(store: Store, model: ModelReviewer) -> httpx.Client:
    key = model.sealed_key and unseal_with_key(model.sealed_key, checked_key(store))
    options = {"timeout": TIMEOUT, "headers": {"Authorization": f"Bearer {key}"} if key else {}}
    if model.is_private:
        # Through a proxy, posts meant for this machine would leave it.
        return httpx.Client(trust_env=False, **options)  # type: ignore[arg-type]
    return guarded_client(store.settings, **options)
