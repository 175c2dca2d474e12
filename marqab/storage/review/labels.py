"""Claims on items, and the labels that reviewers give them.

Whatever writes here runs inside `review_projects.changing`, so two reviewers never race.
"""

from collections import defaultdict
from collections.abc import Collection
from datetime import timedelta
from typing import Any

from sqlalchemy import ColumnElement, Connection, delete, exists, func, select, update

from marqab.errors import NotFoundError
from marqab.post import now
from marqab.storage.review.projects import IS_SKIPPED, Project
from marqab.storage.review.tables import CLAIMED, DISPUTED, LABELLED, OPEN, RESERVE, items, labels
from marqab.storage.sql import among, upsert
from marqab.storage.store import Store
from marqab.storage.tables import posts

CLAIM_TIME = timedelta(minutes=30)


def claim(connection: Connection, project: Project, reviewer: str) -> int | None:
    """The item that the reviewer holds, or else the first that still needs a label."""
    claims = labels.c.state == CLAIMED, _in(project)
    connection.execute(delete(labels).where(*claims, labels.c.at < now() - CLAIM_TIME))
    of_item = labels.c.item == items.c.id
    mine = exists().where(of_item, labels.c.reviewer == reviewer)
    taken = select(func.count()).where(of_item, labels.c.state.in_((CLAIMED, LABELLED)))
    usable = select(items.c.id).join(posts).order_by(items.c.position).limit(1)
    usable = usable.where(items.c.project == project.id, items.c.state == OPEN, ~posts.c.cleared)
    if dialects := project.dialects.get(reviewer):
        usable = usable.where(posts.c.dialect.in_(dialects))
    held = select(labels.c.item).where(labels.c.state == CLAIMED, labels.c.reviewer == reviewer)
    item = connection.scalar(usable.where(items.c.id.in_(held)))
    item = item or connection.scalar(
        usable.where(~mine, taken.scalar_subquery() < project.reviewers)
    )
    if item is not None:
        save_label(connection, item, reviewer, CLAIMED)
    return item


def release_claims(connection: Connection, project: Project, reviewer: str) -> None:
    mine = labels.c.state == CLAIMED, labels.c.reviewer == reviewer
    connection.execute(delete(labels).where(*mine, _in(project)))


def save_label(
    connection: Connection,
    item: int,
    reviewer: str,
    state: str,
    answers: dict[str, Any] | None = None,
    note: str | None = None,
) -> None:
    values = {"state": state, "answers": answers, "note": note or None, "at": now()}
    upsert(connection, labels, {"item": item, "reviewer": reviewer, **values})


def last_labelled(connection: Connection, project: Project, reviewer: str) -> int | None:
    """The item that the reviewer last labelled, skipped or put up for discussion."""
    query = select(labels.c.item).where(labels.c.reviewer == reviewer, labels.c.state != CLAIMED)
    return connection.scalar(query.where(_in(project)).order_by(labels.c.at.desc()).limit(1))


def read_item(connection: Connection, project: Project, item: int) -> Any:
    """The item, with its post's `text`."""
    query = select(items, posts.c.text).join(posts).where(items.c.project == project.id)
    row = connection.execute(query.where(items.c.id == item, items.c.state != RESERVE)).first()
    if row is None:
        raise NotFoundError("{name} has no item {item}.", name=project.name, item=item)
    return row


def item_of_post(connection: Connection, project: Project, pk: int) -> int:
    query = select(items.c.id).where(items.c.project == project.id, items.c.post == pk)
    if (item := connection.scalar(query)) is None:
        raise NotFoundError("There is no post {pk}.", pk=pk)
    return item


def update_item(connection: Connection, item: int, **values: Any) -> None:
    connection.execute(update(items).where(items.c.id == item).values(values))


def read_labels(connection: Connection, of_items: Collection[int]) -> dict[int, list[Any]]:
    """What reviewers did with each item, oldest first. A claim is not yet anything."""
    query = select(labels).where(among(labels.c.item, of_items), labels.c.state != CLAIMED)
    found = defaultdict(list)
    for row in connection.execute(query.order_by(labels.c.at)):
        found[row.item].append(row)
    return found


def unsettled_items(store: Store, project: Project) -> list[int]:
    """Disputed items, then those skipped that nobody else has labelled or is labelling."""
    in_hand = exists().where(labels.c.item == items.c.id, labels.c.state.in_((CLAIMED, LABELLED)))
    unsettled = (items.c.state == DISPUTED) | (IS_SKIPPED & ~in_hand)
    query = select(items.c.id).join(posts).where(items.c.project == project.id, ~posts.c.cleared)
    with store.read() as connection:
        return list(
            connection.scalars(query.where(unsettled).order_by(items.c.state, items.c.position))
        )


def _in(project: Project) -> ColumnElement[bool]:
    return exists().where(items.c.id == labels.c.item, items.c.project == project.id)
