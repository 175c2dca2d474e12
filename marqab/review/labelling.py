"""A reviewer's round: take an item, answer, skip or undo; and the settling of disagreements."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict
from typing import Any

from sqlalchemy import Connection

from marqab.errors import MarqabError, NotFoundError
from marqab.post import now
from marqab.review.presets import PRESETS
from marqab.review.projects import questions_of
from marqab.review.questions import Answers, Question, as_labels, checked
from marqab.review.standing import keep_up
from marqab.storage.query.posts import StoredPost, get_post, thread_posts
from marqab.storage.review import labels
from marqab.storage.review.decisions import checksum
from marqab.storage.review.projects import (
    Project,
    add_items,
    changing,
    insert_project,
    read_project,
    update_project,
)
from marqab.storage.review.tables import (
    CLAIMED,
    CORRECTIONS,
    DECIDED,
    DISCUSS,
    DISPUTED,
    LABELLED,
    OPEN,
)
from marqab.storage.store import Store

_CONTEXT = 4


class AlreadyDecidedError(MarqabError):
    """Somebody else got there first."""


def next_item(store: Store, project_id: int, reviewer: str) -> int | None:
    """Reserve an item for the reviewer. Asking again gives the same one until it is answered."""
    keep_up(store)
    with changing(store, project_id) as (connection, project):
        return labels.claim(connection, project, reviewer)


def blind_view(store: Store, project: Project, item: int) -> dict[str, Any]:
    """The post and its thread, with nothing that the model or another reviewer has said."""
    with store.read() as connection:
        pk = labels.read_item(connection, project, item).post
    post = get_post(store, pk)
    before, after = _context(thread_posts(store, post), pk)
    return {"item": item, **_blind(post), "before": before, "after": after}


def record(
    store: Store,
    project_id: int,
    item: int,
    reviewer: str,
    state: str,
    answers: Mapping[str, Any],
    note: str | None = None,
) -> None:
    """Keep a reviewer's answers, or that they skipped the item or want it discussed."""
    with changing(store, project_id) as (connection, project):
        row = labels.read_item(connection, project, item)
        given = checked(questions_of(project), answers) if state == LABELLED else None
        labels.save_label(connection, item, reviewer, state, given, note)
        if not row.adjudicator:
            _settle(connection, project, row)


def undo(store: Store, project_id: int, reviewer: str) -> int:
    """Take back the reviewer's last action, and reserve that item for them again."""
    with changing(store, project_id) as (connection, project):
        if (item := labels.last_labelled(connection, project, reviewer)) is None:
            raise MarqabError("There is nothing to undo.")
        if (row := labels.read_item(connection, project, item)).adjudicator:
            raise MarqabError("That item has been adjudicated, so its labels cannot change.")
        labels.release_claims(connection, project, reviewer)
        labels.save_label(connection, item, reviewer, CLAIMED)
        _settle(connection, project, row)
        return item


def next_dispute(store: Store, project_id: int, settler: str, place: int = 0) -> int | None:
    """Reserve the unsettled item at that place, counting round."""
    with changing(store, project_id) as (connection, project):
        if not (waiting := labels.free_to_settle(connection, project, settler)):
            return None
        labels.hold(connection, project, item := waiting[place % len(waiting)], settler)
        return item


def dispute_view(store: Store, project: Project, item: int) -> dict[str, Any]:
    """The post and its thread, with what each reviewer said of it."""
    return blind_view(store, project, item) | {"opinions": _opinions(store, item)}


def adjudicate(store: Store, project_id: int, item: int, by: str, given: Mapping[str, Any]) -> None:
    """Decide an item. The reviewers' own labels stay as they were, for measuring agreement."""
    with changing(store, project_id) as (connection, project):
        row = labels.read_item(connection, project, item)
        if row.adjudicator not in (None, by):
            raise AlreadyDecidedError(
                "{name} has already settled that post, so your answer was not saved.",
                name=row.adjudicator,
            )
        if row.state == DECIDED and row.held_by == by:
            raise AlreadyDecidedError(
                "Its reviewers have agreed on that post meanwhile, so your answer was not saved."
            )
        _decide(connection, questions_of(project), row, checked(questions_of(project), given), by)
        labels.update_item(connection, item, held_by=None, held_at=None)


def undo_adjudication(store: Store, project_id: int, settler: str) -> int:
    """Take back the settler's last decision, and reserve that item for them again."""
    with changing(store, project_id) as (connection, project):
        item = labels.last_settled(connection, project, settler)
        if item is None or project.name == CORRECTIONS:
            raise MarqabError("There is nothing to undo.")
        labels.update_item(connection, item, adjudicator=None)
        _settle(connection, project, labels.read_item(connection, project, item))
        if labels.read_item(connection, project, item).state != DECIDED:
            labels.hold(connection, project, item, settler)
        return item


def correct_post(store: Store, pk: int, by: str, given: Mapping[str, Any]) -> None:
    """Decide any post, outside the queues. Whether it is violent may be left unsaid."""
    stored = [*map(asdict, PRESETS["groups"])]
    with store.write() as connection, suppress(MarqabError):
        insert_project(connection, CORRECTIONS, questions=stored, reviewers=1, guideline="")
    with changing(store, CORRECTIONS) as (connection, project):
        # An earlier release asked fewer questions.
        update_project(connection, project, questions=stored)
        questions = questions_of(read_project(connection, project.id))
        asked = [each for each in questions if each.key != "violence" or each.key in given]
        add_items(connection, project, [{"post": pk, "queue": "correction"}])
        row = labels.read_item(connection, project, labels.item_of_post(connection, project, pk))
        _decide(connection, asked, row, checked(asked, given), by)


def withdraw_correction(store: Store, pk: int) -> None:
    """Any decision that a project made on the post stands again."""
    try:
        with changing(store, CORRECTIONS) as (connection, project):
            labels.delete_item(connection, labels.item_of_post(connection, project, pk))
    except NotFoundError:
        raise NotFoundError("This post has no correction to withdraw.") from None


def _opinions(store: Store, item: int) -> list[dict[str, Any]]:
    with store.read() as connection:
        given = labels.read_labels(connection, [item])[item]
    return [
        {"reviewer": each.reviewer, "state": each.state, "answers": each.answers, "note": each.note}
        for each in given
    ]


def _settle(connection: Connection, project: Project, item: Any) -> None:
    given = labels.read_labels(connection, [item.id])[item.id]
    answers = [label.answers for label in given if label.state == LABELLED]
    is_complete = len(answers) >= project.reviewers
    is_split = is_complete and any(each != answers[0] for each in answers)
    if is_split or any(label.state == DISCUSS for label in given):
        labels.update_item(connection, item.id, state=DISPUTED, decision=None)
    elif is_complete:
        _decide(connection, questions_of(project), item, answers[0], None)
    else:
        labels.update_item(connection, item.id, state=OPEN, decision=None)


def _decide(
    connection: Connection, questions: list[Question], item: Any, answers: Answers, by: str | None
) -> None:
    labels.update_item(
        connection,
        item.id,
        state=DECIDED,
        decision=as_labels(questions, answers),
        checksum=checksum(item.text),
        decided_at=now(),
        adjudicator=by,
    )


def _context(thread: list[StoredPost], pk: int) -> tuple[list[Any], list[Any]]:
    """The posts that this one answers, from the top, and its first replies."""
    post = next(post for post in thread if post["pk"] == pk)
    others: dict[str | None, StoredPost] = {each["id"]: each for each in thread if each is not post}
    replies = [other for other in others.values() if other["parent_id"] == post["id"]]
    chain: list[StoredPost] = []
    below = post
    while above := others.pop(below["parent_id"], None) or others.pop(post["thread_id"], None):
        chain.append(below := above)
    nearest = [*chain[: _CONTEXT - 1], *chain[_CONTEXT - 1 :][-1:]]
    return [*map(_blind, reversed(nearest))], [*map(_blind, replies[:_CONTEXT])]


def _blind(post: StoredPost) -> dict[str, Any]:
    return {"text": post["text"], "platform": post["platform"], "created_at": post["created_at"]}
